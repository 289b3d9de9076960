//! What a formula's names and references stand for.

use std::collections::{HashMap, HashSet};

use pointsman_table_lang::book::{Literal, Outlet, Spot, Subject};
use pointsman_table_lang::formula::{Id, Node};
use pointsman_table_lang::number::Number;
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::text::bare_name;

use super::graph::Graph;
use super::parse::{Builder, Parsed, parse};
use super::references::Area;
use super::tokens::{self, Dialect, Token};
use crate::file::{Content, Document, Sheet};
use crate::mistake::Mistake;
use crate::values::{Notation, Value};

type Corners = [(u32, u32); 2];

/// What other sheets can know of a table.
pub(crate) struct Head {
    pub(crate) sheet: usize,
    /// Its place among the tables that run. That of a hidden sheet has none.
    pub(crate) table: Option<usize>,
    pub(crate) has_tags: bool,
    pub(crate) outputs: Vec<String>,
}

/// What is read only once. Whatever is asked for while it is being read refers to itself.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Source {
    Cell(Spot),
    Range(usize, Corners),
    /// A defined name by its place, as one sheet sees it.
    Name(usize, usize),
}

pub(crate) struct Formulas<'a> {
    document: &'a Document,
    notation: &'a Notation,
    heads: &'a [Head],
    pub(crate) graph: Graph,
    /// The place of each defined name, by its spelling in small letters and the sheet that it is limited to.
    names: HashMap<(String, Option<usize>), usize>,
    /// The bare spellings of the names that are no fields.
    constants: HashSet<String>,
    /// The place of each sheet, by its name in small letters.
    sheets: HashMap<String, usize>,
    /// Each table, by its sheet's bare name.
    tables: HashMap<String, &'a Head>,
    /// The fields that are named on the sheet `Example`, by their place among the names and by their cells.
    samples: HashSet<usize>,
    sample_cells: HashMap<(usize, Corners), FieldPath>,
    /// The last row and the last column that each sheet uses.
    extents: Vec<(u32, u32)>,
    known: HashMap<Source, Result<Id, Mistake>>,
}

/// The formulas of one sheet.
struct OnSheet<'f, 'a>(&'f mut Formulas<'a>, usize);

impl<'a> Formulas<'a> {
    pub(crate) fn new(document: &'a Document, notation: &'a Notation, heads: &'a [Head]) -> Self {
        let extent = |sheet: &Sheet| {
            let columns = sheet.lines.values().filter_map(|line| line.keys().next_back());
            (sheet.lines.keys().next_back().map_or(0, |row| *row), columns.max().map_or(0, |column| *column))
        };
        let mut formulas = Self {
            document,
            notation,
            heads,
            graph: Graph::new(),
            names: HashMap::new(),
            constants: HashSet::new(),
            sheets: document.sheets.iter().map(|sheet| sheet.name.to_lowercase()).zip(0..).collect(),
            tables: heads
                .iter()
                .map(|head| (bare_name(&document.sheets[head.sheet].name).into_owned(), head))
                .collect(),
            samples: HashSet::new(),
            sample_cells: HashMap::new(),
            extents: document.sheets.iter().map(extent).collect(),
            known: HashMap::new(),
        };
        for (place, defined) in document.names.iter().enumerate() {
            formulas.names.insert((defined.name.to_lowercase(), defined.sheet), place);
            if let Ok([Token::Cells(Some(sheet), area, _)]) = tokens::of(&defined.formula, Dialect::Stored).as_deref()
                && let Some(sheet) = formulas.sheet_named(sheet).filter(|own| document.sheets[*own].is_example())
                && !defined.name.starts_with("_xlnm")
            {
                formulas.samples.insert(place);
                formulas
                    .sample_cells
                    .extend(FieldPath::parse(&defined.name).map(|path| ((sheet, [area.first(), area.last()]), path)));
            } else {
                formulas.constants.insert(bare_name(&defined.name).into_owned());
            }
        }
        formulas
    }

    fn sheet_named(&self, name: &str) -> Option<usize> {
        self.sheets.get(&name.to_lowercase()).copied()
    }

    /// The place of the name that a sheet knows by this spelling.
    fn defined(&self, sheet: usize, name: &str) -> Option<usize> {
        [Some(sheet), None].into_iter().find_map(|within| self.names.get(&(name.to_lowercase(), within))).copied()
    }

    /// Whether the workbook defines exactly this name.
    pub(crate) fn defines(&self, sheet: usize, name: &str) -> bool {
        !self.names.is_empty() && self.defined(sheet, name).is_some_and(|place| self.document.names[place].name == name)
    }

    /// The output that a path names, if it names one of another sheet.
    pub(crate) fn outlet(&self, sheet: usize, FieldPath(keys): &FieldPath) -> Result<Option<Outlet>, Mistake> {
        let Some((first, rest)) = keys.split_first().filter(|_| keys.len() > 1 && self.heads.len() > 1) else {
            return Ok(None);
        };
        let name_of = |head: &Head| &self.document.sheets[head.sheet].name;
        let Some(head) = self.tables.get(&*bare_name(first)).filter(|head| head.sheet != sheet) else {
            return Ok(None);
        };
        let wanted = rest.join(".");
        let exact = head.outputs.iter().position(|name| *name == wanted);
        let output = exact.or_else(|| head.outputs.iter().position(|name| bare_name(name) == bare_name(&wanted)));
        let is_later = head.sheet > sheet && self.heads.iter().any(|own| own.sheet == sheet);
        match head.table {
            _ if output.is_none() && !(head.has_tags && bare_name(&wanted) == "tags") => Ok(None),
            Some(table) if !is_later => Ok(Some(Outlet { table, output })),
            // The scope may well have an `order.total` beside a later sheet `Order` that gives a total.
            _ if is_later && name_of(head) != first => Ok(None),
            _ => Err(Mistake::LaterSheet(keys.join("."))),
        }
    }

    fn typed(&self) -> Dialect {
        if self.notation.may_group_with_points.get() { Dialect::Continental } else { Dialect::Typed }
    }

    fn parsed(&mut self, sheet: usize, text: &str, dialect: Dialect, depth: usize) -> Result<Parsed, Mistake> {
        parse(tokens::of(text, dialect)?, &mut OnSheet(self, sheet), depth)
    }

    /// Reads what follows a comparison's sign.
    pub(crate) fn of_text(&mut self, sheet: usize, text: &str) -> Result<Id, Mistake> {
        let Parsed { id, unknown } = self.parsed(sheet, text, self.typed(), 0)?;
        unknown.map_or_else(|| self.graph.folded(id), Err)
    }

    /// Reads a cell that is a formula. One that is a constant gives its value.
    pub(crate) fn of_content(&mut self, sheet: usize, content: &Content, depth: usize) -> Result<Id, Mistake> {
        let (dialect, stored) = match content {
            Content::Formula(formula) => (Dialect::Stored, formula.stored.as_ref()),
            _ => (self.typed(), None),
        };
        match (self.parsed(sheet, content.text().trim_start_matches(['=', '＝']), dialect, depth)?, stored) {
            (Parsed { id, unknown: None }, _) => self.graph.folded(id),
            (Parsed { id, .. }, Some(stored)) if self.graph.is_constant(id) => self.constant(Some(stored)),
            (Parsed { unknown: Some(why), .. }, _) => Err(why),
        }
    }

    /// Makes a formula that is no constant that of a cell, which errors in it then name.
    pub(crate) fn in_cell(&mut self, spot: Spot, content: &Content, id: Id) -> Result<Id, Mistake> {
        if self.graph.is_constant(id) {
            Ok(id)
        } else {
            self.graph.add(Node::Cell(spot, content.text().to_owned(), id))
        }
    }

    /// Makes a formula that of a heading. One that only copies a heading from elsewhere would test that text itself.
    pub(crate) fn as_heading(&mut self, spot: Spot, written: &str, id: Id) -> Result<Subject, Mistake> {
        match self.graph.node(id) {
            Node::Value(Literal::Text(_)) => Err(Mistake::BadHeading),
            Node::Field(path) => Ok(Subject::Field(path.clone())),
            Node::Output(outlet) => Ok(Subject::Output(*outlet)),
            _ => self.graph.add(Node::Cell(spot, written.to_owned(), id)).map(Subject::Formula),
        }
    }

    /// The value of a cell that is no formula. Text that would be refused as a test is only text here.
    fn constant(&mut self, content: Option<&Content>) -> Result<Id, Mistake> {
        let literal = match content {
            None => Literal::Missing,
            Some(Content::Doubtful(_, why)) if **why == Mistake::ZeroAsDash => Literal::Number(Number::default()),
            Some(Content::Number(text)) if let Some(number) = Number::plain(text) => Literal::Number(number),
            Some(other) => match (other.check()?.text(), self.notation.value(other.text())) {
                ("-" | "–" | "—", _) => Literal::Missing,
                (_, Ok(Value::Null)) => Literal::Null,
                (_, Ok(Value::Boolean(value))) => Literal::Boolean(value),
                (_, Ok(Value::Number(number))) => Literal::Number(number),
                (_, Ok(Value::Date(date))) => Literal::Date(date),
                (_, Ok(Value::Quoted(text))) => Literal::Text(text),
                (
                    _,
                    Err(
                        why @ (Mistake::DecimalsOrThousands
                        | Mistake::DressedNumber
                        | Mistake::OddDate
                        | Mistake::ErrorValue),
                    ),
                ) => return Err(why),
                (text, _) => Literal::Text(text.to_owned()),
            },
        };
        self.graph.add(Node::Value(literal))
    }

    fn once(&mut self, source: Source, read: impl FnOnce(&mut Self) -> Result<Id, Mistake>) -> Result<Id, Mistake> {
        if let Some(known) = self.known.get(&source) {
            return known.clone();
        }
        self.known.insert(source.clone(), Err(Mistake::Circular));
        let id = read(self);
        self.known.insert(source, id.clone());
        id
    }

    /// Reads any cell for its value. A mistake in it is given with its place.
    pub(crate) fn cell(&mut self, spot: Spot, depth: usize) -> Result<Id, Mistake> {
        let content = self.document.sheets[spot.sheet].get((spot.row, spot.column));
        let id = match content.filter(|own| own.is_formula()) {
            None => self.constant(content),
            Some(content) => self.once(Source::Cell(spot), |formulas| {
                formulas.of_content(spot.sheet, content, depth).and_then(|id| formulas.in_cell(spot, content, id))
            }),
        };
        id.map_err(|why| if matches!(why, Mistake::In(..)) { why } else { Mistake::In(spot, Box::new(why)) })
    }

    fn range(&mut self, sheet: usize, [(top, left), (bottom, right)]: Corners, depth: usize) -> Result<Id, Mistake> {
        let width = (right - left + 1) as usize;
        self.graph.make_room(width * (bottom - top + 1) as usize)?;
        let spots = (top..=bottom).flat_map(|row| (left..=right).map(move |column| Spot { sheet, row, column }));
        let items = spots.map(|spot| self.cell(spot, depth)).collect::<Result<_, _>>()?;
        self.graph.add(Node::Range(width, items))
    }

    /// What a name means that the workbook does not define as a constant.
    fn given(&mut self, sheet: usize, path: FieldPath) -> Result<Id, Mistake> {
        let below = |path: &FieldPath| FieldPath(path.0[1..].to_vec());
        let node = match (self.outlet(sheet, &path)?, &path.0[..]) {
            (Some(outlet), _) => Node::Output(outlet),
            (_, [first, _, ..]) if first.eq_ignore_ascii_case("data") => Node::Data(below(&path)),
            (_, [first, _, ..]) if first.eq_ignore_ascii_case("scope") => Node::Field(below(&path)),
            _ => Node::Field(path),
        };
        self.graph.add(node)
    }
}

impl OnSheet<'_, '_> {
    fn sheet(&self, name: Option<&str>) -> Result<usize, Mistake> {
        let Some(name) = name else { return Ok(self.1) };
        self.0.sheet_named(name).ok_or_else(|| Mistake::Reference(name.to_owned(), "which is no sheet of this file"))
    }
}

impl Builder for OnSheet<'_, '_> {
    fn add(&mut self, node: Node) -> Result<Id, Mistake> {
        self.0.graph.add(node)
    }

    fn name(&mut self, of_sheet: Option<&str>, path: FieldPath, depth: usize) -> Result<Id, Mistake> {
        let (sheet, name) = (self.sheet(of_sheet)?, path.to_string());
        let Self(formulas, own) = self;
        let defined = formulas.defined(sheet, &name);
        let Some(place) = defined.filter(|place| !formulas.samples.contains(place)) else {
            // A field is found whatever its spelling, so a near miss of a constant would let a scope override that.
            if defined.is_none() && formulas.constants.contains(&*bare_name(&name)) {
                return Err(Mistake::Reference(
                    name,
                    "but the workbook defines that name in another spelling, or for another sheet",
                ));
            }
            return formulas.given(*own, path);
        };
        let text = &formulas.document.names[place].formula;
        let is_relative = |token: &Token| matches!(token, Token::Cells(_, area, _) if !area.is_held());
        formulas.once(Source::Name(place, sheet), |formulas| {
            if tokens::of(text, Dialect::Stored)?.iter().any(is_relative) {
                return Err(Mistake::Reference(
                    name,
                    "which moves with its cell; define it with `$`, as in `Rates!$B$1`",
                ));
            }
            let Parsed { id, unknown } = formulas.parsed(sheet, text, Dialect::Stored, depth)?;
            unknown.map_or(Ok(id), Err)
        })
    }

    fn cells(&mut self, of_sheet: Option<&str>, area: Area, written: &str, depth: usize) -> Result<Id, Mistake> {
        let sheet = self.sheet(of_sheet)?;
        let Self(formulas, own) = self;
        let refused = |why| Err(Mistake::Reference(written.to_owned(), why));
        let (first, last, extent) = (area.first(), area.last(), formulas.extents[sheet]);
        let cells = &formulas.document.sheets[sheet];
        if let Some(path) = formulas.sample_cells.get(&(sheet, [first, last])) {
            return formulas.given(*own, path.clone());
        } else if cells.is_example() {
            return refused(
                "which is only a sample; give that cell the name of its field, or move a constant to another sheet",
            );
        } else if area.1.is_some() {
            // Past the cells that are used, one empty row or column stands for all.
            let last = (
                last.0.min(extent.0.saturating_add(1).max(first.0)),
                last.1.min(extent.1.saturating_add(1).max(first.1)),
            );
            let last = if area.0.row.is_some() && area.0.column.is_some() && area.last().0 - first.0 < 1_000 {
                area.last()
            } else {
                last
            };
            return formulas
                .once(Source::Range(sheet, [first, last]), |formulas| formulas.range(sheet, [first, last], depth));
        }
        // Fields such as `q1` and `tax2030` are spelt like cells.
        let may_be_a_field = !written.contains(['$', '!']) && written.contains(char::is_lowercase);
        match (cells.get(first), FieldPath::parse(written)) {
            (None, Some(path)) if may_be_a_field => formulas.given(*own, path),
            (Some(_), _) if may_be_a_field => {
                refused("which could be a cell or a field; write a cell in capitals, or `scope.` before a field")
            }
            (None, _) if first.0 > extent.0 || first.1 > extent.1 => {
                refused("which is an empty cell; write `scope.` before it if it is a field")
            }
            _ => formulas.cell(Spot { sheet, row: first.0, column: first.1 }, depth),
        }
    }
}
