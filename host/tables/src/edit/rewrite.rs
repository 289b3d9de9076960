//! One pass over the XML of a workbook's part, which copies all that an edit does not reach.

use std::cell::Cell;

use pointsman_table_lang::book::letters_of;
use quick_xml::escape::escape;

use super::entry::{Entries, Entry};
use super::shift::Shift;
use crate::Error;
use crate::file::xlsx::{ESCAPED, Element, Step, walk};
use crate::formulas::as_stored;
use crate::formulas::references::{self, Area, SharedFormulas};

/// The elements whose text is a formula, or a list of areas.
const FORMULAS: [&str; 7] = ["f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula", "sqref"];
/// The elements that a workbook must not have empty, and whose count it may leave out.
const LISTS: [&str; 5] = ["cols", "mergeCells", "dataValidations", "hyperlinks", "ignoredErrors"];

pub(super) struct Job<'a> {
    pub(super) file: &'a str,
    /// The name of the sheet that is edited.
    pub(super) sheet: &'a str,
    /// Whether this part's references are to that sheet, where they name none.
    pub(super) is_on_it: bool,
    pub(super) shift: Shift,
    pub(super) entries: Entries,
    /// The names that the workbook defines, in small letters.
    pub(super) names: &'a [String],
    /// The areas whose cells are no longer to be merged.
    pub(super) parted: &'a [Area],
}

/// An element that has been opened.
struct Open {
    /// Its name with any prefix, if its tag was written anew.
    rewritten: Option<String>,
    /// Where its tag starts and ends in the output.
    tag: (usize, usize),
    /// If lines change their order, this has the new number of each row or column in it, and where that starts.
    lines: Vec<(u32, usize)>,
}

struct Writer<'a> {
    job: Job<'a>,
    out: String,
    open: Vec<Open>,
    /// How deep the steps are within an element that is left out.
    skipped: usize,
    /// The prefix of the sheet's own elements, while its cells are gone through.
    prefix: Option<String>,
    /// The present row and the next column, as they were before the edit.
    next: (u32, u32),
    /// The text so far of the present formula, and the number by which cells share it.
    formula: Option<(String, Option<u32>)>,
    shared: SharedFormulas,
    /// Whether the present cell's stored result may no longer be right.
    is_stale: bool,
}

pub(super) fn rewrite(xml: &str, job: Job) -> Result<String, Error> {
    let file = job.file;
    let mut writer = Writer {
        job,
        out: String::new(),
        open: Vec::new(),
        skipped: 0,
        prefix: None,
        next: (0, 0),
        formula: None,
        shared: SharedFormulas::default(),
        is_stale: false,
    };
    walk(file, xml, |step, span| {
        match step {
            Step::Open(..) if writer.skipped > 0 => writer.skipped += 1,
            Step::Close(_) if writer.skipped > 0 => writer.skipped -= 1,
            Step::Text(_) if writer.skipped > 0 => {}
            Step::Open(name, element) => writer.open(name, element, &xml[span]),
            Step::Close(name) => writer.close(name, &xml[span]),
            Step::Text(text) => match &mut writer.formula {
                Some((formula, _)) => *formula += text,
                None => writer.out += &xml[span],
            },
        }
        Ok(())
    })?;
    Ok(format!("<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n{}", writer.out.trim_start()))
}

/// A text as a workbook stores it.
fn stored(text: &str) -> String {
    let spelt = |own: char| match own {
        '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'.. => own.to_string(),
        _ => format!("_x{:04X}_", u32::from(own)),
    };
    escape(String::from_iter(ESCAPED.replace_all(text, "_x005F$0").chars().map(spelt))).into_owned()
}

impl Writer<'_> {
    fn shift(&self) -> Shift {
        if self.job.is_on_it { self.job.shift } else { Shift::default() }
    }

    /// What is left of a list of areas.
    fn areas(&self, list: &str) -> String {
        let moved = |name: &str| {
            Area::named(name).map_or(Some(name.to_owned()), |area| Some(self.shift().area(area)?.to_string()))
        };
        Vec::from_iter(list.split_whitespace().filter_map(moved)).join(" ")
    }

    fn open(&mut self, name: &str, element: Element, written: &str) {
        let mut changes: Vec<(&str, Option<String>)> = Vec::new();
        let is_in_cells = self.prefix.is_some();
        let mut is_kept = true;
        match name {
            "sheetData" => {
                self.prefix = Some(element.0.name().as_ref().trim_end_matches("sheetData").to_owned());
                // An empty sheet has one tag that closes itself. This change of no attribute has it written anew as two.
                changes.push(("", None));
            }
            "row" if is_in_cells => {
                self.next = (element.number("r").unwrap_or(self.next.0.saturating_add(1)), 0);
                self.add_rows_before(self.next.0);
                let row = self.shift().row(self.next.0);
                // The first cell of a shared formula may be in a row that goes, so that row is still gone through.
                self.note_line(row);
                changes.extend([("r", row.map(|row| row.to_string())), ("spans", None)]);
            }
            "c" if is_in_cells => {
                let column = element.get("r").as_deref().and_then(Area::named).map_or(self.next.1, |own| own.first().1);
                self.add_cells_before(column);
                (self.next.1, self.is_stale) = (column.saturating_add(1), false);
                let place = self.shift().place((self.next.0, column));
                self.note_line(place.map(|(_, column)| column));
                changes.push(("r", place.map(|(row, column)| format!("{}{row}", letters_of(column)))));
            }
            "col"
                if let Some((first @ 1.., last @ 1..)) =
                    element.number::<u32>("min").zip(element.number::<u32>("max")) =>
            {
                for (first, last) in self.shift().columns(first - 1, last - 1) {
                    let ends = [("min", first), ("max", last)].map(|(key, at)| (key, Some((at + 1).to_string())));
                    self.note_line(Some(first));
                    self.add_tag(element.0.name().as_ref(), element, &ends);
                    self.out.insert(self.out.len() - 1, '/');
                }
                is_kept = false;
            }
            // Excel calls a workbook damaged if its table and its sheet do not have the same heading.
            "tableColumn" => {
                let heading = self.job.entries.get(&self.next).filter(|own| **own != Entry::Empty);
                changes.extend(heading.map(|own| ("name", Some(own.text().replace('\n', "_x000a_")))));
                self.next.1 = self.next.1.saturating_add(1);
            }
            "v" => is_kept = !(is_in_cells && self.is_stale),
            "f" if element.get("t").is_some_and(|kind| kind == "shared") => {
                changes.extend([("t", None), ("ref", None), ("si", None)])
            }
            "calcPr" => changes.push(("calcId", None)),
            "dimension" => is_kept = false,
            "Relationship" => is_kept = !element.get("Type").is_some_and(|kind| kind.ends_with("/calcChain")),
            "Override" => is_kept = !element.get("ContentType").is_some_and(|kind| kind.ends_with(".calcChain+xml")),
            _ if LISTS.contains(&name) => changes.push(("count", None)),
            _ => {
                for (key, list) in ["ref", "sqref"].into_iter().filter_map(|key| Some((key, element.get(key)?))) {
                    let (area, left) = (Area::named(&list), self.areas(&list));
                    if let Some(area) =
                        area.filter(|_| name == "table" && element.flag("headerRowCount") != Some(false))
                    {
                        self.next = area.first();
                    }
                    let is_parted = self.job.is_on_it && area.is_some_and(|own| self.job.parted.contains(&own));
                    let is_one_cell = Area::named(&left).is_some_and(|own| own.first() == own.last());
                    is_kept = !(left.is_empty() && !self.open.is_empty()
                        || name == "mergeCell" && (is_one_cell || is_parted));
                    changes.extend((!left.is_empty()).then_some((key, Some(left))));
                }
            }
        }
        if !is_kept {
            self.skipped = 1;
            return;
        }
        self.formula = FORMULAS.contains(&name).then(|| (String::new(), element.number("si")));
        let start = self.out.len();
        let rewritten = (!changes.is_empty() || self.formula.is_some()).then(|| element.0.name().as_ref().to_owned());
        match &rewritten {
            Some(name) => self.add_tag(name, element, &changes),
            None => self.out += written,
        }
        self.open.push(Open { rewritten, tag: (start, self.out.len()), lines: Vec::new() });
    }

    /// Notes that a row or a column with this new number starts here.
    fn note_line(&mut self, number: Option<u32>) {
        let line = number.filter(|_| self.shift().reorders()).map(|number| (number, self.out.len()));
        self.open.last_mut().into_iter().for_each(|parent| parent.lines.extend(line));
    }

    /// Puts the lines that were last written in the order of their numbers, which a workbook must have.
    fn sort(&mut self, lines: &[(u32, usize)]) {
        let ends = lines.iter().skip(1).map(|(_, start)| *start).chain([self.out.len()]);
        let mut pieces =
            Vec::from_iter(lines.iter().zip(ends).map(|((number, start), end)| (number, &self.out[*start..end])));
        pieces.sort_by_key(|(number, _)| **number);
        let sorted = String::from_iter(pieces.into_iter().map(|(_, piece)| piece));
        self.out.replace_range(self.out.len() - sorted.len().., &sorted);
    }

    /// Writes an opening tag, with some attributes changed or left out.
    fn add_tag(&mut self, name: &str, element: Element, changes: &[(&str, Option<String>)]) {
        self.out.extend(["<", name]);
        for own in element.0.attributes().with_checks(false).flatten() {
            if changes.iter().all(|(key, _)| *key != own.key.as_ref()) {
                self.out += &format!(" {}=\"{}\"", own.key.as_ref(), own.value.replace('"', "&quot;"));
            }
        }
        self.out
            .extend(changes.iter().filter_map(|(key, value)| Some(format!(" {key}=\"{}\"", escape(value.as_ref()?)))));
        self.out.push('>');
    }

    fn close(&mut self, name: &str, written: &str) {
        let Some(Open { rewritten, tag, lines }) = self.open.pop() else { return };
        self.sort(&lines);
        let is_in_cells = self.prefix.is_some();
        if let Some((text, shares)) = self.formula.take() {
            let text = if name == "sqref" { self.areas(&text) } else { self.moved(text, shares) };
            self.out += &escape(text);
        }
        let place = (self.next.0, self.next.1.saturating_sub(1));
        match name {
            "c" if is_in_cells && let Some(entry) = self.job.entries.remove(&place) => {
                let style =
                    self.out[tag.0..tag.1].split(" s=\"").nth(1).and_then(|rest| rest.split('"').next()?.parse().ok());
                self.out.truncate(tag.0);
                return self.add_cell(place, &entry, style);
            }
            "c" if is_in_cells && self.shift().column(place.1).is_none() => return self.out.truncate(tag.0),
            "row" if is_in_cells && self.shift().row(self.next.0).is_none() => return self.out.truncate(tag.0),
            "row" if is_in_cells => self.add_cells_before(u32::MAX),
            "sheetData" => {
                self.add_rows_before(u32::MAX);
                self.prefix = None;
            }
            _ if LISTS.contains(&name) && self.out[tag.1..].trim().is_empty() => return self.out.truncate(tag.0),
            _ => {}
        }
        self.out += &rewritten.map_or_else(|| written.to_owned(), |name| format!("</{name}>"));
    }

    /// A formula after the edit. One that cells shared becomes each cell's own, as they may no longer be alike.
    fn moved(&mut self, mut text: String, shares: Option<u32>) -> String {
        let place = (self.next.0, self.next.1.saturating_sub(1));
        self.shared.fill_in(shares, place, &mut text);
        let (has_references, lower) = (Cell::new(false), text.to_lowercase());
        references::changed(&text, |_, area| Some(area).inspect(|_| has_references.set(true)));
        self.is_stale =
            has_references.get() || text.contains('[') || self.job.names.iter().any(|name| lower.contains(name));
        self.job.shift.formula(&text, self.job.sheet, self.job.is_on_it)
    }

    /// Writes the rows that only the edit has, up to this one.
    fn add_rows_before(&mut self, end: u32) {
        let (prefix, present) = (self.prefix.clone().unwrap_or_default(), self.next);
        while let Some((row, _)) = self.job.entries.keys().next().copied().filter(|(row, _)| *row < end) {
            self.out += &format!("<{prefix}row r=\"{row}\">");
            self.next.0 = row;
            self.add_cells_before(u32::MAX);
            self.out += &format!("</{prefix}row>");
        }
        self.next = present;
    }

    /// Writes the cells of the present row that only the edit has, up to this column.
    fn add_cells_before(&mut self, end: u32) {
        while let Some(first) =
            self.job.entries.first_entry().filter(|own| own.key().0 == self.next.0 && own.key().1 < end)
        {
            let (place, entry) = first.remove_entry();
            self.add_cell(place, &entry, None);
        }
    }

    fn add_cell(&mut self, (row, column): (u32, u32), entry: &Entry, style: Option<u32>) {
        let own = self.prefix.as_deref().unwrap_or_default();
        let (kind, inner) = match entry {
            Entry::Empty => ("", String::new()),
            Entry::Text(text) => (
                " t=\"inlineStr\"",
                format!("<{own}is><{own}t xml:space=\"preserve\">{}</{own}t></{own}is>", stored(text)),
            ),
            Entry::Number(number) => ("", format!("<{own}v>{number}</{own}v>")),
            Entry::Formula(text) if let Some(formula) = as_stored(&text[1..]) => {
                ("", format!("<{own}f>{}</{own}f>", escape(formula)))
            }
            // A spreadsheet would call the whole file damaged for a formula that it cannot read. As text, it means
            // the same to a table.
            Entry::Formula(text) => return self.add_cell((row, column), &Entry::Text(text.clone()), style),
        };
        let style = style.map(|style| format!(" s=\"{style}\"")).unwrap_or_default();
        self.out += &format!("<{own}c r=\"{}{row}\"{style}{kind}>{inner}</{own}c>", letters_of(column));
    }
}
