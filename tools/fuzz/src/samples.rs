//! A sound input of any size for each parser, which uses much of its syntax.

use anyhow::{Context, Result};
use pointsman::{Manifest, Schema, Source};
use pointsman_rules::{Package, RuleCode};
use serde_json::{Value, json};

use crate::parsing::sandbox;

fn each(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn orders(count: usize) -> Value {
    let order = |n: usize| json!({"id": u64::MAX - n as u64, "total": 1.5 * n as f64, "note": "a \"b\" [", "lines": [{"sku": n}]});
    json!({"orders": Vec::from_iter((0..count).map(order))})
}

pub(crate) fn json(count: usize) -> Result<Vec<u8>> {
    Ok(orders(count).to_string().into())
}

pub(crate) fn yaml(count: usize) -> Result<Vec<u8>> {
    let order =
        |n| format!("- <<: *usual\n  id: 0x{n}\n  paid: yes\n  note: >-\n    a b\n  lines: [!!str {n}, 1e3, ~]\n");
    Ok(format!("usual: &usual {{currency: 'EUR'}}\norders:\n{}", each(count, order)).into())
}

/// An empty component stands for its engine, on whose megabytes a fuzzer would waste its changes.
pub(crate) fn package(count: usize) -> Result<Vec<u8>> {
    const EMPTY_WITH_LENGTH: &[u8] = b"\x08\0asm\x0d\0\x01\0";
    let add = |source: Source, n| source.module(&format!("m{n}.rego"), &format!("package m{n}\nlimit := {n}"));
    let source = (0..count).fold(Source::rego("package gate\ntags := [\"ship\"]"), add);
    let whole = sandbox()?.package(&source, &Manifest::new("gate", "1"))?;
    let engine = Package::read(&whole)?.engine_range().context("the package has no engine")?;
    let bytes_of_length = engine.len().ilog2() as usize / 7 + 1;
    Ok([&whole[..engine.start - bytes_of_length], EMPTY_WITH_LENGTH, &whole[engine.end..]].concat())
}

/// A schema with so many members, and a scope that fits it.
fn schema_of(count: usize) -> (Value, Value) {
    let kinds = [
        (json!({"type": "string", "pattern": "^(a|b)[0-9]+$", "maxLength": 9}), json!("a1")),
        (json!({"anyOf": [{"$ref": "#/$defs/day"}, {"enum": [1, null], "multipleOf": 0.5}]}), json!("2031-01-02")),
        (json!({"allOf": [{"items": {"minimum": 0}}, {"not": {"const": 1}, "uniqueItems": true}]}), json!([1, 2])),
    ];
    let members = || (0..count).map(|n| format!("m{n}")).zip(kinds.iter().cycle());
    let a = json!({
        "properties": Value::from_iter(members().map(|(name, kind)| (name, kind.0.clone()))),
        "required": Vec::from_iter(members().map(|(name, _)| name)),
        "additionalProperties": false,
    });
    let schema = json!({"$defs": {"day": {"type": "string", "format": "date"}}, "properties": {"a": a}});
    (schema, json!({"a": Value::from_iter(members().map(|(name, kind)| (name, kind.1.clone())))}))
}

pub(crate) fn schema(count: usize) -> Result<Vec<u8>> {
    let (schema, scope) = schema_of(count);
    Ok(format!("{schema}\0{scope}").into())
}

pub(crate) fn source(count: usize) -> Result<Vec<u8>> {
    let (schema, scope) = schema_of(count);
    let source = Source::javascript("JSON.stringify(input.a)");
    let stored =
        RuleCode::Source(sandbox()?.with_schema(source, &Schema::new("schema.json", schema)?)?).into_stored()?;
    Ok([stored, format!("\0{scope}").into()].concat())
}

pub(crate) fn bundle(count: usize) -> Result<Vec<u8>> {
    let file = |n: usize| match n % 3 {
        0 => format!("/team{n}/p.rego\0package team{n}\ntags := [\"a\"]\0"),
        1 => format!("/team{n}/data.json\0{{\"limits\": {{\"a\": {n}}}}}\0"),
        _ => format!("./team{n}/x/data.yaml\0limits: [{n}]\0"),
    };
    let manifest = json!({"roots": [""], "rego_version": 1, "file_rego_versions": {"/old*/p.rego": 0}});
    Ok(format!(".manifest\0{manifest}\0{}", each(count, file)).into())
}

pub(crate) fn csv(count: usize) -> Result<Vec<u8>> {
    let row = |n| format!("\"c{n}, d{n}\",[{n}..{}),>= 2031-01-02,true,t{},{n}.5\n", n + 1, n % 7);
    Ok(format!("Rates\nto.country,weight,sent,express,then tags,then price\n{}", each(count, row)).into())
}

pub(crate) fn workbook(count: usize) -> Result<Vec<u8>> {
    let text = |place: &str, n: usize| format!(r#"<c r="{place}" t="s"><v>{n}</v></c>"#);
    let row = |n: usize| {
        let at = n + 2;
        let number = format!(r#"<c r="A{at}" s="{n}"><f>1+1</f><v>{n}</v></c>"#);
        format!(r#"<row r="{at}">{number}{}</row>"#, text(&format!("B{at}"), at))
    };
    let rows = format!("<row>{}{}</row>{}", text("A1", 0), text("B1", 1), each(count, row));
    let merged = r#"<mergeCells><mergeCell ref="B2:B3"/></mergeCells>"#;
    let formats = r#"<numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>"#;
    let styles = each(count, |_| r#"<xf numFmtId="164" fontId="0"/>"#.to_owned());
    let strings = each(count, |n| format!("<si><t>t{}</t></si>", n % 7));
    Ok([
        format!("<worksheet><sheetData>{rows}</sheetData>{merged}</worksheet>"),
        format!("<styleSheet>{formats}<fonts><font/></fonts><cellXfs>{styles}</cellXfs></styleSheet>"),
        format!("<sst><si><t>zip</t></si><si><t>then tags</t></si>{strings}</sst>"),
    ]
    .join("\0")
    .into())
}

pub(crate) fn flow(count: usize) -> Result<Vec<u8>> {
    let op = json!({"id": "{{$this.id}}", "text": "of {{$.orders[0].total}}"});
    let node = |n: usize| {
        let mut node = match n % 3 {
            0 => json!({"type": "extrinsicNodeType", "scope": "$.orders[*]", "meta": {"retry": {"delay": "PT1S"}},
                        "extrinsic": {"subject": "svc.{{$this.total}}", "op": op}}),
            1 => json!({"type": "ruleNodeType", "contract": {"lang": "js", "logic_rule": "'a'", "conditions": {}}}),
            _ => json!({"type": "voidNodeType", "depends": [format!("n{}", n - 1)]}),
        };
        node["uuid"] = format!("n{n}").into();
        node["next"] = Value::from_iter((n + 1 < count).then(|| json!({"nodeId": format!("n{}", n + 1)})));
        node
    };
    Ok(format!("{}\0{}", json!({"uuid": "f", "nodes": Vec::from_iter((0..count).map(node))}), orders(2)).into())
}

pub(crate) fn canvas(count: usize) -> Result<Vec<u8>> {
    let node = |n| json!({"id": format!("n{n}"), "type": "op_gte", "data": {"field": "order.total", "value": n}});
    let edge = |n: usize| json!({"source": format!("n{}", n - 1), "sourceHandle": "true", "target": format!("n{n}")});
    let (nodes, edges) = (Vec::from_iter((0..count).map(node)), Vec::from_iter((1..count).map(edge)));
    Ok(json!({"nodes": nodes, "edges": edges}).to_string().into())
}

pub(crate) fn path(count: usize) -> Result<Vec<u8>> {
    Ok(format!("$.orders[?@.total > 1 && match(@.note, 'a.*') || count(@.*) == 0]..['sku', -1:]\0{}", orders(count))
        .into())
}

pub(crate) fn times(count: usize) -> Result<Vec<u8>> {
    Ok(each(count, |n| format!("{n}h 30min\nP{n}DT1.5S\n2031-01-02T03:04:05.{n}+01:00\n")).into())
}
