//! TypeScript and modules as files, with their imports.

use serde_json::json;

use crate::support::{Host, Nats, Output, Process, Scratch, ask, eventually, in_stock_wasmtime, repository};

const GATE: &str = r#"import limits from "./limits.json" with { type: "json" };
import { gross, type Line } from "../lib/money.js";
import { Tag } from "./tags";

interface Order {
  lines: Line[];
}

export default function (order: Order): string {
  if (order.lines.length === 0) {
    return Tag.Empty;
  }
  return gross(order.lines) > limits.review ? Tag.Review : Tag.Ship;
}
"#;
const MONEY: &str = r#"export type Line = { price: { net: number } };

const net = <T extends Line>(line: T): number => /* é€😀 */ (line as Line).price.net;

export function gross(lines: readonly Line[]): number {
  return lines.map(net).reduce((sum, each) => sum + each);
}
"#;

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("rules/gate.ts", GATE).write("lib/money.ts", MONEY).write("rules/limits.json", r#"{"review": 500}"#);
    scratch.write("package.json", "{}");
    scratch.write("rules/tags/index.ts", r#"export enum Tag { Empty = "empty", Review = "review", Ship = "ship" }"#);
    scratch
        .write("large.json", json!({"lines": [{"price": {"net": 900}}]}))
        .write("broken.json", json!({"lines": [{}]}));
    scratch
}

/// The value of a module with these imports, among packages of each kind.
fn value_with_packages(file: &str, imports: &str, value: &str) -> Output {
    let scratch = Scratch::new();
    for (name, text) in [
        ("old/package.json", r#"{"main": "lib/main"}"#),
        (
            "old/lib/main.js",
            "#!/usr/bin/env node\nexports.one = 1; exports.two = require('./two').two; this.data = require('../data')",
        ),
        ("old/lib/two.js", "module.exports = { two: require('./main').one + 1 }"),
        ("old/data.json", "[3]"),
        (
            "once-es/index.js",
            "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = 'inner'",
        ),
        (
            "dual/package.json",
            r#"{"exports": {".": {"node": "./node.js", "import": "./es.mjs", "require": "./old.cjs"}}}"#,
        ),
        ("dual/es.mjs", "export default 'imported ' + process.env.NODE_ENV"),
        ("dual/old.cjs", "module.exports = 'required'"),
        (
            "needs/index.js",
            "exports.dual = require('dual'); exports.es = require('./es.mjs').a; exports.late = () => require('fs')",
        ),
        ("needs/es.mjs", "export const a = 'es'"),
        ("needs/node_modules/dual/index.js", "module.exports = 'nested'"),
        ("timed/index.js", "exports.at = Date.now(); exports.now = Date.now; exports.stamp = () => Date.now()"),
        ("dated/index.js", "exports.year = new Date().getFullYear()"),
        (".store/linked/index.js", "module.exports = require('sibling')"),
        (".store/node_modules/sibling.js", "module.exports = 'beside its real path'"),
    ] {
        scratch.write(&format!("node_modules/{name}"), text);
    }
    std::os::unix::fs::symlink(".store/linked", scratch.path("node_modules/linked")).unwrap();
    scratch.write("tsconfig.json", r#"{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}} // as tsc allows"#);
    scratch
        .write("src/own.ts", "export const own: string = 'by alias'")
        .write("style.css", "a {}")
        .write("bad.json", "{\n\"a\": }");
    scratch.write(file, format!("{imports}\nexport default async () => {value};"));
    scratch.run(&format!("eval {file} --value --now 1970-01-01T00:00:01Z"))
}

#[test]
fn imports_are_found_as_node_and_typescript_find_them() {
    for (file, imports, value, wanted) in [
        (
            "a.mjs",
            "import all, { two } from 'old'; import * as names from 'old'",
            "[all, two, names.one]",
            r#"[{"one":1,"two":2,"data":[3]},2,1]"#,
        ),
        ("a.js", "import all from 'once-es'", "all.default", r#""inner""#),
        ("a.ts", "import inner from 'once-es'", "inner", r#""inner""#),
        ("a.mts", "import dual from 'dual'", "dual", r#""imported production""#),
        ("a.js", "import needs from 'needs'", "[needs.dual, needs.es]", r#"["nested","es"]"#),
        ("a.js", "import linked from 'linked'", "linked", r#""beside its real path""#),
        ("a.ts", "import { own } from '@/own'", "own", r#""by alias""#),
        ("a.js", "", "(await import('./src/own.ts')).own", r#""by alias""#),
        ("a.ts", "import type { Stats } from 'node:fs'; import { Gone } from './gone'; let gone: Gone", "1", "1"),
    ] {
        assert_eq!(value_with_packages(file, imports, value).expect(0, &[]).out.trim(), wanted, "{imports}");
    }
}

#[test]
fn an_import_that_leads_nowhere_is_refused_by_name() {
    for (imports, value, wanted) in [
        ("import fs from 'node:fs'", "fs", ["`node:fs` is one of Node's own modules", "a.ts:1:16"]),
        ("import { join } from 'path'", "join", ["`path` is one of Node's own modules", "a.ts:1:22"]),
        ("import needs from 'needs'", "needs.late()", ["`fs` is one of Node's own modules", "a.ts:2:"]),
        ("import 'zdo'", "1", ["`zdo` is in no `node_modules`", "a.ts:1:8"]),
        ("import './mony'", "1", ["`./mony` is no file here", "a.ts:1:8"]),
        ("import 'dual/es.mjs'", "1", ["not among what its package exports", "a.ts:1:8"]),
        ("import './style.css'", "1", ["neither JavaScript, TypeScript nor JSON", "a.ts:1:8"]),
        ("import './bad.json'", "1", ["it is not JSON", "bad.json:2:6"]),
        ("import { owm } from './src/own'", "owm", ["`./src/own` exports no `owm`", "a.ts:1:10"]),
        ("import { three } from 'old'", "three", ["'three'", "node_modules/old/lib/main.js"]),
        ("const name = 'old'", "import(name)", ["`old` did not come with this rule", "error[exception]"]),
        ("let a: = 1", "1", ["SyntaxError", "a.ts:1:8"]),
    ] {
        value_with_packages("a.ts", imports, value).expect(1, &wanted);
    }
}

#[test]
fn a_package_that_reads_the_clock_as_it_loads_gets_no_time_that_could_go_stale() {
    let import = "import { at, now, stamp } from 'timed'";
    let warning = "warning: node_modules/timed/index.js:1 reads the clock as it is loaded";
    value_with_packages("a.ts", import, "[String(at), now()]").expect(0, &[r#"["NaN",1000]"#, warning]);
    value_with_packages("a.ts", &format!("{import}; const start = stamp()"), "start")
        .expect(1, &["cannot read the clock", "a.ts:1:"]);
    value_with_packages("a.ts", "import 'dated'", "1").expect(1, &["cannot read the clock", "dated/index.js:1:"]);
}

#[test]
fn an_error_names_the_authors_file_line_and_column_in_a_package_too() {
    let scratch = project();
    scratch.run("build rules/gate.ts -o gate.wasm").expect(0, &[]);
    for (rule, folder) in [("rules/gate.ts", "rules/"), ("gate.wasm", "")] {
        scratch.run(&format!("eval {rule} --scope large.json")).expect(0, &[r#"["review"]"#]);
        let error =
            scratch.run(&format!("eval {rule} --scope broken.json --json")).expect(1, &[]).json()["error"].take();
        let stack = format!(
            "{folder}../lib/money.ts:3:81: TypeError: cannot read property 'net' of undefined\n    \
             at net ({folder}../lib/money.ts:3:81)\n    at gross ({folder}../lib/money.ts:6:20)\n    at {folder}gate.ts:13:16"
        );
        let place = json!({"file": format!("{folder}../lib/money.ts"), "line": 3, "column": 81});
        assert_eq!(error, json!({"kind": "exception", "message": stack, "line": 3, "column": 81, "place": place}));
        scratch.run(&format!("eval {rule} --scope broken.json")).expect(1, &["const net = <T extends Line>"]);
    }
    scratch.write("lib/money.ts", "export const gross = (): never => {\n  throw 'no price';\n};");
    scratch.run("eval rules/gate.ts --scope large.json").expect(1, &["no price", "money.ts:2:3"]);
}

#[test]
fn a_package_is_the_same_wherever_and_however_its_files_were_saved() {
    let [clean, saved] = [project(), project()];
    for file in ["rules/gate.ts", "lib/money.ts", "rules/limits.json"] {
        saved.write(file, format!("\u{feff}{}", saved.read(file).replace('\n', "\r\n")));
    }
    clean.run("build rules/gate.ts -o gate.wasm").expect(0, &[]);
    Output::of(saved.command("build gate.ts -o ../gate.wasm").current_dir(saved.path("rules"))).expect(0, &[]);
    clean.run("build gate.wasm -o again.wasm").expect(0, &[]);
    let bytes = [clean.path("gate.wasm"), saved.path("gate.wasm"), clean.path("again.wasm")]
        .map(|path| std::fs::read(path).unwrap());
    assert!(bytes[0] == bytes[1] && bytes[0] == bytes[2]);
    assert!(!clean.run("inspect gate.wasm --source").expect(0, &["../lib/money.ts"]).out.contains("interface"));
}

#[test]
fn a_stock_wasmtime_runs_packages_zones_and_schemas() {
    let scratch = Scratch::new().with_npm_packages();
    let rule = "import { z } from 'zod';
        const tokyo = new Intl.DateTimeFormat('en-GB', { timeZone: 'Asia/Tokyo', hour: 'numeric' });
        export default (order: any) => +tokyo.format(z.coerce.date().catch(new Date(0)).parse(order.at)) < 17 ? 'open' : 'closed';";
    scratch.write("hours.ts", rule).write("schema.json", json!({"required": ["at"]}));
    scratch.run("build hours.ts -o hours.wasm --scope-schema schema.json").expect(0, &[]);
    let scopes = [json!({"at": "2031-03-07T07:59:00Z"}), json!({"at": "2031-03-07T08:00:00Z"}), json!({})];
    let calls = scopes.map(|scope| (scope.to_string(), "{}".to_owned()));
    assert_eq!(in_stock_wasmtime(&scratch.path("hours.wasm"), &calls), ["open", "closed", "trap"]);
}

#[test]
fn an_order_checked_by_zod_and_summed_by_big_costs_only_its_own_work() {
    let scratch = Scratch::with_copy_of("benches/workloads").with_npm_packages();
    scratch.write("order.json", json!({"lines": vec![json!({"price": "199.95", "quantity": 7}); 10]}));
    let answer = scratch
        .write("data.json", r#"{"threshold": 10000}"#)
        .run("eval checked.mjs --scope order.json --data data.json --json")
        .json();
    assert!(answer["tags"] == json!(["escalate"]) && answer["fuel"].as_u64() < Some(3_000_000), "{answer}");
}

#[test]
fn a_large_table_is_imported_and_costs_a_call_nothing() {
    let scratch = Scratch::new();
    scratch.write("zones.json", serde_json::Value::from_iter((0..70_000).map(|code| (format!("z{code}"), code % 7))));
    scratch.write("zone.ts", "import zones from './zones.json'; export default () => `zone ${zones.z69999}`");
    let answer = scratch.run("eval zone.ts --json").json();
    assert!(answer["tags"] == json!(["zone 6"]) && answer["fuel"].as_u64() < Some(50_000), "{answer}");
}

#[test]
fn a_file_past_a_limit_is_refused_and_overflows_nothing() {
    let scratch = project();
    for (name, opening) in [("parens.ts", "("), ("types.ts", "<A>"), ("lists.mjs", "["), ("minus.js", "- ")] {
        scratch.write(name, format!("export default () => {}", opening.repeat(100_000)));
        scratch.run(&format!("eval {name}")).expect(1, &["error[stack]", name, "nests too deeply"]);
    }
    scratch.run("eval rules/gate.ts --max-project 500B").expect(1, &["error[limit]", "--max-project"]);
    scratch.write("rules/limits.json", " ".repeat(2 << 20));
    scratch.run("eval rules/gate.ts").expect(1, &["error[limit]", "limits.json", "--max-source"]);
}

#[tokio::test]
async fn coverage_and_watching_follow_the_imports() {
    let scratch = project();
    scratch.write("rules/gate.test.yaml", "cases: [{name: none, scope: {lines: []}, tags: [empty]}]");
    scratch
        .run("test rules")
        .expect(0, &["rules/gate.ts: 2 of 3 lines reached; not 13", "rules/../lib/money.ts: no line reached"]);

    let out = std::fs::File::create(scratch.path("out")).unwrap();
    let _watch =
        Process(scratch.command("test rules --watch").stdout(out.try_clone().unwrap()).stderr(out).spawn().unwrap());
    let runs = || scratch.read("out").matches("watching for changes").count();
    eventually("the first run", async || runs() == 1).await;
    scratch.write("lib/money.ts", "export const = ");
    eventually("a run that fails", async || runs() > 1 && scratch.read("out").contains("SyntaxError")).await;
    scratch.write("lib/money.ts", MONEY);
    eventually("a run that passes", async || scratch.read("out").matches("1 passed, 0 failed").count() > 1).await;
}

#[tokio::test]
async fn a_host_runs_what_was_pushed_and_reads_no_file_for_any_source() {
    let nats = Nats::with_jetstream();
    let scratch = project();
    let secret = scratch.write("secret.json", r#""hush""#).path("secret.json");
    let thief = format!("import secret from {secret:?}; export default () => secret");
    scratch.write("served/typed.ts", "import type { A } from './a'; export default (n: number): boolean => n > 1");
    scratch
        .write("served/thief.ts", &thief)
        .write("served/deep.ts", "(".repeat(500_000))
        .write("served/types.d.ts", "type A = 1");
    scratch.write("served/built.ts", "export default () => 'source'").write("served/built.js", "'built'");
    let host = Host::start(
        &scratch,
        &format!("--nats {} --rules served --jwt-secret a-secret-of-32-bytes-or-more-for-tests", nats.url),
    );
    let client = nats.client().await;
    let call =
        async |rule: &str, scope: &str| ask(&client, &format!("rule.{rule}"), format!(r#"{{"data": {scope}}}"#)).await;
    assert_eq!(call("typed", "2").await["_next_filter"], json!(["true"]));
    assert_eq!(call("built", "2").await["_next_filter"], json!(["built"]));
    assert_eq!(call("thief", "2").await["error"]["kind"], "not_found");
    let log = scratch.read("host.log");
    assert!(
        log.contains("a host reads no file") && log.contains("nests too deeply") && !log.contains("types.d.ts"),
        "{log}"
    );

    let (status, reply) =
        host.request("POST /v1/registry/thief", &crate::support::admin(), &json!({"js": thief}).to_string());
    assert!(status >= 400 && reply.contains("did not come with this rule"), "{reply}");

    // With zod, it is larger than a message.
    let scratch = scratch.with_npm_packages();
    scratch.write("rules/gate.ts", format!("import 'zod';\n{GATE}"));
    scratch.run(&format!("push rules/gate.ts --nats {}", nats.url)).expect(0, &[]);
    let (status, _) = host.request("GET /v1/registry/gate/content", &crate::support::admin(), "");
    assert_eq!(status, 200);
    std::fs::remove_dir_all(scratch.path("lib")).unwrap();
    assert_eq!(call("gate", &scratch.read("large.json")).await["_next_filter"], json!(["review"]));
}

#[test]
fn the_typescript_starter_passes_every_check_and_an_editor_knows_its_scope() {
    let scratch = Scratch::new();
    scratch.run("init --typescript").expect(0, &[]);
    assert!(!scratch.run("test").expect(0, &["9 passed"]).out.contains("no case"));
    scratch.run("check flow.json --strict").expect(0, &[]);
    let readme = scratch.read("README.md");
    let package = std::fs::read(scratch.path("packages/gate.wasm")).unwrap();
    readme
        .lines()
        .filter_map(|line| line.strip_prefix("pointsman "))
        .for_each(|line| _ = scratch.run(line).expect(0, &[]));
    assert!(package == std::fs::read(scratch.path("packages/gate.wasm")).unwrap());

    let tsc = || {
        Output::of(
            std::process::Command::new(repository(".tools/node/node_modules/.bin/tsc")).current_dir(scratch.path("")),
        )
    };
    tsc().expect(0, &[]);
    scratch.write("gate.ts", scratch.read("gate.ts").replace("order.total", "order.totl"));
    assert!(tsc().out.contains("Did you mean 'total'?"));
    scratch.run("test").expect(1, &["no `totl` in the scope; did you mean `total`?"]);
}
