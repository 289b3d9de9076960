//! Which parts of a workbook an edit reaches. All others are copied byte for byte.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use super::rewrite::{Job, rewrite};
use super::shift::Shift;
use super::{Entries, Workbook};
use crate::Error;
use crate::file::errors;
use crate::file::xlsx::{Outline, Package, key_of, relations_part_of};
use crate::pattern::{Pattern, pattern};

const CONTENT_TYPES: &str = "[content_types].xml";
/// The row, counted from 0, that the box of a note belongs to.
static NOTE_ROW: Pattern = Pattern::new(|| pattern(r"(<\w+:Row>)\s*(\d+)\s*<"));

pub(super) fn changed(workbook: &Workbook, place: usize, mut entries: Entries, shift: Shift) -> Result<Vec<u8>, Error> {
    let file = &workbook.file;
    let mut package = Package::open(file, &workbook.bytes, workbook.limit)?;
    let outline = package.outline()?;
    let Outline { sheets, names, .. } = &outline;
    let own = sheets[place]
        .part
        .as_ref()
        .ok_or_else(|| Error::input(format!("the sheet `{}` has no cells", sheets[place].name)))?;
    let names = Vec::from_iter(names.iter().map(|own| own.name.to_lowercase()));

    // Each part is listed with whether its bare references are to the sheet that is edited.
    let mut reached = BTreeMap::from([
        (outline.part.clone(), false),
        (relations_part_of(&outline.part), false),
        (CONTENT_TYPES.to_owned(), false),
    ]);
    reached.extend(
        package
            .parts()
            .filter(|part| part.contains("/charts/chart") && part.ends_with(".xml"))
            .map(|part| (part.to_owned(), false)),
    );
    reached.extend(sheets.iter().filter_map(|sheet| sheet.part.clone()).map(|part| (part.clone(), part == *own)));
    let mut parts = BTreeMap::new();
    for relation in package.relations(own)? {
        match relation.kind.as_str() {
            "comments" | "threadedComment" | "table" => _ = reached.insert(relation.part, true),
            "vmlDrawing" if let Some(text) = package.text(&relation.part)? => {
                let moved = NOTE_ROW.replace_all(&text, |found: &regex_lite::Captures| {
                    let row = found[2].parse::<u32>().ok().and_then(|row| shift.row(row.checked_add(1)?));
                    row.map_or_else(|| found[0].to_owned(), |row| format!("{}{}<", &found[1], row - 1))
                });
                parts.insert(relation.part, moved.into_owned());
            }
            _ => {}
        }
    }
    for (part, is_on_it) in reached {
        let Some(text) = package.text(&part)? else { continue };
        let entries = if part == *own { std::mem::take(&mut entries) } else { Entries::new() };
        let job = Job { file, sheet: &sheets[place].name, is_on_it, shift, entries, names: &names };
        parts.insert(part, rewrite(&text, job)?);
    }

    let failed = |why: zip::result::ZipError| errors::no_workbook(file, why);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for place in 0..package.archive.len() {
        let old = package.archive.by_index_raw(place).map_err(failed)?;
        let name = String::from_utf8_lossy(old.name_raw()).into_owned();
        match parts.get(&key_of(&name)) {
            // The order of calculation would be out of date, and a spreadsheet works it out again.
            _ if outline.shared("calcChain") == Some(&key_of(&name)) => {}
            Some(text) => {
                archive.start_file(name, zip::write::SimpleFileOptions::DEFAULT).map_err(failed)?;
                archive.write_all(text.as_bytes()).map_err(Error::input)?;
            }
            None => archive.raw_copy_file(old).map_err(failed)?,
        }
    }
    Ok(archive.finish().map_err(failed)?.into_inner())
}
