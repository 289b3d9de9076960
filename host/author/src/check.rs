use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, ErrorKind, Finding, Place, Setting, Severity, json};
use pointsman_flow::{Body, Flow, subject};
use pointsman_hooks::Checker;
use pointsman_rules::schema::{Binding, Fitted, Shape, shape_for};
use pointsman_rules::{ReadOptions, RuleCode, RuleKind, Schema, table};
use pointsman_runner::FlowFiles;
use pointsman_tables::{Table, Verdict};
use serde::{Deserialize, Serialize};

use crate::{Operation, Workbench};

const DOES_NOT_COMPILE: &str = "rule-does-not-compile";

/// Find the mistakes in a flow, a canvas or a rule without running it
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// A flow and then the flows that it calls, or a rule's files. It may be left out if there is only one file.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// How a rule is read. For a table, only the scopes that fit its schema are considered.
    pub options: ReadOptions,
    /// The nodes that a flow's runs start at. The default is the first node that no edge enters.
    #[serde(deserialize_with = "json::one_or_many")]
    pub start: Vec<String>,
}

/// What a check found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Checked {
    /// Everything that was found, with the errors first.
    pub findings: Vec<Finding>,
    /// The fields that a table compares, and that make a call fail if they are missing or of another kind.
    pub fallible: Vec<String>,
}

impl Checked {
    /// How many findings are of this level.
    pub fn count(&self, level: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }

    fn of(findings: Vec<Finding>) -> Self {
        Self { findings, fallible: Vec::new() }
    }
}

impl Operation for Check {
    const NAME: &str = "check";
    type Output = Checked;

    fn run(&self, bench: &Workbench) -> Result<Checked, Error> {
        let paths = bench.subject(&self.paths, &self.options)?;
        if bench.is_a_rule(&paths[0]) {
            return self.check_rule(bench, &paths);
        }
        match bench.read_flows(&paths) {
            // A name in the registry may be a rule's.
            Err(why) if why.kind == ErrorKind::NotFound => {
                self.check_rule(bench, &paths).map_err(|other| if other.kind == why.kind { why } else { other })
            }
            flows => self.check_flows(bench, &flows?),
        }
    }
}

/// A table's file is yet to be built with a schema. A package or a stored version runs as it is.
pub(crate) fn binding_of(bench: &Workbench, path: &Path) -> Binding {
    if RuleKind::Table.names(path) && bench.is_a_rule(path) { Binding::Built } else { Binding::Checked }
}

/// What became of a table's proof.
pub(crate) enum Proof {
    /// The table names fields that its schema lacks, so nothing was proved.
    Lacking(Vec<Finding>),
    Done(Verdict),
}

/// Proves the table at `path`. A schema in the options takes the place of the shape that it was built with.
pub(crate) fn prove_table(
    bench: &Workbench,
    path: &Path,
    (table, shape): (Table, Option<Shape>),
    options: &ReadOptions,
    check: fn(&Table, Option<&Shape>) -> Verdict,
) -> Result<Proof, Error> {
    let Some(schema) = options.schema(&bench.files)? else { return Ok(Proof::Done(check(&table, shape.as_ref()))) };
    let fitted = Fitted::new(table, &schema, &[], binding_of(bench, path));
    Ok(match fitted.lacks(&schema, &path.display().to_string()) {
        lacks if lacks.is_empty() => Proof::Done(check(&fitted.table, Some(&shape_for(&schema, &[], fitted.paths())?))),
        lacks => Proof::Lacking(lacks),
    })
}

/// The mistakes that keep a rule from loading. Any other error stays one.
pub(crate) fn as_findings(why: Error, place: Place) -> Result<Vec<Finding>, Error> {
    let known = why.place.as_deref().cloned().unwrap_or(place);
    match why.kind {
        ErrorKind::Compile | ErrorKind::Exception => Ok(why.at(known).into_findings(DOES_NOT_COMPILE)),
        _ => Err(why),
    }
}

impl Check {
    fn check_rule(&self, bench: &Workbench, paths: &[PathBuf]) -> Result<Checked, Error> {
        let place = Place::in_file(paths[0].display());
        self.prove(bench, paths, &place).or_else(|why| as_findings(why, place).map(Checked::of))
    }

    /// Any rule must compile, and a table is then proved to be complete.
    fn prove(&self, bench: &Workbench, paths: &[PathBuf], place: &Place) -> Result<Checked, Error> {
        // A table's proofs need no engine, and a package's table can be held to a schema that it was not built with.
        let table = match paths {
            [only] if RuleKind::Table.names(only) && bench.is_a_rule(only) => {
                (bench.sandbox.read_decisions(&bench.files, only, self.options.hit)?, None)
            }
            _ => {
                let code = bench.read_rule(paths, &self.options_for_code(bench, &paths[0]))?;
                let source = code.source()?;
                let Some(table) = source.as_ref().and_then(table::in_source) else {
                    return self.compile(bench, &code);
                };
                (table, source.and_then(|source| source.shape().cloned()))
            }
        };
        let verdict = match prove_table(bench, &paths[0], table, &self.options, Table::check)? {
            Proof::Lacking(findings) => return Ok(Checked::of(findings)),
            Proof::Done(verdict) => verdict,
        };
        Ok(Checked {
            findings: verdict.findings.iter().map(|found| found.at(place.clone())).collect(),
            fallible: verdict.fallible.iter().map(ToString::to_string).collect(),
        })
    }

    fn options_for_code(&self, bench: &Workbench, path: &Path) -> ReadOptions {
        let is_built = RuleKind::Package.names(path) || !bench.is_a_rule(path);
        let scope_schema = if is_built { Vec::new() } else { self.options.scope_schema.clone() };
        ReadOptions { scope_schema, ..self.options.clone() }
    }

    fn compile(&self, bench: &Workbench, code: &RuleCode) -> Result<Checked, Error> {
        if let RuleCode::Package(_) = code {
            self.options.check_none(bench.sandbox.limits())?;
        }
        bench.sandbox.load_code(code).map(|_| Checked::default())
    }

    fn check_flows(&self, bench: &Workbench, flows: &FlowFiles) -> Result<Checked, Error> {
        if self.options != ReadOptions::default() {
            let [hit, schema] = [Setting::HitPolicy, Setting::ScopeSchema].map(|setting| bench.name_of(setting));
            return Err(Error::input(format!(
                "{hit} and {schema} go with a table or another rule; a flow has `info.context_schema`"
            )));
        }
        let mut checker = Checker::new(flows.flows()).starts(self.start.clone());
        for flow in flows.flows() {
            if let Some(schema) = schema_files(flow, flows.path_of(&flow.uuid).unwrap_or("".as_ref())) {
                checker = checker.context_schema(&flow.uuid, Schema::read_from(&bench.files, &schema));
            }
        }
        for (ask, (prefix, plugin, action)) in
            bench.plugins.iter().flat_map(|ask| std::iter::repeat(ask).zip(jobs_in(flows.flows())))
        {
            checker = ask(plugin, action)?
                .into_iter()
                .fold(checker, |checker, tags| checker.plugin_tags(prefix, action, tags));
        }
        let found = checker.check(&bench.sandbox, &mut |flow, name| flows.rule(&bench.sandbox, flow, name));
        // A canvas's node that did not compile stands in as void, which would bring warnings of its own.
        let found = found.into_iter().filter(|finding| flows.problems().is_empty() || finding.level == Severity::Error);
        let of_canvases = flows.problems().iter().map(|problem| flows.finding(problem));
        Ok(Checked::of(of_canvases.chain(found.map(|finding| flows.in_its_file(finding))).collect()))
    }
}

/// The files of a flow's schema, if its `context_schema` is a path from the flow's file or a list of such paths.
pub(crate) fn schema_files(flow: &Flow, file: &Path) -> Option<Vec<PathBuf>> {
    let given = flow.info.get("context_schema")?;
    let names = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    names.iter().map(|name| Some(file.with_file_name(name.as_str()?))).collect()
}

/// The subject prefix, the plugin's id and the action of each job that goes by the host's own connection.
fn jobs_in(flows: &[Flow]) -> BTreeSet<(&str, &str, &str)> {
    let jobs = flows.iter().flat_map(|flow| &flow.nodes).filter_map(|node| match node.body() {
        Body::Plugin(job) if job.infra_isolated.is_hosts_own() => {
            Some((job.subject_prefix.as_str(), subject::plugin_id(&job.subject_prefix).ok()?, job.request.as_str()))
        }
        _ => None,
    });
    jobs.collect()
}
