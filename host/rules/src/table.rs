//! A decision table as a rule's source.

use std::collections::BTreeSet;
use std::path::Path;

use pointsman_base::{Finding, Place};
use pointsman_tables::{Code, DEFAULT_TAG, Table, bare_name, is_no_table};
use serde_json::Value;

use crate::{Error, ErrorKind, Files, Hit, Language, Limits, RuleKind, Source, TagSet, digest_of};

/// A table of format 1 was stored as three modules: this one in JavaScript, an index, and the table itself.
const FORMAT_1_MODULE: &str = "sha256:77d394ec888a55bda4e56305e1ff1c3b5ceb682037f138f433616a4a2df3fa30";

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

/// The source that runs a table. `name` is what messages call it.
pub fn source_of(name: &str, table: &Table) -> Source {
    Source::new(Language::Table, name, "").with_table(table.to_stored(), table.sheets())
}

/// The table that a source is, if it is one. That is all that runs of it, so what is proved of it holds for the rule.
pub fn in_source(source: &Source) -> Option<Table> {
    match (source.language(), source.parts()) {
        (Language::Table, [.., only]) => Some(Table::from_stored(&only.source)?.with_hit(source.stated_hit())),
        (Language::JavaScript, [runs, _, stored]) if digest_of(runs.source.as_bytes()) == FORMAT_1_MODULE => {
            Table::from_format_1(&stored.source)
        }
        _ => None,
    }
}

/// Today's source for a table of format 1. It gives the same answers.
pub(crate) fn migrated(source: &Source) -> Option<Source> {
    let table = (source.language() != Language::Table).then(|| in_source(source)).flatten()?;
    Some(source.clone().with_table(table.to_stored(), table.sheets()))
}

/// Proves a table before it goes live. It fails if a row can never fire, and else gives the gaps. Any other rule
/// passes, and so does a table that an earlier release has accepted.
pub fn vet(source: &Source) -> Result<Vec<Finding>, Error> {
    let Some(table) = in_source(source).filter(|table| !table.is_lenient()) else { return Ok(Vec::new()) };
    let findings = table.check(source.shape()).findings;
    let of_code = |code: Code| {
        let such = findings.iter().filter(move |own| own.code == code);
        Vec::from_iter(such.map(|own| own.at(Place::in_file(&source.parts()[0].name))))
    };
    match of_code(Code::NeverFires) {
        dead if dead.is_empty() => Ok(of_code(Code::Gap)),
        dead => Err(Error::listing(ErrorKind::Compile, dead)),
    }
}

/// The keys by which a scope has a field that a table names.
pub fn keys_in(scope: &Value, mut names: Vec<String>) -> Vec<String> {
    let mut value = scope;
    for name in &mut names {
        let Some(members) = value.as_object() else { break };
        let near = || members.iter().find(|(key, _)| bare_name(key) == bare_name(name));
        let Some((key, member)) = members.get_key_value(&*name).or_else(near) else { break };
        (*name, value) = (key.clone(), member);
    }
    names
}

pub(crate) fn tag_sets(table: &Table) -> Vec<TagSet> {
    let mut sets = match table.hit() {
        Hit::First => table.tag_lists().into_iter().map(|tags| TagSet::new(tags.to_vec(), true)).collect(),
        _ => vec![TagSet::new(
            Vec::from_iter(BTreeSet::from_iter(table.tag_lists().into_iter().flatten().cloned())),
            false,
        )],
    };
    sets.push(TagSet::new(vec![DEFAULT_TAG.to_owned()], true));
    sets
}
