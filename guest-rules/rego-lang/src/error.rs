//! Why a policy does not compile, or a call gives no answer.

use crate::builtins::Fault;

/// A position in the program's source.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub module: u32,
    /// How many bytes into its module it stands.
    pub offset: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Error {
    pub problem: Box<Problem>,
    pub place: Option<Place>,
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("expected {wanted}, but found {found}")]
    Expected { wanted: &'static str, found: String },
    #[error("{0}")]
    Syntax(&'static str),
    #[error(
        "{0}. This is Rego v0: use --v0-compatible, or write `allow if {{ … }}` and `tags contains \"a\" if {{ … }}`"
    )]
    OlderSyntax(Box<Problem>),
    #[error("`{0}` is only in Rego v0: use --v0-compatible")]
    OlderBuiltin(&'static str),
    #[error("the expression nests deeper than the limit of {0} levels")]
    TooDeep(usize),
    #[error("the METADATA is malformed: {0}")]
    Metadata(String),
    #[error("`{0}` is declared above; to compare, write `==`")]
    DeclaredTwice(&'static str),
    #[error("`{0}` is used above its declaration")]
    UsedBeforeDeclared(&'static str),
    #[error("`{name}` is unsafe: nothing gives it a value{hint}")]
    Unsafe { name: &'static str, hint: String },
    #[error("the function `{name}` is unknown{hint}")]
    UnknownFunction { name: String, hint: String },
    #[error("the function `{0}` is not supported in the sandbox")]
    UnsupportedFunction(&'static str),
    #[error("`{name}` takes {wanted} argument(s), but is given {given}")]
    Arity { name: String, wanted: usize, given: usize },
    #[error("`{0}` is a function, so it must be called")]
    NotCalled(String),
    #[error("`{0}` is a rule and no function, so it cannot be called; to compare its value, write `==`")]
    CalledRule(String),
    #[error("`{name}` cannot be called here, as `{first}` is the name of {by}; give that another name")]
    HiddenFunction { name: String, first: &'static str, by: &'static str },
    #[error("argument {position} of `{name}` must be {wanted}, but it is {given}")]
    Argument { name: String, position: usize, wanted: String, given: String },
    #[error("the two sides are never equal: one is {left}, and the other is {right}")]
    NeverEqual { left: String, right: String },
    #[error("there is no {key} in {whole}{hint}")]
    NoSuchKey { key: String, whole: String, hint: String },
    #[error("the keys of {whole} are {wanted}, but this one is {given}")]
    KeyType { whole: String, wanted: String, given: String },
    #[error("this looks into {0}, which is no array, object or set")]
    NoCollection(String),
    #[error("`{0}` is the name of an import above; give one of them another with `as`")]
    ImportedTwice(&'static str),
    #[error("`with` {0}")]
    With(&'static str),
    #[error("`{rule}` is defined {how}")]
    ConflictingRules { rule: String, how: &'static str },
    #[error("the rule depends on itself: {0}")]
    Recursion(String),
    #[error("the policy has no rule `{name}`{hint}")]
    NoSuchRule { name: String, hint: String },
    #[error("`{name}` is a rule of several packages; name one in full, as `{example}`")]
    AmbiguousRule { name: String, example: String },
    #[error("the policy reads `{path}`, but {why}")]
    UnusableData { path: String, why: String },
    #[error("{what} is malformed: {why}")]
    Json { what: &'static str, why: crate::value::json::NotJson },
    #[error("Rego's `data` must be an object")]
    DataIsNoObject,
    #[error("`data` has a value where the rule `{0}` is")]
    DataAtRule(String),
    #[error("`data` has a value at `{0}`, where the policy's data files have another")]
    DataAtData(String),
    #[error("conflict: `{rule}` has more than one value, `{first}` and `{second}`")]
    ConflictingValues { rule: String, first: String, second: String },
    #[error("conflict: the key `{0}` is given more than one value")]
    ConflictingKey(String),
    #[error("`{name}`: {fault}")]
    Builtin { name: &'static str, fault: Fault },
    #[error("the work is left for the call")]
    Postponed,
}

impl Problem {
    pub fn at(self, place: Place) -> Error {
        Error { problem: Box::new(self), place: Some(place) }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self { problem: Box::new(problem), place: None }
    }
}

/// `; did you mean …?`, if a candidate is near.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let alike = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(name.len()) <= 2);
    let nearest = alike.map(|candidate| (strsim::osa_distance(name, candidate), candidate)).min();
    let near = nearest.filter(|(distance, _)| (1..=2).contains(distance) && *distance < name.len());
    near.map(|(_, candidate)| format!("; did you mean `{candidate}`?")).unwrap_or_default()
}
