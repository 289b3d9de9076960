//! `_sched`: what a parked run leaves, so that a later one knows what had finished, and where it stood.
//!
//! Upstream's form says how often each node finished and each join was released, and a dependency counts if the
//! first number is the greater. All that we add goes into `joinGen`, because a backend that reads `_sched` into a
//! Go struct would drop a new field. A node is `<flow>:<node>`, after `<n>>` if it is in the GoTo's copy number `n`.
//!
//! | Key | Value |
//! |---|---|
//! | `<join>\|<dependency>` | how the dependency stands, where the counts would say otherwise |
//! | `<GoTo>>` | the copy that it made |
//! | `<GoTo><` | the copy in which its end node is awaited |
//! | `<node>!` | 1 if it parked, in a run of several flows or copies |

use std::collections::BTreeMap;

use pointsman_base::json::{self, or_default};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Run;
use super::state::{Frame, Join, Spot};
use crate::Level;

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
    fn name_in_schedule(&self, frame: usize, node: usize) -> String {
        let name = self.plan.full_name(node);
        if frame == 0 { name } else { format!("{frame}>{name}") }
    }

    fn pair_name(&self, join: &str, dependency: usize) -> String {
        format!("{join}|{}", self.plan.node(dependency).uuid)
    }

    pub(super) fn schedule(&self) -> Value {
        let mut traverse = Map::new();
        let mut join_gen = Map::new();
        let is_one_copy = self.state.frames.len() == 1 && self.plan.flows().len() == 1;
        for (number, frame) in self.state.frames.iter().enumerate() {
            let name = |node: &usize| self.name_in_schedule(number, *node);
            traverse
                .extend(frame.finished.iter().map(|(node, times)| (name(node), json!({"c": times, "s": FINISHED}))));
            for (node, join) in &frame.joins {
                join_gen.insert(name(node), join.releases.into());
                for dependency in &self.plan.nodes[*node].depends {
                    let standing = match (join.arrived.contains(dependency), join.parked.contains(dependency)) {
                        (true, _) => ARRIVED,
                        (_, true) => PARKED,
                        _ => ABSENT,
                    };
                    if standing != implied(&frame.finished, *dependency, join) {
                        join_gen.insert(self.pair_name(&name(node), *dependency), standing.into());
                    }
                }
            }
            join_gen.extend(frame.callees.iter().map(|(goto, copy)| (name(goto) + ">", json!(copy))));
            for goto in frame.returns.values() {
                join_gen.insert(self.name_in_schedule(goto.frame, goto.node) + "<", number.into());
            }
            if !is_one_copy {
                join_gen.extend(frame.parked.iter().map(|node| (name(node) + "!", json!(1))));
            }
        }
        let flows: Vec<_> = self.plan.flows().iter().map(|flow| &flow.uuid).collect();
        json!({"flowSig": self.plan.signature(), "traverse": traverse, "joinGen": join_gen, "flows": flows})
    }

    /// Takes up the `_sched` that the run was given, and returns the log event that says so.
    pub(super) fn resume(&mut self) -> Option<(Level, Value)> {
        let why_not = match json::from_value::<Schedule>(self.state.settings.resume.as_ref()?) {
            Ok(schedule) if schedule.flow_sig == self.plan.signature() => {
                self.seed(&schedule);
                let nodes: usize = self.state.frames.iter().map(|frame| frame.finished.len()).sum();
                let joins: usize = self.state.frames.iter().map(|frame| frame.joins.len()).sum();
                let msg = "the run goes on from where it was parked";
                let detail = json!({"msg": msg, "category": "resume", "seededNodes": nodes, "joinWatermarks": joins});
                return Some((Level::Info, detail));
            }
            Ok(_) => "the flow has changed since the run was parked, or another engine parked it".to_owned(),
            Err(why) => format!("`resume` is malformed ({why})"),
        };
        // Viewers take any count, even 0, for a resume that worked.
        let msg = format!("{why_not}, so the run goes on from blank state");
        Some((Level::Warn, json!({"msg": msg, "category": "resume"})))
    }

    fn seed(&mut self, schedule: &Schedule) {
        let plan = std::sync::Arc::clone(&self.plan);
        let gotos: Vec<_> = plan.gotos().collect();
        let stated = |name: String| usize::try_from(*schedule.join_gen.get(&name)?).ok();
        // For each copy here, its number in the schedule.
        let mut stored_as = vec![0];
        let mut awaited_ends = Vec::new();
        let mut frame = 0;
        while let Some(&stored) = stored_as.get(frame) {
            self.seed_frame(schedule, frame, stored);
            for (node, jump) in &gotos {
                let goto = Spot { frame, node: *node };
                let name = self.name_in_schedule(stored, *node);
                if let Some(copy) = stated(format!("{name}>")).filter(|copy| !stored_as.contains(copy)) {
                    self.state.frames[frame].callees.insert(*node, stored_as.len());
                    self.state.frames.push(Frame { caller: Some(goto), ..Frame::default() });
                    stored_as.push(copy);
                }
                awaited_ends.extend(jump.end.zip(stated(name + "<")).map(|(end, copy)| (copy, end, goto)));
            }
            frame += 1;
        }
        for (copy, end, goto) in awaited_ends {
            if let Some(frame) = stored_as.iter().position(|stored| *stored == copy) {
                self.state.frames[frame].returns.insert(end, goto);
            }
        }
    }

    fn seed_frame(&mut self, schedule: &Schedule, frame: usize, stored: usize) {
        let names: Vec<_> = (0..self.plan.nodes.len()).map(|node| self.name_in_schedule(stored, node)).collect();
        let times = |(node, name)| Some((node, schedule.traverse.get::<String>(name)?.c.min(u32::MAX.into())));
        let finished: BTreeMap<_, _> = names.iter().enumerate().filter_map(times).collect();
        for (node, name) in names.iter().enumerate().filter(|(node, _)| !self.plan.nodes[*node].depends.is_empty()) {
            let releases = schedule.join_gen.get(name).map_or(0, |releases| (*releases).min(u32::MAX.into()));
            let mut join = Join { releases, ..Join::default() };
            for dependency in self.plan.nodes[node].depends.iter().copied() {
                let stated = schedule.join_gen.get(&self.pair_name(name, dependency)).copied();
                match stated.unwrap_or_else(|| implied(&finished, dependency, &join)) {
                    PARKED => _ = join.parked.insert(dependency),
                    ARRIVED => _ = join.arrived.insert(dependency),
                    _ => {}
                }
            }
            self.state.frames[frame].joins.insert(node, join);
        }
        let has_parked = |node: &usize| schedule.join_gen.contains_key(&format!("{}!", names[*node]));
        self.state.frames[frame].parked = finished.keys().copied().filter(has_parked).collect();
        self.state.frames[frame].finished = finished;
    }
}
