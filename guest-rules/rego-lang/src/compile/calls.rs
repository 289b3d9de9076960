//! Calls that OPA refuses as mistyped, although we can give them a meaning. Stored rules rely on that meaning, so
//! these are objections, which the type checker takes in.

use super::callees::{Names, Written, as_written};
use crate::builtins;
use crate::error::{Error, Place, Problem};
use crate::machine::program::{DocumentId, Kind};

pub enum Doubt {
    Mistake(Error),
    /// A call of a rule is a mistake unless nothing is known of the rule's type, which is found out later.
    CalledRule(DocumentId, Place),
}

/// Where a call stands.
pub struct Setting {
    pub place: Place,
    /// Whether a variable in sight has the first name of what is called.
    pub is_hidden: bool,
    pub is_statement: bool,
    /// Whether OPA looks at the types of calls here.
    pub is_checked: bool,
}

pub fn doubt(names: &Names, written: &Written, arguments: usize, setting: &Setting) -> Option<Doubt> {
    let mistake = |problem: Problem| Some(Doubt::Mistake(problem.at(setting.place)));
    let hidden = |by| mistake(Problem::HiddenFunction { name: as_written(written), first: written.0, by });
    if setting.is_hidden {
        return hidden("a variable");
    }
    let builtin = || builtins::find(&as_written(written));
    match names.rule_at(written) {
        Some((_, document)) if matches!(document.kind, Kind::Function(_)) => None,
        Some((id, _)) if arguments == 0 || builtin().is_none() => {
            setting.is_checked.then_some(Doubt::CalledRule(id, setting.place))
        }
        _ if names.imports.contains_key(written.0) => hidden("an import"),
        _ if names.program.document(names.package).rule_names.contains(written.0) => hidden("a rule"),
        _ => match written {
            ("print", _) if !setting.is_statement => mistake(Problem::Syntax("`print` gives no value")),
            ("re_match", _) if !names.is_v0 => mistake(Problem::OlderBuiltin("re_match")),
            _ => None,
        },
    }
}
