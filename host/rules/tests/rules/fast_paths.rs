//! Rewound instances, against new ones.

use pointsman_rules::{Call, Manifest, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use wasmparser::{Operator, Parser, Payload};

use crate::{PLAIN, SANDBOX};

proptest! {
    #![proptest_config(ProptestConfig { cases: 30, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    /// Fuel is the sharper check: a stale word anywhere in the engine would be likely to move it.
    #[test]
    fn a_rewound_instance_is_as_good_as_new(calls in prop::collection::vec((0..7_usize, 0..3_000_u32), 20)) {
        let sources = [
            Source::javascript("leak = (globalThis.leak ?? 0) + input; Object.prototype.x ??= input; Array.prototype.map = 0; [leak, {}.x]"),
            Source::javascript("new Uint8Array(input * input).fill(9).length"),
            Source::javascript("const f = n => n ? f(n - 1) + 1 : Math.random(); f(input)"),
            Source::javascript("console.log(input); Promise.resolve().then(() => { late = 1 }); if (input % 2) throw typeof late; typeof late"),
            Source::javascript("for (let n = 0; n < input % 5 || input % 5 == 4; n++); Array.from({length: input}, String).join().length"),
            Source::rego("tags := [count({n: [n] | some n in numbers.range(0, input % 300)}), data, rand.intn(\"a\", 1000)]"),
            Source::rego("tags := regex.match(sprintf(\"^a{%d}$\", [input % 9]), \"aaa\")"),
        ];
        for (which, number) in calls {
            let scope = number.to_string();
            let data = json!({"n": number}).to_string();
            let mut ceilings = pointsman_rules::Ceilings::default();
            ceilings.fuel = Some(5_000_000);
            let call = Call::new(&scope).data(&data).seed(number.into()).ceilings(ceilings);
            let [fast, plain] = [&SANDBOX, &PLAIN].map(|sandbox| sandbox.load(&sources[which]).unwrap().value(&call));
            prop_assert_eq!(fast, plain);
        }
    }
}

/// Each gets instances of its own, which must be as good as new to it and leave nothing for whoever comes next.
#[test]
fn rules_with_large_images_take_turns_with_others() {
    let policy = |mark: &str, size: usize| {
        let table = json!(Vec::from_iter((0..size).map(|n| format!("{mark}{n}"))));
        let work = "count({sprintf(\"%d\", [n]) | some n in numbers.range(0, input)})";
        Source::rego(&format!("table := {table}\ntags := [table[input % {size}], data, {work}]"))
    };
    let script = format!("const t = {}; t[0] += input; [t[0], t[input]]", json!(vec!["x".repeat(9); 20_000]));
    let sources = [policy("a", 3_000), policy("b", 20_000), policy("c", 1), Source::javascript(&script)];
    let load = |which: usize| [&SANDBOX, &PLAIN].map(|sandbox| sandbox.load(&sources[which]).unwrap());
    let mut rules = [0, 1, 2, 3].map(load);
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..300 {
        let which = random.usize(..rules.len());
        if round % 40 == 39 {
            rules[which] = load(which);
        }
        // Some calls write many pages, some grow the memory, and some run out.
        let scope = random.choice([0, 1, 7, 7, 90, 90, 2_000, 9_000, 3_000_000]).unwrap().to_string();
        let data = json!({"round": round}).to_string();
        let [fast, plain] = rules[which].each_ref().map(|rule| rule.value(&Call::new(&scope).data(&data)));
        assert_eq!(fast, plain, "round {round}");
    }
}

#[test]
fn the_engines_keep_no_state_outside_their_memory() {
    for source in [Source::javascript("'a'"), Source::rego("tags := \"a\"")] {
        let package = SANDBOX.package(&source, &Manifest::new("a", "1")).unwrap();
        let mut mutable_globals = 0;
        for payload in Parser::new(0).parse_all(&package) {
            match payload.unwrap() {
                Payload::GlobalSection(globals) => {
                    mutable_globals += globals.into_iter().filter(|global| global.as_ref().unwrap().ty.mutable).count()
                }
                Payload::CodeSectionEntry(body) => {
                    use Operator::*;
                    for operator in body.get_operators_reader().unwrap() {
                        let operator = operator.unwrap();
                        assert!(!matches!(
                            operator,
                            TableSet { .. }
                                | TableGrow { .. }
                                | TableFill { .. }
                                | TableCopy { .. }
                                | TableInit { .. }
                                | ElemDrop { .. }
                                | DataDrop { .. }
                        ));
                    }
                }
                _ => {}
            }
        }
        assert_eq!(mutable_globals, 1, "only the stack pointer");
    }
}

/// They get instances of their own, and shed pages, only after thousands of calls.
#[test]
fn small_rules_that_are_called_often_stay_as_good_as_new() {
    let sources = [
        Source::javascript(
            "const seen = [globalThis.leak, Math.mark]; leak = Math.mark = 'x'.repeat(input); [seen, leak.length]",
        ),
        Source::rego("few := [1, 2]\nlast := count(numbers.range(0, input / 20))\ntags := [few, last, data]"),
        SANDBOX.read_table("a.csv", b"then tags,then twice\nany,=data.n*2").unwrap(),
    ];
    let scopes = ["0", "20", "4000", "400000"];
    let data = Vec::from_iter(scopes.map(|scope| format!("{{\"n\": {scope}}}")));
    let call = |which: usize| Call::new(scopes[which]).data(&data[which]);
    let rules = sources.each_ref().map(|source| SANDBOX.load(source).unwrap());
    let wanted =
        sources.each_ref().map(|source| [0, 1, 2, 3].map(|which| PLAIN.load(source).unwrap().value(&call(which))));
    assert!(wanted.as_flattened().iter().all(|evaluation| evaluation.outcome.is_ok()), "{wanted:?}");
    let mut random = fastrand::Rng::with_seed(6);
    let order = Vec::from_iter((0..6_000).map(|_| if random.u8(..) == 0 { 3 } else { random.usize(..3) }));
    let calls = Vec::from_iter(order.iter().map(|which| call(*which)));
    for (rule, wanted) in rules.iter().zip(&wanted) {
        let one_by_one = Vec::from_iter(calls.iter().map(|call| rule.value(call)));
        assert_eq!(one_by_one.iter().zip(&order).find(|(fast, which)| **fast != wanted[**which]), None);
        assert!(rule.value_batch(&calls) == one_by_one);
    }
}
