//! Where rows and references go when rows are put in or taken out.

use crate::Error;
use crate::formulas::references::{self, Area, LAST_ROW};

/// So many rows are put in before a row, or, if that is negative, taken out from it on.
#[derive(Clone, Copy, Default)]
pub(super) struct Shift {
    at: u32,
    count: i64,
}

impl Shift {
    pub(super) fn new(at: u32, count: i64) -> Result<Self, Error> {
        let is_sound = (1..=LAST_ROW).contains(&at) && count.abs() <= LAST_ROW.into();
        is_sound
            .then_some(Self { at, count })
            .ok_or_else(|| Error::input(format!("a sheet's rows are 1 to {LAST_ROW}")))
    }

    /// A row's new number, unless it is taken out.
    pub(super) fn row(self, row: u32) -> Option<u32> {
        if row < self.at {
            Some(row)
        } else {
            u32::try_from(i64::from(row) + self.count).ok().filter(|new| *new >= self.at)
        }
    }

    /// What is left of an area.
    pub(super) fn area(self, mut area: Area) -> Option<Area> {
        let (top, bottom) = (area.first().0, area.last().0);
        let (new_top, new_bottom) =
            (self.row(top).unwrap_or(self.at), self.row(bottom).unwrap_or(self.at.saturating_sub(1)));
        for row in area.corners().filter_map(|corner| corner.row.as_mut()) {
            row.at = if row.at == top { new_top } else { new_bottom }.min(LAST_ROW);
        }
        (area.0.row.is_none() || new_top <= new_bottom).then_some(area)
    }

    /// A formula, after the rows of `sheet` have moved. `is_on_it` is whether it stands on that sheet itself.
    pub(super) fn formula(self, text: &str, sheet: &str, is_on_it: bool) -> String {
        references::changed(text, |named, area| {
            match named.map_or(is_on_it, |own| own.to_lowercase() == sheet.to_lowercase()) {
                true => self.area(area),
                false => Some(area),
            }
        })
    }
}
