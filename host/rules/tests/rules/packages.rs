use std::sync::Arc;

use pointsman_rules::{Call, ContextReader, ErrorKind, Lookup, Manifest, Package, SecretKey, Source};
use wasmtime::component::{Component, Linker};
use wasmtime::{Engine, Store};

use crate::{SANDBOX, sandbox_with};

fn package(source: &Source, tags: &[&str]) -> Vec<u8> {
    let mut manifest = Manifest::new("gate", "1.0.0");
    manifest.tags = Some(tags.iter().map(|tag| tag.to_string()).collect());
    SANDBOX.package(source, &manifest).unwrap()
}

/// Calls `evaluate` with nothing of ours in the way.
fn stock(bytes: &[u8]) -> impl Fn(&str) -> Option<Vec<String>> + use<> {
    let engine = Engine::default();
    let component = Component::new(&engine, bytes).unwrap();
    move |scope| {
        let mut store = Store::new(&engine, ());
        let instance = Linker::new(&engine).instantiate(&mut store, &component).unwrap();
        let evaluate = instance.get_typed_func::<(&str, &str), (Vec<String>,)>(&mut store, "evaluate").unwrap();
        evaluate.call(&mut store, (scope, "{}")).ok().map(|(tags,)| tags)
    }
}

fn replace(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn javascript_runs_in_a_stock_wasmtime_where_failure_is_a_trap() {
    let evaluate = stock(&package(&Source::javascript("console.log('x'.repeat(1e5)); eval(input)"), &["a"]));
    assert_eq!(evaluate(r#""'a'""#).unwrap(), ["a"]);
    assert_eq!(evaluate(r#""new Date(0); 'a'""#).unwrap(), ["a"]);
    for failing in
        ["'undeclared'", "throw 1", "Date.now(); 'a'", "try { Math.random() } catch {} 'a'", "_get('$'); 'a'"]
    {
        assert_eq!(evaluate(&format!("{failing:?}")), None, "{failing}");
    }
}

#[test]
fn rego_modules_run_in_a_stock_wasmtime() {
    let main = "package gate\nimport data.lib\ntags contains \"big\" if lib.big(input.n)\ntags contains \"late\" if { input.late; time.now_ns() > 0 }";
    let evaluate =
        stock(&package(&Source::rego(main).module("lib.rego", "package lib\nbig(n) if n > 5"), &["big", "late"]));
    assert_eq!(evaluate(r#"{"n": 9}"#).unwrap(), ["big"]);
    assert_eq!(evaluate(r#"{"n": 1}"#).unwrap(), [""; 0]);
    assert_eq!(evaluate(r#"{"late": true}"#), None);
}

#[test]
fn the_same_source_gives_the_same_bytes_wherever_and_however_it_is_saved() {
    let saved = |name, text| package(&Source::new(pointsman_rules::Language::JavaScript, name, text), &["a"]);
    assert!(saved("x/gate.js", "1;\n'a'") == saved("y/gate.js", "\u{feff}1;\r\n'a'"));
    assert!(saved("gate.js", "1;\n'a'") != saved("gate.js", "2;\n'a'"));
}

#[test]
fn an_undeclared_tag_is_an_error_for_any_component() {
    let ours = package(&Source::javascript("'b'"), &["a"]);
    let says_b = crate::component(
        r#"(data (i32.const 0) "\08\00\00\00\01\00\00\00\10\00\00\00\01\00\00\00b")"#,
        "(i32.const 0)",
    );
    let foreign =
        Package::read(&says_b).unwrap().with_manifest(Package::read(&ours).unwrap().manifest().unwrap()).unwrap();
    for bytes in [ours, foreign] {
        let error = SANDBOX.load_package(&bytes).unwrap().tags(&Call::new("{}")).outcome.unwrap_err();
        assert_eq!(
            (error.kind, error.message.as_str()),
            (ErrorKind::Result, "the rule returned `b`, but declares only `a`")
        );
    }
}

#[test]
fn the_host_runs_what_the_bytes_say() {
    let honest = package(&Source::javascript("typeof 1n"), &["bigint", "BIGINT"]);
    let altered_engine = {
        let mut bytes = honest.clone();
        let engine_end = bytes.windows(18).rposition(|window| window == b"pointsman.manifest").unwrap();
        let offsets: Vec<_> = (4096..engine_end - 6).filter(|at| &bytes[*at..at + 6] == b"bigint").collect();
        offsets.into_iter().for_each(|at| bytes[at..at + 6].copy_from_slice(b"BIGINT"));
        bytes
    };
    assert!(Package::read(&honest).unwrap().source().is_some());
    assert!(Package::read(&altered_engine).unwrap().source().is_none());
    assert_eq!(stock(&altered_engine)("{}").unwrap(), ["BIGINT"]);
    assert_eq!(SANDBOX.load_package(&altered_engine).unwrap().tags(&Call::new("{}")).outcome.unwrap(), ["BIGINT"]);

    // A wrapper that is not ours to the byte is compiled whole, and still has its clock and its log.
    let logging = package(
        &Source::javascript("console.log(Date.now() > 0); try { _get('$') } catch (e) { e.message.slice(7, 12) }"),
        &["WORKS"],
    );
    let altered_wrapper =
        SANDBOX.load_package(&replace(&logging, "works only", "WORKS only")).unwrap().tags(&Call::new("{}"));
    assert_eq!(
        (altered_wrapper.outcome.unwrap(), altered_wrapper.logs),
        (vec!["WORKS".to_owned()], vec!["true".to_owned()])
    );
}

#[test]
fn only_inline_source_reaches_the_context() {
    struct Secret;
    impl ContextReader for Secret {
        fn get(&self, _: &str) -> Lookup {
            Lookup::Found { json: r#""a""#.to_owned(), steps: 1_000 }
        }
    }
    let source = Source::javascript("_get('$.secret')");
    let call = Call::new("{}").context(Arc::new(Secret));
    let inline = SANDBOX.load(&source).unwrap().tags(&call);
    assert_eq!(inline.outcome.unwrap(), ["a"]);
    assert!(inline.fuel > 100_000, "the search is charged for");
    let packaged = SANDBOX.load_package(&package(&source, &["a"])).unwrap();
    assert_eq!(packaged.tags(&call).outcome.unwrap_err().kind, ErrorKind::Exception);
}

#[test]
fn with_trusted_keys_only_their_intact_packages_load() {
    let key = SecretKey::generate().unwrap();
    let stranger = SecretKey::generate().unwrap();
    let sandbox = sandbox_with(|options| options.trusted_keys = vec![key.public()]);
    let unsigned = package(&Source::javascript("'approve'"), &["approve"]);
    let signed = Package::read(&unsigned).unwrap().signed(&key).unwrap();
    assert_eq!(sandbox.load_package(&signed).unwrap().tags(&Call::new("{}")).outcome.unwrap(), ["approve"]);
    for (bytes, words) in [
        (unsigned.clone(), "unsigned"),
        (Package::read(&signed).unwrap().signed(&stranger).unwrap(), "not trusted"),
        (replace(&signed, "'approve'", "'apprive'"), "altered"),
        (replace(&signed, "1.0.0\"", "9.0.0\""), "altered"),
        ([&signed[..], b"\0\x02\x01x"].concat(), "altered"),
    ] {
        let error = sandbox.load_package(&bytes).unwrap_err();
        assert!(error.kind == ErrorKind::Component && error.message.contains(words), "{error}");
    }
    assert!(sandbox.load(&Source::javascript("'a'")).unwrap_err().message.contains("Options::allow_source"));
}

#[test]
fn a_package_can_lower_a_limit_but_not_raise_it() {
    let sandbox = sandbox_with(|options| options.limits.fuel = Some(200_000));
    for (ceiling, effective) in [(100_000, 100_000), (900_000, 200_000)] {
        let mut manifest = Manifest::new("spin", "1");
        manifest.limits.fuel = Some(ceiling);
        let rule =
            sandbox.load_package(&sandbox.package(&Source::javascript("for (;;);"), &manifest).unwrap()).unwrap();
        assert_eq!(rule.tags(&Call::new("{}")).fuel, effective);
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let newer = replace(&package(&Source::javascript("'a'"), &["a"]), "\"format\":1", "\"format\":2");
    assert!(SANDBOX.load_package(&newer).unwrap_err().message.contains("needs a newer Pointsman"));
}
