//! Rewinding skips the page map while the process has no page faults. Other tests cause them all the time, so
//! this one has a process to itself.

use pointsman_rules::{Call, Options, Sandbox, Source};

#[test]
fn a_call_that_writes_new_pages_after_many_that_did_not_is_still_undone() {
    let sources = [
        // Each input reaches other pages: of the stack, of the heap, and of the engine's own objects.
        Source::javascript(
            "if (!input) return 0;
             const deep = n => n && deep(n - 1) + 1, all = Object.getOwnPropertyNames(globalThis);
             const victim = Object(globalThis[all[input % all.length]]), seen = typeof victim.mark;
             victim.mark = 'x'.repeat(input * 50);
             [seen, deep(input % 100), new Uint8Array(input * 50).includes(120)]",
        ),
        Source::rego("tags := [count(numbers.range(0, input)), regex.match(\"^a+$\", sprintf(\"%d\", [input]))]"),
    ];
    let [fast, plain] = [true, false].map(|fast_paths| {
        let mut options = Options::default();
        options.fast_paths = fast_paths;
        let sandbox = Sandbox::with_options(options).unwrap();
        let rules = sources.each_ref().map(|source| sandbox.load(source).unwrap());
        let mut random = fastrand::Rng::with_seed(5);
        let mut evaluations = Vec::with_capacity(1_200);
        for round in 1..=200 {
            let rule = &rules[round % 2];
            let scope = random.usize(..round * 3).to_string();
            evaluations.extend(["0", "0", "0", "0", &scope, &scope].map(|scope| rule.value(&Call::new(scope))));
        }
        evaluations
    });
    assert!(plain.iter().all(|evaluation| evaluation.outcome.is_ok()));
    assert_eq!(fast.iter().zip(&plain).find(|(fast, plain)| fast != plain), None);
}
