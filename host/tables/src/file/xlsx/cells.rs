//! The cells of a workbook's sheet.

use std::rc::Rc;

use super::conditional::Striking;
use super::package::{Package, SheetEntry, walk};
use super::styles::{Style, Styles};
use super::texts::{RichText, unescaped};
use super::xml::Step;
use crate::Error;
use crate::file::errors;
use crate::file::sheet::{Content, Formula, Place, Sheet, check_next_cell};
use crate::formulas::references::{Area, SharedFormulas};
use crate::mistake::Mistake;

pub(super) struct Reader<'a, 'b> {
    pub(super) package: &'a mut Package<'b>,
    pub(super) styles: Styles,
    pub(super) texts: Vec<RichText>,
    pub(super) is_uncalculated: bool,
    /// How many cells the sheets before the present one have.
    pub(super) cells: usize,
}

/// A cell, as its element has it.
#[derive(Default)]
struct Stored {
    place: Place,
    style: usize,
    kind: String,
    value: String,
    inline: RichText,
    formula: Option<String>,
    /// The number by which cells share one formula.
    shares: Option<u32>,
}

impl Reader<'_, '_> {
    pub(super) fn sheet(&mut self, SheetEntry { name, part, is_hidden }: SheetEntry) -> Result<Sheet, Error> {
        let mut sheet = Sheet { name, is_hidden, ..Sheet::default() };
        let Some(part) = part else { return Ok(sheet) };
        let file = self.package.file;
        let (mut cell, mut shared, mut merged) = (None::<Stored>, SharedFormulas::default(), Vec::new());
        let (mut spills, mut striking) = (Vec::new(), Striking::default());
        let (mut next, mut within) = ((0_u32, 0_u32), "");
        walk(file, &self.package.required(&part)?, |step, _| {
            match (&mut cell, &step) {
                (None, Step::Open("row", element)) => {
                    next = (element.number("r").unwrap_or(next.0.saturating_add(1)), 0)
                }
                (None, Step::Open("c", element)) => {
                    let [name, style, kind] = element.each_of(["r", "s", "t"]);
                    let place = name.map_or(Some(next), |name| Some(Area::named(&name)?.first()));
                    let place = place.ok_or_else(|| errors::no_workbook(file, "a cell has no proper name"))?;
                    next = (place.0, place.1.saturating_add(1));
                    let (style, kind) = (
                        style.and_then(|own| own.trim().parse().ok()).unwrap_or(0),
                        kind.unwrap_or_default().into_owned(),
                    );
                    cell = Some(Stored { place, style, kind, ..Stored::default() });
                }
                (None, Step::Open("mergeCell", element)) => {
                    merged.extend(element.get("ref").as_deref().and_then(Area::named))
                }
                (Some(own), Step::Open("f", element)) => {
                    let (kind, area) = (element.get("t").unwrap_or_default(), element.get("ref"));
                    own.shares = element.number("si").filter(|_| kind == "shared");
                    let area = area.as_deref().and_then(Area::named).filter(|own| own.first() != own.last());
                    spills.extend(area.filter(|_| kind != "shared"));
                    (own.formula, within) = (Some(String::new()), "f");
                }
                (Some(_), Step::Open("v", _)) => within = "v",
                (Some(_), Step::Close("f" | "v")) => within = "",
                (Some(own), Step::Text(text)) if within == "v" => own.value += text,
                (Some(Stored { formula: Some(own), .. }), Step::Text(text)) if within == "f" => *own += text,
                (Some(own), Step::Close("c")) => {
                    if let Some(text) = &mut own.formula {
                        shared.fill_in(own.shares, own.place, text);
                    }
                    if let Some(content) = self.content_of(own)? {
                        self.put(&mut sheet, own.place, content)?;
                    }
                    cell = None;
                }
                (Some(own), _) => own.inline.take(&step),
                (None, _) => striking.take(&step, &self.styles.strikes),
            }
            Ok(())
        })?;
        self.doubt(&spills, &mut sheet)?;
        self.doubt_lines_through(&striking.areas, &mut sheet)?;
        self.spread(&merged, &mut sheet)?;
        self.cells += sheet.cells;
        Ok(sheet)
    }

    fn put(&mut self, sheet: &mut Sheet, place: Place, content: Content) -> Result<(), Error> {
        self.package.spend(content.text().len())?;
        sheet.put(place, content);
        check_next_cell(self.package.file, self.cells + sheet.cells)
    }

    fn content_of(&mut self, cell: &Stored) -> Result<Option<Content>, Error> {
        let styles = &self.styles.of_cells;
        let Style { format, is_struck } = styles.get(cell.style).unwrap_or(&styles[0]).clone();
        self.package.spend(format.length())?;
        let damaged = || errors::no_workbook(self.package.file, "a cell's value is not of its type");
        let value = cell.value.trim();
        let content = match cell.kind.as_str() {
            "inlineStr" if cell.formula.is_none() => return Ok(cell.inline.content(is_struck)),
            _ if value.is_empty() => None,
            "s" => {
                let text = value.parse::<usize>().ok().and_then(|place| self.texts.get(place)).ok_or_else(damaged)?;
                // A stored text is looked at whole, however much of it is spaces.
                self.package.spend(text.text.len())?;
                match cell.formula {
                    None => return Ok(text.content(is_struck)),
                    Some(_) => text.content(false),
                }
            }
            "b" => Content::of_text(if matches!(value, "0" | "false") { "false" } else { "true" }),
            "d" => Some(format.show_iso(value).ok_or_else(damaged)?.into()),
            "" | "n" => Some(format.show(value.parse().map_err(|_| damaged())?).into()),
            "e" => Some(Content::Doubtful(value.to_owned(), Box::new(Mistake::ErrorValue))),
            _ => Content::of_text(&unescaped(value)),
        };
        let content = match &cell.formula {
            Some(text) => {
                let (text, stored) =
                    (format!("={}", text.strip_prefix('=').unwrap_or(text)), content.filter(|_| !self.is_uncalculated));
                Some(Content::Formula(Box::new(Formula { text, stored, format: Rc::clone(&format) })))
            }
            None => content,
        };
        Ok(content.map(|own| if is_struck { Content::Struck(own.text().to_owned()) } else { own }))
    }

    /// Marks the cells that one formula fills. All but the first hold only its stored results, which may be a sample's.
    fn doubt(&mut self, spills: &[Area], sheet: &mut Sheet) -> Result<(), Error> {
        for ((top, left), (bottom, right)) in spills.iter().map(|area| (area.first(), area.last())) {
            for place in (top..=bottom).flat_map(|row| (left..=right).map(move |column| (row, column))) {
                let text = sheet.get(place).map_or("", Content::text).to_owned();
                self.put(sheet, place, Content::Doubtful(text, Box::new(Mistake::Spilt)))?;
            }
        }
        Ok(())
    }

    fn doubt_lines_through(&mut self, areas: &[Area], sheet: &mut Sheet) -> Result<(), Error> {
        for ((top, left), (bottom, right)) in areas.iter().map(|area| (area.first(), area.last())) {
            for (_, line) in sheet.lines.range_mut(top..=bottom) {
                // Areas may be many and overlap, so each look at a row counts towards the workbook's size.
                self.package.spend(line.len())?;
                for (_, own) in line.range_mut(left..=right).filter(|(_, own)| own.check().is_ok()) {
                    *own = Content::Doubtful(own.text().to_owned(), Box::new(Mistake::MayBeStruck));
                }
            }
        }
        Ok(())
    }

    /// Gives all merged cells of a table their value. In the file, only the first of them holds what they all show.
    fn spread(&mut self, merged: &[Area], sheet: &mut Sheet) -> Result<(), Error> {
        let Some(headings) = sheet.heading_row() else { return Ok(()) };
        for area in merged {
            let ((top, left), (bottom, right)) = (area.first(), area.last());
            let Some(content) = sheet.get((top, left)).filter(|_| bottom >= headings).cloned() else { continue };
            // Headings that are merged downwards would make a row of their own.
            let rows = if top <= headings { headings..=headings } else { top..=bottom };
            for place in rows.flat_map(|row| (left..=right).map(move |column| (row, column))) {
                self.put(sheet, place, content.clone())?;
                sheet.continued.extend((place.1 > left).then_some(place));
            }
        }
        Ok(())
    }
}
