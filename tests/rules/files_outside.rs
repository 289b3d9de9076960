//! No file from outside a rule's project goes into a package or a push, unless its folder is allowed.

use std::os::unix::fs::symlink;

use pointsman::document::{Logic, Node};
use serde_json::json;

use crate::support::{Nats, Scratch};

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("home/keys.json", json!({"key": "PRIVATE"})).write("home/keys.js", "export default {key: 'PRIVATE'}");
    scratch
        .write("home/keys.ts", "export default {key: 'PRIVATE' as string}")
        .write("home/keys.cjs", "exports.key = 'PRIVATE'");
    scratch.write("home/project/package.json", "{}").write("scope.json", "{}");
    scratch
}

#[test]
fn a_file_that_an_import_or_a_link_brings_in_is_refused_until_its_folder_is_allowed() {
    let (scratch, nats) = (project(), Nats::with_jetstream());
    let link = |to: &str, name: &str| symlink(scratch.path(to), scratch.path(&format!("home/project/{name}"))).unwrap();
    link("home/keys.json", "linked.json");
    link("home", "folder");
    scratch.write("home/project/node_modules/sly/index.js", "export {default} from '../../../keys.json'");
    link("home", "node_modules/home");
    let absolute = scratch.path("home/keys.json").display().to_string();
    let imports = [
        "../keys.json",
        "../keys.js",
        "../keys.ts",
        "../keys.cjs",
        &absolute,
        "./linked.json",
        "./folder/keys.json",
        "sly",
        "home/keys.json",
    ];
    let mut rules = Vec::new();
    for (number, import) in imports.iter().enumerate() {
        rules.push(format!("home/project/rule{number}.ts"));
        scratch.write(&rules[number], format!("import all from '{import}'; export default () => all.key"));
    }
    scratch.write("home/project/policy/main.rego", "tags := [data.key]");
    link("home/keys.json", "policy/data.json");
    rules.push("home/project/policy".to_owned());
    for rule in &rules {
        scratch.run(&format!("build {rule} -o out.wasm")).expect(2, &["home/keys.", "--allow-read"]);
        assert!(!scratch.path("out.wasm").exists());
        scratch.run(&format!("push {rule} --nats {}", nats.url)).expect(2, &["home/keys.", "--allow-read"]);
        scratch.run(&format!("build {rule} -o allowed.wasm --allow-read home")).expect(0, &[]);
        scratch.run("eval allowed.wasm --scope scope.json").expect(0, &["PRIVATE"]);
    }
    scratch.write_flow([Node::contract("a", Logic::package(&rules[0]))]);
    scratch.run(&format!("push flow.json --nats {}", nats.url)).expect(2, &["--allow-read"]);
    scratch.run(&format!("push flow.json --nats {} --allow-read home", nats.url)).expect(0, &[]);
}

#[test]
fn the_projects_own_files_and_its_installed_and_linked_packages_are_built() {
    let scratch = project();
    scratch.write("home/project/lib/own.js", "export default 'own'");
    scratch.write("home/node_modules/hoisted/index.js", "export default 'hoisted'");
    scratch.write("elsewhere/linked/package.json", json!({"main": "lib/main.js"}));
    scratch
        .write("elsewhere/linked/lib/main.js", "export {default} from '../name.json'")
        .write("elsewhere/linked/name.json", "\"linked\"");
    std::fs::create_dir_all(scratch.path("home/project/node_modules/@team")).unwrap();
    symlink(scratch.path("elsewhere/linked"), scratch.path("home/project/node_modules/@team/linked")).unwrap();
    // Settings are read from wherever they lie, as they do not go into the package.
    scratch.write("home/base.json", json!({"compilerOptions": {"target": "es2022"}}));
    scratch.write("home/project/tsconfig.json", json!({"extends": "../base.json"}));
    let imports = "import a from '../lib/own.js'; import b from 'hoisted'; import c from '@team/linked';";
    scratch.write("home/project/rules/gate.ts", format!("{imports} export default () => [a, b, c]"));
    scratch.run("build home/project/rules/gate.ts -o out.wasm").expect(0, &[]);
    assert_eq!(scratch.run("eval out.wasm --scope scope.json").json(), json!(["own", "hoisted", "linked"]));
}
