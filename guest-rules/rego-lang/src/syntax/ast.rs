//! The syntax tree. Each `at` is a byte offset in the module.

use crate::builtins::Builtin;
use crate::value::{self, Value};

pub type Name = &'static str;
pub type Body = Vec<Statement>;

#[derive(Debug)]
pub struct Module {
    pub package: Vec<Value>,
    pub package_at: u32,
    pub imports: Vec<Import>,
    pub rules: Vec<Rule>,
    pub is_v0: bool,
    /// Where each `# METADATA` comment starts.
    pub metadata: Vec<u32>,
}

#[derive(Debug)]
pub struct Import {
    pub at: u32,
    pub name: Name,
    /// It starts with `data` or `input`.
    pub path: Vec<Value>,
}

#[derive(Debug, Clone)]
pub struct Rule {
    pub at: u32,
    pub is_default: bool,
    /// The names that the head starts with, as `a` and `b` in `a.b[x].c`.
    pub path: Vec<Value>,
    /// The rest of the head, from its first computed key.
    pub keys: Vec<Term>,
    pub parameters: Vec<Term>,
    /// Whether the value is one member of a set.
    pub contains: bool,
    /// The rule itself, then each `else`.
    pub branches: Vec<Branch>,
}

#[derive(Debug, Clone)]
pub struct Branch {
    pub at: u32,
    pub value: Term,
    pub body: Body,
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub at: u32,
    pub expression: Expression,
    pub is_negated: bool,
    pub withs: Vec<With>,
}

#[derive(Debug, Clone)]
pub enum Expression {
    Term(Term),
    Unify(Term, Term),
    Assign(Term, Term),
    Some(Vec<Term>),
    SomeIn(Box<Iteration>),
    Every(Box<Iteration>, Body),
    /// `not` after `import future.keywords.not`, which covers all of its operand.
    Not(Body),
}

#[derive(Debug, Clone)]
pub struct Iteration {
    pub key: Option<Term>,
    pub value: Term,
    pub collection: Term,
}

#[derive(Debug, Clone)]
pub struct With {
    pub target: Term,
    pub value: Term,
    /// Once names are resolved: the value is a function that stands in, not a call of it.
    pub is_stand_in: bool,
}

#[derive(Debug, Clone)]
pub struct Term {
    pub at: u32,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Constant(Value),
    Name(Name),
    Reference(Box<Term>, Vec<Term>),
    Array(Vec<Term>),
    Set(Vec<Term>),
    /// Keys and values in turn.
    Object(Vec<Term>),
    Call(Box<Term>, Vec<Term>),
    Operator(&'static Builtin, Vec<Term>),
    /// The head is one term, or a key and a value.
    Comprehension(Collection, Vec<Term>, Body),
    Template(Vec<Statement>),

    // Resolving names puts these, and `Operator`, in the place of each `Name` and `Call`.
    Variable(u32),
    Input,
    Data,
    Function(u32, Vec<Term>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Array,
    Set,
    Object,
}

impl Collection {
    /// An object's items are its keys and values in turn.
    pub fn of(self, items: &[Value]) -> Value {
        match self {
            Self::Array => value::array(items.iter().copied()),
            Self::Set => value::set(items.iter().copied()),
            Self::Object => value::object(items.as_chunks().0.iter().map(|[key, value]| (*key, *value))),
        }
    }
}

impl Statement {
    pub fn of(at: u32, expression: Expression) -> Self {
        Self { at, expression, is_negated: false, withs: Vec::new() }
    }
}

impl Term {
    /// Its value, if it is written out in full.
    pub fn constant(&self) -> Option<Value> {
        let (collection, items) = match &self.kind {
            Kind::Constant(value) => return Some(value),
            Kind::Array(items) => (Collection::Array, items),
            Kind::Set(items) => (Collection::Set, items),
            Kind::Object(items) => (Collection::Object, items),
            _ => return None,
        };
        Some(collection.of(&items.iter().map(Self::constant).collect::<Option<Vec<_>>>()?))
    }

    /// The terms directly within it, but for those of a body.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (root, rest): (Option<&Self>, &[Self]) = match &self.kind {
            Kind::Reference(root, keys) => (Some(root), keys),
            Kind::Array(parts) | Kind::Set(parts) | Kind::Object(parts) => (None, parts),
            Kind::Call(_, parts) | Kind::Operator(_, parts) | Kind::Function(_, parts) => (None, parts),
            _ => (None, &[]),
        };
        root.into_iter().chain(rest)
    }

    /// The first name and the keys of a reference with nothing computed in it.
    pub fn path(&self) -> Option<(Name, Vec<Value>)> {
        match &self.kind {
            Kind::Name(name) => Some((name, Vec::new())),
            Kind::Reference(root, keys) => {
                let Kind::Name(name) = root.kind else { return None };
                Some((name, keys.iter().map(Self::constant).collect::<Option<_>>()?))
            }
            _ => None,
        }
    }
}
