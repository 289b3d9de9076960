//! What each node reads, held against its flow's `info.context_schema`.

use std::collections::{HashMap, HashSet};

use pointsman_base::{Error, Finding};
use pointsman_contract::shape::Shape;
use pointsman_contract::source::{Mentions, Step};
use pointsman_flow::{Body, Flow, JsonPath, Node, Problem};
use pointsman_rules::schema::{UNKNOWN_MEMBER, lack_at, unknown_members};
use pointsman_rules::{Rule, Sandbox, Schema, operator_of, table};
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
            let fields = form.as_ref().map(|form| form.fields.iter().cloned().map(FieldPath)).map_err(Error::clone);
            fields.map(|fields| lacks_of_fields(schema, &within, fields, &self.keys))
        } else if let Some(table) = table {
            Ok(lacks_of_fields(schema, &within, table.fields().cloned(), &self.keys))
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
    pub(super) fn shape_for<'f>(
        &self,
        flow: &Flow,
        node: &Node,
        fields: impl Iterator<Item = &'f FieldPath>,
    ) -> Option<Shape> {
        let within = steps_of(&JsonPath::parse(&node.scope).ok()?)?;
        table::shape_for(self.schemas.get(flow.uuid.as_str())?, &within, fields).ok()
    }
}

fn steps_of(scope: &JsonPath) -> Option<Vec<Step>> {
    Some(scope.names()?.into_iter().map(|name| name.map_or(Step::Each, Step::Member)).collect())
}

/// What the schema lacks of the fields that a table or a node of the built-in palette names.
fn lacks_of_fields(
    schema: &Schema,
    within: &[Step],
    fields: impl Iterator<Item = FieldPath>,
    keys: &HashSet<&str>,
) -> Vec<String> {
    fields.filter_map(|field| lack_at(schema, &[within, &table::steps_to(&field)].concat(), keys)).collect()
}
