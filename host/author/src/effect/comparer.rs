//! Gives two rules the same decisions, and adds up where they differ, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};

use pointsman_base::{Error, ErrorKind, json, pace, room};
use pointsman_flow::EXCEPTION;
use pointsman_rules::{Call, Rule};
use pointsman_runner::{Detail, Given, Record, RecordedFlow};
use serde_json::Value;

use super::amounts::{Amount, amounts_in};
use super::report::{ChangedOutput, ChangedRoute, Effects, PastDecision};

const MOST_GROUPS: usize = 200;
const MOST_WARNINGS: usize = 20;
const EXAMPLES: usize = 3;
/// A group is known by its tags, of which a rule may give very many.
const LONGEST_ROUTE: usize = 2 << 10;
const SHOWN_SCOPE: usize = 1 << 10;

/// An old rule and a new one, with what they have made of the decisions so far.
pub struct Comparer {
    /// What records call the old rule.
    pub(super) name: String,
    pub(super) rules: [Rule; 2],
    decisions: u64,
    route_changed: u64,
    outputs_changed: u64,
    routes: BTreeMap<[Vec<String>; 2], (u64, Vec<PastDecision>)>,
    outputs: BTreeMap<String, Totals>,
    /// Each cause, with how often it was met and where first.
    warnings: BTreeMap<String, (u64, String)>,
}

#[derive(Default)]
struct Totals {
    sums: [Amount; 2],
    changed: u64,
    /// Each follows the size of its change.
    examples: Vec<(u128, PastDecision)>,
}

/// Where a decision is from, and the caller's reference for it.
pub(super) type Source<'a> = (&'a dyn std::fmt::Display, Option<&'a str>);

/// What one rule made of one decision.
struct Side {
    tags: Vec<String>,
    value: Result<Value, Error>,
}

impl Side {
    /// `wants_tags` is `None` if nobody knows how the rule was asked.
    fn of(rule: &Rule, call: &Call, wants_tags: Option<bool>) -> Result<Self, Error> {
        let mut fuel = 0;
        let mut value = || {
            let evaluation = rule.value(call);
            fuel += evaluation.fuel;
            evaluation.outcome
        };
        let outcome = match wants_tags {
            Some(false) => value().map(|value| (Vec::new(), value)),
            // The value of another toolchain's component may be anything, so its tags are asked for apart.
            _ if rule.source().is_none() => {
                let value = value().ok().flatten();
                let evaluation = rule.tags(call);
                fuel += evaluation.fuel;
                evaluation.outcome.map(|tags| (tags, value))
            }
            _ => {
                let evaluation = rule.tags_and_value(call);
                let outcome = match evaluation.outcome {
                    Err(why) if why.kind == ErrorKind::Result && wants_tags.is_none() => {
                        value().map(|value| (Vec::new(), value))
                    }
                    outcome => outcome,
                };
                fuel += evaluation.fuel;
                outcome
            }
        };
        room::spend(fuel)?;
        Ok(match outcome {
            Ok((tags, value)) => {
                let value = value.map_or(Ok(Value::Null), |text| json::parse(&text));
                Self { tags: Vec::from_iter(BTreeSet::from_iter(tags)), value }
            }
            Err(why) => Self { tags: vec![EXCEPTION.to_owned()], value: Err(why) },
        })
    }

    /// What the value says besides the tags, or else `null`.
    fn outputs(&self) -> Value {
        let Ok(mut value) = self.value.clone() else { return Value::Null };
        let items = match &mut value {
            Value::Array(items) => &mut items[..],
            one => std::slice::from_mut(one),
        };
        items.iter_mut().filter_map(Value::as_object_mut).for_each(|members| _ = members.remove("tags"));
        let says_nothing = |item: &Value| match item {
            Value::String(text) => self.tags.contains(text),
            item => item.as_object().is_some_and(serde_json::Map::is_empty),
        };
        if items.iter().all(says_nothing) { Value::Null } else { value }
    }

    fn shown(&self) -> String {
        self.value
            .as_ref()
            .map_or_else(|why| Detail::Brief.fit(why.to_string()), |value| Detail::Brief.show(Some(value)))
    }
}

impl Comparer {
    /// Records are searched for the calls of the rule with this name.
    pub fn new(name: &str, old: Rule, new: Rule) -> Self {
        let (decisions, route_changed, outputs_changed, routes, outputs, warnings) = Default::default();
        Self {
            name: name.to_owned(),
            rules: [old, new],
            decisions,
            route_changed,
            outputs_changed,
            routes,
            outputs,
            warnings,
        }
    }

    /// How many decisions it has been given.
    pub fn decisions(&self) -> u64 {
        self.decisions
    }

    /// Notes something that the figures leave out, and where that was met.
    pub fn warn(&mut self, cause: impl ToString, place: impl ToString) {
        let cause = Detail::Brief.fit(cause.to_string());
        if self.warnings.len() < MOST_WARNINGS || self.warnings.contains_key(&cause) {
            self.warnings.entry(cause).or_insert_with(|| (0, place.to_string())).0 += 1;
        }
    }

    /// Adds each call of the rule that a record has. `flow` is asked only if the record is of a run.
    pub fn add_record<F: std::ops::Deref<Target = RecordedFlow>>(
        &mut self,
        (from, reference): (&dyn std::fmt::Display, Option<&str>),
        record: &Record,
        flow: impl FnOnce() -> Result<F, Error>,
    ) -> Result<(), Error> {
        let (name, mut added) = (self.name.clone(), Ok(()));
        let mut add = |given: Given, call: &Call| {
            if added.is_ok() {
                added = self.add((from, reference), given.scope, call, Some(given.wants_tags));
            }
        };
        let read = match record.is_call() {
            true if record.flow != name => Ok(()),
            true => record.with_call(|given| add(given, &given.call())),
            false => flow().and_then(|flow| flow.for_each_call(record, &name, add)),
        };
        match added.and(read) {
            Err(why) if why.is_transient() || room::is_void() => Err(why),
            read => {
                read.err().into_iter().for_each(|why| self.warn(why.about("a record is left out"), from));
                Ok(())
            }
        }
    }

    pub(super) fn add(
        &mut self,
        (from, reference): Source,
        scope: &str,
        call: &Call,
        wants_tags: Option<bool>,
    ) -> Result<(), Error> {
        pace::give_way();
        let sides = [Side::of(&self.rules[0], call, wants_tags)?, Side::of(&self.rules[1], call, wants_tags)?];
        if pace::is_ended() {
            return Err(Error::unavailable("the work was stopped"));
        }
        let example = || PastDecision {
            from: from.to_string(),
            reference: reference.map(str::to_owned),
            scope: scope[..scope.floor_char_boundary(SHOWN_SCOPE)].to_owned(),
            before: sides[0].shown(),
            after: sides[1].shown(),
        };
        self.decisions += 1;
        let ([old, new], outputs) = (&sides, sides.each_ref().map(Side::outputs));
        if old.tags != new.tags {
            self.route_changed += 1;
            self.add_route([old.tags.clone(), new.tags.clone()], from, example);
        } else if let [Err(_), Err(why)] = [&old.value, &new.value] {
            self.warn(format!("both rules fail: {}", why.message), from);
        } else if !json::same(&outputs[0], &outputs[1]) {
            self.outputs_changed += 1;
        }
        let amounts = outputs.each_ref().map(amounts_in);
        for name in BTreeSet::from_iter(amounts.iter().flat_map(BTreeMap::keys)) {
            self.add_amounts(
                name,
                amounts.each_ref().map(|side| side.get(name).copied().unwrap_or_default()),
                from,
                example,
            );
        }
        Ok(())
    }

    fn add_route(&mut self, route: [Vec<String>; 2], from: &dyn std::fmt::Display, example: impl Fn() -> PastDecision) {
        let is_short = route.iter().flatten().map(|tag| tag.len() + 1).sum::<usize>() <= LONGEST_ROUTE;
        if !is_short || self.routes.len() >= MOST_GROUPS && !self.routes.contains_key(&route) {
            return self.warn("a changed route is counted, but there are too many kinds to list it", from);
        }
        let (decisions, examples) = self.routes.entry(route).or_default();
        *decisions += 1;
        examples.extend((examples.len() < EXAMPLES).then(example));
    }

    fn add_amounts(
        &mut self,
        name: &str,
        amounts: [Amount; 2],
        from: &dyn std::fmt::Display,
        example: impl Fn() -> PastDecision,
    ) {
        if self.outputs.len() >= MOST_GROUPS && !self.outputs.contains_key(name) {
            return self.warn(format!("only {MOST_GROUPS} outputs are added up, and another is left out"), from);
        }
        let totals = self.outputs.entry(name.to_owned()).or_default();
        totals.sums.iter_mut().zip(amounts).for_each(|(sum, amount)| sum.0 = sum.0.saturating_add(amount.0));
        let size = amounts[0].0.abs_diff(amounts[1].0);
        totals.changed += u64::from(size > 0);
        let rank = totals.examples.partition_point(|(other, _)| *other >= size);
        if size > 0 && rank < EXAMPLES {
            totals.examples.insert(rank, (size, example()));
            totals.examples.truncate(EXAMPLES);
        }
    }

    /// Gives the report. With no decision at all it fails, as that would read as a change that does no harm. `sought`
    /// says where they were looked for.
    pub fn finish(self, sought: &str) -> Result<Effects, Error> {
        let warning = |(cause, (times, first)): (String, (u64, String))| match times {
            1 => format!("{cause} ({first})"),
            _ => format!("{cause} ({first}, and {} more)", times - 1),
        };
        let warnings = Vec::from_iter(self.warnings.into_iter().map(warning));
        if self.decisions == 0 {
            let none = format!("found no past decision of `{}` {sought}", self.name);
            return Err(Error::of(ErrorKind::NotFound, [warnings, vec![none]].concat().join("\n")));
        }
        let route = |([before, after], (decisions, examples)): ([Vec<String>; 2], _)| ChangedRoute {
            before,
            after,
            decisions,
            examples,
        };
        let mut routes = Vec::from_iter(self.routes.into_iter().map(route));
        routes.sort_by_key(|route| std::cmp::Reverse(route.decisions));
        let output = |(name, Totals { sums: [before, after], changed, examples })| ChangedOutput {
            name,
            before: before.to_json(),
            after: after.to_json(),
            difference: Amount(after.0.saturating_sub(before.0)).to_json(),
            changed,
            examples: examples.into_iter().map(|(_, example)| example).collect(),
        };
        let Self { decisions, route_changed, outputs_changed, .. } = self;
        let outputs = self.outputs.into_iter().map(output).collect();
        Ok(Effects { decisions, route_changed, outputs_changed, routes, outputs, warnings })
    }
}
