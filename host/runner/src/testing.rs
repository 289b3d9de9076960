//! Test files for flows: a context and mocks in, nodes and values out.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use pointsman_base::{Error, json, lock, room};
use pointsman_flow::run::{Settings, Status};
use pointsman_flow::spans::{NANOSECONDS_PER_MS, duration_text, read_duration};
use pointsman_flow::{Event, EventKind, JsonPath, Level, Run};
use pointsman_rules::testing::{self, Suite, Verdict};
use pointsman_rules::{Files, RuleKind, documents, parse_instant};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::record::route;
use crate::{Asking, LoadedFlow, Mocks, Record, Rehearsal, RunLimits, fresh_settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, deserialize_with = "testing::whole_number")]
    version: Option<u64>,
    flow: Option<PathBuf>,
    flows: Option<Vec<PathBuf>>,
    mocks: Option<Mocks>,
    now: Option<String>,
    cases: Option<Vec<Case>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    context: Option<Value>,
    start: Option<Vec<String>>,
    mocks: Option<Mocks>,
    now: Option<String>,
    #[serde(default, deserialize_with = "testing::whole_number")]
    seed: Option<u64>,
    #[serde(default, deserialize_with = "json::boolean_or_text")]
    stop_on_error: bool,
    #[serde(default, deserialize_with = "json::boolean_or_text")]
    skip_lone_start: bool,
    #[serde(default, deserialize_with = "testing::whole_number")]
    node_limit: Option<u64>,
    resume: Option<Value>,
    visited: Option<Vec<String>>,
    failed: Option<Vec<String>>,
    status: Option<Status>,
    values: Option<BTreeMap<String, Value>>,
    #[serde(default, deserialize_with = "testing::whole_number")]
    max_fuel: Option<u64>,
    waited: Option<Value>,
}

struct Prepared {
    case: Case,
    settings: Settings,
    mocks: Mocks,
    values: Vec<(JsonPath, Value)>,
    /// How far the clock should move, in milliseconds.
    waited: Option<u64>,
}

/// A flow's test file.
pub struct FlowSuite {
    flow: LoadedFlow,
    cases: Vec<Prepared>,
    /// The edges that some case took, each named by its flow, node, target and tags.
    taken: Mutex<HashSet<String>>,
}

impl FlowSuite {
    /// Whether a test file is a flow's: it names one, or lies beside one and beside no rule.
    pub fn is_for_flow(files: &Files, path: &Path) -> Result<bool, Error> {
        let outline: BTreeMap<String, serde::de::IgnoredAny> = documents::read(files, path)?;
        let is_beside_a_flow = || !testing::subjects_beside(files, path, ["json"]).is_empty();
        let is_beside_a_rule = || !testing::subjects_beside(files, path, RuleKind::extensions()).is_empty();
        Ok(outline.contains_key("flow") || !outline.contains_key("rule") && is_beside_a_flow() && !is_beside_a_rule())
    }

    /// Reads a test file. `load` is given the path of its flow, then of those that the flow calls.
    pub fn load(
        files: &Files,
        path: &Path,
        limits: &RunLimits,
        load: impl FnOnce(&[PathBuf]) -> Result<LoadedFlow, Error>,
    ) -> Result<Self, Error> {
        let fail = |why: Error| why.about(pointsman_base::files::name(path));
        let mut file: File = documents::read(files, path)?;
        let cases = file.cases.take().unwrap_or_default();
        testing::check_outline(path, file.version, cases.iter().map(|case| case.name.as_str()))?;
        let mut paths = file
            .flow
            .as_ref()
            .map_or_else(|| testing::subjects_beside(files, path, ["json"]), |name| vec![path.with_file_name(name)]);
        paths.extend(file.flows.iter().flatten().map(|name| path.with_file_name(name)));
        let flow = load(&paths).map_err(fail)?;
        let prepare = |case: Case| {
            let name = case.name.clone();
            let mut prepared = file.prepare(case).map_err(|why| fail(why.about(format_args!("the case `{name}`"))))?;
            limits.apply(&mut prepared.settings);
            Ok::<_, Error>(prepared)
        };
        Ok(Self { cases: cases.into_iter().map(prepare).collect::<Result<_, _>>()?, flow, taken: Mutex::default() })
    }

    /// Runs the case at this place, and gives its record, its last context and how long it waited.
    ///
    /// It fails if the run needs an answer that the case lacks.
    pub fn record(&self, case: usize) -> Result<(Record, Value, String), Error> {
        let Prepared { case, settings, mocks, .. } = &self.cases[case];
        let ready = self.flow.start(case.context.clone().unwrap_or_else(|| json!({})), settings.clone())?;
        match ready.rehearse(mocks, Asking::IfItWouldFail) {
            Rehearsal { run, record: Some(record), unmocked: None } => {
                Ok((record, run.context().clone(), waited_in(settings, &run)))
            }
            Rehearsal { unmocked, .. } => {
                let node = unmocked.map(|unmocked| unmocked.origin.node).unwrap_or_default();
                let why =
                    format!("the case now needs an answer at `{node}`; try it, give that answer, and keep it anew");
                Err(Error::input(why))
            }
        }
    }

    /// A node of another flow than the one under test is `<flow>:<node>`.
    fn name(&self, flow: &str, node: &str) -> String {
        route::name(self.flow.plan().id(), flow, node)
    }

    fn note_edges(&self, event: &Event) {
        let edges = event.detail["taken"].as_array().into_iter().flatten();
        let keys = edges.map(|edge| json!([event.flow, event.node, edge["node"], edge["tags"]]).to_string());
        lock(&self.taken).extend(keys);
    }
}

/// How far the clock of a run that began with these settings has moved.
fn waited_in(first: &Settings, run: &Run) -> String {
    let [began, ended] = [first, run.settings()].map(|settings| settings.instant / NANOSECONDS_PER_MS);
    duration_text(ended - began)
}

impl File {
    fn prepare(&self, mut case: Case) -> Result<Prepared, Error> {
        let path = |(text, value): (String, Value)| {
            let path = JsonPath::parse(&text).map_err(Error::input)?;
            if path.normalized().is_some() {
                Ok((path, value))
            } else {
                Err(Error::input(format!("`{text}` does not name one value")))
            }
        };
        let values: Vec<_> = case.values.take().into_iter().flatten().map(path).collect::<Result<_, _>>()?;
        let waited = case.waited.as_ref().map(read_duration).transpose().map_err(|why| why.about("`waited`"))?;
        if case.visited.is_none()
            && case.failed.is_none()
            && case.status.is_none()
            && values.is_empty()
            && waited.is_none()
        {
            return Err(Error::input("it must expect something: `visited`, `values`, `failed`, `status` or `waited`"));
        }
        let mut settings = fresh_settings();
        settings.starts = case.start.take().unwrap_or_default();
        settings.seed = case.seed.unwrap_or(0);
        settings.stop_on_error = case.stop_on_error;
        settings.tolerates_failures = case.skip_lone_start;
        settings.skip_lone_start = case.skip_lone_start;
        settings.node_limit = case.node_limit.unwrap_or(settings.node_limit);
        settings.resume = case.resume.take();
        if let Some(now) = case.now.as_ref().or(self.now.as_ref()) {
            let since = parse_instant(now)?.duration_since(SystemTime::UNIX_EPOCH);
            settings.instant = since.unwrap_or_default().as_nanos() as u64;
        }
        let mut mocks = self.mocks.clone().unwrap_or_default();
        case.mocks.iter().for_each(|own| mocks.extend(own));
        Ok(Prepared { case, settings, mocks, values, waited })
    }
}

impl Suite for FlowSuite {
    fn cases(&self) -> Vec<&str> {
        self.cases.iter().map(|prepared| prepared.case.name.as_str()).collect()
    }

    fn run(&self, case: usize) -> Verdict {
        let Prepared { case, settings, mocks, values, waited } = &self.cases[case];
        let mut verdict = Verdict::default();
        let ready = match self.flow.start(case.context.clone().unwrap_or_else(|| json!({})), settings.clone()) {
            Ok(ready) => ready,
            Err(why) => {
                verdict.differs("outcome", "a run", why);
                return verdict;
            }
        };
        let mut visited = Vec::new();
        let mut failed = Vec::new();
        let mut logged = 0;
        let run = ready.with_mocks(mocks, |event| {
            let node = self.name(&event.flow, &event.node);
            match event.kind {
                EventKind::Enter => visited.push(node),
                EventKind::Exit if event.detail["status"] == "error" => failed.push(node),
                EventKind::Select => self.note_edges(&event),
                EventKind::Log if event.level > Level::Info || event.detail.get("category").is_none() => {
                    let line = format!("{}: {}", event.node, event.detail["msg"].as_str().unwrap_or_default());
                    logged += line.len() + size_of::<String>();
                    verdict.logs.extend(room::need(|| logged).ok().map(|()| line));
                }
                _ => {}
            }
        });
        // A case that lists the failed nodes need not also say that they fail the run.
        let lists_failures = case.failed.as_ref().is_some_and(|failed| !failed.is_empty());
        let implied = if lists_failures && run.has_unhandled_failure() { Status::Failed } else { Status::Completed };
        verdict.compare("status", Some(&json!(case.status.unwrap_or(implied))), Some(&json!(run.status())));
        verdict.compare_sets("failed nodes", case.failed.as_deref().unwrap_or_default(), &failed);
        if let Some(expected) = &case.visited {
            // A lone void start node does not run, but whoever lists it is not wrong.
            visited.extend(run.settings().starts.iter().filter(|start| expected.contains(start)).cloned());
            verdict.compare_sets("visited nodes", expected, &visited);
        }
        for (path, expected) in values {
            verdict.compare(&path.to_string(), Some(expected), path.find(run.context()));
        }
        if let Some(expected) = waited {
            let [expected, found] = [duration_text(*expected), waited_in(settings, &run)].map(Value::from);
            verdict.compare("waited", Some(&expected), Some(&found));
        }
        verdict.spend(run.fuel(), case.max_fuel);
        verdict
    }

    fn coverage(&self) -> Vec<String> {
        let taken = lock(&self.taken);
        let plan = self.flow.plan();
        let mut notes = Vec::new();
        for (flow, node) in plan.nodes() {
            // A GoTo's edges are taken in the name of its end node.
            let takers = plan.chain_of_ends(flow, &node.uuid);
            for edge in node.next.iter().filter(|edge| edge.is_active()) {
                if !takers
                    .iter()
                    .any(|(flow, node)| taken.contains(&json!([flow, node, edge.node_id, edge.tags]).to_string()))
                {
                    let tags =
                        if edge.tags.is_empty() { String::new() } else { format!(" [{}]", edge.tags.join(", ")) };
                    notes.push(format!(
                        "no case took the edge `{}` → `{}`{tags}",
                        self.name(flow, &node.uuid),
                        edge.node_id
                    ));
                }
            }
        }
        notes
    }
}
