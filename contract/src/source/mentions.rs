use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// A step from a value to one within it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    /// It goes to the member of this name.
    Member(String),
    /// It goes to any item or member.
    Each,
}

/// The steps from the scope to a value within it.
pub type Path = Vec<Step>;

/// What a rule's source shows that it reads of its scope, for a schema to be held against.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Mentions {
    /// The places that read the scope, in the order of the source.
    pub reads: Vec<Mention>,
    /// Values that go where they cannot be followed, so that anything in them may be read.
    pub whole: BTreeSet<Path>,
}

/// One place that takes a step into a value of the scope.
#[derive(Debug, Serialize, Deserialize)]
pub struct Mention {
    /// An index into the rule's modules.
    pub module: usize,
    /// How many bytes into its module it stands.
    pub offset: usize,
    /// What it reads. A function that is given several values has one path for each.
    pub paths: BTreeSet<Path>,
    /// This is false if it may also be reading something that is not the scope's.
    pub is_sure: bool,
}
