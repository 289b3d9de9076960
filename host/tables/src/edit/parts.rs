//! Which parts of a workbook an edit reaches. All others are copied byte for byte.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use pointsman_base::room;

use super::entry::Entries;
use super::rewrite::{Job, rewrite};
use super::shift::Shift;
use crate::Error;
use crate::file::xlsx::{Outline, Package, key_of, relations_part_of};
use crate::file::{FUEL_PER_BYTE, Named, errors};
use crate::formulas::references::Area;
use crate::pattern::{Pattern, pattern};

pub(super) const CONTENT_TYPES: &str = "[content_types].xml";
/// The row or the column, each counted from 0, that the box of a note belongs to.
static NOTE_PLACE: Pattern = Pattern::new(|| pattern(r"(<\w+:(Row|Column)>)\s*(\d+)\s*<"));
static AREA: Pattern = Pattern::new(|| pattern(r#"^[^>]*\sref=["']([^"']+)"#));

fn open<'a>(named: Named<'a>, sheet: &str) -> Result<(Package<'a>, Outline, String), Error> {
    let mut package = Package::open(named.name, named.bytes, named.limit)?;
    room::spend(FUEL_PER_BYTE * package.unpacked as u64)?;
    let outline = package.outline()?;
    let own = outline.sheets.iter().find(|own| own.name == sheet).ok_or_else(|| errors::no_sheet(named.name, sheet))?;
    let part = own.part.clone().ok_or_else(|| Error::input(format!("the sheet `{sheet}` has no cells")))?;
    Ok((package, outline, part))
}

/// The areas of the elements with this name. It is far quicker than a walk through all the cells of a sheet.
fn areas_of<'a>(xml: &'a str, element: &'a str) -> impl Iterator<Item = Area> {
    let is_a_tag = |at: &usize| xml[..*at].trim_end_matches(|own: char| own != '<' && own != '>').ends_with('<');
    let tags = xml.match_indices(element).map(|(at, _)| at).filter(is_a_tag);
    tags.filter_map(|at| Area::named(&AREA.captures(xml[at..].split('>').next()?)?[1]))
}

pub(super) fn merged_areas(named: Named, sheet: &str) -> Result<Vec<Area>, Error> {
    let (mut package, _, part) = open(named, sheet)?;
    Ok(areas_of(&package.required(&part)?, "mergeCell").collect())
}

pub(super) fn changed(
    named: Named,
    sheet: &str,
    (mut entries, shift): (Entries, Shift),
    parted: &[Area],
) -> Result<Vec<u8>, Error> {
    let (file, (mut package, outline, own)) = (named.name, open(named, sheet)?);
    let (Outline { sheets, names, .. }, own) = (&outline, &own);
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
            "comments" | "threadedComment" => _ = reached.insert(relation.part, true),
            "table" if let Some(text) = package.text(&relation.part)? => {
                if areas_of(&text, "table").next().is_some_and(|area| shift.changes_columns_of(area)) {
                    return Err(Error::input(format!(
                        "these columns of `{sheet}` are formatted as an Excel table; change them in Excel, or use its \
                         \"Convert to Range\" first"
                    )));
                }
                let job = Job { file, sheet, is_on_it: true, shift, entries: entries.clone(), names: &names, parted };
                parts.insert(relation.part, Some(rewrite(&text, job)?));
            }
            "vmlDrawing" if let Some(text) = package.text(&relation.part)? => {
                let moved = NOTE_PLACE.replace_all(&text, |found: &regex_lite::Captures| {
                    let moved = found[3].parse::<u32>().ok().and_then(|line| match &found[2] {
                        "Row" => Some(shift.row(line.checked_add(1)?)? - 1),
                        _ => shift.column(line),
                    });
                    moved.map_or_else(|| found[0].to_owned(), |line| format!("{}{line}<", &found[1]))
                });
                parts.insert(relation.part, Some(moved.into_owned()));
            }
            _ => {}
        }
    }
    for (part, is_on_it) in reached {
        let Some(text) = package.text(&part)? else { continue };
        let entries = if part == *own { std::mem::take(&mut entries) } else { Entries::new() };
        let job = Job { file, sheet, is_on_it, shift, entries, names: &names, parted };
        parts.insert(part, Some(rewrite(&text, job)?));
    }
    // The order of calculation would be out of date, and a spreadsheet works it out again.
    parts.extend(outline.shared("calcChain").map(|part| (part.to_owned(), None)));
    packed(Some(&mut package), parts)
}

/// An archive with the parts of an old one. Those in `parts` are replaced or added, or left out if they have no text.
pub(super) fn packed(old: Option<&mut Package>, mut parts: BTreeMap<String, Option<String>>) -> Result<Vec<u8>, Error> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let add = |archive: &mut zip::ZipWriter<_>, name: String, text: Option<String>| {
        let Some(text) = text else { return Ok(()) };
        archive.start_file(name, zip::write::SimpleFileOptions::DEFAULT).map_err(Error::input)?;
        archive.write_all(text.as_bytes()).map_err(Error::input)
    };
    if let Some(Package { file, archive: old, .. }) = old {
        let failed = |why: zip::result::ZipError| errors::no_workbook(file, why);
        for place in 0..old.len() {
            let part = old.by_index_raw(place).map_err(failed)?;
            let name = String::from_utf8_lossy(part.name_raw()).into_owned();
            match parts.remove(&key_of(&name)) {
                Some(text) => add(&mut archive, name, text)?,
                None => archive.raw_copy_file(part).map_err(failed)?,
            }
        }
    }
    parts.into_iter().try_for_each(|(name, text)| add(&mut archive, name, text))?;
    Ok(archive.finish().map_err(Error::input)?.into_inner())
}
