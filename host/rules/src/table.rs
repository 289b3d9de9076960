//! A decision table as a rule's source: the module that decides for any table, its index, and the table itself.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pointsman_base::{Finding, Place};
use pointsman_contract::shape::Shape;
use pointsman_contract::source::{Import, Linked, Mention, Mentions, ModuleKind, Step};
use pointsman_sandbox::Module;
use pointsman_tables::{
    DEFAULT_TAG, FieldPath, Hit, INDEX_IMPORT, RUNTIME, STORED_FILES, Table, fields_in, is_no_table,
};

use crate::{Call, Error, Files, Limits, RuleKind, Schema, Source, TagSet, schema};

/// Reads a table's file.
pub fn read(files: &Files, path: &Path, limits: &Limits) -> Result<Table, Error> {
    let limit = RuleKind::Table.size_limit(limits);
    Table::read(&path.display().to_string(), &files.read(path, limit)?, limit)
}

/// Whether a file is meant as a table, sound or not. Most `.csv` files are only data.
pub fn is_meant_as_one(files: &Files, path: &Path) -> bool {
    RuleKind::Table.names(path)
        && files.is_file(path)
        && !read(files, path, &Limits::default()).is_err_and(|why| is_no_table(&why))
}

fn linked() -> [Linked; 3] {
    let imports = BTreeMap::from([(INDEX_IMPORT.to_owned(), Import::Module(1))]);
    let json = Linked { kind: ModuleKind::Json, ..Linked::default() };
    [Linked { imports, ..Linked::default() }, json.clone(), json]
}

/// The source that runs a table. `name` is what messages call it.
pub fn source_of(name: &str, table: &Table) -> Source {
    let names = [""].into_iter().chain(STORED_FILES).map(|ending| format!("{name}{ending}"));
    let texts = [RUNTIME.clone()].into_iter().chain(table.lower());
    let module = |((name, source), linked)| Module { name, source, v0: None, linked: Some(Box::new(linked)) };
    Source::of_linked(names.zip(texts).zip(linked()).map(module).collect())
}

/// Whether a source runs our module for tables. Its index may still not be what its table would be lowered to.
pub(crate) fn is_run_by(source: &Source) -> bool {
    source.parts().first().is_some_and(|first| first.source == *RUNTIME)
        && source.parts().iter().map(|module| module.linked.as_deref()).eq(linked().iter().map(Some))
}

/// The fields that a table's source reads, each as a list of names.
pub(crate) fn fields_of(source: &Source) -> Option<Vec<Vec<String>>> {
    let fields = is_run_by(source).then(|| fields_in(&source.parts()[1].source)).flatten()?;
    Some(fields.into_iter().map(|FieldPath(keys)| keys).collect())
}

/// The table that a source was made of, if it was made of one.
pub fn in_source(source: &Source) -> Option<Table> {
    let [_, index, stored] = source.parts() else { return None };
    is_run_by(source).then(|| Table::lowered_to([&index.source, &stored.source])).flatten()
}

/// The source of a table's twin, whose rows give their own numbers.
pub(crate) fn numbered(source: &Source) -> Option<Source> {
    let twin = source_of(&source.parts().first()?.name, &in_source(source)?.numbered());
    Some(source.shape().into_iter().fold(twin, |twin, shape| twin.with_scope(Some(shape.clone()))))
}

/// A table has no settings. Its module, whose text stored tables are known by, would give other values for data with
/// a member `$rows`, so data that could hold such a name is kept from it.
pub(crate) fn without_settings<'a, 'b>(call: &'a Call<'b>) -> Cow<'a, Call<'b>> {
    if call.given_data().contains(['$', '\\']) { Cow::Owned(call.clone().data("{}")) } else { Cow::Borrowed(call) }
}

/// A line of our module would mean nothing to a table's author, so the error names her file, and its message the row.
pub(crate) fn in_its_terms(error: Error, source: Option<&Source>) -> Error {
    let Some((source, why)) = source.zip(error.message.strip_prefix("TypeError: ")) else { return error };
    let name = &source.parts()[0].name;
    Error::of(error.kind, format!("`{name}`: {}", why.lines().next().unwrap_or_default())).at(Place::in_file(name))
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

/// The steps from a scope to a field. An index stands for any item.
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

/// A finding for each heading that names what the schema lacks. `place` is the table's.
pub fn unknown_headings(table: &Table, schema: &Schema, place: &Place) -> Vec<Finding> {
    let lack = |field| Some(format!("in the heading `{field}`, {}", schema::lack_in_scope(schema, &steps_to(field))?));
    table.fields().filter_map(lack).map(|why| Finding::error(schema::UNKNOWN_MEMBER, why, place.clone())).collect()
}
