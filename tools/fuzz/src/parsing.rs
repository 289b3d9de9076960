//! What is done with each kind of input, and what must hold of the outcome.

use std::sync::{Arc, LazyLock};

use anyhow::{Context, Error, Result};
use pointsman::canvas::{Canvas, Compiler, Palette};
use pointsman::{Limits, Package, Sandbox, Schema};
use pointsman_base::json;
use pointsman_contract::shape::Shape;
use pointsman_flow::run::{Settings, Step};
use pointsman_flow::{Flow, JsonPath, Plan, Run, mistakes, spans};
use pointsman_rules::{RuleCode, documents, schema, table};
use pointsman_tables::{FieldPath, Table};
use serde_json::Value;

static SANDBOX: LazyLock<Result<Sandbox, pointsman_rules::Error>> = LazyLock::new(Sandbox::new);
static COMPILER: LazyLock<Option<Compiler>> = LazyLock::new(|| Palette::built_in().ok().map(Compiler::new));

pub(crate) fn sandbox() -> Result<&'static Sandbox> {
    Ok(SANDBOX.as_ref().map_err(Clone::clone)?)
}

fn two_parts(input: &[u8]) -> Result<(&str, &str)> {
    str::from_utf8(input)?.split_once('\0').context("there is only one part")
}

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

pub(crate) fn json(input: &[u8]) -> Result<()> {
    let text = str::from_utf8(input)?;
    _ = (json::parsed_size(input), json::check_exact(text));
    let depth = depth_of(&json::parse(text)?);
    assert!(depth == 0 || json::nests_deeper_than(depth - 1, text), "the scan misses a level");
    Ok(())
}

pub(crate) fn yaml(input: &[u8]) -> Result<()> {
    let (text, limit) = (str::from_utf8(input)?, Limits::default().project);
    let annotations =
        pointsman_contract::yaml::first_to_json(text, pointsman_contract::yaml::Dialect::Annotations, limit);
    let data = pointsman_contract::yaml::only_to_json(text, limit);
    for json in annotations.iter().chain(&data).filter(|json| !json::nests_deeper_than(100, json)) {
        assert!(serde_json::from_str::<Value>(json).is_ok(), "it gave what is no JSON: {json}");
    }
    documents::parse_yaml::<Value>(text)?;
    Ok(())
}

pub(crate) fn package(input: &[u8]) -> Result<()> {
    pointsman_rules::check_nesting(input)?;
    let package = Package::read(input)?;
    // The source is read whole, though it is given only if the engine is ours.
    _ = (package.signer(), package.source());
    package.manifest().context("it has no manifest")?.data_for(r#"{"limit": "5"}"#)?;
    Ok(())
}

fn check_scope(shape: &Shape, scope: &str) -> Result<()> {
    shape.compile_patterns().context("its patterns are refused")?;
    shape.check(scope).map_err(|why| Error::msg(why.to_string()))
}

/// A rule as a registry or a package holds it, and a scope.
pub(crate) fn source(input: &[u8]) -> Result<()> {
    let (stored, scope) = two_parts(input)?;
    let source = RuleCode::from_stored(stored.into())?.source()?.context("it has no source")?;
    _ = table::in_source(&source);
    check_scope(source.shape().context("it has no schema")?, scope)
}

pub(crate) fn bundle(input: &[u8]) -> Result<()> {
    let file = tempfile::Builder::new().suffix(".tar.gz").tempfile()?;
    std::fs::write(&file, input)?;
    sandbox()?.read_source(&[file.path()])?;
    Ok(())
}

/// A schema, of which the rule reads all of `a`, and a scope.
pub(crate) fn schema(input: &[u8]) -> Result<()> {
    let (schema, scope) = two_parts(input)?;
    let schema = Schema::new("schema.json", json::parse(schema)?)?;
    check_scope(&schema::shape_for(&schema, &[], [schema::steps_to(&FieldPath(vec!["a".into()]))].into_iter())?, scope)
}

fn table(name: &str, input: &[u8]) -> Result<()> {
    let stored = Table::read(name, input, Limits::default().on_project())?.to_stored();
    assert!(Table::from_stored(&stored).is_some(), "the stored table does not open");
    Ok(())
}

pub(crate) fn csv(input: &[u8]) -> Result<()> {
    table("table.csv", input)
}

pub(crate) fn workbook(input: &[u8]) -> Result<()> {
    table("table.xlsx", input)
}

/// A flow and a context. Placeholders are read only as it runs, so it goes as far as it can with no answer.
pub(crate) fn flow(input: &[u8]) -> Result<()> {
    let (flow, context) = two_parts(input)?;
    let flow = Flow::parse(flow)?;
    _ = mistakes(&flow);
    let mut run = Run::new(Arc::new(Plan::new([flow])?), json::parse(context)?, Settings::default(), 0)?;
    while let Some(Step::Event(_) | Step::Call(_) | Step::End(..)) = run.next(0) {}
    Ok(())
}

pub(crate) fn canvas(input: &[u8]) -> Result<()> {
    let compiler = COMPILER.as_ref().context("the built-in palette does not load")?;
    Plan::new([compiler.compile(&Canvas::parse(str::from_utf8(input)?)?)?])?;
    Ok(())
}

/// A JSONPath, and what it searches.
pub(crate) fn path(input: &[u8]) -> Result<()> {
    let (path, document) = two_parts(input)?;
    let (path, mut document) = (JsonPath::parse(path).map_err(Error::msg)?, json::parse::<Value>(document)?);
    _ = (path.names(), path.normalized(), path.find_all(&document));
    path.blank(&mut document);
    Ok(())
}

/// Parses a duration or an instant from each line.
pub(crate) fn times(input: &[u8]) -> Result<()> {
    str::from_utf8(input)?.lines().try_for_each(|line| {
        let given = json::parse(line).unwrap_or_else(|_| Value::from(line));
        let duration = spans::read_duration(&given).map(spans::duration_text);
        let instant = spans::read_instant(&given).map(spans::instant_text);
        _ = pointsman_rules::parse_instant(line);
        Ok(duration.or(instant).map(drop)?)
    })
}
