//! A decision table as a rule's source: the module that decides for any table, its index, and the table itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pointsman_base::Setting;
use pointsman_shape::Shape;
use pointsman_source::{Import, Linked, Mention, Mentions, ModuleKind, Step};
use pointsman_tables::{
    DEFAULT_TAG, FieldPath, Hit, INDEX_IMPORT, RUNTIME, STORED_FILES, Table, fields_in, is_named_like_a_table,
};

use crate::source::Module;
use crate::{Error, ErrorKind, Limits, Schema, Source, TagSet, disk, schema};

/// A workbook may unpack to this many times the limit on its file, as a bundle may.
const UNPACKING: usize = 8;

impl From<pointsman_tables::Error> for Error {
    fn from(error: pointsman_tables::Error) -> Self {
        use pointsman_tables::Error::{Mistakes, NoHeadings, TooMany, UnpacksTooFar, Unreadable};
        match error {
            Unreadable { .. } | NoHeadings { .. } => Self::input(error.to_string()),
            Mistakes(_) => Self::new(ErrorKind::Compile, error.to_string()),
            TooMany { .. } => Self::new(ErrorKind::Limit, error.to_string()),
            UnpacksTooFar { .. } => {
                Self::new(ErrorKind::Limit, format!("{error} ({UNPACKING} times {})", Setting::ProjectSize))
            }
        }
    }
}

pub(crate) fn parse(name: &str, bytes: &[u8], limits: &Limits) -> Result<Table, pointsman_tables::Error> {
    Table::read(name, bytes, limits.project.saturating_mul(UNPACKING))
}

/// Reads a table's file.
pub fn read_table(path: &Path, limits: &Limits) -> Result<Table, Error> {
    let bytes = disk::read(path, limits.project, Setting::ProjectSize)?;
    Ok(parse(&path.display().to_string(), &bytes, limits)?)
}

/// Whether a file is meant as a table, sound or not. Most `.csv` files are only data.
pub fn is_meant_as_a_table(path: &Path) -> bool {
    let limits = Limits::default();
    let bytes = is_named_like_a_table(path).then(|| disk::read(path, limits.project, Setting::ProjectSize).ok());
    let read = bytes.flatten().map(|bytes| parse(&path.display().to_string(), &bytes, &limits));
    read.is_some_and(|read| !matches!(read, Err(pointsman_tables::Error::NoHeadings { .. })))
}

fn linked() -> [Linked; 3] {
    let imports = BTreeMap::from([(INDEX_IMPORT.to_owned(), Import::Module(1))]);
    let json = Linked { kind: ModuleKind::Json, ..Linked::default() };
    [Linked { imports, ..Linked::default() }, json.clone(), json]
}

fn modules_of(name: &str, table: &Table) -> Vec<Module> {
    let names = [""].into_iter().chain(STORED_FILES).map(|ending| format!("{name}{ending}"));
    let texts = [RUNTIME.clone()].into_iter().chain(table.lower());
    let module = |((name, source), linked)| Module { name, source, v0: None, linked: Some(Box::new(linked)) };
    names.zip(texts).zip(linked()).map(module).collect()
}

impl Source {
    pub(crate) fn of_table(name: &str, table: &Table) -> Self {
        Self::of_linked(modules_of(name, table))
    }

    /// The same decision table, with this hit policy. It is an error for any other rule.
    pub fn hit(mut self, hit: Hit) -> Result<Self, Error> {
        let mut table = self.table().ok_or_else(|| Error::input("only a table has a hit policy"))?;
        table.hit = hit;
        self.modules = modules_of(&self.modules[0].name, &table);
        Ok(self)
    }

    /// Whether it runs our module for tables. What that is given may still not be what `table` would lower to.
    pub(crate) fn runs_a_table(&self) -> bool {
        self.modules.first().is_some_and(|first| first.source == *RUNTIME)
            && self.modules.iter().map(|module| module.linked.as_deref()).eq(linked().iter().map(Some))
    }

    pub(crate) fn fields_of_table(&self) -> Option<Vec<Vec<String>>> {
        let fields = self.runs_a_table().then(|| fields_in(&self.modules[1].source)).flatten()?;
        Some(fields.into_iter().map(|FieldPath(keys)| keys).collect())
    }

    pub(crate) fn table(&self) -> Option<Table> {
        let [_, index, stored] = &self.modules[..] else { return None };
        self.runs_a_table().then(|| Table::lowered_to([&index.source, &stored.source])).flatten()
    }
}

/// A line of our module would mean nothing to a table's author. The message names the row.
pub(crate) fn in_its_terms(error: Error, source: Option<&Source>) -> Error {
    match source.filter(|source| source.runs_a_table()).zip(error.message.strip_prefix("TypeError: ")) {
        Some((source, why)) => {
            Error::new(error.kind, format!("`{}`: {}", source.modules[0].name, why.lines().next().unwrap_or_default()))
        }
        None => error,
    }
}

/// The table that a source is, if it is one.
pub fn table_of(source: &Source) -> Option<Table> {
    source.table()
}

pub(crate) fn tag_sets(table: &Table) -> Vec<TagSet> {
    let mut sets = match table.hit {
        Hit::First => table.tag_lists().into_iter().map(|tags| TagSet::new(tags.to_vec(), true)).collect(),
        _ => vec![TagSet::new(
            Vec::from_iter(BTreeSet::from_iter(table.tag_lists().into_iter().flatten().cloned())),
            false,
        )],
    };
    sets.push(TagSet::new(vec![DEFAULT_TAG.to_owned()], true));
    sets
}

/// From a scope to a field. An index stands for any item.
pub fn steps_to(FieldPath(keys): &FieldPath) -> Vec<Step> {
    let step = |key: &String| if key.parse::<u32>().is_ok() { Step::Each } else { Step::Member(key.clone()) };
    keys.iter().map(step).collect()
}

/// What a schema says of these fields of the scope at `within`.
pub fn shape_for<'a>(
    schema: &Schema,
    within: &[Step],
    fields: impl Iterator<Item = &'a FieldPath>,
) -> Result<Shape, Error> {
    let paths = fields.map(|field| [within, &steps_to(field)].concat()).collect();
    let read = Mention { module: 0, offset: 0, paths, is_sure: true };
    let mut shape = schema::shape_of(schema, &Mentions { reads: vec![read], ..Mentions::default() })?;
    let mut is_sure = true;
    for step in within {
        shape = match step {
            Step::Member(name) => shape.members.remove(name).or(shape.others.map(|others| *others)),
            Step::Each => shape.items.map(|items| *items),
        }
        .unwrap_or_default();
        is_sure &= shape.required || *step == Step::Each;
    }
    // A node whose scope is missing sees `{}`.
    shape.members.values_mut().for_each(|member| member.required &= is_sure);
    Ok(shape)
}

/// A message for each heading that names what the schema lacks.
pub fn unknown_headings(table: &Table, schema: &Schema) -> Vec<String> {
    let lack = |field| Some(format!("in the heading `{field}`, {}", schema::lack_in_scope(schema, &steps_to(field))?));
    table.fields().filter_map(lack).collect()
}
