//! The mistakes that show only beside the other cells of a column or a row.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use pointsman_table_lang::book::{Column, Condition, End, Literal, Output, Row, Spot, Table, Test};
use pointsman_table_lang::instant;
use pointsman_table_lang::text::bare_name;

use super::headings::{Heading, Headings};
use super::words;
use crate::file::{Content, Sheet};
use crate::mistake::Mistake;
use crate::values::quoted;

/// Notes under such a heading are numbers by right.
const NUMBERED_NOTES: [&str; 12] =
    ["id", "no", "nr", "num", "rule", "row", "line", "ref", "year", "version", "page", "old"];

const DATED: [&str; 7] = ["date", "until", "since", "deadline", "expires", "expiry", "datum"];
/// A spreadsheet's numbers for the days of this century.
const DAYS: Range<u32> = 36_526..73_051;

struct Checker<'a> {
    table: &'a Table,
    sheet: &'a Sheet,
    found: Vec<(Spot, Mistake)>,
}

/// `has_commas` is whether commas part the cells of its file.
pub(super) fn check(table: &Table, sheet: &Sheet, headings: &Headings, has_commas: bool) -> Vec<(Spot, Mistake)> {
    let mut checker = Checker { table, sheet, found: Vec::new() };
    for (place, column) in table.columns.iter().enumerate() {
        checker.check_words(place, column);
        let same = Vec::from_iter((0..table.columns.len()).filter(|own| table.columns[*own].subject == column.subject));
        if same[0] == place {
            checker.check_orders(&same);
        }
        if let Some(before) = same.iter().find(|own| **own + 1 == place) {
            checker.check_pair([*before, place]);
        }
    }
    let outputs = headings.iter().filter(|(_, heading)| matches!(heading, Heading::Output(_)));
    for (place, (at, _)) in outputs.enumerate() {
        checker.check_amounts(place, *at);
        checker.check_dates(place, *at);
        if has_commas && headings.get(&(at + 1)) == Some(&Heading::Notes) {
            checker.check_decimals(*at);
        }
    }
    if let Some((at, _)) = headings.iter().find(|(_, heading)| **heading == Heading::Tags) {
        checker.check_tags(*at);
    }
    checker.found
}

fn words_of(condition: &Condition) -> impl Iterator<Item = &str> {
    condition
        .tests()
        .iter()
        .filter_map(|own| if let Test::Equal(Literal::Word(word)) = own { Some(&**word) } else { None })
}

impl Checker<'_> {
    fn spot(&self, row: &Row, column: u32) -> Spot {
        Spot { sheet: self.table.sheet, row: row.number, column }
    }

    /// Each different cell of a column, where it first stands.
    fn cells(&self, place: usize) -> Vec<(Spot, &Condition)> {
        let (column, mut seen) = (&self.table.columns[place], HashSet::new());
        let rows = self.table.rows.iter().filter(|row| seen.insert(row.when[place]));
        rows.map(|row| (self.spot(row, column.at), &column.conditions[row.when[place]])).collect()
    }

    fn check_words(&mut self, place: usize, column: &Column) {
        let all: HashSet<_> = column.conditions.iter().flat_map(words_of).collect();
        if all.is_empty() {
            return;
        }
        let orders_numbers = column.tests().any(|own| matches!(own, Test::Range(..)) && own.is_by_value());
        let check = |word: &str| match word {
            _ if orders_numbers && word.contains(|own: char| own.is_ascii_digit()) => Err(Mistake::ComparisonInWords),
            _ => words::check_among(word, &all),
        };
        let wrong = |(spot, own)| Some((spot, words_of(own).find_map(|word| check(word).err())?));
        let found = Vec::from_iter(self.cells(place).into_iter().filter_map(wrong));
        self.found.extend(found);
    }

    fn check_orders(&mut self, columns: &[usize]) {
        if !columns.iter().flat_map(|own| self.table.columns[*own].tests()).any(Test::orders_text) {
            return;
        }
        let first_with = |is_such: fn(&Test) -> bool| {
            let first = |own: &usize| self.cells(*own).into_iter().find(|(_, own)| own.tests().iter().any(is_such));
            Vec::from_iter(columns.iter().filter_map(first).map(|(spot, _)| spot))
        };
        let (by_text, by_value) = (first_with(Test::orders_text), first_with(Test::is_by_value));
        self.found.extend(by_value.into_iter().filter_map(|spot| Some((spot, Mistake::MixedOrder(*by_text.first()?)))));
    }

    /// Two columns of one field that stand side by side must leave some value that fits both.
    fn check_pair(&mut self, places: [usize; 2]) {
        for row in &self.table.rows {
            let [left, right] = places.map(|place| {
                let column = &self.table.columns[place];
                (
                    self.spot(row, column.at),
                    if let Condition::Is(tests) = &column.conditions[row.when[place]] { &tests[..] } else { &[] },
                )
            });
            let mistake = match (left.1, right.1) {
                ([Test::Equal(one)], [Test::Equal(other)]) if one != other => Mistake::TwoValues(right.0),
                ([Test::Range(Some(End(low, _)), None)], [Test::Range(None, Some(End(high, _)))])
                | ([Test::Range(None, Some(End(high, _)))], [Test::Range(Some(End(low, _)), None)]) => {
                    match (low, high) {
                        (Literal::Number(low), Literal::Number(high)) | (Literal::Date(low), Literal::Date(high))
                            if low > high =>
                        {
                            Mistake::EmptyRange
                        }
                        _ => continue,
                    }
                }
                _ => continue,
            };
            self.found.push((left.0, mistake));
        }
    }

    fn content(&self, row: &Row, column: u32) -> Option<&Content> {
        self.sheet.get((row.number, column))
    }

    /// `Pay` or `pay.` beside `pay` is most likely a slip, and would take none of the edges that `pay` takes.
    fn check_tags(&mut self, column: u32) {
        let mut first_spellings = HashMap::new();
        for row in &self.table.rows {
            let (spot, written) = (self.spot(row, column), self.content(row, column).map_or("", Content::text));
            // Only a cell that is typed with quotes can mean a second spelling.
            let has_quotes = row.choice.is_none() && written.split(',').any(|item| quoted(item.trim_start()).is_some());
            let mut slip = None;
            for tag in &row.tags {
                let letters = tag.trim_end_matches('.').to_lowercase();
                let (first, place) = *first_spellings.entry(letters).or_insert((tag, spot));
                slip = slip.or((first != tag && !has_quotes).then_some(place));
            }
            self.found.extend(slip.map(|place| (spot, Mistake::NearlySameTag(place))));
        }
    }

    /// Among numbers, an output like `30 days` is meant as a number too.
    fn check_amounts(&mut self, place: usize, column: u32) {
        if !self.table.rows.iter().any(|row| matches!(row.outputs[place], Some(Output::Number(_)))) {
            return;
        }
        let is_heading = |text: &str| self.table.columns.iter().any(|own| own.heading == text);
        for row in self.table.rows.iter().filter(|row| matches!(row.outputs[place], Some(Output::Text(_)))) {
            if self
                .content(row, column)
                .is_some_and(|own| words::is_an_amount_among_numbers(own.text(), is_heading(own.text())))
            {
                self.found.push((self.spot(row, column), Mistake::DressedNumber));
            }
        }
    }

    /// A date that is pasted without its format shows as the number that a spreadsheet keeps for it.
    fn check_dates(&mut self, place: usize, column: u32) {
        let has = |row: &Row, is_such: &dyn Fn(&Output) -> bool| row.outputs[place].as_ref().is_some_and(is_such);
        let is_date =
            |own: &Output| matches!(own, Output::Text(text) if text.contains('-') && instant::parse(text).is_some());
        let is_day = |own: &Output| own.json().is_ok_and(|json| json.parse().is_ok_and(|day| DAYS.contains(&day)));
        let mut words = self.table.outputs[place].split(|own: char| !own.is_alphabetic());
        if words.any(|word| DATED.contains(&&*word.to_lowercase()))
            || self.table.rows.iter().any(|row| has(row, &is_date))
        {
            let is_typed = |row: &&Row| self.content(row, column).is_some_and(|own| !own.is_formula());
            let days = self.table.rows.iter().filter(is_typed).filter(|row| has(row, &is_day));
            let spots = Vec::from_iter(days.map(|row| self.spot(row, column)));
            self.found.extend(spots.into_iter().map(|spot| (spot, Mistake::DateAsNumber)));
        }
    }

    /// In a file with commas, `4,90` without quotes leaves its cents in the next column.
    fn check_decimals(&mut self, column: u32) {
        let heading = self.sheet.get((self.table.top, column + 1)).map_or("", Content::text);
        let mut words = heading.split(|own: char| !own.is_alphabetic()).filter(|word| !word.is_empty()).peekable();
        if words.peek().is_none() || words.any(|word| NUMBERED_NOTES.contains(&&*bare_name(word)) || word == "number") {
            return;
        }
        let digits = |own: Option<&Content>| {
            own.map(|own| own.text().trim_start_matches('-'))
                .filter(|own| own.bytes().all(|own| own.is_ascii_digit()))
                .map_or(0, str::len)
        };
        for row in &self.table.rows {
            if digits(self.content(row, column)) > 0 && (1..=3).contains(&digits(self.content(row, column + 1))) {
                self.found.push((self.spot(row, column + 1), Mistake::StrayDecimals));
            }
        }
    }
}
