//! Rego at and past its limits, as it runs and as it is compiled.

use pointsman_rules::{Call, ErrorKind, Source};
use serde_json::json;

use crate::{SANDBOX, tags};

fn chain(length: usize, link: impl Fn(usize) -> String) -> String {
    (0..length).map(link).collect::<Vec<_>>().join("\n")
}

#[test]
fn running_out_is_never_undefined() {
    let deep = chain(30_000, |n| format!("r{n} := r{}", n + 1)) + "\nr30000 := input.n";
    let greedy = [
        (
            "costly if { some a in numbers.range(1, 9000); some b in numbers.range(1, 9000); a + b < 0 }",
            ErrorKind::Fuel,
        ),
        ("costly if count(numbers.range(1, input.n)) > 0", ErrorKind::Fuel),
        ("d(s) := concat(s, [s, s, s, s, s, s, s, s])\ncostly := d(d(d(d(d(d(d(\"abcdefgh\")))))))", ErrorKind::Memory),
        (&format!("costly := r0\n{deep}"), ErrorKind::Stack),
        ("f(x) := f(x)\ncostly := f(1)", ErrorKind::Stack),
        ("costly := data[name].costly if name := lower(\"P\")", ErrorKind::Stack),
    ];
    let lenient = [
        "tags := \"allow\" if not costly",
        "default tags := \"allow\"\ntags := \"deny\" if costly",
        "tags := \"deny\" if costly else := \"allow\"",
        "tags := [\"deny\" | costly]",
    ];
    for (work, kind) in greedy {
        for reader in lenient {
            let outcome = tags(&Source::rego(&format!("package p\n{reader}\n{work}")), r#"{"n": 2000000000}"#);
            assert_eq!(outcome.map_err(|error| error.kind), Err(kind), "{reader}: {work:.60}");
        }
    }
}

#[test]
fn chains_of_a_thousand_rules_and_functions_work() {
    let rules = chain(1_000, |n| format!("r{n} := r{} + 1", n + 1));
    let functions = chain(1_000, |n| format!("f{n}(x) := f{}(x + 1)", n + 1));
    let source =
        format!("tags := [$\"{{r0}}\", $\"{{f0(input)}}\"]\nr1000 := input\nf1000(x) := x\n{rules}\n{functions}");
    assert_eq!(tags(&Source::rego(&source), "5").unwrap(), ["1005", "1005"]);
}

#[test]
fn a_hostile_source_is_refused_within_the_budget_for_compiling() {
    let nest =
        |open: &str, close: &str, depth: usize| format!("tags := {}1{}", open.repeat(depth), close.repeat(depth));
    let backwards: Vec<_> = (0..20_000).map(|n| format!("v{n} = v{}", n + 1)).collect();
    for (source, kind, words) in [
        (nest("[", "]", 100_000), ErrorKind::Compile, "deeper than the limit of 500"),
        (nest("1 + ", "", 100_000), ErrorKind::Compile, "deeper than the limit of 500"),
        (nest("$\"{", "}\"", 100_000), ErrorKind::Compile, "deeper than the limit of 500"),
        // Each level is read twice: as a comprehension, and then as a union.
        (nest("[a | ", ", 1]", 60), ErrorKind::Fuel, "compil"),
        (format!("tags if {{ {}; v20000 = 1 }}", backwards.join("; ")), ErrorKind::Memory, "compil"),
    ] {
        let error = SANDBOX.load(&Source::rego(&source)).unwrap_err();
        assert!(error.kind == kind && error.message.contains(words), "{source:.40}: {error}");
    }
}

#[test]
fn work_that_a_call_does_not_need_does_not_stop_the_load() {
    let source = "tags := \"light\" if not input.heavy else := count(heavy)
        heavy := {[a, b] | some a in numbers.range(1, 9000); some b in numbers.range(1, 9000)}";
    assert_eq!(tags(&Source::rego(source), "{}").unwrap(), ["light"]);
}

#[test]
fn grouping_and_matching_take_fuel_in_step_with_the_scope() {
    let source = r#"owned := {user.id: ids | some user in input.rows; ids := [i | input.rows[i].owner == user.id]}
        tags := [owned[0], owned[1], count({a | some a in input.rows; some b in input.rows; a.owner == b.id})]"#;
    let rule = SANDBOX.load(&Source::rego(source)).unwrap();
    let [small, large] = [500, 5_000].map(|size| {
        let rows: Vec<_> = (0..size).map(|n| json!({"id": size - 1 - n, "owner": n / 2})).collect();
        let evaluation = rule.value(&Call::new(&json!({"rows": rows}).to_string()));
        assert_eq!(evaluation.outcome.unwrap().unwrap(), format!("[[0,1],[2,3],{size}]"));
        evaluation.fuel
    });
    assert!(large < 15 * small, "{small} and {large}");
}

#[test]
fn constants_patterns_and_indexes_are_not_paid_for_by_a_call() {
    let definitions = chain(2_000, |n| format!("tags contains \"t{n}\" if input.kind == \"k{n}\""));
    for source in [
        r#"allowed := {sprintf("k%d", [n]) | some n in numbers.range(1, 2000)}; tags := ["t7"] if input.kind in allowed"#,
        r#"tags contains "t7" if { some p in ["^k\\d{1,9}$", "(?i)[a-z]{3}-x"]; regex.match(p, input.kind) }"#,
        r#"is(pattern) if glob.match(pattern, [], input.kind); tags := ["t7"] if is("{j,k}*")"#,
        &definitions,
    ] {
        let evaluation = SANDBOX.load(&Source::rego(source)).unwrap().tags(&Call::new(r#"{"kind": "k7"}"#));
        assert_eq!(evaluation.outcome.unwrap(), ["t7"]);
        assert!(evaluation.fuel < 15_000, "{source:.40}: {}", evaluation.fuel);
    }
}

#[test]
fn ordinary_work_fits_the_default_fuel() {
    let machines = Vec::from_iter((0..500).map(|n| json!({"number": n, "zone": "North"})));
    let pairs = r#"tags := format_int(count([machine | some n in numbers.range(1, 500); some machine in input.machines
        sprintf("%s-%d", [lower(machine.zone), machine.number]) == sprintf("north-%v", [n])]), 10)"#;
    assert_eq!(tags(&Source::rego(pairs), &json!({"machines": machines}).to_string()).unwrap(), ["499"]);

    let words = r#"tags := {word | some word in input.words; some text in input.texts
        regex.match(concat("", [`(?i)\b`, word, `\s+\p{Lu}\pL+`]), text)}"#;
    let scope =
        json!({"words": Vec::from_iter((0..60).map(|n| format!("w{n}"))), "texts": ["W3 coat", "w41 größe", "w5 7"]});
    assert_eq!(tags(&Source::rego(words), &scope.to_string()).unwrap(), ["w3", "w41"]);
}

#[test]
fn what_a_loop_works_out_once_is_worked_out_again_when_the_loop_starts_again() {
    let policy = r#"tags := [concat("", [b, upper(a), lower(input.c)]) | some a in input.as; some b in input.bs]"#;
    let scope = json!({"as": ["p", 1, "q"], "bs": ["x", "y"], "c": "Z"}).to_string();
    assert_eq!(tags(&Source::rego(policy), &scope).unwrap(), ["xPz", "yPz", "xQz", "yQz"]);
}

/// A comprehension in the test's way keeps the second loop from being a join, and changes nothing else.
#[test]
fn a_join_on_what_is_worked_out_gives_what_the_plain_loop_does() {
    let tests = [
        "lower(b.k) == a.k",
        "b.n > 0; 6 / b.n == a.n",
        "[b.n, b.k] == [a.n, upper(a.k)]",
        "b.k != a.k; abs(b.n) == a.n + input.more",
        "b.n < 9; count(numbers.range(0, b.n)) == a.n",
        "x := upper(a.k); b.n == a.n",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let mut found = 0;
    for (test, is_strict) in tests.into_iter().flat_map(|test| [(test, false), (test, true)]) {
        let [joined, plain] = ["", "_ = [1 | b == a];"].map(|hindrance| {
            let policy = format!("tags := [[i, j] | some i, a in input.as; some j, b in input.bs; {hindrance} {test}]");
            SANDBOX.load(&Source::rego(&policy).strict(is_strict)).unwrap()
        });
        for _ in 0..30 {
            let mut item = |_| match random.u8(..60) {
                0 => json!({"k": 1, "n": 1}),
                1 => json!({}),
                2 if test.contains("range") => json!({"k": "a", "n": 1_000_000_000}),
                _ => json!({"k": random.choice(["a", "A", "b"]), "n": random.i8(-1..4)}),
            };
            let scope =
                json!({"as": Vec::from_iter((0..9).map(&mut item)), "bs": Vec::from_iter((0..9).map(item)), "more": 1});
            let scope = scope.to_string();
            let [joined, plain] =
                [&joined, &plain].map(|rule| rule.value(&Call::new(&scope)).outcome.map_err(|why| why.kind));
            assert_eq!(joined, plain, "{test} on {scope}");
            found += usize::from(plain.is_ok_and(|pairs| pairs.unwrap().contains("[8,")));
        }
    }
    assert!(found > 100, "{found}");
}
