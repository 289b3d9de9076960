use std::time::{Duration, SystemTime};

use pointsman_rules::{Call, Manifest, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{SANDBOX, component, js};

const THRESHOLD_JS: &str = "input.amount > data.threshold ? ['escalate'] : ['approve']";
const THRESHOLD_REGO: &str = "default tags := [\"approve\"]\ntags := [\"escalate\"] if input.amount > data.threshold";

#[test]
fn globals_and_prototypes_do_not_outlive_a_call() {
    let report = "const seen = [typeof leak, typeof ({}).leak, String([].concat([1]).length)];";
    let vandal = js(&format!("{report} leak = 1; Object.prototype.leak = 1; Array.prototype.concat = () => []; seen"));
    let bystander = js(&format!("{report} seen"));
    for rule in [&vandal, &vandal, &bystander, &vandal] {
        assert_eq!(rule.tags(&Call::new("{}")).outcome.unwrap(), ["undefined", "undefined", "1"]);
    }
}

#[test]
fn no_byte_is_left_in_memory_globals_or_tables() {
    // Grows its memory, looks for its own marks everywhere, then leaves them everywhere.
    let spy = component(
        r#"(global $mark (mut i32) (i32.const 0)) (table 1 funcref) (func $f) (elem declare func $f)
           (data (i32.const 0) "\08\00\00\00\01\00\00\00\10\00\00\00\05\00\00\00clean")"#,
        r#"(if (i32.ne (memory.grow (i32.const 60)) (i32.const 2)) (then unreachable))
           (if (global.get $mark) (then unreachable))
           (if (i32.eqz (ref.is_null (table.get (i32.const 0)))) (then unreachable))
           (local.set $i (i32.const 4104))
           (loop
             (if (i64.ne (i64.load (local.get $i)) (i64.const 0)) (then unreachable))
             (i64.store (local.get $i) (i64.const -1))
             (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 8))) (i32.const 4063232))))
           (global.set $mark (i32.const 1))
           (table.set (i32.const 0) (ref.func $f))
           (i32.const 0)"#,
    );
    let spy = SANDBOX.load_package(&spy).unwrap();
    let neighbour = js("new Uint8Array(1 << 22).fill(7); input.secret");
    for _ in 0..5 {
        assert_eq!(neighbour.tags(&Call::new(r#"{"secret": "s"}"#)).outcome.unwrap(), ["s"]);
        assert_eq!(spy.tags(&Call::new("{}")).outcome.unwrap(), ["clean"]);
    }
}

#[test]
fn rego_data_does_not_outlive_a_call() {
    let rule = SANDBOX.load(&Source::rego("tags := [data.a]")).unwrap();
    assert_eq!(rule.tags(&Call::new("{}").data(r#"{"a": "x"}"#)).outcome.unwrap(), ["x"]);
    assert_eq!(rule.tags(&Call::new("{}")).outcome.unwrap(), [""; 0]);
}

#[test]
fn fuel_is_pinned_and_repeats_across_calls_threads_and_packaging() {
    let call = Call::new(r#"{"amount":5}"#).data(r#"{"threshold":3}"#);
    for (source, pinned) in [(Source::javascript(THRESHOLD_JS), 15_300), (Source::rego(THRESHOLD_REGO), 5_400)] {
        let rule = SANDBOX.load(&source).unwrap();
        let fuel = rule.tags(&call).fuel;
        assert!(fuel.abs_diff(pinned) < pinned / 20, "{fuel} is not near {pinned}");
        std::thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| (0..50).for_each(|_| assert_eq!(rule.tags(&call).fuel, fuel)));
            }
        });
        assert_eq!(crate::sandbox_with(|_| ()).load(&source).unwrap().tags(&call).fuel, fuel);
        let package = SANDBOX.package(&source, &Manifest::new("gate", "1")).unwrap();
        assert_eq!(SANDBOX.load_package(&package).unwrap().tags(&call).fuel, fuel);
    }
}

#[test]
fn more_callers_than_slots_wait_their_turn() {
    let rule = js("let n = 0; while (n < 20000) n++; 'done'");
    std::thread::scope(|threads| {
        for _ in 0..100 {
            threads.spawn(|| assert_eq!(rule.tags(&Call::new("{}")).outcome.unwrap(), ["done"]));
        }
    });
}

#[test]
fn clock_and_randomness_come_from_the_call() {
    let rego = r#"tags := [format_int(time.now_ns() / 1000000, 10), uuid.rfc4122("a")]"#;
    for source in [Source::javascript("[String(Date.now()), String(Math.random())]"), Source::rego(rego)] {
        let rule = SANDBOX.load(&source).unwrap();
        let call = Call::new("{}").instant(SystemTime::UNIX_EPOCH + Duration::from_secs(7));
        let [first, again, other] = [1, 1, 2].map(|seed| rule.tags(&call.clone().seed(seed)).outcome.unwrap());
        assert_eq!((&first[0], &first), (&"7000".to_owned(), &again));
        assert_ne!(first[1], other[1]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Rules of very different sizes make images of very different shapes, and churn the allocator.
    #[test]
    fn a_restored_rule_keeps_every_constant(words in prop::collection::vec("[a-zé😀]{0,700}", 1..400)) {
        let list = serde_json::to_string(&words).unwrap();
        let expected = serde_json::Value::from(words.join("-"));
        for source in [Source::javascript(&format!("{list}.reduce((a, b) => a + '-' + b)")), Source::rego(&format!("tags := concat(\"-\", {list})"))] {
            let value = SANDBOX.load(&source).unwrap().value(&Call::new("{}")).outcome.unwrap().unwrap();
            prop_assert_eq!(&value.parse::<serde_json::Value>().unwrap(), &expected);
        }
    }
}
