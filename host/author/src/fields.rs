//! What a form has to ask for, so that a rule or a flow can be tried.

use std::path::{Path, PathBuf};

use pointsman_base::{Error, files, json};
use pointsman_flow::Body;
use pointsman_rules::schema::{Binding, Fact, FactKind, Fitted};
use pointsman_rules::{Files, ReadOptions, RuleKind, Schema};
use pointsman_runner::FlowFiles;
use pointsman_tables::{Literal, Table, bare_name};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check::schema_files;
use crate::survey::contracts;
use crate::{Draft, Operation, Workbench};

const MOST_NAMED: usize = 200;
const SCHEMA_ENDING: &str = ".schema.json";

/// List the fields of a rule's scope or a flow's context, from its schema and from what it reads
///
/// For a flow, that leaves out what the rules which it names read. Ask for each of those.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ListFields {
    /// The rule's files. They may be left out if there is one rule.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// How the rule is read. With no schema here, a `*.schema.json` beside it is used if it has a field that the rule reads.
    pub options: ReadOptions,
}

/// The fields of a rule's scope.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ListedFields {
    /// Those that the rule reads come first. If it has a mistake, only its schema's are known.
    pub fields: Vec<Fact>,
}

/// The schema beside a rule that has the rule's name, or else the only one there.
pub(crate) fn schema_beside(files: &Files, rule: &Path) -> Option<PathBuf> {
    let own = rule.with_file_name(format!("{}{SCHEMA_ENDING}", files::stem(rule)));
    let mut all = files.list(rule.parent()?).ok()?;
    all.retain(|file| file.to_string_lossy().ends_with(SCHEMA_ENDING));
    if files.is_file(&own) { Some(own) } else { all.pop().filter(|_| all.is_empty()) }
}

fn is_same(left: &[String], right: &[String]) -> bool {
    left.iter().map(|key| bare_name(key)).eq(right.iter().map(|key| bare_name(key)))
}

fn kind_of(literal: &Literal) -> Option<FactKind> {
    match literal {
        Literal::Missing | Literal::Null => None,
        Literal::Number(_) => Some(FactKind::Number),
        Literal::Date(_) => Some(FactKind::Date),
        Literal::Boolean(_) => Some(FactKind::Boolean),
        Literal::Word(word) if ["yes", "no"].contains(&word.to_lowercase().as_str()) => Some(FactKind::Boolean),
        Literal::Word(_) | Literal::Text(_) => Some(FactKind::Text),
    }
}

/// The fields that are known so far, and those of a schema that have not come up.
struct Survey {
    read: Vec<Fact>,
    offered: Vec<Fact>,
}

impl Survey {
    fn field(&mut self, path: &[String]) -> &mut Fact {
        let place = self.read.iter().position(|own| is_same(&own.path, path)).unwrap_or_else(|| {
            let offered = self.offered.iter().position(|own| is_same(&own.path, path));
            let mut fact = offered.map(|place| self.offered.remove(place)).unwrap_or_default();
            fact.path = if offered.is_some() { fact.path } else { path.to_vec() };
            self.read.push(fact);
            self.read.len() - 1
        });
        &mut self.read[place]
    }

    fn add_table(&mut self, table: &Table) {
        for (path, heading, literals) in table.tested_fields() {
            let (fact, mut kind) = (self.field(&path.0), None);
            fact.headings.push(heading.to_owned());
            for literal in literals {
                let Some(own) = kind_of(literal) else { continue };
                kind = Some(if kind.is_none_or(|kind| kind == own) { own } else { FactKind::Text });
                if let Literal::Word(text) | Literal::Text(text) = literal
                    && fact.named.len() < MOST_NAMED
                    && !fact.named.contains(text)
                {
                    fact.named.push(text.clone());
                }
            }
            fact.kind = if fact.kind == FactKind::Unknown { kind.unwrap_or_default() } else { fact.kind };
        }
        table.fields().for_each(|path| _ = self.field(&path.0));
    }
}

/// The fields that a form of the built-in palette tests, each with the kind of value that it is compared with.
fn tested_in(form: &Value, found: &mut Vec<(String, FactKind)>) {
    let kind_of = |value: &Value| match value {
        Value::Number(_) => FactKind::Number,
        Value::Bool(_) => FactKind::Boolean,
        _ => FactKind::Unknown,
    };
    let compared = form.get("value").or(form.get("min")).map(kind_of).unwrap_or_default();
    found.extend(form["field"].as_str().map(|field| (field.to_owned(), compared)));
    let gates = ["allow", "deny"].into_iter().filter_map(|list| form[list].as_array()).flatten();
    found.extend(gates.filter_map(Value::as_object).flatten().map(|(field, value)| (field.clone(), kind_of(value))));
    let lists = ["conditions", "rows", "when"].into_iter().filter_map(|list| form[list].as_array());
    lists.flatten().for_each(|part| tested_in(part, found));
}

/// The keys of a path that is only names and dots.
fn keys_of(path: &str) -> Option<Vec<String>> {
    let keys = path.trim_start_matches('$').split('.').filter(|key| !key.is_empty()).map(str::to_owned);
    (!path.contains(['[', '*']) && !path.contains("..")).then(|| keys.collect())
}

fn of_flow(bench: &Workbench, flows: &FlowFiles, file: &Path) -> Result<ListedFields, Error> {
    let flow = &flows.flows()[0];
    let schema = match schema_files(flow, file) {
        Some(paths) => Some(Schema::read_from(&bench.files, &paths)?),
        None => flow.info.get("context_schema").and_then(|own| Schema::new("context_schema", own.clone()).ok()),
    };
    let mut survey = Survey { read: schema.map(|schema| schema.facts()).unwrap_or_default(), offered: Vec::new() };
    for (node, rule) in contracts(bench, flows) {
        let (Some(scope), Body::Rule(body)) = (keys_of(&node.scope), node.body()) else { continue };
        let mut read = Vec::new();
        if node.meta.contains_key("palette") {
            tested_in(&body.data().into(), &mut read);
        }
        let mut read = Vec::from_iter(read.into_iter().filter_map(|(field, kind)| Some((keys_of(&field)?, kind))));
        if read.is_empty() && (!body.names_package() || node.meta.contains_key("palette")) {
            read.extend(rule.reads().into_iter().flatten().map(|path| (path, FactKind::Unknown)));
        }
        for (path, kind) in read.into_iter().filter(|(path, _)| !path.is_empty()) {
            if survey.read.len() < MOST_NAMED {
                let fact = survey.field(&[&scope[..], &path].concat());
                fact.kind = if fact.kind == FactKind::Unknown { kind } else { fact.kind };
            }
        }
    }
    Ok(ListedFields { fields: survey.read })
}

impl Operation for ListFields {
    const NAME: &str = "fields";
    type Output = ListedFields;

    fn run(&self, bench: &Workbench) -> Result<ListedFields, Error> {
        let paths = bench.subject_at_hand(&self.paths, &self.options)?;
        if Draft::is_flow(&paths[..1]) {
            return of_flow(bench, &bench.read_flows(&paths)?, &paths[0]);
        }
        let own = self.options.schema(&bench.files)?;
        let beside = || Schema::read_from(&bench.files, &[schema_beside(&bench.files, &paths[0])?]).ok();
        let offered = own.clone().or_else(beside).map(|schema| schema.facts()).unwrap_or_default();
        let (count, mut survey) = (offered.len(), Survey { read: Vec::new(), offered });
        if RuleKind::Table.names(&paths[0]) {
            let table = bench.sandbox.read_decisions(&bench.files, &paths[0], None).ok();
            let fit =
                |table| own.iter().fold(table, |table, schema| Fitted::new(table, schema, &[], Binding::Built).table);
            table.map(fit).iter().for_each(|table| survey.add_table(table));
        } else {
            let rule = bench.read_rule(&paths, &self.options).and_then(|code| bench.sandbox.load_code(&code));
            let reads = rule.ok().and_then(|rule| rule.reads()).unwrap_or_default();
            reads.iter().take(MOST_NAMED).for_each(|path| _ = survey.field(path));
        }
        let Survey { mut read, offered } = survey;
        if own.is_some() || offered.len() < count || read.is_empty() {
            read.extend(offered);
        }
        // An object that is read as a whole is asked for by its members, where those are known.
        let all = Vec::from_iter(read.iter().map(|fact| fact.path.clone()));
        read.retain(|fact| !all.iter().any(|other| other.len() > fact.path.len() && other.starts_with(&fact.path)));
        Ok(ListedFields { fields: read })
    }
}
