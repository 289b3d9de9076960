use std::path::PathBuf;
use std::time::SystemTime;

use pointsman_base::{Error, json, room};
use pointsman_rules::{ReadOptions, parse_instant};
use pointsman_runner::{Asking, Mocks, RecordedFlow, Rehearsal, Unmocked, fresh_settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::explain::Telling;
use crate::{Explanation, Operation, Workbench};

/// Run a flow that is not released against mocks, and explain each step
///
/// Nothing is sent anywhere, and the clock jumps. The run stops at the first call or wait that the mocks have no answer
/// for, and says which that is.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Rehearse {
    /// The flow or the canvas, and then the flows that it calls. It may be left out if there is only one file.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// The first context. The default is `{}`.
    pub context: Option<Value>,
    /// The answers of services, plugins and waits, as a file of mocks has them.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub mocks: Option<Mocks>,
    /// Whether a subject's last answer repeats, as in a test. Otherwise the run stops once they are used up.
    pub repeats: bool,
    /// Where the clock stands at first, as in `2030-01-02T03:04:05Z`. The default is the present.
    pub now: Option<String>,
    /// What the rules' random numbers come from.
    pub seed: u64,
}

/// How far a run got.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Rehearsed {
    /// Its steps, with its `drawing`.
    pub explanation: Explanation,
    /// The answer that it needs to go on, unless it is over.
    pub needs: Option<NeededAnswer>,
}

/// A call or a wait that has no mock.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct NeededAnswer {
    /// The id of its node's flow.
    pub flow: String,
    /// Its node's id.
    pub node: String,
    /// Whether it is a `wait`, a `service` or a `plugin`.
    pub kind: &'static str,
    /// The subject that its mock goes under.
    pub subject: String,
    /// The tags that a wait's signal can choose among.
    pub choices: Vec<String>,
    /// Whether it is a wait that has a deadline.
    pub may_time_out: bool,
}

impl From<Unmocked> for NeededAnswer {
    fn from(Unmocked { origin, subject, is_job, has_deadline, choices, .. }: Unmocked) -> Self {
        let kind = has_deadline.map_or(if is_job { "plugin" } else { "service" }, |_| "wait");
        Self { flow: origin.flow, node: origin.node, kind, subject, choices, may_time_out: has_deadline == Some(true) }
    }
}

impl Operation for Rehearse {
    const NAME: &str = "rehearse";
    type Output = Rehearsed;

    fn run(&self, bench: &Workbench) -> Result<Rehearsed, Error> {
        let flows = bench.read_flows(&bench.subject(&self.paths, &ReadOptions::default())?)?;
        let flow = flows.load(&bench.sandbox)?;
        bench.make_room_to_run(0)?;
        let mut settings = fresh_settings();
        bench.run_limits.apply(&mut settings);
        settings.seed = self.seed;
        if let Some(now) = &self.now {
            let since = parse_instant(now)?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            settings.instant = u64::try_from(since.as_nanos()).map_err(|_| Error::input("`now` is too far ahead"))?;
        }
        let ready = flow.start(self.context.clone().unwrap_or_else(|| json!({})), settings);
        let asking = if self.repeats { Asking::IfUnmocked } else { Asking::IfUsedUp };
        let Rehearsal { record, unmocked, .. } =
            ready.map_err(|why| flows.refusal(&why.0))?.rehearse(&self.mocks.clone().unwrap_or_default(), asking);
        let record = record.ok_or_else(|| Error::input("the run is too large to be explained"))?;
        room::spend(record.fuel())?;
        let telling = Telling { has_drawing: true, ..Telling::default() };
        let explanation = Explanation::of(&record, &RecordedFlow::unchanged(flow, true), telling)?;
        Ok(Rehearsed { explanation, needs: unmocked.map(NeededAnswer::from) })
    }
}
