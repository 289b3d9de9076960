//! The archive of a workbook, and which of its parts is what.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{Cursor, Read};
use std::ops::Range;

use pointsman_base::files::SizeLimit;
use pointsman_base::room;
use pointsman_table_lang::book::MOST_SHEETS;

use super::xml::{self, Step};
use crate::Error;
use crate::file::errors::{self, UNPACKING};

pub(crate) struct Package<'a> {
    pub(crate) file: &'a str,
    pub(crate) archive: zip::ZipArchive<Cursor<&'a [u8]>>,
    /// The place of each part in the archive, by its name in small letters.
    places: HashMap<String, usize>,
    limit: SizeLimit,
    /// The bytes that it unpacks to.
    pub(crate) unpacked: usize,
    /// How many more bytes may be read or made of it. One stored part or text can stand for any number of others.
    left: usize,
}

/// One part's link to another.
pub(crate) struct Relation {
    id: String,
    /// The last word of its type, such as `worksheet`.
    pub(crate) kind: String,
    pub(crate) part: String,
}

/// A name that a workbook defines, which may hold only on one sheet.
pub(crate) struct DefinedName {
    pub(crate) name: String,
    pub(crate) sheet: Option<usize>,
    pub(crate) formula: String,
}

pub(crate) struct SheetEntry {
    pub(crate) name: String,
    /// A sheet that is only a chart has no part of cells.
    pub(crate) part: Option<String>,
    pub(crate) is_hidden: bool,
}

/// What the workbook's main part says.
#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) part: String,
    pub(crate) relations: Vec<Relation>,
    pub(crate) sheets: Vec<SheetEntry>,
    pub(crate) names: Vec<DefinedName>,
    pub(super) counts_from_1904: bool,
    /// Whether the results of its formulas may be out of date, as when its program leaves them to the next.
    pub(super) is_uncalculated: bool,
}

/// A part's name, as [`Package`] and [`Relation`] spell it.
pub(crate) fn key_of(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches('/').to_lowercase()
}

/// The folder of a part, with its last slash.
fn folder_of(part: &str) -> &str {
    &part[..part.rfind('/').map_or(0, |at| at + 1)]
}

/// The name of the part that lists this one's links to others.
pub(crate) fn relations_part_of(part: &str) -> String {
    let folder = folder_of(part);
    format!("{folder}_rels/{}.rels", &part[folder.len()..])
}

impl<'a> Package<'a> {
    /// The sizes that it states are enough, as the archive's reader gives no more of a part.
    pub(crate) fn open(file: &'a str, bytes: &'a [u8], limit: SizeLimit) -> Result<Self, Error> {
        let limit = SizeLimit { bytes: limit.bytes.saturating_mul(UNPACKING), ..limit };
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|why| errors::no_workbook(file, why))?;
        let (mut places, mut unpacked) = (HashMap::new(), 0_u64);
        for place in 0..archive.len() {
            let part = archive.by_index_raw(place).map_err(|why| errors::no_workbook(file, why))?;
            unpacked = unpacked.saturating_add(part.size());
            places.insert(key_of(&String::from_utf8_lossy(part.name_raw())), place);
        }
        let unpacked = usize::try_from(unpacked).ok().filter(|own| *own <= limit.bytes);
        let unpacked = unpacked.ok_or_else(|| errors::unpacks_too_far(file, limit))?;
        room::need(|| 2 * unpacked)?;
        Ok(Self { file, archive, places, limit, unpacked, left: limit.bytes.saturating_mul(2) })
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &str> {
        self.places.keys().map(String::as_str)
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.left = self.left.checked_sub(bytes).ok_or_else(|| errors::unpacks_too_far(self.file, self.limit))?;
        Ok(())
    }

    /// The text of a part, if there is such a part.
    pub(crate) fn text(&mut self, name: &str) -> Result<Option<String>, Error> {
        let Some(place) = self.places.get(name) else { return Ok(None) };
        let mut bytes = Vec::new();
        let read = self.archive.by_index(*place).and_then(|mut part| Ok(part.read_to_end(&mut bytes)?));
        self.spend(read.map_err(|why| errors::no_workbook(self.file, why))?)?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Some(text.into_owned())),
            _ => Err(errors::no_workbook(self.file, format!("`{name}` is not text"))),
        }
    }

    pub(crate) fn required(&mut self, name: &str) -> Result<String, Error> {
        self.text(name)?.ok_or_else(|| errors::no_workbook(self.file, format!("it lacks `{name}`")))
    }

    pub(crate) fn relations(&mut self, part: &str) -> Result<Vec<Relation>, Error> {
        let folder = folder_of(part);
        let mut relations = Vec::new();
        walk(self.file, &self.text(&relations_part_of(part))?.unwrap_or_default(), |step, _| {
            if let Step::Open("Relationship", element) = step {
                let [id, kind, target] = ["Id", "Type", "Target"].map(|name| element.get(name).unwrap_or_default());
                let path = key_of(&if target.starts_with('/') { target } else { format!("{folder}{target}") });
                let mut steps = Vec::new();
                for step in path.split('/').filter(|step| *step != ".") {
                    if step == ".." { _ = steps.pop() } else { steps.push(step) }
                }
                let kind = kind.rsplit('/').next().unwrap_or_default().to_owned();
                relations.push(Relation { id, kind, part: steps.join("/") });
            }
            Ok(())
        })?;
        Ok(relations)
    }

    pub(crate) fn outline(&mut self) -> Result<Outline, Error> {
        let main = self.relations("")?.into_iter().find(|own| own.kind == "officeDocument");
        let part = main.ok_or_else(|| errors::no_workbook(self.file, "it names no main part"))?.part;
        let mut outline = Outline { relations: self.relations(&part)?, part, ..Outline::default() };
        let (file, mut is_in_name) = (self.file, false);
        walk(file, &self.required(&outline.part)?, |step, _| {
            match step {
                Step::Open("sheet", _) if outline.sheets.len() == MOST_SHEETS => {
                    return Err(errors::too_many(file, MOST_SHEETS, "sheets"));
                }
                Step::Open("sheet", element) => {
                    let id = element.get("id").unwrap_or_default();
                    let relation = outline.relations.iter().find(|own| own.id == id);
                    let relation =
                        relation.ok_or_else(|| errors::no_workbook(file, "one of its sheets has no part"))?;
                    outline.sheets.push(SheetEntry {
                        name: element.get("name").unwrap_or_default(),
                        part: (relation.kind == "worksheet").then(|| relation.part.clone()),
                        is_hidden: element.get("state").is_some_and(|state| state != "visible"),
                    });
                }
                Step::Open("workbookPr", element) => outline.counts_from_1904 |= element.flag("date1904") == Some(true),
                Step::Open("calcPr", element) => {
                    outline.is_uncalculated = element.flag("fullCalcOnLoad") == Some(true)
                        || element.flag("calcCompleted") == Some(false)
                        || element.get("calcMode").is_some_and(|mode| mode == "manual");
                }
                Step::Open("definedName", element) => {
                    let (name, sheet) = (element.get("name").unwrap_or_default(), element.number("localSheetId"));
                    outline.names.push(DefinedName { name, sheet, formula: String::new() });
                    is_in_name = true;
                }
                Step::Text(text) if is_in_name => {
                    outline.names.last_mut().into_iter().for_each(|own| own.formula += text)
                }
                Step::Close("definedName") => is_in_name = false,
                _ => {}
            }
            Ok(())
        })?;
        Ok(outline)
    }
}

impl Outline {
    /// The part of this kind that the whole workbook shares.
    pub(crate) fn shared(&self, kind: &str) -> Option<&str> {
        self.relations.iter().find(|own| own.kind == kind).map(|own| own.part.as_str())
    }
}

/// Walks a part of this file.
pub(crate) fn walk(
    file: &str,
    text: &str,
    visit: impl FnMut(Step, Range<usize>) -> Result<(), Error>,
) -> Result<(), Error> {
    xml::walk(text, |why: &dyn Display| errors::no_workbook(file, why), visit)
}
