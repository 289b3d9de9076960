//! Seeded damage to sound modules. Each result must be compiled or refused at a real place, and never panic.
//!
//! `FUZZ_ROUNDS=2000000` makes a longer run.

use rego_lang::{EMPTY_OBJECT, Goal, Module, Policy, Sources};

const MODULES: [&str; 3] = [
    r#"# METADATA
# title: Gate
# custom: {level: [1, 2]}
package shop.gate
import rego.v1
import input.order as o
import future.keywords.not
default out := []
out := [tiers, over, names, f(1), rego.metadata.chain(), $"a{o.total}\{{1 + 2}", `raw`] if { o.total > 1e2 } else := 0.5
tiers[k].all contains v if { some k, v in {"a": [1], "é": {2}}; not { v == 3 } }
over contains x if { x := o.lines[_].n * -2; every y in [1, 2] { y < 3 } }
names := {k: count(v) | walk(input, [k, v])}
default f(_) := null
f([a, {"b": b}]) := a | b if a in b with input.order as {} with count as 1
"#,
    r#"package old
import future.keywords.in
import data.lib["x-y"] as xy
out[msg] { [a, _] = [1, b]; b = 2; msg := sprintf("%v %05.2f \u00e9", [a, b]) } { msg := xy.z[_] }
keyed[k] = v { some k; v := input[k]; not re_match(`^a+$`, k) }
g(x) = y { y := {i | i := x[_]} - set() } else = false { true }
"#,
    r#"out := [regex.replace("abc", `(?i)[^\d\pL]{1,2}|\Qb\E`, "$1"), glob.match("{a,[!b]}*/**", ["/"], "a/b"),
    time.format([1, "UTC", "Jan _2 15:04:05.000 -07"]), json.patch({"a": [1]}, [{"op": "add", "path": "/a/-", "value": 2}]),
    yaml.unmarshal("a: &x [1, {b: 2}]"), units.parse("1.5Gi"), net.cidr_merge(["10.0.0.0/9"]), substring("é😀", 1, 2),
    json.match_schema(1, {"type": ["integer"], "$ref": "\u0023"}), sprintf("%[1]*d %-3q", [4, "x"]), format_int(7 % 4, 2)]
"#,
];

fn pieces(module: &'static str) -> Vec<&'static str> {
    let words = module.split_inclusive(|character: char| !character.is_alphanumeric());
    let parts = words.map(|word| word.split_at(word.floor_char_boundary(word.len() - 1)));
    parts.flat_map(<[_; 2]>::from).filter(|piece| !piece.is_empty()).collect()
}

fn damaged(random: &mut fastrand::Rng, mut own: Vec<&'static str>, all: &[&'static str]) -> String {
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..own.len());
        let removed = start..own.len().min(start + random.usize(..3));
        let from = random.usize(..all.len());
        own.splice(removed, all[from..].iter().copied().take(random.usize(..4)));
    }
    if random.u8(..20) == 0 {
        own.truncate(random.usize(..own.len()));
    }
    own.concat()
}

fn compile(source: &'static str, is_v0: bool) -> Result<Policy, rego_lang::Error> {
    Policy::compile(&Sources {
        modules: vec![Module { source, is_v0 }],
        data: EMPTY_OBJECT,
        unusable_data: Vec::new(),
        goal: Goal::Result("out"),
        is_project: false,
        is_strict: false,
    })
}

#[test]
fn a_damaged_module_is_compiled_or_refused_at_a_real_place() {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(10_000, |rounds| rounds.parse().unwrap());
    let modules = MODULES.map(pieces);
    let all = modules.concat();
    let mut compiled = 0;
    (0..MODULES.len()).for_each(|which| assert!(compile(MODULES[which], which == 1).is_ok(), "module {which}"));
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let which = random.usize(..modules.len());
        let source: &str = damaged(&mut random, modules[which].clone(), &all).leak();
        let outcome = std::panic::catch_unwind(|| {
            let mut policy = compile(source, which == 1).map_err(|error| error.place)?;
            policy
                .evaluate(r#"{"order": {"total": 900, "lines": [{"n": 1.5}]}}"#, "{}")
                .map_err(|error| error.place)?;
            Ok::<_, Option<rego_lang::Place>>(())
        });
        match outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}")) {
            Ok(()) => compiled += 1,
            Err(place) => assert!(place.is_none_or(|own| source.is_char_boundary(own.offset as usize)), "seed {seed}"),
        }
    }
    assert!((rounds / 20..rounds / 2).contains(&compiled), "{compiled} of {rounds} compiled");
}
