//! Files that are small, and stand for something deep or vast. Each is refused by the limit that it passes.

use std::process::Command;

use pointsman::document::Node;
use serde_json::{Value, json};

use crate::support::{Output, Scratch, wait};

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("scope.json", json!({"a": 1}))
        .write("gate.js", "input.a > 1 ? 'x' : 'y'")
        .write("whole.js", "JSON.stringify(input) && 'y'");
    scratch
}

/// Has Python's own libraries write an archive.
fn python(scratch: &Scratch, program: &str) {
    Output::of(Command::new("python3").current_dir(scratch.path("")).args(["-c", program])).expect(0, &[]);
}

#[test]
fn a_component_may_nest_types_and_components_only_so_deep() {
    fn sized(id: u8, bytes: &[u8]) -> Vec<u8> {
        let length = (0..5).map(|at| (bytes.len() >> (7 * at)) as u8 & 127 | if at < 4 { 128 } else { 0 });
        [id].into_iter().chain(length).chain(bytes.iter().copied()).collect()
    }
    let component = |section: Vec<u8>| [b"\0asm\x0d\0\x01\0".to_vec(), section].concat();
    let types = |holder: u8, depth: usize| {
        component(sized(7, &[vec![1], [holder, 1, 1].repeat(depth), vec![holder, 0]].concat()))
    };
    let within = |inner: Vec<u8>, depth: usize| (0..depth).fold(inner, |inner, _| component(sized(4, &inner)));
    let scratch = scratch();
    for (bytes, said) in [
        (types(0x41, 50_000), "limit of 32 levels"),
        (types(0x42, 50_000), "limit of 32 levels"),
        (within(types(0x41, 50_000), 2), "limit of 32 levels"),
        (within(component(Vec::new()), 3_000), "limit of 32 levels"),
        (within(types(0x41, 20), 20), "does not export"),
    ] {
        std::fs::write(scratch.path("deep.wasm"), bytes).unwrap();
        scratch.run("eval deep.wasm --scope scope.json").expect(1, &[said]);
    }
}

#[test]
fn a_bundle_has_limits_on_its_paths_and_its_patterns() {
    let scratch = scratch();
    for (name, content, status, said) in [
        ("'a/' * 200_000 + 'data.json'", "'1'", 1, "a path of over 4096 bytes"),
        ("'a/' * 1000 + 'data.json'", "'1'", 1, "over 64 folders deep"),
        ("'a/' * 60 + 'data.json'", "'1'", 0, "[\"a\"]"),
        ("'.manifest'", "json.dumps({'file_rego_versions': {f'/{n}*': 1 for n in range(300)}})", 2, "256 patterns"),
        ("'.manifest'", "json.dumps({'file_rego_versions': {f'/{n}.rego': 1 for n in range(30_000)}})", 0, "[\"a\"]"),
    ] {
        python(
            &scratch,
            &format!(
                "import io, json, tarfile
with tarfile.open('b.tar.gz', 'w:gz', format=tarfile.GNU_FORMAT) as bundle:
    for name, text in (('p.rego', 'tags := [\"a\"]'), ({name}, {content})):
        entry = tarfile.TarInfo(name)
        entry.size = len(text)
        bundle.addfile(entry, io.BytesIO(text.encode()))"
            ),
        );
        scratch.run("eval b.tar.gz --scope scope.json").expect(status, &[said]);
    }
}

#[test]
fn a_workbooks_styles_have_limits_that_excels_own_stay_within() {
    let scratch = scratch();
    for (format, count, styles, status, said) in [
        (100_000, 1, 2, 1, "1024 bytes in one number format"),
        (5, 2_001, 2, 1, "2000 number formats"),
        (5, 1, 200_001, 1, "200000 styles"),
        (255, 250, 65_490, 0, "[\"x\"]"),
    ] {
        python(
            &scratch,
            &format!(
                r##"import zipfile
kinds = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships'
link = lambda kind, to: f'<Relationship Id="{{kind}}" Type="{{kinds}}/{{kind}}" Target="{{to}}"/>'
cell = lambda place, text: f'<c r="{{place}}" t="inlineStr"><is><t>{{text}}</t></is></c>'
rows = f'<row>{{cell("A1", "a")}}{{cell("B1", "then tags")}}</row><row>{{cell("A2", 1)}}{{cell("B2", "x")}}</row>'
formats = '<numFmts>' + ''.join(f'<numFmt numFmtId="{{164 + n}}" formatCode="' + '#' * {format} + '"/>' for n in range({count})) + '</numFmts>'
styles = '<cellXfs>' + '<xf numFmtId="164" fontId="0"/>' * {styles} + '</cellXfs>'
with zipfile.ZipFile('t.xlsx', 'w', zipfile.ZIP_DEFLATED) as book:
    book.writestr('_rels/.rels', '<Relationships>' + link('officeDocument', 'xl/workbook.xml') + '</Relationships>')
    book.writestr('xl/workbook.xml', f'<workbook xmlns:r="{{kinds}}"><sheets><sheet name="S" r:id="worksheet"/></sheets></workbook>')
    book.writestr('xl/_rels/workbook.xml.rels', '<Relationships>' + link('worksheet', 'worksheets/s.xml') + link('styles', 'styles.xml') + '</Relationships>')
    book.writestr('xl/worksheets/s.xml', f'<worksheet><sheetData>{{rows}}</sheetData></worksheet>')
    book.writestr('xl/styles.xml', f'<styleSheet>{{formats}}{{styles}}</styleSheet>')"##
            ),
        );
        scratch.run("eval t.xlsx --scope scope.json").expect(status, &[said]);
    }
}

#[test]
fn a_large_schema_is_read_and_one_that_stands_for_a_vast_one_is_refused() {
    let scratch = scratch();
    let names = Vec::from_iter((0..20_000).map(|number| format!("p{number}")));
    let each = |schema: Value| Value::from_iter(names.iter().map(|name| (name, schema.clone())));
    let numbers = json!({"enum": Vec::from_iter(0..20_000)});
    let objects = |count: usize| vec![json!({"type": "object"}); count];
    let combined = [vec![json!({"anyOf": objects(1_000)})], objects(30_000)].concat();
    for (rule, schema, status, said) in [
        ("gate.js", json!({"properties": {"a": {"allOf": [numbers, numbers]}}}), 0, "[\"y\"]"),
        ("whole.js", json!({"properties": each(json!({"type": "number"})), "required": names}), 2, "`p0` is missing"),
        ("gate.js", json!({"properties": {"a": {}}, "allOf": combined}), 1, "steps to work out"),
        (
            "whole.js",
            json!({"$defs": {"n": numbers}, "properties": each(json!({"$ref": "#/$defs/n"}))}),
            1,
            "steps to work out",
        ),
        ("gate.js", json!({"properties": {"a": {}, "k".repeat(100_000): {}}}), 1, "limit of 2048 bytes"),
        ("whole.js", json!({"properties": each(json!({"pattern": "a{5000}"}))}), 2, "32.0 MiB together"),
    ] {
        scratch
            .write("schema.json", schema)
            .run(&format!("eval {rule} --scope scope.json --scope-schema schema.json"))
            .expect(status, &[said]);
    }
}

#[test]
fn checking_a_scope_against_a_schema_has_a_bound() {
    let scratch = scratch();
    let check = |schema: Value, a: Value| {
        scratch.write("schema.json", json!({"properties": {"a": schema}})).write("scope.json", json!({"a": a}));
        scratch.run("eval whole.js --scope scope.json --scope-schema schema.json")
    };
    check(json!({"pattern": "(a|b){1000}c"}), "a".repeat(1_000_000).into()).expect(2, &["too much work"]);
    check(json!({"pattern": "^(?<word>[a-z]+)(-\\d{1,4})?$"}), "a".repeat(200_000).into()).expect(0, &[]);
    check(json!({"pattern": "^(?<word>[a-z]+)(-\\d{1,4})?$"}), "a-12345".into()).expect(2, &["`pattern`"]);
    let countries = json!({"items": {"enum": Vec::from_iter((0..250).map(|number| format!("c{number}")))}});
    check(countries, vec!["c249"; 20_000].into()).expect(0, &[]);
}

#[test]
fn a_flow_has_a_limit_on_ids() {
    let scratch = scratch();
    let run = |bytes: usize| {
        let node = json!({"uuid": "n".repeat(bytes), "type": "voidNodeType"});
        scratch.write("flow.json", json!({"nodes": [node]})).run("run flow.json")
    };
    run(257).expect(2, &["256 bytes"]);
    run(256).expect(0, &[]);
}

#[test]
fn the_search_for_waits_that_share_a_signal_has_a_bound() {
    let scratch = scratch();
    // Each asks again by its deadline, in a ring, and any answer leads back to all of them.
    let check = |count: usize| {
        let ask = |at: usize| {
            let again = format!("w{}", (at + 1) % count);
            wait(&format!("w{at}"), json!({"signal": "go", "for": "1h"})).on("_timeout", &again).to("all")
        };
        let all = (0..count).fold(Node::void("all"), |all, at| all.to(&format!("w{at}")));
        let nodes = Vec::from_iter([Node::void("start").to("w0"), all].into_iter().chain((0..count).map(ask)));
        scratch.write("flow.json", json!({"nodes": nodes})).run("check flow.json")
    };
    assert!(!check(20).out.contains("shared-signal"));
    check(2_000).expect(1, &["shared-signal", "2000000 steps"]);
}
