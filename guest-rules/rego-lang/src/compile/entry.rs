//! The document whose value is the result, and what can be said of it without a call.

use std::collections::BTreeSet;

use crate::error::{Problem, Result, suggestion};
use crate::machine::program::{DocumentId, Kind, Op, Operand, Orderings, Program, dotted};
use crate::syntax::{self, Strings};
use crate::value::{Node, Value, text};

/// Tags that one result can hold, and whether it then holds all of them.
pub type Outcome = (Vec<String>, bool);

/// Names the first module's package, whose value is an object of all its rules.
const WHOLE_PACKAGE: &str = ".";

/// The path that `name` stands for. A short name is in the first of `packages`, or else in the only one that has it.
pub fn find(program: &Program, name: &'static str, packages: &[DocumentId], is_project: bool) -> Result<Vec<Value>> {
    if let (WHOLE_PACKAGE, Some(first), false) = (name, packages.first(), is_project) {
        return Ok(program.document(*first).path.to_vec());
    }
    let path = syntax::parse_path(name, &mut Strings::default())
        .unwrap_or_else(|_| name.trim_start_matches('/').split(['.', '/']).map(text).collect());
    let exists = |path: &[Value]| {
        let (id, used) = program.locate(path);
        match program.document(id).kind {
            Kind::Function(_) => false,
            Kind::Package => used == path.len() || program.data.at(path).is_some(),
            _ => true,
        }
    };
    let within = |package: &DocumentId| [program.document(*package).path, &path].concat();
    let is_full = path.first().is_some_and(|first| first.as_text() == Some("data"));
    let found: BTreeSet<_> = match packages.first().map(within) {
        _ if is_full => [path[1..].to_vec()].into(),
        // In a folder, no module is first.
        Some(first) if !is_project && exists(&first) => [first].into(),
        _ => packages.iter().map(within).chain([path.clone()]).collect(),
    };
    let mut found = found.into_iter().filter(|path| exists(path));
    match (found.next(), found.next()) {
        (Some(path), None) => Ok(path),
        (Some(path), Some(_)) => Err(Problem::AmbiguousRule { name: name.to_owned(), example: dotted(&path) }.into()),
        _ => Err(no_such_rule(program, name, path.last().and_then(|last| last.as_text()).unwrap_or(name)).into()),
    }
}

fn no_such_rule(program: &Program, name: &str, last: &str) -> Problem {
    let rules = program.documents.iter().filter(|own| !matches!(own.kind, Kind::Package | Kind::Function(_)));
    let (same, other): (Vec<_>, Vec<_>) =
        rules.partition(|rule| rule.path.last() == Some(&text(last.to_owned().leak())));
    let names: BTreeSet<_> = other.iter().filter_map(|rule| rule.path.last()?.as_text()).collect();
    let mut hint = suggestion(last, names.iter().copied());
    if let Some(rule) = same.first() {
        hint = format!("; did you mean `{}`?", dotted(rule.path));
    } else if hint.is_empty() && !names.is_empty() {
        hint = format!("; it has `{}`", Vec::from_iter(names.into_iter().take(10)).join("`, `"));
    }
    Problem::NoSuchRule { name: name.to_owned(), hint }
}

/// The members of `input` that these rules can read. Rego has no way to it but by name.
pub fn reads(program: &Program, used: &[DocumentId]) -> Vec<Vec<String>> {
    let ops = used.iter().flat_map(|id| program.code_of(*id));
    let paths = ops.filter_map(|(_, op)| if let Op::Input { path, .. } = op { Some(path) } else { None });
    let names = |path: &[Value]| path.iter().map_while(|key| key.as_text().map(str::to_owned)).collect();
    paths.collect::<BTreeSet<_>>().into_iter().map(names).collect()
}

/// The results that a rule can have, if every one of them is written out in it.
pub fn outcomes(program: &Program, path: &[Value]) -> Option<Vec<Outcome>> {
    let (id, _) = Some(program.locate(path)).filter(|(_, used)| *used == path.len())?;
    let mut values = Vec::new();
    let mut open_comprehensions = 0;
    let mut booleans = BTreeSet::new();
    for (_, op) in program.code_of(id) {
        match op {
            Op::Open { .. } => open_comprehensions += 1,
            Op::Close { .. } => open_comprehensions -= 1,
            Op::Return => booleans.clear(),
            Op::Builtin { builtin, to, .. }
                if Orderings::of_builtin(builtin.name).is_some() || builtin.name.starts_with("internal.member_") =>
            {
                booleans.insert(to);
            }
            Op::Push(_) if open_comprehensions > 0 => {}
            Op::Push(Operand::Constant(value)) => values.push(value),
            Op::Push(Operand::Slot(slot)) => {
                values.extend(booleans.get(&slot).map(|_| [crate::value::TRUE, crate::value::FALSE])?);
            }
            _ => {}
        }
    }
    match program.document(id).kind {
        Kind::Single => values.into_iter().map(|value| Some((tags(value)?, true))).collect(),
        Kind::Set => Some(vec![(tags(&Node::Array(values.leak()))?, false)]),
        _ => None,
    }
}

/// `None` for a value that is neither a list of strings, a string nor a boolean, alone or as an object's `tags`.
pub fn tags(value: &Node) -> Option<Vec<String>> {
    match if let Node::Object(_) = value { value.field("tags")? } else { value } {
        Node::Bool(holds) => Some(vec![holds.to_string()]),
        Node::String(tag) => Some(vec![(*tag).to_owned()]),
        list => list.as_items()?.iter().map(|item| item.as_text().map(str::to_owned)).collect(),
    }
}
