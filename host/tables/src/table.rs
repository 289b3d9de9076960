//! A file's tables as one rule, and what can be told of it without proving anything.

use std::collections::BTreeSet;

use pointsman_base::Hit;
use pointsman_table_lang::book::{self, Book, DEFAULT_TAG, Spot, Subject};
use pointsman_table_lang::formula::Node;
use pointsman_table_lang::path::FieldPath;

/// A decision table, with the sheets that feed it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table(pub(crate) Book);

/// A heading or a formula that names a field of the scope.
pub struct Mention<'a> {
    /// The field, as it is spelt there.
    pub path: &'a FieldPath,
    /// The whole heading, unless it is a formula that names the field.
    pub heading: Option<&'a str>,
    /// The sheet and the cell of that heading or formula, as far as they are known.
    pub place: pointsman_base::Place,
}

/// What a schema says of a field that a table names.
pub struct Meaning {
    /// The field, as the schema spells it.
    pub path: FieldPath,
    /// Whether a scope may lack it.
    pub may_be_missing: bool,
    /// Whether it may be null.
    pub may_be_null: bool,
}

/// The place of a cell, without its file.
pub(crate) fn place_of(sheets: &[String], spot: Spot) -> pointsman_base::Place {
    let mut place = pointsman_base::Place::default();
    (place.sheet, place.cell, place.row) = (sheets.get(spot.sheet).cloned(), Some(spot.to_string()), Some(spot.row));
    place
}

impl Table {
    /// The table that gives the answer.
    fn last(&self) -> &book::Table {
        &self.0.tables[self.0.tables.len() - 1]
    }

    /// Which rows of its last sheet decide.
    pub fn hit(&self) -> Hit {
        if self.last().takes_all { Hit::All } else { Hit::First }
    }

    /// The same table, whose last sheet has this hit policy if one is given.
    #[must_use]
    pub fn with_hit(mut self, hit: Option<Hit>) -> Self {
        if let Some((last, hit)) = self.0.tables.last_mut().zip(hit) {
            last.takes_all = hit == Hit::All;
        }
        self
    }

    /// Whether it was stored as format 1. Its keys must then be spelt exactly, and a missing field is only unequal.
    pub fn is_lenient(&self) -> bool {
        self.0.is_lenient
    }

    /// The names of its workbook's sheets.
    pub fn sheets(&self) -> &[String] {
        &self.0.sheets
    }

    /// Asks what each heading and formula means by a field, and takes the answer where there is one.
    #[must_use]
    pub fn with_meanings(mut self, mut ask: impl FnMut(Mention) -> Option<Meaning>) -> Self {
        let Book { tables, nodes, sheets, .. } = &mut self.0;
        for book::Table { sheet, top, columns, .. } in tables {
            for column in columns {
                let Subject::Field(path) = &mut column.subject else { continue };
                let place = (*top > 0).then(|| place_of(sheets, Spot { sheet: *sheet, row: *top, column: column.at }));
                let mention = Mention { path, heading: Some(&column.heading), place: place.unwrap_or_default() };
                if let Some(meaning) = ask(mention) {
                    (*path, column.may_be_missing, column.may_be_null) =
                        (meaning.path, meaning.may_be_missing, meaning.may_be_null);
                }
            }
        }
        let mut spots = vec![None; nodes.len()];
        for (id, node) in nodes.iter().enumerate().rev() {
            let spot = node.spot().or(spots[id]);
            node.parts().iter().for_each(|part| spots[*part] = spot.or(spots[*part]));
        }
        for (node, spot) in nodes.iter_mut().zip(spots) {
            let Node::Field(path) = node else { continue };
            let place = spot.map(|spot| place_of(sheets, spot)).unwrap_or_default();
            if let Some(meaning) = ask(Mention { path, heading: None, place }) {
                *path = meaning.path;
            }
        }
        self
    }

    /// Each column that tests a field, as that field, its heading and the values that its cells name.
    pub fn tested_fields(&self) -> impl Iterator<Item = (&FieldPath, &str, impl Iterator<Item = &book::Literal>)> {
        self.0.tables.iter().flat_map(|table| &table.columns).filter_map(|column| {
            let Subject::Field(path) = &column.subject else { return None };
            let tests = column.conditions.iter().flat_map(book::Condition::tests);
            Some((path, column.heading.as_str(), tests.flat_map(book::Test::literals)))
        })
    }

    /// Each field that its headings and formulas name.
    pub fn fields(&self) -> impl Iterator<Item = &FieldPath> {
        self.0.fields()
    }

    /// The name of each table's sheet, with the numbers of its rows as the spreadsheet counts them.
    pub fn rows(&self) -> impl Iterator<Item = (Option<&str>, Vec<u32>)> {
        let numbers = |table: &book::Table| table.rows.iter().map(|row| row.number).collect();
        self.0.tables.iter().enumerate().map(move |(place, table)| (self.0.name_of(place), numbers(table)))
    }

    /// Each different list of tags that a row of its last sheet can give.
    pub fn tag_lists(&self) -> BTreeSet<&[String]> {
        let mut lists = BTreeSet::new();
        for row in &self.last().rows {
            if row.choice.is_some() { lists.extend(row.tags.chunks(1)) } else { _ = lists.insert(&row.tags[..]) }
        }
        lists
    }

    /// Every tag that it can give, the default too.
    pub fn tags(&self) -> Vec<String> {
        let own = self.last().rows.iter().flat_map(|row| &row.tags).map(String::as_str);
        BTreeSet::from_iter(own.chain([DEFAULT_TAG])).into_iter().map(str::to_owned).collect()
    }

    /// Whether it gives more than tags.
    pub fn has_outputs(&self) -> bool {
        !self.last().outputs.is_empty()
    }
}
