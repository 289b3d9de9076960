//! References to cells, such as `C2`, `$B$1:$B$9` and `'Tax rates'!A:B`.

use std::collections::HashMap;
use std::fmt;

use pointsman_table_lang::book::letters_of;

use crate::pattern::{Pattern, pattern};

pub(crate) const LAST_ROW: u32 = 1 << 20;
pub(crate) const LAST_COLUMN: u32 = (1 << 14) - 1;

/// A spreadsheet allows a formula so many characters.
pub(super) const LONGEST_FORMULA: usize = 8_192;
/// A sheet's name has at most 31 characters, and so fits in these bytes with its quotes.
const LONGEST_SHEET: usize = 128;

static SHEET: Pattern = Pattern::new(|| pattern(r#"^(?:'((?:[^']|'')+)'|([^\s!'"(),;:{}\[\]<>=&^*/%+$#-]+))!"#));

/// A row or a column, and whether a `$` holds it in place when its formula is copied.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) at: u32,
    pub(crate) is_held: bool,
}

/// One corner of an area. That of whole columns has no row, and that of whole rows has no column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Corner {
    pub(crate) row: Option<Line>,
    pub(crate) column: Option<Line>,
}

/// One cell, or a range.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Area(pub(crate) Corner, pub(crate) Option<Corner>);

pub(super) fn is_name_character(own: char) -> bool {
    own.is_alphanumeric() || matches!(own, '_' | '.' | '\\' | '\u{300}'..='\u{36f}' | '\u{900}'..='\u{eff}')
}

impl Corner {
    fn read(text: &str) -> Option<(Self, &str)> {
        let mut rest = text;
        let mut take = |is_such: fn(&u8) -> bool| {
            let bare = rest.strip_prefix('$').unwrap_or(rest);
            let (own, after) = bare.split_at(bare.bytes().take_while(is_such).count());
            let is_held = bare.len() < rest.len();
            (!own.is_empty()).then(|| rest = after).map(|()| (own, is_held))
        };
        let (letters, digits) = (take(u8::is_ascii_alphabetic), take(u8::is_ascii_digit));
        let column = |(letters, is_held): (&str, bool)| {
            let number =
                letters.bytes().take(4).fold(0, |sum, own| sum * 26 + u32::from(own.to_ascii_uppercase() - b'A' + 1));
            (number - 1 <= LAST_COLUMN).then_some(Line { at: number - 1, is_held })
        };
        let row = |(digits, is_held): (&str, bool)| {
            digits.parse().ok().filter(|at| (1..=LAST_ROW).contains(at)).map(|at| Line { at, is_held })
        };
        let corner = Self { column: letters.and_then(column), row: digits.and_then(row) };
        let is_sound = corner.column.is_some() == letters.is_some() && corner.row.is_some() == digits.is_some();
        (is_sound && rest.len() < text.len()).then_some((corner, rest))
    }
}

impl Area {
    /// The area that a text starts with, and what follows it.
    pub(super) fn read(text: &str) -> Option<(Self, &str)> {
        let (first, rest) = Corner::read(text)?;
        let shape = |corner: &Corner| (corner.row.is_some(), corner.column.is_some());
        let second = rest.strip_prefix(':').and_then(Corner::read).filter(|(own, _)| shape(own) == shape(&first));
        let (area, rest) = second.map_or((Self(first, None), rest), |(second, rest)| (Self(first, Some(second)), rest));
        let goes_on = rest.starts_with(|next| is_name_character(next) || matches!(next, '(' | '[' | '!'));
        (!goes_on && (area.1.is_some() || shape(&first) == (true, true))).then_some((area, rest))
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::read(name).filter(|(_, rest)| rest.is_empty()).map(|(area, _)| area)
    }

    fn places(self) -> [(u32, u32); 2] {
        let place = |corner: Corner, (row, column)| {
            (corner.row.map_or(row, |own| own.at), corner.column.map_or(column, |own| own.at))
        };
        [place(self.0, (1, 0)), place(self.1.unwrap_or(self.0), (LAST_ROW, LAST_COLUMN))]
    }

    /// The row and the column of its top left cell.
    pub(crate) fn first(self) -> (u32, u32) {
        let [one, other] = self.places();
        (one.0.min(other.0), one.1.min(other.1))
    }

    pub(crate) fn last(self) -> (u32, u32) {
        let [one, other] = self.places();
        (one.0.max(other.0), one.1.max(other.1))
    }

    /// Whether it stays the same when its formula is copied.
    pub(super) fn is_held(mut self) -> bool {
        self.corners().flat_map(|own| [own.row, own.column]).flatten().all(|own| own.is_held)
    }

    pub(crate) fn corners(&mut self) -> impl Iterator<Item = &mut Corner> {
        std::iter::once(&mut self.0).chain(&mut self.1)
    }
}

impl fmt::Display for Area {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let line = |own: Option<Line>, spell: fn(u32) -> String| {
            own.map(|own| format!("{}{}", if own.is_held { "$" } else { "" }, spell(own.at))).unwrap_or_default()
        };
        let corner = |own: Corner| line(own.column, letters_of) + &line(own.row, |row| row.to_string());
        formatter.write_str(&Vec::from_iter([self.0].into_iter().chain(self.1).map(corner)).join(":"))
    }
}

/// The name of the sheet that a text starts with, and what follows its `!`.
pub(super) fn sheet_in(text: &str) -> Option<(String, &str)> {
    let start = &text[..text.floor_char_boundary(LONGEST_SHEET)];
    let found = start.contains('!').then(|| SHEET.captures(start)).flatten()?;
    Some((found.get(1).or(found.get(2))?.as_str().replace("''", "'"), &text[found[0].len()..]))
}

/// A formula with each reference changed. `change` is given the sheet that it names, and gives `None` for cells that
/// are gone. All else stays as it is, whether or not it could be read.
pub(crate) fn changed(formula: &str, change: impl Fn(Option<&str>, Area) -> Option<Area>) -> String {
    if formula.chars().count() > LONGEST_FORMULA {
        return formula.to_owned();
    }
    let (mut result, mut rest) = (String::new(), formula);
    while let Some(next) = rest.chars().next() {
        let (sheet, bare) = sheet_in(rest).map_or((None, rest), |(sheet, bare)| (Some(sheet), bare));
        if let Some((area, after)) = Area::read(bare) {
            let new = change(sheet.as_deref(), area);
            // A name like `q1` keeps its letter case, unless it has to move.
            let own = if new == Some(area) {
                bare[..bare.len() - after.len()].to_owned()
            } else {
                new.map_or("#REF!".to_owned(), |new| new.to_string())
            };
            result.extend([&rest[..rest.len() - bare.len()], &own]);
            rest = after;
            continue;
        }
        let length = match next {
            '"' | '\'' => rest[1..].find(next).map_or(rest.len(), |end| end + 2),
            // What follows the number of another workbook is no reference of this one.
            '[' => rest.find(']').map_or(rest.len(), |end| {
                sheet_in(&rest[end + 1..])
                    .and_then(|(_, own)| Area::read(own))
                    .map_or(end + 1, |(_, after)| rest.len() - after.len())
            }),
            _ if is_name_character(next) => rest.find(|own| !is_name_character(own)).unwrap_or(rest.len()),
            _ => next.len_utf8(),
        };
        result += &rest[..length];
        rest = &rest[length..];
    }
    result
}

/// The formulas that several cells of a sheet share, by their number, each with the place of its first cell.
#[derive(Default)]
pub(crate) struct SharedFormulas(HashMap<u32, ((u32, u32), String)>);

impl SharedFormulas {
    /// Only the first of the cells that share a formula has its text. The others get it as if it were copied there.
    pub(crate) fn fill_in(&mut self, number: Option<u32>, place: (u32, u32), text: &mut String) {
        match number {
            Some(number) if !text.is_empty() => _ = self.0.insert(number, (place, text.clone())),
            Some(number) if let Some((from, first)) = self.0.get(&number) => *text = copied(first, *from, place),
            _ => {}
        }
    }
}

/// What a formula becomes when it is copied from one cell to another.
pub(crate) fn copied(formula: &str, from: (u32, u32), to: (u32, u32)) -> String {
    changed(formula, |_, mut area| {
        for Corner { row, column } in area.corners() {
            for (line, from, to, least) in [(row, from.0, to.0, 1), (column, from.1, to.1, 0)] {
                if let Some(line) = line.as_mut().filter(|own| !own.is_held) {
                    line.at = line.at.checked_add(to)?.checked_sub(from).filter(|at| *at >= least)?;
                }
            }
        }
        Some(area)
    })
}
