//! `.xlsx` files.

mod cells;
mod conditional;
mod package;
mod styles;
mod texts;
mod xml;

pub(crate) use package::{DefinedName, Outline, Package, key_of, relations_part_of, walk};
pub(crate) use texts::ESCAPED;
pub(crate) use xml::{Element, Step};

use super::sheet::Sheet;
use crate::Error;
use cells::Reader;
use texts::RichText;

/// Reads every sheet, and the names that the workbook defines.
pub(super) fn read(package: &mut Package) -> Result<(Vec<Sheet>, Vec<DefinedName>), Error> {
    let outline = package.outline()?;
    let file = package.file;
    let mut part =
        |kind: &str| outline.shared(kind).map_or(Ok(None), |part| package.text(part)).map(Option::unwrap_or_default);
    let styles = styles::read(file, &part("styles")?, outline.counts_from_1904)?;
    let mut texts = Vec::new();
    walk(file, &part("sharedStrings")?, |step, _| {
        if matches!(step, Step::Open("si", _)) {
            super::sheet::check_next_cell(file, texts.len())?;
            texts.push(RichText::default());
        }
        texts.last_mut().into_iter().for_each(|own| own.take(&step));
        Ok(())
    })?;
    let mut reader = Reader { package, styles, texts, is_uncalculated: outline.is_uncalculated, cells: 0 };
    let sheets = outline.sheets.into_iter().map(|entry| reader.sheet(entry)).collect::<Result<_, _>>()?;
    Ok((sheets, outline.names))
}
