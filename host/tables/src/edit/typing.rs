//! The edits that a person makes in a grid, after which each cell says what she saw in it.

use std::borrow::Cow;

use pointsman_base::files::SizeLimit;
use pointsman_base::room;
use pointsman_table_lang::number::Number;
use serde::{Deserialize, Serialize};

use super::entry::{Entries, Entry};
use super::sheets::{self, Arrangement};
use super::shift::{Lines, Shift};
use super::view::SheetView;
use super::{parts, workbook};
use crate::file::{Content, Document, FUEL_PER_BYTE, Named, Place, check_cells};
use crate::formulas::references::{Area, copied};
use crate::{Error, Table};

/// Each of them goes through the whole file, but for cells that are written one after another.
const MOST_EDITS: usize = 100_000;

/// One change to a table's file. Rows are counted from 1 and columns from 0. A text file's only sheet has an empty name.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = SheetEdit))]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its members are")]
pub enum Edit {
    /// Types rows of `cells`, the first at `row` and `column`. If they were `copied` from another row and column, the
    /// references in their formulas move along.
    Write { sheet: String, row: u32, column: u32, cells: Vec<Vec<String>>, copied: Option<[u32; 2]> },
    /// Has formulas and names that refer only to the `cut` cells, such as `B2:C4`, follow them to `row` and `column`.
    Follow { sheet: String, cut: String, row: u32, column: u32 },
    /// Puts `count` empty lines before the line `at`.
    Insert { sheet: String, lines: Lines, at: u32, count: u32 },
    /// Takes out `count` lines, from the line `at` on.
    Remove { sheet: String, lines: Lines, at: u32, count: u32 },
    /// Moves `count` lines, from the line `at` on, to `before` another.
    Move { sheet: String, lines: Lines, at: u32, count: u32, before: u32 },
    /// Puts a sheet at this `place` among the others, counted from 0. If there is none of that name, it is a new one.
    PlaceSheet { sheet: String, place: usize },
    /// Takes a sheet out.
    RemoveSheet { sheet: String },
}

/// A table's file after some edits.
pub struct Edited<'a> {
    name: &'a str,
    bytes: Cow<'a, [u8]>,
    document: Document,
    is_as_typed: bool,
}

struct Typist<'a> {
    name: &'a str,
    bytes: Cow<'a, [u8]>,
    limit: SizeLimit,
    /// The sheet that was last typed on, and what is yet to be written to it.
    typed: Option<(&'a str, Entries)>,
    /// The cells of the file as it is, if they have been read.
    document: Option<Document>,
    is_as_typed: bool,
}

/// Makes edits to a file, which need not be a sound table before or after. An empty `.xlsx` file is a new workbook.
pub fn edited<'a>(name: &'a str, bytes: &'a [u8], limit: SizeLimit, edits: &'a [Edit]) -> Result<Edited<'a>, Error> {
    if edits.len() > MOST_EDITS {
        return Err(Error::input(format!("a request may have at most {MOST_EDITS} edits")));
    }
    let mut typist = Typist { name, bytes: bytes.into(), limit, typed: None, document: None, is_as_typed: true };
    limit.check(format_args!("`{name}`"), bytes.len())?;
    if bytes.is_empty() && typist.named().is_workbook() {
        typist.replace(sheets::new_workbook()?)?;
    }
    edits.iter().try_for_each(|edit| typist.take(edit))?;
    typist.write_typed()?;
    let document = typist.take_document()?;
    Ok(Edited { name, bytes: typist.bytes, document, is_as_typed: typist.is_as_typed })
}

impl Edited<'_> {
    /// The file, if the edits have changed it.
    pub fn changed_bytes(&self) -> Option<&[u8]> {
        matches!(self.bytes, Cow::Owned(_)).then_some(&self.bytes)
    }

    /// Whether the edits only wrote cells, and each now shows the very text that was given for it.
    pub fn is_as_typed(&self) -> bool {
        self.is_as_typed
    }

    /// Its sheets from the left, with or without their cells.
    pub fn sheets(&self, with_cells: bool) -> Result<Vec<SheetView>, Error> {
        SheetView::of_all(self.name, &self.document, with_cells)
    }

    /// Reads it as a table.
    pub fn table(&self) -> Result<Table, Error> {
        Table::of_document(self.name, &self.document)
    }
}

fn has_any(area: Area, entries: &Entries) -> bool {
    let (first, last) = (area.first(), area.last());
    entries.range(first..=last).any(|((_, column), _)| (first.1..=last.1).contains(column))
}

impl<'a> Typist<'a> {
    fn named(&self) -> Named<'_> {
        Named { name: self.name, bytes: &self.bytes, limit: self.limit }
    }

    fn replace(&mut self, bytes: Vec<u8>) -> Result<(), Error> {
        self.limit.check(format_args!("`{}`", self.name), bytes.len())?;
        (self.bytes, self.document) = (bytes.into(), None);
        if room::is_void() { Err(Error::unavailable("the work was stopped")) } else { Ok(()) }
    }

    fn take_document(&mut self) -> Result<Document, Error> {
        self.document.take().map_or_else(|| Document::read_any(self.named()), Ok)
    }

    fn take(&mut self, edit: &'a Edit) -> Result<(), Error> {
        match edit {
            Edit::Write { sheet, row, column, cells, copied } => self.type_in(sheet, (*row, *column), cells, *copied),
            Edit::Follow { sheet, cut, row, column } => self.shift(sheet, Shift::following(cut, (*row, *column))?),
            Edit::Insert { sheet, lines, at, count } => self.shift(sheet, Shift::new(*lines, *at, (*count).into())?),
            Edit::Remove { sheet, lines, at, count } => self.shift(sheet, Shift::new(*lines, *at, -i64::from(*count))?),
            Edit::Move { sheet, lines, at, count, before } => {
                self.shift(sheet, Shift::moving(*lines, *at, *count, *before)?)
            }
            Edit::PlaceSheet { sheet, place } => self.arrange(Arrangement { sheet, place: Some(*place) }),
            Edit::RemoveSheet { sheet } => self.arrange(Arrangement { sheet, place: None }),
        }
    }

    fn type_in(
        &mut self,
        sheet: &'a str,
        first: Place,
        cells: &[Vec<String>],
        from: Option<[u32; 2]>,
    ) -> Result<(), Error> {
        if self.typed.as_ref().is_some_and(|(other, _)| *other != sheet) {
            self.write_typed()?;
        }
        let waiting = self.typed.as_ref().map_or(0, |(_, entries)| entries.len());
        check_cells(self.name, waiting + cells.iter().map(Vec::len).sum::<usize>())?;
        let (has_numbers, mut typed) = (self.named().is_workbook(), Vec::new());
        for (down, line) in (0_u32..).zip(cells) {
            for (across, text) in (0_u32..).zip(line) {
                let entry = match (Entry::typed(text, has_numbers), from) {
                    (Entry::Formula(own), Some([row, column])) => Entry::Formula(copied(&own, (row, column), first)),
                    (entry, _) => entry,
                };
                typed.push(((first.0.saturating_add(down), first.1.saturating_add(across)), entry));
            }
        }
        let entries = workbook::checked(typed)?;
        self.is_as_typed &= entries.values().map(Entry::text).eq(cells.iter().flatten().map(String::as_str));
        self.typed.get_or_insert((sheet, Entries::new())).1.extend(entries);
        Ok(())
    }

    fn write_typed(&mut self) -> Result<(), Error> {
        let Some((sheet, entries)) = self.typed.take() else { return Ok(()) };
        self.unmerge(sheet, |area| has_any(area, &entries))?;
        self.write(sheet, entries.clone(), &[])?;
        // A cell's format can make a date or a comparison of a number. As text, the number says just what was typed.
        let document = self.take_document()?;
        let (cells, mut reshaped) = (document.sheet(self.name, sheet)?, Entries::new());
        for (place, entry) in entries {
            let shown = cells.get(place).map_or("", Content::text);
            self.is_as_typed &= shown == entry.text();
            let is_in_doubt = matches!(cells.get(place), Some(Content::Doubtful(..)));
            if let Entry::Number(number) = entry
                && (is_in_doubt || Number::plain(shown) != Number::plain(&number))
            {
                reshaped.insert(place, Entry::Text(number));
            }
        }
        self.document = Some(document);
        if reshaped.is_empty() { Ok(()) } else { self.write(sheet, reshaped, &[]) }
    }

    fn write(&mut self, sheet: &str, entries: Entries, parted: &[Area]) -> Result<(), Error> {
        self.replace(workbook::changed(self.named(), sheet, (entries, Shift::default()), parted)?)
    }

    /// Only the first of merged cells holds their value. Before an edit reaches just some of them, each gets its own.
    fn unmerge(&mut self, sheet: &str, is_reached: impl Fn(Area) -> bool) -> Result<(), Error> {
        if !self.named().is_workbook() {
            return Ok(());
        }
        let mut areas = parts::merged_areas(self.named(), sheet)?;
        areas.retain(|area| is_reached(*area));
        if areas.is_empty() {
            return Ok(());
        }
        let document = self.take_document()?;
        let cells = document.sheet(self.name, sheet)?;
        let mut entries = Entries::new();
        for (first, last) in areas.iter().map(|area| (area.first(), area.last())) {
            for (row, line) in cells.lines.range(first.0..=last.0) {
                room::spend(FUEL_PER_BYTE * line.len() as u64)?;
                let own = line.range(first.1..=last.1).map(|(column, own)| ((*row, *column), Entry::of(own)));
                entries.extend(own.filter(|(place, _)| *place != first));
            }
        }
        self.write(sheet, entries, &areas)
    }

    fn shift(&mut self, sheet: &str, shift: Shift) -> Result<(), Error> {
        self.write_typed()?;
        self.is_as_typed = false;
        self.unmerge(sheet, |area| shift.parts(area))?;
        self.replace(workbook::changed(self.named(), sheet, (Entries::new(), shift), &[])?)
    }

    fn arrange(&mut self, arrangement: Arrangement) -> Result<(), Error> {
        self.write_typed()?;
        self.is_as_typed = false;
        self.replace(sheets::arranged(self.named(), arrangement)?)
    }
}
