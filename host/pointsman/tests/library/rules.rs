use std::time::Duration;

use pointsman::{Call, ErrorKind, Hit, Limits, Manifest, Rule, Sandbox, Source, json};

use crate::Folder;

const COUNTS: &str = "let n = 0; while (n < input) n++; 'done'";

fn with_fuel(fuel: u64) -> Limits {
    let mut limits = Limits::default();
    limits.fuel = Some(fuel);
    limits
}

#[test]
fn a_rule_loads_from_its_file_and_takes_any_serialisable_scope() {
    #[derive(serde::Serialize)]
    struct Order {
        total: u32,
    }
    let folder = Folder::new();
    let rule = Rule::load(folder.write("gate.js", "input.total > data.limit ? 'review' : 'ship'")).unwrap();
    assert_eq!(rule.tags_for(&Order { total: 900 }, &json!({"limit": 500})).unwrap(), ["review"]);
    assert_eq!(Rule::load(folder.path("absent.js")).unwrap_err().kind, ErrorKind::Input);
}

#[test]
fn one_sandbox_takes_limits_for_each_rule_and_each_call() {
    let sandbox = Sandbox::new().unwrap();
    let roomy = sandbox.load(&Source::javascript(COUNTS)).unwrap();
    let tight = sandbox.with_limits(with_fuel(100_000)).unwrap().load(&Source::javascript(COUNTS)).unwrap();
    let call = Call::new("10000");
    let error = tight.tags(&call).outcome.unwrap_err();
    assert_eq!(error.message, "the rule used up its fuel limit of 100000 (Limits::fuel)");
    assert!(roomy.tags(&call).outcome.is_ok());

    assert!(tight.tags(&call.clone().limits(&with_fuel(50_000_000))).outcome.is_ok());
    assert_eq!(roomy.tags(&call.clone().limits(&with_fuel(100_000))).outcome.unwrap_err().kind, ErrorKind::Fuel);
    let mut no_tags = Limits::default();
    no_tags.tags = 0;
    assert_eq!(roomy.tags(&call.limits(&no_tags)).outcome.unwrap_err().kind, ErrorKind::Limit);
}

#[test]
fn a_calls_limits_do_not_lift_a_packages_own() {
    let sandbox = Sandbox::new().unwrap();
    let mut manifest = Manifest::new("counts", "1");
    manifest.limits.fuel = Some(100_000);
    let rule = sandbox.load_package(&sandbox.package(&Source::javascript(COUNTS), &manifest).unwrap()).unwrap();
    let evaluation = rule.tags(&Call::new("10000").limits(&with_fuel(50_000_000)));
    assert_eq!((evaluation.outcome.unwrap_err().kind, evaluation.fuel), (ErrorKind::Fuel, 100_000));
}

#[test]
fn only_what_may_pass_is_transient() {
    let rule = Sandbox::new().unwrap().load(&Source::javascript("for (;;);")).unwrap();
    let mut brief = with_fuel(u64::MAX);
    brief.timeout = Some(Duration::from_millis(20));
    for (limits, kind, is_transient) in [(brief, ErrorKind::Timeout, true), (with_fuel(9_999), ErrorKind::Fuel, false)]
    {
        let error = rule.tags(&Call::new("{}").limits(&limits)).outcome.unwrap_err();
        assert_eq!((error.kind, error.is_transient()), (kind, is_transient));
    }
}

/// With a pool each, these would need 300 terabytes of addresses, and a thread each.
#[cfg(target_os = "linux")]
#[test]
fn many_sandboxes_share_one_pool_and_one_thread() {
    let load = |fuel| Sandbox::new().unwrap().with_limits(with_fuel(fuel)).unwrap().load(&Source::javascript("'a'"));
    let rules: Vec<_> = (1_000_000..1_000_300).map(|fuel| load(fuel).unwrap()).collect();
    assert!(rules.iter().all(|rule| rule.tags(&Call::new("{}")).outcome.is_ok()));
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let names = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("comm")).ok());
    // One from an earlier test may be on its way out.
    assert!((1..=2).contains(&names.filter(|name| name.trim() == "rule-timeouts").count()));
}

#[test]
fn a_table_is_a_rule() {
    let folder = Folder::new();
    let path = folder.write("perks.csv", "total,then tags,then points\n> 100,gift,5\n> 500,call,20");
    let rule = Rule::load(&path).unwrap();
    assert_eq!(rule.tags_for(&json!({"total": 900}), &()).unwrap(), ["gift"]);
    assert_eq!(
        rule.value(&Call::new(r#"{"total": 900}"#)).outcome.unwrap().unwrap(),
        r#"{"tags":["gift"],"points":5}"#
    );
    let sandbox = Sandbox::new().unwrap();
    let options = pointsman::ReadOptions { hit: Some(Hit::All), ..Default::default() };
    let source = sandbox.read_source(&[&path]).unwrap().hit(Hit::All).unwrap();
    assert_eq!(
        sandbox.read(&pointsman::Files::on_disk(), &[&path], &options).unwrap().source().unwrap(),
        Some(source.clone())
    );
    assert!(Source::javascript("1").hit(Hit::All).is_err());
    let all = sandbox.load(&source).unwrap();
    assert_eq!(all.tags_for(&json!({"total": 900}), &()).unwrap(), ["gift", "call"]);
}
