//! `_sched`: what a parked run leaves, so that a join further on sees what had finished.
//!
//! Upstream's form says how often each node finished and each join was released, and a dependency
//! counts if the first number is the greater. Where that would be wrong, as for a gate that said no,
//! `joinGen` has a further entry, `<flow>:<join>|<dependency>`. It goes there because a backend that
//! reads `_sched` into a Go struct would drop a new field.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Run;
use super::state::Join;
use crate::json::{self, or_default};
use crate::{EventKind, Level};

const FINISHED: u8 = 3;
const ABSENT: u64 = 0;
const ARRIVED: u64 = 1;
const PARKED: u64 = 2;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Schedule {
    flow_sig: String,
    #[serde(deserialize_with = "or_default")]
    traverse: BTreeMap<String, Traversed>,
    #[serde(deserialize_with = "or_default")]
    join_gen: BTreeMap<String, u64>,
}

#[derive(Deserialize)]
struct Traversed {
    c: u64,
}

fn implied(finished: &BTreeMap<usize, u64>, dependency: usize, join: &Join) -> u64 {
    if finished.get(&dependency).is_some_and(|times| *times > join.releases) { ARRIVED } else { ABSENT }
}

impl Run {
    fn pair_name(&self, join: usize, dependency: usize) -> String {
        format!("{}|{}", self.plan.full_name(join), self.plan.node(dependency).uuid)
    }

    pub(super) fn schedule(&self) -> Value {
        let frame = &self.state.frames[0];
        let traverse =
            frame.finished.iter().map(|(node, times)| (self.plan.full_name(*node), json!({"c": times, "s": FINISHED})));
        let mut join_gen = Map::new();
        for (node, join) in &frame.joins {
            join_gen.insert(self.plan.full_name(*node), join.releases.into());
            for dependency in &self.plan.nodes[*node].depends {
                let standing = match (join.arrived.contains(dependency), join.parked.contains(dependency)) {
                    (true, _) => ARRIVED,
                    (_, true) => PARKED,
                    _ => ABSENT,
                };
                if standing != implied(&frame.finished, *dependency, join) {
                    join_gen.insert(self.pair_name(*node, *dependency), standing.into());
                }
            }
        }
        let flows: Vec<_> = self.plan.flows().iter().map(|flow| &flow.uuid).collect();
        json!({"flowSig": self.plan.signature(), "traverse": traverse.collect::<Map<_, _>>(), "joinGen": join_gen, "flows": flows})
    }

    pub(super) fn resume(&mut self, starts: &[usize]) {
        let Some(given) = &self.state.settings.resume else { return };
        let (level, msg) = match json::from_value::<Schedule>(given) {
            Ok(schedule) if schedule.flow_sig == self.plan.signature() => {
                self.seed(&schedule, starts);
                (Level::Info, "the run goes on from where it was parked".to_owned())
            }
            Ok(_) => (
                Level::Warn,
                "the flow has changed since the run was parked, so it goes on from blank state".to_owned(),
            ),
            Err(why) => (Level::Warn, format!("`resume` is malformed ({why}), so the run goes on from blank state")),
        };
        let (nodes, joins) = (self.state.frames[0].finished.len(), self.state.frames[0].joins.len());
        self.emit(
            EventKind::Log,
            level,
            None,
            json!({"msg": msg, "category": "resume", "seededNodes": nodes, "joinWatermarks": joins}),
        );
    }

    fn seed(&mut self, schedule: &Schedule, starts: &[usize]) {
        let numbers = 0..self.plan.nodes.len();
        let times = |node| Some((node, schedule.traverse.get(&self.plan.full_name(node))?.c.min(u32::MAX.into())));
        let finished: BTreeMap<_, _> = numbers.clone().filter_map(times).collect();
        for node in numbers.filter(|node| !self.plan.nodes[*node].depends.is_empty()) {
            let releases = schedule
                .join_gen
                .get(&self.plan.full_name(node))
                .map_or(0, |releases| (*releases).min(u32::MAX.into()));
            let mut join = Join { releases, ..Join::default() };
            for dependency in self.plan.nodes[node].depends.iter().copied() {
                let stated = schedule.join_gen.get(&self.pair_name(node, dependency)).copied();
                match stated.unwrap_or_else(|| implied(&finished, dependency, &join)) {
                    PARKED if !starts.contains(&node) => _ = join.parked.insert(dependency),
                    ARRIVED | PARKED => _ = join.arrived.insert(dependency),
                    _ => {}
                }
            }
            self.state.frames[0].joins.insert(node, join);
        }
        self.state.frames[0].finished = finished;
    }
}
