//! The fields that a table names in its author's words, held against a schema.

use std::collections::VecDeque;

use pointsman_base::{Finding, Place};
use pointsman_contract::shape::{Shape, Types};
use pointsman_contract::source::{Mention, Mentions, Step};
use pointsman_tables::{FieldPath, Meaning, Table, bare_name};

use super::Schema;
use super::reads::{UNKNOWN_MEMBER, follow, lack_in_scope, shape_of};
use super::view::View;
use crate::Error;

/// A title is looked for among so many members, from the outermost on.
const MOST_TITLES: usize = 2_000;
const DEEPEST_TITLE: usize = 8;

/// A table whose fields are spelt as a schema spells them.
pub struct Fitted {
    /// The table.
    pub table: Table,
    /// The way from the scope to each field that it reads, with what names that field and where.
    reads: Vec<(Vec<Step>, String, Place)>,
}

/// When a table learns of a schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// It is built with it, and so finds a field by its title, and expects what the schema lets a scope leave out.
    Built,
    /// It runs without it, and is only checked against it.
    Checked,
}

/// The steps from a scope to a field. An index stands for any item.
pub fn steps_to(FieldPath(keys): &FieldPath) -> Vec<Step> {
    let step = |key: &String| if key.parse::<u32>().is_ok() { Step::Each } else { Step::Member(key.clone()) };
    keys.iter().map(step).collect()
}

/// The member that a heading finds: the one with its very name, or else the only one that is spelt in another way.
fn member_for<'a>(view: &View<'a>, key: &'a str) -> &'a str {
    let near = Vec::from_iter(view.names().into_iter().filter(|name| bare_name(name) == bare_name(key)));
    if let [only] = near[..] { only } else { key }
}

/// Follows a path as the engine would. It also gives its steps, and whether the schema lists all of them.
fn found<'a>(scope: &View<'a>, FieldPath(keys): &'a FieldPath, passes_lists: bool) -> (Meaning, Vec<Step>, bool) {
    let (mut view, mut steps, mut is_listed) = (scope.clone(), Vec::new(), true);
    let mut meaning = Meaning { path: FieldPath::default(), may_be_missing: false, may_be_null: false };
    for key in keys {
        let is_list = view.types().allows(Types::LIST) && !view.types().allows(Types::OBJECT);
        if key.parse::<u32>().is_ok() {
            meaning.path.0.push(key.clone());
            view = view.each();
            steps.push(Step::Each);
            continue;
        } else if is_list && passes_lists {
            view = view.items();
            steps.push(Step::Each);
        }
        let name = member_for(&view, key);
        is_listed &= view.lists(name);
        meaning.may_be_missing |= !view.required().is_some_and(|all| all.contains(name));
        meaning.path.0.push(name.to_owned());
        steps.push(Step::Member(name.to_owned()));
        view = view.member(Some(name));
    }
    meaning.may_be_missing &= is_listed;
    meaning.may_be_null = view.types() != Types::ANY && view.types().allows(Types::NULL);
    (meaning, steps, is_listed)
}

/// The path of each member that has a title, by that title's bare spelling.
fn titles(scope: &View) -> Vec<(String, FieldPath)> {
    let (mut all, mut pending) = (Vec::new(), VecDeque::from([(scope.clone(), Vec::new())]));
    let mut left = MOST_TITLES;
    while let Some((view, keys)) = pending.pop_front() {
        for name in view.names().into_iter().take(left) {
            left -= 1;
            let (member, keys) = (view.member(Some(name)), [&keys[..], &[name.to_owned()]].concat());
            all.extend(
                member.titles().into_iter().map(|title| (bare_name(title).into_owned(), FieldPath(keys.clone()))),
            );
            pending.extend((keys.len() < DEEPEST_TITLE).then_some((member, keys)));
        }
    }
    all
}

impl Fitted {
    /// `within` leads from the schema's value to the table's scope.
    pub fn new(table: Table, schema: &Schema, within: &[Step], binding: Binding) -> Self {
        let (root, is_lenient) = (schema.view(), table.is_lenient());
        let scope = follow(&root, within, false).ok().flatten().filter(|_| !is_lenient);
        let mut known_titles = None;
        let mut reads = Vec::new();
        let table = table.with_meanings(|pointsman_tables::Mention { path, heading, place }| {
            let named =
                heading.map_or_else(|| format!("the name `{path}`"), |heading| format!("the heading `{heading}`"));
            let Some(scope) = &scope else {
                reads.push((steps_to(path), named, place));
                return None;
            };
            let (mut meaning, mut steps, is_listed) = found(scope, path, heading.is_none());
            if !is_listed && binding == Binding::Built {
                let wanted = bare_name(&path.0.join(".")).into_owned();
                let titles = known_titles.get_or_insert_with(|| titles(scope));
                if let [(_, only)] = Vec::from_iter(titles.iter().filter(|(title, _)| *title == wanted))[..] {
                    (meaning, steps, _) = found(scope, only, false);
                }
            }
            reads.push((steps, named, place));
            Some(if binding == Binding::Built {
                meaning
            } else {
                Meaning { may_be_missing: false, may_be_null: false, ..meaning }
            })
        });
        Self { table, reads }
    }

    /// The way from the scope to each field that it reads.
    pub fn paths(&self) -> impl Iterator<Item = Vec<Step>> {
        self.reads.iter().map(|(steps, ..)| steps.clone())
    }

    /// A finding for each heading or formula of this file that names what the scope's schema lacks.
    pub fn lacks(&self, schema: &Schema, file: &str) -> Vec<Finding> {
        let lack = |(steps, named, place): &(Vec<Step>, String, Place)| {
            let mut place = place.clone();
            place.file = Some(file.to_owned());
            Some(Finding::error(UNKNOWN_MEMBER, format!("in {named}, {}", lack_in_scope(schema, steps)?), place))
        };
        self.reads.iter().filter_map(lack).collect()
    }
}

/// What a schema says of the fields at these paths from the scope at `within`.
pub fn shape_for(schema: &Schema, within: &[Step], paths: impl Iterator<Item = Vec<Step>>) -> Result<Shape, Error> {
    let paths = paths.map(|path| [within, &path].concat()).collect();
    let read = Mention { module: 0, offset: 0, paths, is_sure: true };
    let mut shape = shape_of(schema, &Mentions { reads: vec![read], ..Mentions::default() })?;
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
