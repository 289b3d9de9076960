//! The names that are in sight throughout a rule: its package's rules, its module's imports, and the builtins.

use std::collections::BTreeMap;

use crate::builtins::{self, Builtin, Nature};
use crate::error::{Place, Problem, Result, suggestion};
use crate::machine::program::{self, Callee, Document, DocumentId, Orderings, Program, dotted};
use crate::syntax::annotations::{self, Annotations};
use crate::syntax::ast::{Kind, Name, Term};
use crate::value::{Value, text};

/// A reference as it is written: a name, then fixed keys.
pub type Written = (Name, Vec<Value>);

pub struct Names<'a> {
    pub program: &'a Program,
    pub annotations: &'a Annotations,
    pub module: u32,
    pub is_v0: bool,
    pub package: DocumentId,
    pub imports: &'a BTreeMap<Name, Vec<Value>>,
    /// The rule that is being compiled.
    pub rule: (DocumentId, Place),
}

impl Names<'_> {
    /// Whether it is below `input`, and the path from there or from `data`.
    fn full_path(&self, name: Name, keys: &[Value]) -> Option<(bool, Vec<Value>)> {
        let package = self.program.document(self.package);
        match self.imports.get(name).and_then(|path| path.split_first()) {
            Some((root, path)) => Some((root.as_text() == Some("input"), [path, keys].concat())),
            None if package.rule_names.contains(name) => Some((false, [package.path, &[text(name)], keys].concat())),
            None => ["input", "data"].contains(&name).then(|| (name == "input", keys.to_vec())),
        }
    }

    pub fn global(&self, name: Name, at: u32) -> Option<Kind> {
        self.full_path(name, &[]).map(|(is_input, path)| reference(is_input, &path, at))
    }

    /// The document at exactly this path, if it is a rule or function.
    pub fn rule_at(&self, (name, keys): &Written) -> Option<(DocumentId, &Document)> {
        let (_, path) = self.full_path(name, keys).filter(|(is_input, _)| !is_input)?;
        let id =
            path.iter().try_fold(program::ROOT, |id, name| self.program.document(id).children.get(name).copied())?;
        Some((id, self.program.document(id))).filter(|(_, document)| document.kind != program::Kind::Package)
    }

    fn callee(&self, written: &Written) -> Option<(Callee, usize)> {
        match self.rule_at(written) {
            Some((id, Document { kind: program::Kind::Function(arity), .. })) => Some((Callee::Function(id), *arity)),
            _ => builtins::find(&as_written(written)).map(|builtin| (Callee::Builtin(builtin), builtin.arity)),
        }
    }

    /// A call with one argument too many keeps it: as a statement, that is where its result goes.
    pub fn call(&self, written: &Written, place: Place, arguments: Vec<Term>) -> Result<Kind> {
        let callee = self.callee(written);
        let (value, wanted) = match (callee, self.rule_at(written)) {
            (Some((Callee::Builtin(builtin), arity)), rule) if rule.is_none() || !arguments.is_empty() => {
                (self.known_value(builtin, place)?, arity)
            }
            (Some((Callee::Function(_), arity)), _) => (None, arity),
            // A rule may be called with empty parentheses.
            (_, Some((_, rule))) => (Some(reference(false, rule.path, place.offset)), 0),
            _ => return Err(self.unknown(written).at(place)),
        };
        let is_print = matches!(callee, Some((Callee::Builtin(Builtin { name: "print", .. }), _)));
        if !(wanted..=wanted + 1).contains(&arguments.len()) && !is_print {
            return Err(Problem::Arity { name: as_written(written), wanted, given: arguments.len() }.at(place));
        }
        Ok(match (value, callee) {
            (Some(value), _) if arguments.is_empty() => value,
            (Some(kind), _) => {
                let operands = [Term { at: place.offset, kind }].into_iter().chain(arguments).collect();
                Kind::Operator(&builtins::IDENTITY, operands)
            }
            (None, Some((callee, _))) => call_of(callee, arguments),
            (None, None) => return Err(self.unknown(written).at(place)),
        })
    }

    /// The result of a builtin that is known as the rule is compiled.
    fn known_value(&self, builtin: &Builtin, place: Place) -> Result<Option<Kind>> {
        if builtin.nature == Nature::Older && !self.is_v0 {
            return Err(Problem::OlderBuiltin(builtin.name).at(place));
        }
        let Some(what) = builtin.name.strip_prefix("rego.metadata.") else { return Ok(None) };
        let chain = self.metadata_chain()?;
        Ok(Some(Kind::Constant(if what == "chain" { chain } else { annotations::of_rule(chain) })))
    }

    pub fn metadata_chain(&self) -> Result<Value> {
        let [rule, package] = [self.rule.0, self.package].map(|id| self.program.document(id).path);
        self.annotations.chain(rule, package.len(), self.rule.1)
    }

    fn unknown(&self, written: &Written) -> Problem {
        let name = as_written(written);
        let (is_input, path) = self.full_path(written.0, &written.1).unwrap_or((true, Vec::new()));
        let (package, last) = match path.split_last() {
            Some((last, package)) if !is_input => (self.program.locate(package).0, last.as_text().unwrap_or_default()),
            _ => (self.package, name.as_str()),
        };
        let siblings = self.program.document(package).children.keys().filter_map(|name| name.as_text());
        let hint = suggestion(last, siblings.chain(builtins::names()).map(|name| -> &str { name }));
        Problem::UnknownFunction { name, hint }
    }

    /// What a `with` replaces.
    pub fn target(&self, written: &Written) -> std::result::Result<Kind, Problem> {
        let path = self.full_path(written.0, &written.1);
        match (self.callee(written), path) {
            (Some((callee @ Callee::Function(_), _)), _) => Ok(call_of(callee, Vec::new())),
            (_, Some((true, path))) => Ok(reference(true, &path, 0)),
            (_, Some((false, path))) => match self.program.locate(&path) {
                (id, used) if used < path.len() && self.program.document(id).kind != program::Kind::Package => {
                    Err(Problem::With("cannot replace only a part of a rule's value"))
                }
                _ => Ok(reference(false, &path, 0)),
            },
            (Some((Callee::Builtin(builtin), _)), None) if !is_replaceable(builtin.name) => {
                Err(Problem::With("cannot replace this builtin"))
            }
            (Some((callee, _)), None) => Ok(call_of(callee, Vec::new())),
            (None, None) => Err(Problem::With("replaces `input`, `data`, a rule or a function")),
        }
    }

    /// The function that a `with` puts in the place of another, if it names one.
    pub fn stand_in(&self, target: &Kind, written: &Written) -> std::result::Result<Option<Kind>, Problem> {
        let wanted = match target {
            Kind::Operator(builtin, _) => builtin.arity,
            Kind::Function(id, _) => arity(self.program, Callee::Function(*id)),
            _ => return Ok(None),
        };
        match self.callee(written) {
            Some((Callee::Builtin(_), _)) if self.rule_at(written).is_some() => Ok(None),
            Some((callee, arity)) if arity == wanted => Ok(Some(call_of(callee, Vec::new()))),
            Some((_, arity)) => Err(Problem::Arity { name: as_written(written), wanted: arity, given: wanted }),
            None => Ok(None),
        }
    }
}

pub fn arity(program: &Program, callee: Callee) -> usize {
    match callee {
        Callee::Builtin(builtin) => builtin.arity,
        Callee::Function(id) => match program.document(id).kind {
            program::Kind::Function(arity) => arity,
            _ => 0,
        },
    }
}

pub fn name_of(program: &Program, callee: Callee) -> String {
    match callee {
        Callee::Builtin(builtin) => builtin.name.to_owned(),
        Callee::Function(id) => dotted(program.document(id).path),
    }
}

/// Whether `with` can replace a builtin. Some are compiled to something other than a call, and so cannot be replaced.
fn is_replaceable(name: &str) -> bool {
    let is_special = ["eq", "walk", "print"].contains(&name) || Orderings::of_builtin(name).is_some();
    !is_special && !name.starts_with("internal.") && !name.starts_with("rego.metadata.")
}

fn call_of(callee: Callee, arguments: Vec<Term>) -> Kind {
    match callee {
        Callee::Builtin(builtin) => Kind::Operator(builtin, arguments),
        Callee::Function(id) => Kind::Function(id, arguments),
    }
}

fn reference(is_input: bool, path: &[Value], at: u32) -> Kind {
    let root = Term { at, kind: if is_input { Kind::Input } else { Kind::Data } };
    Kind::Reference(Box::new(root), path.iter().map(|key| Term { at, kind: Kind::Constant(key) }).collect())
}

pub fn as_written((name, keys): &Written) -> String {
    let keys = keys.iter().map(|key| key.as_text().map_or_else(|| format!("[{key}]"), |key| format!(".{key}")));
    [(*name).to_owned()].into_iter().chain(keys).collect()
}
