//! TypeScript and CommonJS run as they do through `tsc` and Node, under each setting that changes what they mean.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Output, Scratch, repository};

/// Each is some statements, then an expression. They may import [`LIBRARY`].
const PROGRAMS: [(&str, &str); 22] = [
    (
        "class A { constructor(o: object) { Object.assign(this, o) } } class B extends A { n!: number }",
        "new B({ n: 9 }).n",
    ),
    ("class A { n = 1 } class B extends A { declare n: number; m?: number }", "[new B().n, Object.keys(new B())]"),
    (
        "const log: any[] = []; class A { set n(v: number) { log.push(v) } } class B extends A { n = 5 }",
        "[new B().n, log]",
    ),
    (
        "class A { twice = (this as any).n * 2; constructor(public n: number) {} }",
        "[String(new A(4).twice), Object.keys(new A(1))]",
    ),
    (
        "class A { static all: number[]; static n = 2; #p = 3; get p() { return this.#p } }",
        "[Object.keys(A), new A().p]",
    ),
    ("abstract class A { abstract n: number; m = 1 } class B extends A { n = 2 }", "Object.entries(new B())"),
    ("const low = 100; namespace N { export const low = 5 } namespace N { export const high = low * 2 }", "N"),
    (
        "namespace N { export let n = 1; export const get = () => ({ n }); export const add = () => n++ } N.n = 5; N.add();",
        "[N.get(), N.n]",
    ),
    (
        "namespace A.B { export const n = 1 } namespace A { export const m = B.n + 1 } namespace A.B { export const k = n + m }",
        "A",
    ),
    (
        "namespace N { export function f() { return 1 } export class C { n = 2 } } namespace N { export const g = f() + new C().n }",
        "N.g",
    ),
    ("function f() { return f.n } namespace f { export const n = 7 }", "f()"),
    ("namespace N { export const { a, b: [c] } = { a: 1, b: [2] }; export const d = a + c }", "N"),
    ("namespace N { export const n = 3 } import m = N.n;", "m"),
    ("enum E { A, B = 5, C, D = 'd', F = B << 1, G = 'abc'.length }", "E"),
    ("enum E { A = 1 } enum E { B = A + 1 } const enum K { X = E.B * 2 }", "[E, K.X]"),
    ("import { Tag, LIMIT, NAME } from './own.js'; enum E { A = Tag.Review, B = LIMIT, C = NAME }", "E"),
    ("const prefix = 'p'; enum E { A = `${prefix}-a`, B = prefix + 'b' }", "E"),
    ("import { limit } from 'config';", "limit"),
    ("import plain from 'plain'; import { named } from 'plain';", "[plain, named]"),
    ("import turned from 'transpiled';", "turned"),
    ("import './first.js'; import 'noisy'; import './last.js';", "(globalThis as any).order"),
    ("import ring from 'ring';", "ring"),
];

const LIBRARY: [(&str, &str); 11] = [
    ("own.ts", "export enum Tag { Review = 'review' }\nexport const LIMIT = 500, NAME = 'name';"),
    ("first.ts", "((globalThis as any).order ??= []).push('first'); export {};"),
    ("last.ts", "(globalThis as any).order.push('last'); export {};"),
    ("node_modules/config/index.js", "exports.limit = 1"),
    (
        "node_modules/plain/index.js",
        "exports.named = require('./data'); exports.own = [this === exports, typeof module.exports]",
    ),
    ("node_modules/plain/data.json", "\"json\""),
    ("node_modules/plain/data.mjs", "export default 'mjs'"),
    (
        "node_modules/transpiled/index.js",
        "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = 7",
    ),
    ("node_modules/noisy/index.js", "(globalThis.order ??= []).push('noisy')"),
    ("node_modules/ring/index.js", "exports.before = 1; exports.seen = require('./back.js'); exports.after = 2"),
    ("node_modules/ring/back.js", "module.exports = Object.keys(require('./index.js'))"),
];

fn compare(mut options: Value, kind: &str) {
    let scratch = Scratch::new();
    LIBRARY.iter().for_each(|(name, text)| _ = scratch.write(name, text));
    for name in ["config", "plain", "transpiled", "noisy", "ring"] {
        scratch.write(&format!("node_modules/{name}/package.json"), json!({"name": name}));
    }
    for (number, (statements, result)) in PROGRAMS.iter().enumerate() {
        scratch.write(
            &format!("{number}.ts"),
            format!("{statements}\nexport default function () {{ return [{result}] }}"),
        );
    }
    for (name, value) in [("outDir", json!("out")), ("noCheck", json!(true)), ("types", json!([]))] {
        options[name] = value;
    }
    scratch.write("tsconfig.json", json!({"compilerOptions": options})).write("package.json", json!({"type": kind}));
    let in_scratch = |command: &mut Command| Output::of(command.current_dir(scratch.path(""))).expect(0, &[]);
    in_scratch(&mut Command::new(repository(".tools/node/node_modules/.bin/tsc")));

    let differing = PROGRAMS.iter().enumerate().filter_map(|(number, program)| {
        let call = "let { default: rule } = await import(process.argv[1]); console.log(JSON.stringify((rule.default ?? rule)()))";
        let theirs = in_scratch(Command::new("node").args(["--input-type=module", "-e", call, &format!("./out/{number}.js")]));
        let ours = scratch.run(&format!("eval {number}.ts --value"));
        (ours.status != 0 || ours.json() != theirs.json()).then(|| format!("{program:?}\ntsc: {}ours: {ours:?}", theirs.out))
    });
    let differing: Vec<_> = differing.collect();
    assert!(differing.is_empty(), "under {options}:\n{}", differing.join("\n"));
}

#[test]
fn under_an_old_target() {
    compare(json!({"target": "es2020", "module": "commonjs"}), "commonjs");
}

#[test]
fn under_a_recent_target() {
    compare(json!({"target": "es2022", "module": "commonjs"}), "commonjs");
}

#[test]
fn as_nodes_own_modules_with_assigned_fields() {
    compare(json!({"target": "esnext", "module": "nodenext", "useDefineForClassFields": false}), "module");
}

#[test]
fn what_cannot_be_known_is_refused_with_its_place() {
    let scratch = Scratch::new();
    scratch.write("rule.ts", "class A {}\nclass B extends A { n!: number }\nexport default () => String(new B().n)");
    scratch.write("tsconfig.json", json!({"compilerOptions": {"strict": true}}));
    scratch.run("eval rule.ts").expect(1, &["useDefineForClassFields", "`target`", "rule.ts:2:21"]);
    scratch.write("rule.ts", "const n = 1;\nexport = () => String(n)").run("eval rule.ts").expect(1, &["rule.ts:2:1"]);
}
