//! What each node reads, held against its flow's `info.context_schema`.

use std::collections::{HashMap, HashSet};

use pointsman_base::{Error, Finding};
use pointsman_contract::shape::Shape;
use pointsman_contract::source::{Mentions, Step};
use pointsman_flow::{Body, Flow, JsonPath, Node, Problem};
use pointsman_rules::schema::{Binding, Fitted, UNKNOWN_MEMBER, lack_at, shape_for, steps_to, unknown_members};
use pointsman_rules::{Rule, Sandbox, Schema, operator_of};
use pointsman_tables::{FieldPath, Table};

use super::forms::Judged;
use super::{Report, Severity};

const UNCHECKED: &str = "reads-unchecked";

/// The schema of each flow's context, by the flow's id.
pub(super) type Schemas = HashMap<String, Result<Schema, Error>>;

pub(super) struct Scopes<'a> {
    sandbox: &'a Sandbox,
    schemas: HashMap<&'a str, Schema>,
    /// What nodes write. The schema need not have those.
    keys: HashSet<&'a str>,
    /// What each rule reads, by its digest. It is kept because many nodes may have one rule.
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
                Some(Err(why)) => report.add_problem(&Problem::new("bad-schema", &flow.uuid, why.to_string())),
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
        if let Some(why) = lack_at(schema, &within, &self.keys) {
            return report.add(Severity::Error, UNKNOWN_MEMBER, number, format!("in its scope, {why}"));
        }
        let Some(rule) = rule else { return };
        let lacks = if rule.source().is_some_and(|source| operator_of(source).is_some()) {
            let form = form.as_ref().map_err(Error::clone);
            form.map(|form| lacks_of_fields(schema, &within, paths_of(&form.fields), &self.keys))
        } else if let Some(table) = table {
            Ok(lacks_of_fields(
                schema,
                &within,
                Fitted::new(table.clone(), schema, &within, Binding::Checked).paths(),
                &self.keys,
            ))
        } else {
            let mentions = self.mentions.entry(rule.digest().to_owned());
            let source = rule.source().ok_or_else(|| Error::component("its package has no source"));
            let mentions =
                mentions.or_insert_with(|| self.sandbox.mentions(source.clone()?)).as_ref().map_err(Error::clone);
            let lacks = mentions.and_then(|mentions| unknown_members(schema, &within, &self.keys, source?, mentions));
            lacks.map(|lacks| lacks.iter().map(Finding::to_string).collect())
        };
        match lacks {
            Ok(lacks) => lacks.into_iter().for_each(|why| report.add(Severity::Error, UNKNOWN_MEMBER, number, why)),
            Err(why) => report.add(Severity::Info, UNCHECKED, number, format!("what it reads is not checked: {why}")),
        }
    }

    /// What the flow's schema says of these fields of a node's scope.
    pub(super) fn shape_for(&self, flow: &Flow, node: &Node, fields: &[Vec<String>]) -> Option<Shape> {
        let (schema, within) = self.schema_of(flow, node)?;
        shape_for(schema, &within, paths_of(fields)).ok()
    }

    /// A node's table with its fields spelt as the flow's schema spells them, and what that schema says of those.
    pub(super) fn fit(&self, flow: &Flow, node: &Node, table: &Table) -> Option<(Table, Shape)> {
        let (schema, within) = self.schema_of(flow, node)?;
        let fitted = Fitted::new(table.clone(), schema, &within, Binding::Checked);
        let shape = shape_for(schema, &within, fitted.paths()).ok()?;
        Some((fitted.table, shape))
    }

    fn schema_of(&self, flow: &Flow, node: &Node) -> Option<(&Schema, Vec<Step>)> {
        Some((self.schemas.get(flow.uuid.as_str())?, steps_of(&JsonPath::parse(&node.scope).ok()?)?))
    }
}

fn paths_of(fields: &[Vec<String>]) -> impl Iterator<Item = Vec<Step>> {
    fields.iter().map(|keys| steps_to(&FieldPath(keys.clone())))
}

fn steps_of(scope: &JsonPath) -> Option<Vec<Step>> {
    Some(scope.names()?.into_iter().map(|name| name.map_or(Step::Each, Step::Member)).collect())
}

/// What the schema lacks of the fields that a table or a node of the built-in palette names.
fn lacks_of_fields(
    schema: &Schema,
    within: &[Step],
    paths: impl Iterator<Item = Vec<Step>>,
    keys: &HashSet<&str>,
) -> Vec<String> {
    paths.filter_map(|path| lack_at(schema, &[within, &path].concat(), keys)).collect()
}
