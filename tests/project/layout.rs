//! The rules of the layout: what each crate may build, and what its files may say and import.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use syn::{Item, UseTree, Visibility};

use crate::support::{Output, repository};

const LIBRARIES: [&str; 15] = [
    "compiler-hooks",
    "contract",
    "host/author",
    "host/base",
    "host/endpoints",
    "host/flow",
    "host/pointsman",
    "host/rules",
    "host/runner",
    "host/sandbox",
    "host/server",
    "host/store",
    "host/tables",
    "host/wire",
    "table-lang",
];
const PROGRAMS: [&str; 4] = ["bindings/core", "bindings/node", "bindings/python", "host/cli"];

/// Each crate that a program with this one dependency would build, with its features.
fn built_for(package: &str, features: &str) -> BTreeMap<String, String> {
    let mut tree = Command::new(env!("CARGO"));
    tree.args([
        "tree",
        "--locked",
        "--edges",
        "normal",
        "--prefix",
        "none",
        "--format",
        "{p}|{f}",
        "--package",
        package,
    ]);
    if features != "default" {
        tree.args(["--no-default-features", "--features", features]);
    }
    let listing = Output::of(tree.current_dir(repository(""))).expect(0, &[]).out;
    let entry = |line: &str| (line.split(' ').next().unwrap().to_owned(), line.split('|').nth(1).unwrap().to_owned());
    listing.lines().map(entry).collect()
}

#[test]
fn each_feature_and_each_crate_builds_only_what_it_needs() {
    for (package, features, needed, unwanted) in [
        ("pointsman", "rules", "wasmtime", "async-nats axum tokio notify pointsman-flow"),
        (
            "pointsman",
            "default",
            "wasmtime pointsman-runner",
            "async-nats axum hyper tokio notify clap opentelemetry rustls",
        ),
        ("pointsman", "peers", "async-nats", "wasmtime axum pointsman-sandbox"),
        ("pointsman", "nats", "async-nats wasmtime", "axum hyper notify opentelemetry"),
        ("pointsman", "http", "hyper-rustls", "axum notify opentelemetry tower-http"),
        ("pointsman", "server", "axum opentelemetry-otlp tower-http", "clap anstream"),
        ("pointsman-flow", "", "jsonpath-rust", "wasmtime async-nats tokio"),
        ("pointsman-runner", "live", "tokio", "async-nats axum"),
        ("pointsman-endpoints", "", "hyper", "async-nats wasmtime axum"),
        ("pointsman-store", "", "serde_json", "async-nats tokio fastrand uuid wasmtime"),
        ("pointsman-tables", "", "csv zip", "wasmtime tokio pointsman-flow"),
        ("pointsman-table-lang", "", "num-rational", "pointsman-base csv zip"),
        ("pointsman-hooks", "", "wasmtime", "async-nats tokio"),
        ("pointsman-sandbox", "", "wasmtime", "pointsman-tables pointsman-palette pointsman-flow walkdir"),
        ("pointsman-rules", "", "pointsman-tables", "pointsman-flow tokio utoipa"),
        ("pointsman-author", "", "pointsman-runner", "tokio axum utoipa clap"),
        ("pointsman-bindings", "default", "pointsman", "async-nats axum tokio"),
    ] {
        let built = built_for(package, features);
        needed.split(' ').for_each(|name| assert!(built.contains_key(name), "{package} [{features}] lacks {name}"));
        unwanted.split(' ').for_each(|name| assert!(!built.contains_key(name), "{package} [{features}] has {name}"));
    }
}

#[test]
fn the_command_and_the_bindings_know_only_the_library() {
    for package in ["pointsman-cli", "pointsman-bindings"] {
        let mut tree = Command::new(env!("CARGO"));
        tree.args(["tree", "--locked", "--edges", "normal", "--depth", "1", "--prefix", "none", "--package", package]);
        let listing = Output::of(tree.current_dir(repository(""))).expect(0, &[]).out;
        let names = listing.lines().skip(1).filter_map(|line| line.split(' ').next());
        assert_eq!(Vec::from_iter(names.filter(|name| name.starts_with("pointsman"))), ["pointsman"], "{package}");
    }
}

#[test]
fn only_exact_json_changes_what_an_embedders_json_means() {
    for (features, is_exact) in [("default", false), ("server", false), ("exact-json", true)] {
        let serde_json = &built_for("pointsman", features)["serde_json"];
        for feature in ["arbitrary_precision", "preserve_order"] {
            assert_eq!(serde_json.contains(feature), is_exact, "[{features}] gives {serde_json}");
        }
    }
}

/// Each file of a crate, by its module's path, up to its own tests.
fn modules(folder: &str) -> BTreeMap<Vec<String>, String> {
    let top = repository(folder).join("src");
    let files = walkdir::WalkDir::new(&top).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |file: PathBuf| {
        let parts = file.strip_prefix(&top).unwrap().with_extension("");
        let mut path: Vec<_> = parts.iter().map(|part| part.to_str().unwrap().to_owned()).collect();
        path.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
        let text = std::fs::read_to_string(&file).unwrap();
        (path, text.split("\n#[cfg(test)]").next().unwrap().to_owned())
    };
    files.filter(|file| file.extension() == Some(Path::new("rs").as_os_str())).map(module).collect()
}

#[test]
fn no_library_names_a_flag_or_hides_an_export() {
    for (folder, (module, text)) in LIBRARIES.iter().flat_map(|folder| std::iter::repeat(folder).zip(modules(folder))) {
        // The table of settings is the one place that knows the flags.
        for line in text.lines().filter(|_| (*folder, module.join("::").as_str()) != ("host/base", "setting")) {
            let starts_flag = |(at, _): (usize, &str)| {
                line[..at].ends_with(['(', ' ', '"', '`']) && line[at + 2..].starts_with(char::is_lowercase)
            };
            assert!(!line.match_indices("--").any(starts_flag), "{folder} {module:?}: {line}");
            assert!(!line.contains("doc(hidden)"), "{folder} {module:?}: {line}");
        }
    }
}

/// The paths that `use` names, so that `a::{b, c::d}` gives `a::b` and `a::c::d`, each from the top of its crate.
fn leaves(tree: &UseTree, mut path: Vec<String>) -> Vec<Vec<String>> {
    let (name, rest) = match tree {
        UseTree::Group(group) => return group.items.iter().flat_map(|item| leaves(item, path.clone())).collect(),
        UseTree::Glob(_) => return vec![path],
        UseTree::Path(step) => (&step.ident, Some(&step.tree)),
        UseTree::Name(leaf) => (&leaf.ident, None),
        UseTree::Rename(leaf) => (&leaf.ident, None),
    };
    match name.to_string().as_str() {
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        "self" => {}
        name => path.push(name.to_owned()),
    }
    rest.map_or(vec![path.clone()], |rest| leaves(rest, path))
}

/// The paths that a file imports, or with `exported` those that it passes on.
fn imports(module: &[String], text: &str, exported: bool) -> Vec<Vec<String>> {
    let of_item = |item| match item {
        Item::Use(statement) if matches!(statement.vis, Visibility::Inherited) != exported => {
            leaves(&statement.tree, module.to_vec())
        }
        _ => Vec::new(),
    };
    syn::parse_file(text).unwrap().items.into_iter().flat_map(of_item).collect()
}

/// The file in which something is written, by way of any re-exports, unless it is another crate's.
fn home(files: &BTreeMap<Vec<String>, String>, path: &[String]) -> Option<Vec<String>> {
    if files.contains_key(path) {
        return Some(path.to_vec());
    }
    let (name, module) = path.split_last()?;
    let passed_on = imports(module, files.get(module)?, true).into_iter().find(|export| export.last() == Some(name));
    passed_on.map_or(Some(module.to_vec()), |export| home(files, &export))
}

/// The files that are on a circle of imports, or between two.
fn entangled(files: &BTreeMap<Vec<String>, String>) -> BTreeMap<String, BTreeSet<String>> {
    let needs = |(module, text): (&Vec<String>, &String)| {
        let homes = imports(module, text, false).into_iter().filter_map(|path| home(files, &path));
        (module.join("::"), homes.filter(|home| home != module).map(|home| home.join("::")).collect())
    };
    let mut graph: BTreeMap<String, BTreeSet<String>> = files.iter().map(needs).collect();
    loop {
        let before = graph.clone();
        graph.retain(|file, needs| {
            needs.retain(|other| before.contains_key(other));
            !needs.is_empty() && before.values().any(|others| others.contains(file))
        });
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for folder in LIBRARIES.iter().chain(&PROGRAMS) {
        assert_eq!(entangled(&modules(folder)), BTreeMap::new(), "in {folder}");
    }
}

#[test]
fn a_circle_is_seen_through_a_re_export() {
    let files =
        [("", "pub use b::{B, Other};"), ("a", "use crate::{B, c::{self, C}};"), ("b", "use super::a::A;"), ("c", "")];
    let files = files.map(|(name, text)| (name.split_terminator("::").map(str::to_owned).collect(), text.to_owned()));
    assert_eq!(Vec::from_iter(entangled(&files.into()).into_keys()), ["a", "b"]);
}
