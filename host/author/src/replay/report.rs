//! What a replay gives: its counts, and the runs that went otherwise, grouped by their cause.

use pointsman_runner::{Decision, Rerouted};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::tally::{Counts, Groups, Tally};

const FORMAT: u32 = 1;

/// How the records went the second time. Each list has its largest group first.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Replayed {
    /// The version of this report's format.
    pub format: u32,
    /// Whether every record could be replayed, and nothing changed that must not.
    pub ok: bool,
    /// How many runs went each way.
    pub counts: Counts,
    /// The runs that took another route. Each group has its `flow` and `node`, and the `old` and `new` decision.
    pub route_changed: Vec<Group>,
    /// The runs that need an answer which their record lacks. Each group has its `flow`, `node` and `why`.
    pub unanswered: Vec<Group>,
    /// The runs that kept their route and ended with another context. Each group has its `flow` and `path`.
    pub context_changed: Vec<Group>,
    /// The runs in which only the fuel changed. Each group has its `flow`.
    pub fuel_changed: Vec<Group>,
    /// The lines that are cut off.
    pub cut: Vec<Group>,
    /// The records that could not be replayed. Each group has its `why`.
    pub unusable: Vec<Group>,
}

/// Runs that went otherwise for the same cause.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Group {
    /// The members that name the cause, which depend on the list that the group is in.
    #[serde(flatten)]
    #[cfg_attr(feature = "openapi", schema(ignore, value_type = Object))]
    pub cause: Map<String, Value>,
    /// The cause, in words.
    pub summary: String,
    /// How many runs have this cause.
    pub runs: u64,
    /// The first few of them.
    pub examples: Vec<Example>,
}

/// One run of a group.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Example {
    /// The file that its record is in.
    pub file: String,
    /// Its line there, counted from 1.
    pub line: u64,
    /// The run's id.
    pub pid: String,
    /// The start of its first context, if its route changed or it needs an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// The old and the new value, if only its context or its fuel changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
}

/// What the note on each example of a list is.
#[derive(Clone, Copy, PartialEq)]
enum Note {
    Context,
    Change,
    None,
}

/// `cause` gives a group's summary and its members.
fn list<K: Ord>(groups: &Groups<K>, note: Note, cause: impl Fn(&K) -> (String, Value)) -> Vec<Group> {
    let listed = groups.largest_first().into_iter().map(|(key, group)| {
        let examples = group.examples.iter().map(|example| Example {
            file: example.place.file.display().to_string(),
            line: example.place.line,
            pid: example.pid.clone(),
            context: (note == Note::Context).then(|| example.note.clone()),
            change: (note == Note::Change).then(|| example.note.clone()),
        });
        let (summary, members) = cause(key);
        Group {
            cause: members.as_object().cloned().unwrap_or_default(),
            summary,
            runs: group.runs,
            examples: examples.collect(),
        }
    });
    let rest = Group {
        cause: Map::new(),
        summary: "in smaller groups".to_owned(),
        runs: groups.ungrouped,
        examples: Vec::new(),
    };
    listed.chain(Some(rest).filter(|rest| rest.runs > 0)).collect()
}

fn route((flow, cause): &(String, Rerouted)) -> (String, Value) {
    let side =
        |side: &Option<Decision>| side.as_ref().map(|it| json!({"tags": it.tags, "to": it.to, "failed": it.failed}));
    let members = match cause {
        Rerouted::Node(old, new) => json!({"flow": flow, "node": cause.node(), "old": side(old), "new": side(new)}),
        Rerouted::Ending(old, new) => {
            json!({"flow": flow, "node": null, "old": {"status": old}, "new": {"status": new}})
        }
    };
    (format!("in {flow}, {cause}"), members)
}

impl Replayed {
    pub(super) fn of(tally: &Tally, minds_context: bool) -> Self {
        let counts = tally.counts.clone();
        let faults = counts.route_changed + counts.unanswered + counts.fuel_changed + counts.unusable;
        Self {
            format: FORMAT,
            ok: faults == 0 && !(minds_context && counts.context_changed > 0),
            counts,
            route_changed: list(&tally.routes, Note::Context, route),
            unanswered: list(&tally.calls, Note::Context, |(flow, call)| {
                (format!("in {flow}, {call}"), json!({"flow": flow, "node": call.node, "why": call.why}))
            }),
            context_changed: list(&tally.contexts, Note::Change, |(flow, path)| {
                (format!("in {flow}, first at {path}"), json!({"flow": flow, "path": path}))
            }),
            fuel_changed: list(&tally.fuels, Note::Change, |flow| (format!("in {flow}"), json!({"flow": flow}))),
            cut: list(&tally.cuts, Note::None, |()| ("cut off".to_owned(), json!({}))),
            unusable: list(&tally.faults, Note::None, |why| (why.clone(), json!({"why": why}))),
        }
    }

    /// A sentence on the lines that are cut off, if there are any.
    pub fn cut_lines(&self) -> Option<String> {
        let group = self.cut.first()?;
        let places = Vec::from_iter(group.examples.iter().map(|example| format!("{}:{}", example.file, example.line)));
        Some(format!("{} line(s) are cut off, and left out: {}", group.runs, places.join(", ")))
    }
}
