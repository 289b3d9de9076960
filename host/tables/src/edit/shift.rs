//! Where cells and references go when rows or columns are put in, taken out or moved.

use std::ops::RangeInclusive;

use crate::Error;
use crate::formulas::references::{self, Area, LAST_COLUMN, LAST_ROW};

/// Whether an edit is of rows, which are counted from 1, or of columns, which are counted from 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Lines {
    /// Rows.
    #[default]
    Rows,
    /// Columns.
    Columns,
}

/// So many lines are put in before a line, or, if that is negative, taken out from it on.
#[derive(Clone, Copy, Default)]
pub(super) struct Shift {
    lines: Lines,
    at: i64,
    count: i64,
    /// If the lines from `at` on are moved instead, this is the line that they go before.
    to: Option<i64>,
    /// If no line moves, this may have cells that were cut, and how far down and across they were pasted.
    cut: Option<(Area, [i64; 2])>,
}

impl Lines {
    fn all(self) -> RangeInclusive<i64> {
        match self {
            Self::Rows => 1..=LAST_ROW.into(),
            Self::Columns => 0..=LAST_COLUMN.into(),
        }
    }

    fn of(self, (row, column): (u32, u32)) -> i64 {
        i64::from(if self == Self::Rows { row } else { column })
    }
}

impl Shift {
    pub(super) fn new(lines: Lines, at: u32, count: i64) -> Result<Self, Error> {
        let (all, name) = (lines.all(), if lines == Lines::Rows { "rows" } else { "columns" });
        (all.contains(&at.into()) && count.abs() <= *all.end())
            .then_some(Self { lines, at: at.into(), count, ..Self::default() })
            .ok_or_else(|| Error::input(format!("a sheet's {name} are {} to {}", all.start(), all.end())))
    }

    pub(super) fn moving(lines: Lines, first: u32, count: u32, before: u32) -> Result<Self, Error> {
        let (own, to) = (Self::new(lines, first, count.into())?, Self::new(lines, before, 0)?.at);
        Self::new(lines, first.saturating_add(count), 0)?;
        Ok(if (own.at..=own.at + own.count).contains(&to) { Self::default() } else { Self { to: Some(to), ..own } })
    }

    /// It moves no cell, and only has the formulas that refer to some follow them to where they were pasted.
    pub(super) fn following(cut: &str, (row, column): (u32, u32)) -> Result<Self, Error> {
        let area = Area::named(cut).ok_or_else(|| Error::input("the cells that were cut are named like `B2:C4`"))?;
        let by = [(row, area.first().0), (column, area.first().1)].map(|(to, from)| i64::from(to) - i64::from(from));
        Ok(Self { cut: Some((area, by)), ..Self::default() })
    }

    /// Where a reference leads, if all of its cells were cut.
    fn followed(self, mut area: Area) -> Option<Area> {
        let (cut, by) = self.cut?;
        let is_within = |lines: Lines| {
            lines.of(cut.first()) <= lines.of(area.first()) && lines.of(area.last()) <= lines.of(cut.last())
        };
        (is_within(Lines::Rows) && is_within(Lines::Columns)).then_some(())?;
        for corner in area.corners() {
            for (line, by) in [&mut corner.row, &mut corner.column].into_iter().zip(by) {
                let line = line.as_mut()?;
                line.at = (i64::from(line.at) + by).try_into().ok()?;
            }
        }
        Some(area)
    }

    pub(super) fn is_none(self) -> bool {
        self.count == 0
    }

    /// Whether lines end up in another order.
    pub(super) fn reorders(self) -> bool {
        self.to.is_some()
    }

    fn line(self, line: i64) -> Option<i64> {
        let Self { at, count, .. } = self;
        Some(match self.to {
            None if line < at => line,
            None => Some(line + count).filter(|new| *new >= at)?,
            Some(to) if (at..at + count).contains(&line) => line + to - at - if to > at { count } else { 0 },
            Some(to) if (to..at).contains(&line) => line + count,
            Some(to) if (at + count..to).contains(&line) => line - count,
            Some(_) => line,
        })
    }

    fn along(self, lines: Lines, line: u32) -> Option<u32> {
        if self.lines == lines { self.line(line.into())?.try_into().ok() } else { Some(line) }
    }

    /// A row's new number, unless it is taken out.
    pub(super) fn row(self, row: u32) -> Option<u32> {
        self.along(Lines::Rows, row)
    }

    pub(super) fn column(self, column: u32) -> Option<u32> {
        self.along(Lines::Columns, column)
    }

    pub(super) fn place(self, (row, column): (u32, u32)) -> Option<(u32, u32)> {
        self.row(row).zip(self.column(column))
    }

    /// The lines before which neighbours are parted.
    fn cuts(self) -> impl Iterator<Item = i64> {
        let end = (self.count < 0 || self.reorders()).then_some(self.at + self.count.abs());
        [Some(self.at), end, self.to].into_iter().flatten().filter(move |_| !self.is_none())
    }

    /// Whether the cells of an area do not all go the same way.
    pub(super) fn parts(self, area: Area) -> bool {
        self.cuts().any(|cut| self.lines.of(area.first()) < cut && cut <= self.lines.of(area.last()))
    }

    /// Whether it changes which columns an area has, or their order.
    pub(super) fn changes_columns_of(self, area: Area) -> bool {
        self.lines == Lines::Columns && (self.parts(area) || self.column(area.first().1).is_none())
    }

    /// Where a run of columns goes, as the runs that stay together.
    pub(super) fn columns(self, first: u32, last: u32) -> Vec<(u32, u32)> {
        let cuts = self.cuts().filter(|_| self.lines == Lines::Columns).filter_map(|cut| u32::try_from(cut).ok());
        let mut starts = Vec::from_iter(cuts.filter(|cut| first < *cut && *cut <= last).chain([first]));
        starts.sort_unstable();
        let ends = starts.iter().skip(1).map(|next| next - 1).chain([last]);
        let moved = |(start, end): (&u32, u32)| Some((self.column(*start)?, self.column(end)?.min(LAST_COLUMN)));
        starts.iter().zip(ends).filter_map(moved).filter(|(start, end)| start <= end).collect()
    }

    /// The new ends of a range of lines. Lines that are moved within it stay in it, and those that leave it are lost to it.
    fn ends(self, first: i64, last: i64) -> (i64, i64) {
        let Self { at, count, .. } = self;
        let Some(to) = self.to else { return (self.line(first).unwrap_or(at), self.line(last).unwrap_or(at - 1)) };
        let is_moved = |line: i64| (at..at + count).contains(&line);
        let (first, last) = match (is_moved(first), is_moved(last)) {
            _ if first <= at.min(to) && last >= (at + count).max(to) - 1 => return (first, last),
            (true, false) => (at + count, last),
            (false, true) => (first, at - 1),
            _ => (first, last),
        };
        (self.line(first).unwrap_or(first), self.line(last).unwrap_or(last))
    }

    /// What is left of an area.
    pub(super) fn area(self, mut area: Area) -> Option<Area> {
        let (first, last) = (self.lines.of(area.first()), self.lines.of(area.last()));
        let (new_first, new_last) = self.ends(first, last);
        let is_of_rows = self.lines == Lines::Rows;
        for line in area.corners().filter_map(|own| if is_of_rows { own.row.as_mut() } else { own.column.as_mut() }) {
            let new = if i64::from(line.at) == first { new_first } else { new_last }.min(*self.lines.all().end());
            line.at = new.try_into().ok().filter(|_| new_first <= new_last)?;
        }
        Some(area)
    }

    /// A formula, after the lines of `sheet` have moved. `is_on_it` is whether it stands on that sheet itself.
    pub(super) fn formula(self, text: &str, sheet: &str, is_on_it: bool) -> String {
        references::changed(text, |named, area| {
            match named.map_or(is_on_it, |own| own.to_lowercase() == sheet.to_lowercase()) {
                true => self.followed(area).or_else(|| self.area(area)),
                false => Some(area),
            }
        })
    }
}
