//! All the checks of one table.

use std::collections::{BTreeSet, HashMap};

use pointsman_base::Hit;
use pointsman_contract::shape::Shape;
use pointsman_table_lang::book::{Column, DEFAULT_TAG, Spot};
use pointsman_table_lang::path::FieldPath;

use super::closing::Closer;
use super::entries::{Entries, Entry};
use super::links::Links;
use super::region::Boxes;
use super::rows::RowJudge;
use super::scopes::Scopes;
use super::search::{Effort, TooHard};
use super::stages::{MOST_TOPICS, Stages};
use super::topics::{Tests, Topic, axes_for};
use super::verdict::{Code, Finding, Verdict};
use crate::Table;

const MOST_SETS: usize = 20_000_000;
pub(super) const ORDERS_NUMBERS_AS_TEXT: &str =
    "it is not checked, as it orders as text a field that its schema says is a number";

impl Table {
    /// Proves what it can, for all scopes or for those that fit a schema.
    pub fn check(&self, schema: Option<&Shape>) -> Verdict {
        self.prove(schema, false)
    }

    /// Proves the same, and also writes for each gap the row that would close it.
    pub fn check_for_editing(&self, schema: Option<&Shape>) -> Verdict {
        self.prove(schema, true)
    }

    fn prove(&self, schema: Option<&Shape>, closes_gaps: bool) -> Verdict {
        let too_wide = || {
            Verdict::unchecked(&format!(
                "it is not checked, as it has over {MOST_TOPICS} different fields and formulas in its tests"
            ))
        };
        let Ok(stages) = Stages::new(&self.0, &HashMap::new()) else { return too_wide() };
        let mut tests = Tests::new();
        stages.add_tests(&mut tests);
        if tests.len() > MOST_TOPICS {
            return too_wide();
        }
        let axes = axes_for(tests, schema.is_some(), !self.0.is_lenient);
        let unbound = (schema.is_some() || stages.all.len() > 1).then(|| Scopes::new(&axes, None)).transpose();
        let (Ok(mut scopes), Ok(unbound)) = (Scopes::new(&axes, schema), unbound) else {
            return Verdict::unchecked(ORDERS_NUMBERS_AS_TEXT);
        };
        scopes.limit_outputs(&stages);
        let all_rows = Vec::from_iter((0..stages.all.len()).map(|stage| scopes.rows_of(&stages, stage)));
        let mut verdict = Verdict { findings: Vec::new(), may_give_default: true, fallible: fallible(&scopes) };
        for (place, (stage, rows)) in stages.all.iter().zip(all_rows).enumerate() {
            let (table, is_last) = (&stage.table, place + 1 == stages.all.len());
            let links = (!is_last).then(|| Links::of(stage, &rows, &scopes));
            scopes.has_unknowns |= stage.topics.iter().any(Topic::is_unknown);
            let mut findings = if table.takes_all && rows.iter().map(Boxes::size_of_fails).sum::<usize>() > MOST_SETS {
                vec![Finding::unchecked(None, "it is not checked, as too many of its cells can fail".to_owned())]
            } else {
                let entry = |(number, boxes): (u32, Boxes)| Entry {
                    number,
                    fails: if table.takes_all { boxes.fails().collect() } else { Vec::new() },
                    fits: vec![boxes.fits],
                    stops: vec![boxes.stops],
                };
                let entries = Entries {
                    all: table.rows.iter().map(|row| row.number).zip(rows).map(entry).collect(),
                    hit: if table.takes_all { Hit::All } else { Hit::First },
                    // Where scores add up, it is no gap if no row adds any.
                    may_have_gaps: table.takes_all && !is_last,
                    follows_others: stage.topics.iter().any(|own| matches!(own, Topic::Output(..))),
                    unknown: None,
                };
                entries.check(&scopes, unbound.as_ref().unwrap_or(&scopes), closes_gaps.then(|| Closer::new(stage)))
            };
            let names_default = table.rows.iter().flat_map(|row| &row.tags).any(|tag| tag == DEFAULT_TAG);
            verdict.may_give_default = names_default || findings.iter().any(Finding::may_be_a_gap);
            findings.extend(stops_of_the_proof(&stages, place));
            let is_stuck = matches!(links, Some(Err(TooHard)));
            match links {
                Some(Ok(Links { fails, impossible })) => scopes.impossible.extend(fails.into_iter().chain(impossible)),
                Some(Err(TooHard)) => findings.push(Finding::unchecked(
                    None,
                    "it is too tangled to follow into the later sheets, so those are not checked".to_owned(),
                )),
                None => {}
            }
            verdict
                .findings
                .extend(findings.into_iter().map(|own| own.on_sheet(self.0.name_of(place), stages.all.len() > 1)));
            if is_stuck {
                verdict.may_give_default = true;
                break;
            }
        }
        verdict
    }
}

/// Says of each column with a formula that the proof takes that to come to anything.
fn stops_of_the_proof(stages: &Stages, place: usize) -> Vec<Finding> {
    let stage = &stages.all[place];
    let mut seen = BTreeSet::new();
    let unknown = stage
        .topics
        .iter()
        .zip(&stage.table.columns)
        .enumerate()
        .filter(|(_, (topic, column))| topic.is_unknown() && seen.insert(column.at));
    let finding = |(at, (topic, column)): (usize, (&Topic, &Column))| {
        let (row, formula) = match topic {
            Topic::Against(_, [_, formula]) => {
                (stage.table.rows.iter().find(|row| row.when[at] > 0).map(|row| row.number), formula.clone())
            }
            other => (None, other.label()),
        };
        let spot = Spot { sheet: stage.table.sheet, row: row.unwrap_or(stage.table.top), column: column.at };
        let message =
            format!("the proof stops at `{formula}` in {spot}, and takes it that a formula can come to anything");
        Finding::new(Code::Formula, Some(spot.row), message, None)
    };
    unknown.map(finding).collect()
}

impl Entries {
    /// `unbound` are all scopes, whatever a schema or the earlier sheets allow.
    pub(super) fn check(&self, scopes: &Scopes, unbound: &Scopes, closer: Option<Closer>) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.unknown.clone());
        if findings.is_empty() && !self.may_have_gaps {
            self.add_gaps(scopes, closer, &mut findings);
        }
        let judge = RowJudge::new(self, scopes, unbound);
        for (place, entry) in self.all.iter().enumerate() {
            let Ok(found) = judge.finding(place) else {
                let why = format!("it is too hard to prove that the rows from {} on can fire", entry.number);
                findings.push(Finding::unchecked(Some(entry.number), why));
                break;
            };
            findings.extend(found);
        }
        findings
    }
}

/// The fields for which some scope has a value that a cell fails on.
pub(super) fn fallible(scopes: &Scopes) -> Vec<FieldPath> {
    let can_fail = |axis: usize| {
        let mut zone = scopes.all.clone();
        zone[axis] = zone[axis].minus(&scopes.comparable[axis]);
        !zone[axis].is_empty() && !matches!(scopes.find(&zone, &[], &Effort::for_rows(0)), Ok(None))
    };
    let fields = scopes
        .axes
        .keys()
        .enumerate()
        .filter_map(|(axis, own)| if let Topic::Field(path) = own { Some((axis, path)) } else { None });
    fields.filter(|(axis, _)| can_fail(*axis)).map(|(_, field)| field.clone()).collect()
}
