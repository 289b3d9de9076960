//! `.xlsx` files.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};

use super::sheet::{Content, Place, Sheet};
use pointsman_base::files::SizeLimit;
use pointsman_base::room;

use super::errors;
use crate::Error;
use crate::number::Number;

/// A spreadsheet rounds whole numbers from here on.
const FIRST_ROUNDED: f64 = 1e15;
const MOST_SHEETS: usize = 256;
/// The least that a stored cell takes.
const CELL_BYTES: usize = "<c/>".len();

struct Workbook<'a> {
    file: &'a str,
    xlsx: Xlsx<Cursor<&'a [u8]>>,
    /// Whether the program that wrote it leaves formulas to the next, and stores 0 for each.
    is_uncalculated: bool,
    limit: SizeLimit,
    /// Bytes of text in its cells so far. One stored text can fill any number of them.
    filled: usize,
}

pub(super) fn unreadable(file: &str, why: impl std::fmt::Display) -> Error {
    errors::unreadable(file, format!("it is no `.xlsx` workbook, is damaged or has a password ({why})"))
}

/// Reads the one visible sheet that has a table's headings. Other sheets may hold notes or the sums behind it.
pub(super) fn read(file: &str, bytes: &[u8], limit: SizeLimit) -> Result<Sheet, Error> {
    let is_uncalculated = measure(file, bytes, limit)?;
    let xlsx = Xlsx::new(Cursor::new(bytes)).map_err(|why| unreadable(file, why))?;
    let is_shown =
        |sheet: &&calamine::Sheet| (sheet.typ, sheet.visible) == (SheetType::WorkSheet, SheetVisible::Visible);
    let names: Vec<_> = xlsx.sheets_metadata().iter().filter(is_shown).map(|sheet| sheet.name.clone()).collect();
    if names.len() > MOST_SHEETS {
        return Err(errors::too_many(file, MOST_SHEETS, "sheets"));
    }
    let mut workbook = Workbook { file, xlsx, is_uncalculated, limit, filled: 0 };
    let mut found: Option<(&String, Sheet)> = None;
    for name in &names {
        let sheet = workbook.values(name)?;
        match (&found, sheet.heading_row()) {
            (_, None) => {}
            (None, _) => found = Some((name, sheet)),
            (Some((first, _)), _) => {
                let why = format!("the sheets `{first}` and `{name}` are both tables; hide one, or give each a file");
                return Err(errors::unreadable(file, why));
            }
        }
    }
    let (name, mut sheet) = found.ok_or_else(|| errors::no_headings(file))?;
    sheet.name = Some(name.clone());
    workbook.mark_formulas(name, &mut sheet).map_err(|why| unreadable(file, why))?;
    workbook.spread_merged(name, &mut sheet)?;
    Ok(sheet)
}

/// The sizes that it states are enough, as the archive's reader gives no more of a part. Returns `is_uncalculated`.
fn measure(file: &str, bytes: &[u8], limit: SizeLimit) -> Result<bool, Error> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|why| unreadable(file, why))?;
    let mut left = limit.bytes as u64;
    let parts = archive.len();
    for index in 0..parts {
        let size = archive.by_index_raw(index).map_err(|why| unreadable(file, why))?.size();
        left = left.checked_sub(size).ok_or_else(|| errors::unpacks_too_far(file, limit))?;
    }
    let unpacked = limit.bytes - left as usize;
    room::need(|| 2 * unpacked)?;
    room::spend(super::FUEL_PER_BYTE * unpacked as u64)?;
    let is_styles = |index: &usize| {
        archive.by_index_raw(*index).is_ok_and(|part| part.name_raw().to_ascii_lowercase().ends_with(b"styles.xml"))
    };
    for index in Vec::from_iter((0..parts).filter(is_styles)) {
        let mut part = Vec::new();
        archive
            .by_index(index)
            .and_then(|mut stored| Ok(stored.read_to_end(&mut part)?))
            .map_err(|why| unreadable(file, why))?;
        super::styles::check(file, &part)?;
    }
    let settings = archive.by_name("xl/workbook.xml").ok().and_then(|part| io::read_to_string(part).ok());
    Ok(settings.is_some_and(|xml| xml.contains(r#"fullCalcOnLoad="1""#)))
}

impl Workbook<'_> {
    /// Cell by cell: a range would take room for every empty cell up to the farthest one.
    fn values(&mut self, name: &str) -> Result<Sheet, Error> {
        let Self { file, xlsx, limit, filled, .. } = self;
        let mut cells = xlsx.worksheet_cells_reader(name).map_err(|why| unreadable(file, why))?;
        let mut sheet = Sheet::default();
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(|why| unreadable(file, why))? {
            let content = content_of(cell.get_value(), cells.styles().get(style));
            // Several sheets can be one stored part, so empty cells count too.
            // A stored text is looked at whole, however much of it is spaces.
            let stored = if let DataRef::SharedString(text) = cell.get_value() { text.len() } else { 0 };
            *filled += CELL_BYTES + content.as_ref().map_or(0, |content| content.text().len()).max(stored);
            content.into_iter().for_each(|content| sheet.put(place_of(cell.get_position()), content));
            check_size(file, &sheet, *filled, *limit)?;
        }
        Ok(sheet)
    }

    /// A formula with no result would pass for an empty cell, which fits anything.
    fn mark_formulas(&mut self, name: &str, sheet: &mut Sheet) -> Result<(), XlsxError> {
        let mut cells = self.xlsx.worksheet_cells_reader(name)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata()? {
            let is_stand_in = self.is_uncalculated && cell.value == DataRef::Float(0.0);
            if cell.formula.is_some() && (cell.value == DataRef::Empty || is_stand_in) {
                sheet.put(place_of(cell.pos), Content::NoResult);
            }
        }
        Ok(())
    }

    /// Gives all merged cells their value. In the file, only the first of them holds what they all show.
    fn spread_merged(&mut self, name: &str, sheet: &mut Sheet) -> Result<(), Error> {
        let headings = sheet.heading_row().unwrap_or_default();
        for merged in self.xlsx.merge_cells_by_sheet_name(name).map_err(|why| unreadable(self.file, why))? {
            let ((top, left), (bottom, right)) = (place_of(merged.start), place_of(merged.end));
            let content = sheet.lines.get(&top).and_then(|line| line.get(&left)).cloned();
            let Some(content) = content.filter(|_| bottom >= headings) else { continue };
            // Headings that are merged downwards would make a row of their own.
            let rows = if top <= headings { headings..=headings } else { top..=bottom };
            for place in rows.flat_map(|row| (left..=right).map(move |column| (row, column))) {
                self.filled += content.text().len();
                sheet.put(place, content.clone());
                check_size(self.file, sheet, self.filled, self.limit)?;
            }
        }
        Ok(())
    }
}

fn check_size(file: &str, sheet: &Sheet, filled: usize, limit: SizeLimit) -> Result<(), Error> {
    sheet.check_size(file)?;
    if filled > limit.bytes { Err(errors::unpacks_too_far(file, limit)) } else { Ok(()) }
}

fn place_of((row, column): (u32, u32)) -> Place {
    (row.saturating_add(1), column)
}

fn content_of(value: &DataRef, style: Option<&Style>) -> Option<Content> {
    match value {
        DataRef::Empty => None,
        DataRef::Int(number) => Some(number_of(*number as f64, style)),
        DataRef::Float(number) => Some(number_of(*number, style)),
        DataRef::SharedString(text) => Content::of_text(text),
        DataRef::String(text) | DataRef::DurationIso(text) => Content::of_text(text),
        DataRef::DateTimeIso(time) if !time.contains('-') => Content::of_text(time.strip_suffix(":00").unwrap_or(time)),
        DataRef::DateTimeIso(text) => Content::of_text(text.trim_end_matches("T00:00:00")),
        DataRef::Bool(value) => Content::of_text(&value.to_string()),
        DataRef::DateTime(date) => Content::of_text(&text_of(date)),
        DataRef::Error(error) => Content::of_text(&error.to_string()),
    }
}

/// A percentage is stored as its fraction already. A format like `00000` shows a postcode's leading zeros.
fn number_of(double: f64, style: Option<&Style>) -> Content {
    let Some(number) = Number::shown_for(double).filter(|_| double.abs() < FIRST_ROUNDED) else {
        return Content::Rounded;
    };
    let text = number.to_string();
    let format = style.and_then(|style| style.number_format.as_ref()).map_or("", |format| &format.format_code);
    let is_padded = format.bytes().all(|own| own == b'0') && text.bytes().all(|own| own.is_ascii_digit());
    if is_padded && format.len() > text.len() {
        Content::Text(format[text.len()..].to_owned() + &text)
    } else {
        Content::Number(text)
    }
}

/// A time of day, or a length of time, is text like `09:30`.
fn text_of(date: &ExcelDateTime) -> String {
    let clock = |seconds: u64| match [seconds / 3600, seconds / 60 % 60, seconds % 60] {
        [hours, minutes, 0] => format!("{hours:02}:{minutes:02}"),
        [hours, minutes, seconds] => format!("{hours:02}:{minutes:02}:{seconds:02}"),
    };
    if date.is_duration() || date.as_f64() < 1.0 {
        return clock((date.as_f64() * 86_400.0).round() as u64);
    }
    let (year, month, day, hours, minutes, seconds, milliseconds) = date.to_ymd_hms_milli();
    let day = format!("{year:04}-{month:02}-{day:02}");
    match (hours, minutes, seconds, milliseconds) {
        (0, 0, 0, 0) => day,
        (.., 0) => format!("{day}T{hours:02}:{minutes:02}:{seconds:02}"),
        _ => format!("{day}T{hours:02}:{minutes:02}:{seconds:02}.{milliseconds:03}"),
    }
}
