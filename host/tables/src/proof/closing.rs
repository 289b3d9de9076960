//! The cells of a row that would close a gap.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use pointsman_table_lang::atoms::{Axis, FALSE, FIXED, Kind, MISSING, NULL, OTHER, Point, Scale, TRUE};
use pointsman_table_lang::book::{Column, Comparison, Condition, Test};
use pointsman_table_lang::instant;
use pointsman_table_lang::set::{Atom, Set};

use super::region::Zone;
use super::scopes::Scopes;
use super::stages::Stage;
use super::topics::Topic;
use super::words::stretches;
use crate::read::{end_in_heading, is_plain_word};

/// A longer list would not be read by the person who gets it.
const MOST_ITEMS: usize = 20;

/// One end of a stretch, and whether it is within it.
type End = Option<(String, bool)>;

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Writes rows for one table's gaps.
pub(super) struct Closer<'a> {
    stage: &'a Stage<'a>,
    /// How each text is written in a cell. Finding that out is slow, and gaps name the same few.
    words: HashMap<String, String>,
}

fn ends(scale: &Scale, atoms: &Range<Atom>) -> [End; 2] {
    let [first, last] = [atoms.start, atoms.end - 1].map(|atom| scale.stretch_of(atom));
    let text = |point: &Point| match point {
        Point::Number(date) if scale.kind == Kind::Dates => instant::text(date).unwrap_or_default(),
        // With one more zero, three decimals cannot be taken for thousands.
        Point::Number(number) => match number.to_string() {
            text if text.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3) => text + "0",
            text => text,
        },
        Point::Text(text) => quoted(text),
    };
    [(scale.around(first)[0], first), (scale.around(last)[1], last)]
        .map(|(point, at)| Some((text(point?), at % 2 == 1)))
}

fn range(ends: [End; 2]) -> Option<String> {
    let sign = |sign: &str, (point, is_in): (String, bool)| format!("{sign}{} {point}", if is_in { "=" } else { "" });
    Some(match ends {
        [Some((low, _)), Some((high, _))] if low == high => low,
        [Some((low, has_low)), Some((high, has_high))] => {
            format!("{}{low}..{high}{}", if has_low { '[' } else { '(' }, if has_high { ']' } else { ')' })
        }
        [Some(low), None] => sign(">", low),
        [None, Some(high)] => sign("<", high),
        [None, None] => return None,
    })
}

/// How a column's cells compare, if each is one end of a range.
fn end_of(column: &Column) -> Option<Comparison> {
    let is_an_end = |own: &Condition| own.tests().iter().all(|test| matches!(test, Test::Range(..)));
    end_in_heading(&column.heading).filter(|_| column.conditions.iter().all(is_an_end))
}

impl<'a> Closer<'a> {
    pub(super) fn new(stage: &'a Stage<'a>) -> Self {
        Self { stage, words: HashMap::new() }
    }

    fn word(&mut self, text: &str) -> String {
        let written = || if is_plain_word(text) { text.to_owned() } else { quoted(text) };
        self.words.entry(text.to_owned()).or_insert_with(written).clone()
    }

    /// The items of a list that fits a set. There are none if some of the set has no name, or if they would be many.
    fn items(&mut self, axis: &Axis, set: &Set, all: &Set) -> Option<Vec<String>> {
        let words = set.minus(&Set::of(axis.scales.iter().map(Scale::atoms))).minus(&Set::run(0..FIXED));
        if set.has(OTHER) || words.atoms().nth(MOST_ITEMS).is_some() {
            return None;
        }
        let mut items = Vec::from_iter(words.atoms().filter_map(|atom| axis.word_of(atom)).map(|text| self.word(text)));
        for scale in &axis.scales {
            for atoms in stretches(scale, set, all) {
                items.push(range(ends(scale, &atoms))?);
            }
        }
        let fixed = [(TRUE, "true"), (FALSE, "false"), (NULL, "null"), (MISSING, "missing")];
        items.extend(fixed.into_iter().filter(|(atom, _)| set.has(*atom)).map(|(_, name)| name.to_owned()));
        Some(items).filter(|items| (1..=MOST_ITEMS).contains(&items.len()))
    }

    fn cell(&mut self, column: &Column, topic: &Topic, axis: &Axis, set: &Set, all: &Set) -> Option<String> {
        match (topic, end_of(column)) {
            (Topic::Against(_, [_, formula]), None) if !formula.ends_with('…') => {
                let sign = match Vec::from_iter(all.atoms().map(|atom| set.has(atom)))[..] {
                    [true, false, false] => "< ",
                    [true, true, false] => "<= ",
                    [false, true, true] => ">= ",
                    [false, false, true] => "> ",
                    [true, false, true] => "!= ",
                    _ => "=",
                };
                Some(format!("{sign}{formula}"))
            }
            (Topic::Against(..), _) => None,
            (_, Some(Comparison([is_upper, is_in, _]))) => {
                let stretch = |scale| Some(ends(scale, stretches(scale, set, all).first()?));
                let [low, high] = axis.scales.iter().find_map(stretch)?;
                let (point, is_needed) = if is_upper { high } else { low }?;
                (is_in || !is_needed).then_some(point)
            }
            (_, None) => {
                let listed = self.items(axis, set, all).map(|items| items.join(", "));
                listed.or_else(|| Some(format!("not({})", self.items(axis, &all.minus(set), all)?.join(", "))))
            }
        }
    }

    /// The tests of a row that fits all of a gap, by column. Where no cell can say just what the gap has, the row fits
    /// more. Below the other rows, that takes nothing from them.
    pub(super) fn row_for(&mut self, gap: &Zone, scopes: &Scopes) -> BTreeMap<u32, String> {
        let (mut cells, stage) = (BTreeMap::new(), self.stage);
        for (column, topic) in stage.table.columns.iter().zip(&stage.topics) {
            let Some((place, _, axis)) = scopes.axes.get_full(topic) else { continue };
            let (set, all) = scopes.telling_part(gap, place);
            let known = cells.entry(column.at).or_insert_with(|| "-".to_owned());
            if set != *all && known == "-" {
                *known = self.cell(column, topic, axis, &set, all).unwrap_or_else(|| "-".to_owned());
            }
        }
        cells
    }
}
