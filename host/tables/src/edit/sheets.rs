//! Adding, moving and removing the sheets of a workbook.

use std::collections::BTreeMap;
use std::ops::Range;

use quick_xml::escape::escape;

use super::parts::{CONTENT_TYPES, packed};
use crate::Error;
use crate::file::xlsx::{Element, Package, Step, key_of, relations_part_of, walk};
use crate::file::{Named, errors};
use crate::pattern::{Pattern, pattern};

const FORMATS: &str = "http://schemas.openxmlformats.org";
const SPREADSHEET: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml";
const LONGEST_NAME: usize = 31;

static SHEET_NUMBER: Pattern = Pattern::new(|| pattern(r#"\b(localSheetId|activeTab|firstSheet)=["'](\d+)["']"#));

/// Where a sheet is to be. With no place it is taken out.
#[derive(Clone, Copy)]
pub(super) struct Arrangement<'a> {
    pub(super) sheet: &'a str,
    pub(super) place: Option<usize>,
}

fn empty_sheet() -> String {
    format!(
        r#"<worksheet xmlns="{FORMATS}/spreadsheetml/2006/main"><sheetFormatPr defaultColWidth="22" defaultRowHeight="15"/><sheetData/></worksheet>"#
    )
}

fn relation(id: &str, kind: &str, target: &str) -> String {
    format!(r#"<Relationship Id="{id}" Type="{FORMATS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>"#)
}

fn content_type(part: &str, kind: &str) -> String {
    format!(r#"<Override PartName="/{part}" ContentType="{SPREADSHEET}.{kind}+xml"/>"#)
}

fn listed_sheet(prefix: &str, name: &str, number: u32, id: &str) -> String {
    let namespace = format!("{FORMATS}/officeDocument/2006/relationships");
    format!(r#"<{prefix}sheet xmlns:r="{namespace}" name="{}" sheetId="{number}" r:id="{id}"/>"#, escape(name))
}

/// A workbook with one empty sheet.
pub(super) fn new_workbook() -> Result<Vec<u8>, Error> {
    let relations =
        |only: String| format!(r#"<Relationships xmlns="{FORMATS}/package/2006/relationships">{only}</Relationships>"#);
    let types = format!(
        r#"<Types xmlns="{FORMATS}/package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}{}</Types>"#,
        content_type("xl/workbook.xml", "sheet.main"),
        content_type("xl/worksheets/sheet1.xml", "worksheet"),
    );
    let main = format!(
        r#"<workbook xmlns="{FORMATS}/spreadsheetml/2006/main"><sheets>{}</sheets></workbook>"#,
        listed_sheet("", "Rules", 1, "rId1")
    );
    let parts = [
        ("[Content_Types].xml", types),
        ("_rels/.rels", relations(relation("rId1", "officeDocument", "xl/workbook.xml"))),
        ("xl/workbook.xml", main),
        ("xl/_rels/workbook.xml.rels", relations(relation("rId1", "worksheet", "worksheets/sheet1.xml"))),
        ("xl/worksheets/sheet1.xml", empty_sheet()),
    ];
    packed(None, parts.into_iter().map(|(name, text)| (name.to_owned(), Some(text))).collect())
}

/// Where each element of this name lies, with what `read` makes of its attributes.
fn elements<T>(
    file: &str,
    xml: &str,
    name: &str,
    read: impl Fn(Element) -> T,
) -> Result<Vec<(Range<usize>, T)>, Error> {
    let mut found: Vec<(Range<usize>, T)> = Vec::new();
    walk(file, xml, |step, span| {
        match step {
            Step::Open(own, element) if own == name => found.push((span, read(element))),
            Step::Close(own) if own == name => found.last_mut().into_iter().for_each(|(whole, _)| whole.end = span.end),
            _ => {}
        }
        Ok(())
    })?;
    Ok(found)
}

fn without(file: &str, xml: &str, name: &str, goes: impl Fn(Element) -> bool) -> Result<String, Error> {
    let (mut kept, mut from) = (String::new(), 0);
    for (span, _) in elements(file, xml, name, goes)?.into_iter().filter(|(_, goes)| *goes) {
        kept += xml.get(from..span.start).unwrap_or_default();
        from = span.end;
    }
    Ok(kept + &xml[from..])
}

/// Adds an element at the end of a part's outermost one.
fn with_last(xml: &str, element: &str) -> String {
    let (before, end) = xml.split_at(xml.rfind("</").unwrap_or(0));
    [before, element, end].concat()
}

fn check_name(name: &str) -> Result<(), Error> {
    let is_odd = |own: char| own.is_control() || r"\/?*[]:".contains(own);
    let is_sound = (1..=LONGEST_NAME).contains(&name.encode_utf16().count())
        && name.trim().trim_matches('\'') == name
        && !name.contains(is_odd);
    let why = r"a sheet's name has 1 to 31 characters, none of \ / ? * [ ] :, and no space or apostrophe at either end";
    is_sound.then_some(()).ok_or_else(|| Error::input(why))
}

pub(super) fn arranged(named: Named, Arrangement { sheet, place }: Arrangement) -> Result<Vec<u8>, Error> {
    let file = named.name;
    if !named.is_workbook() {
        return Err(Error::input(format!("`{file}` is a text file, which has only one sheet")));
    }
    let mut package = Package::open(file, named.bytes, named.limit)?;
    let outline = package.outline()?;
    let links_part = relations_part_of(&outline.part);
    let [mut main, mut links, mut types] =
        [package.required(&outline.part)?, package.required(&links_part)?, package.required(CONTENT_TYPES)?];
    let old = outline.sheets.iter().position(|own| own.name.to_lowercase() == sheet.to_lowercase());
    let read = |own: Element| (own.number("sheetId").unwrap_or(0_u32), own.get("id"), own.0.name().as_ref().to_owned());
    let listed = elements(file, &main, "sheet", read)?;
    let (Some((first, (.., tag))), Some((last, _))) = (listed.first(), listed.last()) else {
        return Err(errors::no_workbook(file, "it has no sheet"));
    };
    // Each sheet is listed with the place that it had.
    let mut order = Vec::from_iter((0..).zip(&listed).map(|(at, (span, _))| (Some(at), main[span.clone()].to_owned())));
    let (moved, mut parts) = (old.map(|at| order.remove(at)), BTreeMap::new());
    match (moved, place) {
        (Some(moved), Some(place)) => order.insert(place.min(order.len()), moved),
        (None, Some(place)) => {
            check_name(sheet)?;
            let number = listed.iter().map(|(_, (number, ..))| *number).max().unwrap_or(0).saturating_add(1);
            let part_of = |id: &str| format!("xl/worksheets/{id}.xml");
            let is_free = |id: &String| !links.contains(id) && package.parts().all(|part| part != part_of(id));
            let id = (1..).map(|count| format!("added{count}")).find(is_free).unwrap_or_default();
            links = with_last(&links, &relation(&id, "worksheet", &format!("/{}", part_of(&id))));
            types = with_last(&types, &content_type(&part_of(&id), "worksheet"));
            parts.insert(part_of(&id), Some(empty_sheet()));
            order.insert(
                place.min(order.len()),
                (None, listed_sheet(tag.trim_end_matches("sheet"), sheet, number, &id)),
            );
        }
        (Some((Some(at), _)), None)
            if order.iter().any(|(own, _)| own.is_some_and(|at| !outline.sheets[at].is_hidden)) =>
        {
            let (id, part) = (&listed[at].1.1, outline.sheets[at].part.clone().unwrap_or_default());
            links = without(file, &links, "Relationship", |own| own.get("Id") == *id)?;
            types =
                without(file, &types, "Override", |own| own.get("PartName").is_some_and(|own| key_of(&own) == part))?;
            parts.extend([(relations_part_of(&part), None), (part, None)]);
        }
        (Some(_), None) => return Err(Error::input("a workbook must keep at least one sheet that is shown")),
        (None, None) => return Err(errors::no_sheet(file, sheet)),
    }
    main.replace_range(first.start..last.end, &String::from_iter(order.iter().map(|(_, xml)| xml.as_str())));
    let place_now = |was: usize| order.iter().position(|(own, _)| *own == Some(was));
    main = without(file, &main, "definedName", |own| {
        own.number("localSheetId").is_some_and(|was| place_now(was).is_none())
    })?;
    let main = SHEET_NUMBER.replace_all(&main, |found: &regex_lite::Captures| {
        format!("{}=\"{}\"", &found[1], found[2].parse().ok().and_then(place_now).unwrap_or(0))
    });
    // The order of calculation names sheets that may be gone, and a spreadsheet works it out again.
    let is_the_order = |own: Element, key: &str| own.get(key).is_some_and(|kind| kind.contains("calcChain"));
    parts.extend(outline.shared("calcChain").map(|part| (part.to_owned(), None)));
    parts.extend([
        (outline.part.clone(), Some(main.into_owned())),
        (links_part, Some(without(file, &links, "Relationship", |own| is_the_order(own, "Type"))?)),
        (CONTENT_TYPES.to_owned(), Some(without(file, &types, "Override", |own| is_the_order(own, "ContentType"))?)),
    ]);
    packed(Some(&mut package), parts)
}
