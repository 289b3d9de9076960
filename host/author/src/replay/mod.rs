mod report;
mod tally;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use pointsman_base::{Error, ErrorKind, json, lock, room};
use pointsman_runner::{Line, Replayer, Unreadable, Unreplayable};
use serde::Deserialize;

pub use report::{Example, Group, Replayed};
pub use tally::Counts;
use tally::Tally;

use crate::records::{self, Position, RecordFiles, Selection};
use crate::{Operation, Workbench};

/// On a host, a record costs this much besides its rules, so that runs without any are paid for too.
pub(crate) const FUEL_PER_RECORD: u64 = 100_000;

/// Run records again, as they were or with a change
///
/// Nothing is sent anywhere. Services and plugins answer from the record.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Replay {
    /// Files of records. The folder `pointsman-rules` must lie beside them.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// Which records are replayed.
    #[cfg_attr(feature = "openapi", schema(default = json!({})))]
    pub select: Selection,
    /// Changed flows, canvases and rules, each as `FILE` or `NAME=FILE`. `NAME` is a flow's id, or for a rule its name
    /// in the registry, a node's id or a package's name. By default it is the flow's own id, or the stem of the rule's file.
    #[serde(deserialize_with = "json::one_or_many")]
    pub changes: Vec<String>,
    /// Whether a changed context fails the replay even though there are `changes`. Without any, it always does.
    pub strict: bool,
}

impl Operation for Replay {
    const NAME: &str = "replay";
    type Output = Replayed;

    fn run(&self, bench: &Workbench) -> Result<Replayed, Error> {
        let replayer = records::replayer(bench, &self.changes)?;
        bench.make_room_to_run(0)?;
        let (lines, tally) = (Mutex::new(RecordFiles::of(&bench.files, &self.paths)?), Mutex::default());
        let has_met_records = AtomicBool::new(false);
        let work = || loop {
            let Some((position, line)) = lock(&lines).next()? else { return Ok(()) };
            has_met_records.fetch_or(self.replay(&replayer, position, &line, &tally)?, Ordering::Relaxed);
            room::spend(FUEL_PER_RECORD)?;
            (bench.on_progress)(line.bytes.len() as u64);
        };
        let until_one_fails = || work().inspect_err(|_: &Error| lock(&lines).stop());
        std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..bench.threads).map(|_| scope.spawn(until_one_fails)).collect();
            let crashed = |_| Err(Error::of(ErrorKind::Trap, "a replay crashed"));
            helpers
                .into_iter()
                .fold(until_one_fails(), |outcome, helper| outcome.and(helper.join().unwrap_or_else(crashed)))
        })?;
        let replayed = Replayed::of(&lock(&tally), self.strict || self.changes.is_empty());
        if replayed.counts.replayed == 0 && replayed.counts.unusable == 0 {
            if has_met_records.into_inner() {
                replayer.check_replacements_used()?;
            }
            return Err(self.select.none_in(&self.paths, &Vec::from_iter(replayed.cut_lines())));
        } else if replayed.counts.unusable == 0 {
            replayer.check_replacements_used()?;
        }
        Ok(replayed)
    }
}

impl Replay {
    /// Returns whether the line has a record that is wanted. The error is a fault of one of the changes, which ends the
    /// whole replay.
    fn replay<'a>(
        &self,
        replayer: &Replayer,
        at: Position<'a>,
        line: &Line,
        tally: &Mutex<Tally<'a>>,
    ) -> Result<bool, Error> {
        match line.parse() {
            Err(Unreadable::Cut) => lock(tally).cut(at),
            Err(malformed) => lock(tally).unusable(at, "", malformed.to_string()),
            Ok(record) if self.select.wants(&record) => {
                let loaded = match replayer.flow_of(at.file, &record) {
                    Err(Unreplayable::Replacement(why)) => return Err(why),
                    Ok(loaded) if replayer.leaves_out(&loaded) => return Ok(true),
                    loaded => loaded.map_err(Error::from),
                };
                match loaded.and_then(|loaded| Ok((loaded.replay(&record, None)?, loaded))) {
                    Ok(((replayed, comparison), loaded)) => {
                        lock(tally).add(at, &record, &loaded, comparison, replayed.unanswered)
                    }
                    Err(why) => lock(tally).unusable(at, &record.pid, why.to_string()),
                }
                return Ok(true);
            }
            Ok(_) => {}
        }
        Ok(false)
    }
}
