use anyhow::Result;
use pointsman::testing::Mismatch;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::results::{CaseResult, FileResult};
use crate::Exit;
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, say, show};

pub(super) fn print(results: &[FileResult]) -> Result<Exit> {
    let mut passed = 0;
    let mut failed = 0;
    let mut unusable = 0;
    for file in results {
        match &file.cases {
            Ok(cases) if cases.is_empty() => {}
            Ok(cases) => {
                show(paint(BOLD, file.path.display()))?;
                for case in cases {
                    *(if case.verdict.mismatches.is_empty() { &mut passed } else { &mut failed }) += 1;
                    print_case(case)?;
                }
                file.coverage.iter().try_for_each(|note| show(paint(WARNING, format!("  note  {note}"))))?;
            }
            Err(why) => {
                unusable += 1;
                say(format!("{}: {}", paint(BAD, "error"), paint(PLAIN, why)));
            }
        }
    }
    if passed + failed + unusable == 0 {
        let names = "`*.test.yaml`, `*.test.json` or `*_test.rego`";
        say(format!("{}: no test was found; a test file is named {names}", paint(BAD, "error")));
        return Ok(Exit::Failed);
    }
    show(paint(
        if failed + unusable == 0 { GOOD } else { BAD },
        format!("{passed} passed, {} failed", failed + unusable),
    ))?;
    Ok(if unusable > 0 { Exit::Unusable } else { Exit::passed_if(failed == 0) })
}

fn print_case(CaseResult { name, verdict, .. }: &CaseResult) -> Result<()> {
    let mark = if verdict.mismatches.is_empty() { paint(GOOD, "ok  ") } else { paint(BAD, "FAIL") };
    show(format!("  {mark}  {}  {}", paint(PLAIN, name), paint(DIM, format!("({} fuel)", verdict.fuel))))?;
    for Mismatch { what, expected, actual, .. } in &verdict.mismatches {
        show(paint(PLAIN, format!("        {what} (- expected, + actual)")))?;
        let expected = format!("{expected}\n");
        let actual = format!("{actual}\n");
        let diff = similar::TextDiff::from_lines(&expected, &actual).unified_diff().to_string();
        for line in diff.lines().skip(1) {
            let style = if line.starts_with('-') {
                GOOD
            } else if line.starts_with('+') {
                BAD
            } else {
                DIM
            };
            show(paint(style, format!("        {line}")))?;
        }
    }
    let logs = verdict.logs.iter().filter(|_| !verdict.mismatches.is_empty());
    Ok(logs.into_iter().try_for_each(|line| show(paint(DIM, format!("        log: {line}"))))?)
}

pub(super) fn junit(results: &[FileResult]) -> Result<String> {
    let failure = |kind, text: &str| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(text.lines().next().unwrap_or_default()).set_description(text);
        status
    };
    let mut report = Report::new("pointsman");
    for file in results {
        let name = file.path.display().to_string();
        let mut suite = TestSuite::new(&name);
        if let Err(why) = &file.cases {
            suite.add_test_case(TestCase::new(&name, failure(NonSuccessKind::Error, why)));
        }
        for case in file.cases.iter().flatten() {
            let passed = case.verdict.mismatches.is_empty();
            let status = if passed {
                TestCaseStatus::success()
            } else {
                failure(NonSuccessKind::Failure, &case.verdict.to_string())
            };
            let mut test = TestCase::new(&case.name, status);
            test.set_classname(&name)
                .set_time(case.time)
                .add_property(("fuel", case.verdict.fuel.to_string().as_str()));
            suite.add_test_case(test);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}
