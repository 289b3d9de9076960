mod drawing;
mod page;
mod steps;

use std::path::PathBuf;

use pointsman_base::{Error, Setting, json};
use pointsman_runner::{Comparison, Detail, Record, RecordedFlow, Replayed, Unreplayable};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use drawing::{Drawing, DrawnChange, DrawnEdge, DrawnNode, DrawnVisit};
pub use steps::{Line, Step, Tone};

use crate::records::{self, Selection};
use crate::{Operation, Workbench};

/// Tell why a recorded run took its route
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Explain {
    /// Files of records. The folder `pointsman-rules` must lie beside them.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// Which record is meant. If several are, the last is explained.
    #[cfg_attr(feature = "openapi", schema(default = json!({})))]
    pub select: Selection,
    /// Changed flows and rules to explain it with, each as `FILE` or `NAME=FILE`.
    #[serde(deserialize_with = "json::one_or_many")]
    pub changes: Vec<String>,
    /// Whether every value is shown, however large it is.
    pub full: bool,
    /// Whether to give the explanation as an HTML page too.
    pub page: bool,
    /// Whether to give the graph and the route too, for an editor to draw.
    pub drawing: bool,
}

/// How much an explanation tells.
#[derive(Debug, Clone, Copy, Default)]
pub struct Telling<'a> {
    /// Whether every value is shown.
    pub is_full: bool,
    /// The name of the setting that shows every value, if there is one.
    pub full_setting: &'a str,
    /// Whether it has its `page`.
    pub has_page: bool,
    /// Whether it has its `drawing`.
    pub has_drawing: bool,
}

/// What there is to say of one run.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Explanation {
    /// This is false if the run, with no change, did not go as it was recorded.
    pub ok: bool,
    /// Which run of which flow it is.
    pub title: String,
    /// When it ran, and how it ended.
    pub summary: String,
    /// One step for each visit to a node, in order.
    pub steps: Vec<Step>,
    /// Sentences on what went otherwise than in the record, and on records that could not be read.
    pub warnings: Vec<String>,
    /// How many records the selection wanted.
    pub matching: usize,
    /// One self-contained HTML page with the graph, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
    /// The graph and the route, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drawing: Option<Drawing>,
}

impl Operation for Explain {
    const NAME: &str = "explain";
    type Output = Explanation;

    fn run(&self, bench: &Workbench) -> Result<Explanation, Error> {
        let replayer = records::replayer(bench, &self.changes)?;
        bench.make_room_to_run(0)?;
        let chosen = self.select.last(&bench.files, &self.paths)?;
        let loaded = replayer.flow_of(chosen.file, &chosen.record).map_err(|why| match why {
            Unreplayable::Record(why) => why.about(chosen.position()),
            Unreplayable::Replacement(why) => why,
        })?;
        replayer.check_replacements_used()?;
        let full_setting = bench.name_of(Setting::FullDetail);
        let telling = Telling { is_full: self.full, full_setting, has_page: self.page, has_drawing: self.drawing };
        let mut explanation =
            Explanation::of(&chosen.record, &loaded, telling).map_err(|why| why.about(chosen.position()))?;
        explanation.warnings.splice(..0, chosen.warnings);
        Ok(Explanation { matching: chosen.matching, ..explanation })
    }
}

impl Explanation {
    /// Explains one record.
    pub fn of(record: &Record, loaded: &RecordedFlow, telling: Telling) -> Result<Self, Error> {
        let Telling { is_full, full_setting, has_page, has_drawing } = telling;
        let detail = if is_full { Detail::Full } else { Detail::Brief };
        let (mut replayed, comparison) = loaded.replay(record, Some(detail))?;
        // The replay of a run that is under way may get further than its last checkpoint did.
        replayed.unanswered.take_if(|_| record.is_under_way() && !loaded.is_changed);
        let steps = steps::of(loaded.flow.plan(), &replayed.visits, detail, full_setting);
        let mut explanation = Self::new(record, loaded, (&replayed, &comparison), steps);
        let Self { title, summary, steps, warnings, .. } = &explanation;
        explanation.page =
            has_page.then(|| page::write([title, summary], steps, warnings, loaded.flow.plan(), &replayed.events));
        explanation.drawing = has_drawing.then(|| Drawing::of(record, loaded.flow.plan(), &replayed.visits, detail));
        Ok(explanation)
    }

    /// Stands for a run of which nothing more can be told. `why` says what keeps it from being explained.
    pub fn without_steps(title: String, summary: String, why: Option<String>) -> Self {
        let warnings = Vec::from_iter(why);
        Self {
            ok: warnings.is_empty(),
            title,
            summary,
            steps: Vec::new(),
            warnings,
            matching: 1,
            page: None,
            drawing: None,
        }
    }

    fn new(
        record: &Record,
        loaded: &RecordedFlow,
        (replayed, comparison): (&Replayed, &Comparison),
        steps: Vec<Step>,
    ) -> Self {
        let mut warnings = Vec::new();
        let mut differences: Vec<_> = comparison.rerouted.iter().map(ToString::to_string).collect();
        differences
            .extend(comparison.context.iter().map(|change| format!("the last context differs at {}", change.path)));
        differences.extend(comparison.fuel.map(|(old, new)| format!("the fuel was {old}, and is now {new}")));
        differences.extend(replayed.unanswered.iter().map(|call| format!("it ends at {call}")));
        let lead = if loaded.is_changed { "with the change" } else { "this is not how the run went" };
        warnings.extend(differences.iter().map(|difference| format!("{lead}: {difference}")));
        if !loaded.is_same_engine {
            warnings.push("the run was made on another engine, and the fuel shown is this one's".to_owned());
        }
        if record.is_blanked() {
            warnings.push("some of the call's values were blanked, and show as `null`".to_owned());
        }
        let ending = replayed.events.last().filter(|_| replayed.unanswered.is_none()).map(|finish| {
            let words = [&finish.detail["status"], &finish.detail["error"]].map(Value::as_str);
            words.into_iter().flatten().collect::<Vec<_>>().join(": ")
        });
        let ending = if record.is_under_way() { Some("under way".to_owned()) } else { ending };
        let instant = humantime::format_rfc3339_seconds(record.instant);
        Self {
            ok: loaded.is_changed || differences.is_empty(),
            title: format!("{} {} of {}", if record.is_call() { "Call" } else { "Run" }, record.pid, record.flow),
            summary: format!("{instant}, {}", ending.as_deref().unwrap_or("not replayed to its end")),
            steps,
            warnings,
            matching: 1,
            page: None,
            drawing: None,
        }
    }
}
