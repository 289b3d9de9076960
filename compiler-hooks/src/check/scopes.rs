//! What each node reads, held against its flow's `info.context_schema`.

use std::collections::{HashMap, HashSet};

use pointsman_flow::{Body, Flow, JsonPath, Node, Problem};
use pointsman_sandbox::hosting::{self, Mentions, Shape, Step};
use pointsman_sandbox::{Error, Rule, Sandbox, Schema};
use pointsman_tables::{FieldPath, Table};

use super::forms::Judged;
use super::{Report, Severity};

const MEMBER: &str = "unknown-member";
const UNCHECKED: &str = "reads-unchecked";

/// By the id of their flow.
pub(super) type Schemas = HashMap<String, Result<Schema, Error>>;

pub(super) struct Scopes<'a> {
    sandbox: &'a Sandbox,
    schemas: HashMap<&'a str, Schema>,
    /// What nodes write. The schema need not have those.
    keys: HashSet<&'a str>,
    /// By a rule's digest, as many nodes may have one rule.
    mentions: HashMap<String, Result<Mentions, Error>>,
}

impl<'a> Scopes<'a> {
    /// `given` has those that a flow names by their files.
    pub(super) fn new(report: &mut Report, flows: &'a [Flow], sandbox: &'a Sandbox, given: &Schemas) -> Self {
        let mut schemas = HashMap::new();
        for flow in flows {
            let written = || Some(flow.info.get("context_schema")?.clone()).filter(|schema| !schema.is_null());
            let schema = given.get(&flow.uuid).cloned().or_else(|| Some(Schema::new("context_schema", written()?)));
            match schema {
                Some(Ok(schema)) => _ = schemas.insert(flow.uuid.as_str(), schema),
                Some(Err(why)) => report.findings.push(Problem::new("bad-schema", &flow.uuid, why.message).into()),
                None => {}
            }
        }
        let keys = flows.iter().flat_map(|flow| &flow.nodes).map(|node| node.key.as_str()).collect();
        Self { sandbox, schemas, keys, mentions: HashMap::new() }
    }

    pub(super) fn check(
        &mut self,
        report: &mut Report,
        number: usize,
        rule: Option<&Rule>,
        form: &Judged,
        table: Option<&Table>,
    ) {
        let (flow, node) = report.graph.nodes[number];
        let (Some(schema), Ok(scope)) = (self.schemas.get(flow.uuid.as_str()), JsonPath::parse(&node.scope)) else {
            return;
        };
        let is_rule = matches!(node.body(), Body::Rule(_));
        let Some(within) = steps_of(&scope) else {
            let why = "its scope cannot be followed in the schema, so what it reads is not checked";
            return if is_rule {
                report.add(Severity::Info, UNCHECKED, number, why.to_owned())
            };
        };
        if let Some(why) = hosting::lack_at(schema, &within, &self.keys) {
            return report.add(Severity::Error, MEMBER, number, format!("in its scope, {why}"));
        }
        let Some(rule) = rule else { return };
        let lacks = if rule.source().is_some_and(|source| source.operator().is_some()) {
            let fields = form.as_ref().map(|form| form.fields.iter().cloned().map(FieldPath)).map_err(Error::clone);
            fields.map(|fields| lacks_of_fields(schema, &within, fields, &self.keys))
        } else if let Some(table) = table {
            Ok(lacks_of_fields(schema, &within, table.fields().cloned(), &self.keys))
        } else {
            let mentions = self.mentions.entry(rule.digest().to_owned());
            let mentions = mentions.or_insert_with(|| hosting::mentions(self.sandbox, rule));
            mentions.as_ref().map(|own| lacks_of_source(schema, &within, rule, own, &self.keys)).map_err(Error::clone)
        };
        match lacks {
            Ok(lacks) => lacks.into_iter().for_each(|why| report.add(Severity::Error, MEMBER, number, why)),
            Err(why) => report.add(Severity::Info, UNCHECKED, number, format!("what it reads is not checked: {why}")),
        }
    }

    /// What the flow's schema says of these fields of a node's scope.
    pub(super) fn shape_for<'f>(
        &self,
        flow: &Flow,
        node: &Node,
        fields: impl Iterator<Item = &'f FieldPath>,
    ) -> Option<Shape> {
        let within = steps_of(&JsonPath::parse(&node.scope).ok()?)?;
        hosting::shape_for(self.schemas.get(flow.uuid.as_str())?, &within, fields).ok()
    }
}

fn steps_of(scope: &JsonPath) -> Option<Vec<Step>> {
    Some(scope.names()?.into_iter().map(|name| name.map_or(Step::Each, Step::Member)).collect())
}

fn lacks_of_source(
    schema: &Schema,
    within: &[Step],
    rule: &Rule,
    mentions: &Mentions,
    keys: &HashSet<&str>,
) -> Vec<String> {
    let lacks = rule.source().map(|source| hosting::unknown_members(schema, within, keys, source, mentions));
    lacks.iter().flatten().map(Error::to_string).collect()
}

/// For a table or a node of the built-in palette, which name the fields that they read.
fn lacks_of_fields(
    schema: &Schema,
    within: &[Step],
    fields: impl Iterator<Item = FieldPath>,
    keys: &HashSet<&str>,
) -> Vec<String> {
    fields.filter_map(|field| hosting::lack_at(schema, &[within, &hosting::steps_to(&field)].concat(), keys)).collect()
}
