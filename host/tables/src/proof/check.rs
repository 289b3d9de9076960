//! All the checks of one table.

use pointsman_contract::shape::Shape;

use super::entries::{Entries, Entry};
use super::region::Boxes;
use super::rows::RowJudge;
use super::scopes::{Scopes, axes_for};
use super::search::Effort;
use super::verdict::{Finding, Verdict};
use crate::cells::{Axes, Tests};
use crate::path::FieldPath;
use crate::set::Set;
use crate::table::{DEFAULT_TAG, Hit, Table};

const MOST_SETS: usize = 20_000_000;

impl Table {
    /// Proves what it can, for all scopes or for those that fit a schema.
    pub fn check(&self, schema: Option<&Shape>) -> Verdict {
        let mut tests = Tests::new();
        self.add_tests(&mut tests);
        let axes = axes_for(tests, schema);
        let entry = |(number, boxes): (u32, Boxes)| Entry {
            number,
            fails: if self.hit == Hit::All { boxes.fails().collect() } else { Vec::new() },
            fits: vec![boxes.fits],
            stops: vec![boxes.stops],
        };
        let rows = Boxes::of_rows(&self.cells(&axes));
        if self.hit == Hit::All && rows.iter().map(Boxes::size_of_fails).sum::<usize>() > MOST_SETS {
            return Verdict::unchecked("it is not checked, as too many of its cells can fail");
        }
        let all = self.row_numbers().zip(rows).map(entry).collect();
        let names_default = self.rows.iter().flat_map(|row| &row.tags).any(|tag| tag == DEFAULT_TAG);
        Entries { all, hit: self.hit, names_default, unknown: None }.check(&axes, schema)
    }
}

impl Entries {
    pub(super) fn check(self, axes: &Axes, schema: Option<&Shape>) -> Verdict {
        let schemaless = schema.map(|_| Scopes::new(axes, None)).transpose();
        let (Ok(scopes), Ok(schemaless)) = (Scopes::new(axes, schema), schemaless) else {
            return Verdict::unchecked(
                "it is not checked, as it orders as text a field that its schema says is a number",
            );
        };
        let mut findings = Vec::new();
        match self.unknown.clone() {
            Some(unknown) => findings.push(unknown),
            None => self.add_gaps(&scopes, &mut findings),
        }
        let may_give_default = self.names_default || !findings.is_empty();
        let judge = RowJudge::new(&self, &scopes, schemaless.as_ref().unwrap_or(&scopes));
        for (place, entry) in self.all.iter().enumerate() {
            let Ok(found) = judge.finding(place) else {
                let why = format!("it is too hard to prove that the rows from {} on can fire", entry.number);
                findings.push(Finding::unchecked(Some(entry.number), why));
                break;
            };
            findings.extend(found);
        }
        Verdict { findings, may_give_default, fallible: fallible(&scopes) }
    }
}

fn fallible(scopes: &Scopes) -> Vec<FieldPath> {
    let can_fail = |axis: usize| {
        let mut ordered = scopes.axes[axis].scales.iter().filter(|scale| scale.is_ordered);
        ordered.any(|scale| {
            let mut zone = scopes.all.clone();
            zone[axis] = zone[axis].minus(&Set::run(scale.atoms()));
            !zone[axis].is_empty() && !matches!(scopes.find(&zone, &[], &Effort::for_rows(0)), Ok(None))
        })
    };
    scopes.axes.keys().enumerate().filter(|(axis, _)| can_fail(*axis)).map(|(_, field)| field.clone()).collect()
}
