//! What a rule reads, held against a schema.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use pointsman_base::nearest;
use pointsman_contract::shape::{Shape, Types};
use pointsman_contract::source::{Mentions, Step};

use super::Schema;
use super::view::View;
use crate::{Error, ErrorKind, Language, Source};
use pointsman_base::Finding;

/// Below this, only a value's type is checked.
const DEEPEST: usize = 32;
/// References can make a small schema describe a vast value.
pub(super) const MOST_SHAPES: usize = 100_000;

/// The code of a finding about a member that a schema lacks.
pub const UNKNOWN_MEMBER: &str = "unknown-member";

/// A finding for each place that reads what the schema lacks. `within` leads from the schema's value to the scope,
/// and `written` are members that something else adds to it.
pub fn unknown_members(
    schema: &Schema,
    within: &[Step],
    written: &HashSet<&str>,
    source: &Source,
    mentions: &Mentions,
) -> Result<Vec<Finding>, Error> {
    let root = schema.view();
    let Ok(Some(scope)) = follow(&root, within, false) else { return Ok(Vec::new()) };
    let has_length = source.language() == Language::JavaScript;
    let mut reported = BTreeSet::new();
    let mut findings = Vec::new();
    for read in mentions.reads.iter().filter(|read| read.is_sure) {
        let lacks = read
            .paths
            .iter()
            .map(|path| follow(&scope, path, has_length).err().filter(|lack| lack.depth + 1 == path.len()));
        // One sound reading is enough: a function that takes several kinds of value asks each for what only some have.
        let Some(lack) = lacks.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next()) else { continue };
        let message = lack.message("the scope");
        if !written.contains(lack.name) && reported.insert(message.clone()) {
            findings.push(Finding::error(
                UNKNOWN_MEMBER,
                message,
                source.place_at(read.module, read.offset).unwrap_or_default(),
            ));
        }
    }
    root.work.check().map(|()| findings)
}

/// Why a path from a context leads to nothing that its schema knows. `written` are members that the flow adds.
pub fn lack_at(schema: &Schema, path: &[Step], written: &HashSet<&str>) -> Option<String> {
    let lack = follow(&schema.view(), path, true).err()?;
    (!written.contains(lack.name)).then(|| lack.message("the context"))
}

/// The same from a scope, for a rule to which a list has no `length`.
pub(super) fn lack_in_scope(schema: &Schema, path: &[Step]) -> Option<String> {
    follow(&schema.view(), path, false).err().map(|lack| lack.message("the scope"))
}

pub(super) struct Lack<'p> {
    path: &'p [Step],
    depth: usize,
    name: &'p str,
    hint: String,
}

impl Lack<'_> {
    fn message(&self, whole: &str) -> String {
        let step = |step: &Step| if let Step::Member(name) = step { format!(".{name}") } else { "[*]".to_owned() };
        let parent: String = self.path[..self.depth].iter().map(step).collect();
        let Self { name, hint, .. } = self;
        match parent.strip_prefix('.').unwrap_or(&parent) {
            "" => format!("no `{name}` in {whole}{hint}"),
            parent => format!("no `{name}` in {whole}'s `{parent}`{hint}"),
        }
    }
}

/// Follows a path through a schema. It gives `None` if that leads to something that the schema does not describe.
pub(super) fn follow<'v, 'a, 'p>(
    start: &'v View<'a>,
    path: &'p [Step],
    has_length: bool,
) -> Result<Option<Cow<'v, View<'a>>>, Lack<'p>> {
    let mut view = Cow::Borrowed(start);
    for (depth, step) in path.iter().enumerate() {
        let types = view.types();
        let has_length = has_length && types.allows(Types::LIST | Types::TEXT);
        view = Cow::Owned(match step {
            Step::Each if types.allows(Types::LIST | Types::OBJECT) => view.each(),
            Step::Each => return Ok(None),
            Step::Member(name) if view.lists(name) || view.is_open() => view.member(Some(name)),
            Step::Member(_) if view.work.check().is_err() => return Ok(None),
            Step::Member(name) if has_length && name == "length" => return Ok(None),
            Step::Member(name) => {
                let mut hint = nearest(name, view.names().into_iter().chain(has_length.then_some("length")));
                if !types.allows(Types::OBJECT) {
                    hint.insert_str(0, &format!(", which is {types}"));
                }
                return Err(Lack { path, depth, name, hint });
            }
        });
    }
    Ok(Some(view))
}

/// What is left of a path that is read, and whether all that lies at its end is read too.
pub(super) type Wanted<'p> = (&'p [Step], bool);

/// What the schema says of the members that are read.
pub(crate) fn shape_of(schema: &Schema, mentions: &Mentions) -> Result<Shape, Error> {
    let read = mentions.reads.iter().flat_map(|read| &read.paths).map(|path| (&path[..], false));
    let wanted: BTreeSet<_> = read.chain(mentions.whole.iter().map(|path| (&path[..], true))).collect();
    let wanted = Vec::from_iter(wanted);
    let view = schema.view();
    let shape = Shaper { above: Vec::new(), left: MOST_SHAPES }.shape(&view, &wanted)?;
    view.work.check()?;
    Ok(Shape { further: super::further::further(&schema.0, &wanted)?, ..shape })
}

pub(super) fn too_large() -> Error {
    Error::of(
        ErrorKind::Limit,
        format!("the schema describes over {MOST_SHAPES} values that the rule reads, or nests too deeply"),
    )
}

struct Shaper {
    /// The views that the present one lies within.
    above: Vec<Vec<Vec<usize>>>,
    left: usize,
}

/// What is wanted of a member, or with `None` of an item or an unlisted member.
pub(super) fn below<'p>(wanted: &[Wanted<'p>], name: Option<&str>, keeps_whole: bool) -> Vec<Wanted<'p>> {
    let rest = |&(path, is_whole): &Wanted<'p>| match path {
        [] => (is_whole && keeps_whole).then_some((path, true)),
        [Step::Member(own), rest @ ..] => (name == Some(own)).then_some((rest, is_whole)),
        [Step::Each, rest @ ..] => Some((rest, is_whole)),
    };
    wanted.iter().filter_map(rest).collect()
}

impl Shaper {
    fn shape(&mut self, view: &View, wanted: &[Wanted]) -> Result<Shape, Error> {
        self.left = self.left.checked_sub(1).ok_or_else(too_large)?;
        view.work.check()?;
        let types = view.types();
        let mut shape = Shape {
            types,
            choices: view.choices(),
            minimum: view.minimum(),
            maximum: view.maximum(),
            ..Shape::default()
        };
        if self.above.len() == DEEPEST || !view.says_anything() {
            return Ok(shape);
        }
        // A schema that recurs is followed as far as the rule's own paths go.
        let identity = view.identity();
        let keeps_whole = !self.above.contains(&identity);
        self.above.push(identity);
        let mut names = view.names();
        let named = wanted.iter().filter_map(|(path, _)| {
            if let Some(Step::Member(name)) = path.first() { Some(name.as_str()) } else { None }
        });
        names.extend(named.filter(|_| view.is_open()));
        let others = below(wanted, None, keeps_whole);
        let required = view.required();
        view.work.spend(names.iter().map(|name| (wanted.len() + name.len()) / 8).sum());
        view.work.check()?;
        for name in names {
            let wanted = below(wanted, Some(name), keeps_whole);
            if !wanted.is_empty() {
                let member = Shape {
                    required: required.as_ref().is_none_or(|all| all.contains(name)),
                    ..self.shape(&view.member(Some(name)), &wanted)?
                };
                shape.members.insert(name.to_owned(), member);
            }
        }
        let unless_any = |shape: Shape| (shape != Shape::default()).then(|| Box::new(shape));
        if !others.is_empty() && types.allows(Types::LIST) {
            shape.items = unless_any(self.shape(&view.items(), &others)?);
        }
        if !others.is_empty() && view.is_open() {
            shape.others = unless_any(self.shape(&view.member(None), &others)?);
        }
        // One that allows anything is worth keeping only to stand before `others`.
        shape.members.retain(|_, member| shape.others.is_some() || *member != Shape::default());
        self.above.pop();
        Ok(shape)
    }
}
