use anyhow::Result;
use pointsman::author::{Tested, TestedCase};
use pointsman::testing::Mismatch;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::Exit;
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, say, show};

pub(super) fn exit_for(tested: &Tested) -> Exit {
    if tested.files.iter().any(|file| file.error.is_some()) { Exit::Unusable } else { Exit::passed_if(tested.ok) }
}

pub(crate) fn print(tested: &Tested) -> Result<Exit> {
    for file in &tested.files {
        file.error.iter().for_each(|why| say(format!("{}: {}", paint(BAD, "error"), paint(PLAIN, why))));
        if !file.cases.is_empty() {
            show(paint(BOLD, &file.file))?;
            file.cases.iter().try_for_each(print_case)?;
            file.coverage.iter().try_for_each(|note| show(paint(WARNING, format!("  note  {note}"))))?;
        }
    }
    if tested.passed + tested.failed == 0 {
        let names = "`*.test.yaml`, `*.test.json` or `*_test.rego`";
        say(format!("{}: no test was found; a test file is named {names}", paint(BAD, "error")));
    } else {
        show(paint(if tested.ok { GOOD } else { BAD }, format!("{} passed, {} failed", tested.passed, tested.failed)))?;
    }
    Ok(exit_for(tested))
}

fn print_case(case: &TestedCase) -> Result<()> {
    let mark = if case.mismatches.is_empty() { paint(GOOD, "ok  ") } else { paint(BAD, "FAIL") };
    show(format!("  {mark}  {}  {}", paint(PLAIN, &case.name), paint(DIM, format!("({} fuel)", case.fuel))))?;
    for Mismatch { what, expected, actual, .. } in &case.mismatches {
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
    let logs = case.logs.iter().filter(|_| !case.mismatches.is_empty());
    Ok(logs.into_iter().try_for_each(|line| show(paint(DIM, format!("        log: {line}"))))?)
}

fn failure_in_words(case: &TestedCase) -> String {
    let mismatches =
        case.mismatches.iter().map(|one| format!("{}: expected {}, got {}\n", one.what, one.expected, one.actual));
    mismatches.chain(case.logs.iter().map(|line| format!("log: {line}\n"))).collect()
}

pub(super) fn junit(tested: &Tested) -> Result<String> {
    let failure = |kind, text: &str| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(text.lines().next().unwrap_or_default()).set_description(text);
        status
    };
    let mut report = Report::new("pointsman");
    for file in &tested.files {
        let name = file.file.clone();
        let mut suite = TestSuite::new(&name);
        if let Some(why) = &file.error {
            suite.add_test_case(TestCase::new(&name, failure(NonSuccessKind::Error, &why.to_string())));
        }
        for case in &file.cases {
            let passed = case.mismatches.is_empty();
            let status = if passed {
                TestCaseStatus::success()
            } else {
                failure(NonSuccessKind::Failure, &failure_in_words(case))
            };
            let mut test = TestCase::new(&case.name, status);
            test.set_classname(&name)
                .set_time(std::time::Duration::from_secs_f64(case.seconds))
                .add_property(("fuel", case.fuel.to_string().as_str()));
            suite.add_test_case(test);
        }
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}
