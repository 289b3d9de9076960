//! A sheet as a grid shows it.

use serde::Serialize;

use crate::Error;
use crate::file::{Content, Document, Sheet, errors};
use crate::read::{Heading, table_tops};

/// A grid has a place for each empty cell before a filled one, and for each row.
const MOST_PLACES: usize = 8_000_000;

/// One sheet of a table's file.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SheetView {
    /// Its name, which is empty for a text file.
    pub name: String,
    /// Whether the workbook hides it.
    pub hidden: bool,
    /// The number of its row of headings, if it is a table.
    pub headings: Option<u32>,
    /// What each column of that table is for, from the first on. One with no heading has `null`.
    pub roles: Vec<Option<ColumnRole>>,
    /// The row and the column of each cell that is struck through.
    pub struck: Vec<[u32; 2]>,
    /// The text of its cells, from row 1 and column 0 on, as it would be typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cells: Option<Vec<Vec<String>>>,
}

/// What a column of a table is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnRole {
    /// Its cells are tests.
    Test,
    /// It gives the tags.
    Tags,
    /// It gives another output.
    Output,
    /// It is passed over.
    Notes,
}

fn spread<T: Default>(placed: impl Iterator<Item = (u32, T)>) -> Vec<T> {
    let mut all = Vec::new();
    for (place, item) in placed {
        all.resize_with(place as usize, T::default);
        all.push(item);
    }
    all
}

fn role_of(heading: &Content) -> ColumnRole {
    match Heading::plain(heading) {
        Some(Heading::Tags) => ColumnRole::Tags,
        Some(Heading::Output(_)) => ColumnRole::Output,
        Some(Heading::Notes) => ColumnRole::Notes,
        _ => ColumnRole::Test,
    }
}

fn places_in(sheet: &Sheet) -> usize {
    let across = sheet.lines.values().filter_map(|line| line.keys().next_back()).map(|last| *last as usize + 1);
    across.sum::<usize>() + sheet.lines.keys().next_back().map_or(0, |last| *last as usize)
}

impl SheetView {
    pub(super) fn of_all(file: &str, document: &Document, with_cells: bool) -> Result<Vec<Self>, Error> {
        if with_cells {
            let places = document.sheets.iter().map(places_in).sum::<usize>();
            if places > MOST_PLACES {
                return Err(errors::too_many(file, MOST_PLACES, "cells, with the empty ones between them"));
            }
            pointsman_base::room::need(|| 2 * places * size_of::<String>())?;
        }
        let tops = table_tops(document);
        let top_of = |place: usize| tops.iter().find(|(own, _)| *own == place).map(|(_, top)| *top);
        Ok((0..).zip(&document.sheets).map(|(place, sheet)| Self::of(sheet, top_of(place), with_cells)).collect())
    }

    fn of(sheet: &Sheet, headings: Option<u32>, with_cells: bool) -> Self {
        let top = headings.iter().flat_map(|top| &sheet.lines[top]);
        let all = sheet.lines.iter().flat_map(|(row, line)| line.iter().map(|(column, own)| ([*row, *column], own)));
        let rows = sheet.lines.iter().filter_map(|(row, line)| {
            Some((row.checked_sub(1)?, spread(line.iter().map(|(column, own)| (*column, own.text().to_owned())))))
        });
        Self {
            name: sheet.name.clone(),
            hidden: sheet.is_hidden,
            headings,
            roles: spread(top.map(|(column, heading)| (*column, Some(role_of(heading))))),
            struck: all.filter(|(_, own)| matches!(own, Content::Struck(_))).map(|(place, _)| place).collect(),
            cells: with_cells.then(|| spread(rows)),
        }
    }
}
