//! What the axes of a proof stand for.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use pointsman_table_lang::atoms::Axis;
use pointsman_table_lang::book::Test;
use pointsman_table_lang::path::FieldPath;
use sha2::{Digest, Sha256};

/// Two things with the same identity are the same, even in two books.
pub(super) type Identity = [u8; 32];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Topic {
    Field(FieldPath),
    /// A constant output of an earlier sheet, with its label. What it is follows from the other axes.
    Output(Identity, String),
    /// What a formula comes to, with its text. Nothing is known of that.
    Formula(Identity, String),
    /// How the first of two things lies to the second, which is a formula: below, at or above the number 0.
    Against(Identity, [String; 2]),
}

impl Topic {
    /// The keys of its field, of which any other topic has none.
    pub(super) fn keys(&self) -> &[String] {
        if let Self::Field(path) = self { &path.0 } else { &[] }
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(self, Self::Formula(..) | Self::Against(..))
    }

    pub(super) fn label(&self) -> String {
        match self {
            Self::Field(path) => path.to_string(),
            Self::Output(_, label) | Self::Formula(_, label) | Self::Against(_, [label, _]) => label.clone(),
        }
    }
}

/// The tests on each topic.
pub(super) type Tests<'a> = IndexMap<Topic, Vec<&'a Test>>;

pub(super) type Axes = IndexMap<Topic, Axis>;

/// A schema may require a field only where its parent is there. So with one, each parent gets an axis too.
pub(super) fn axes_for(mut tests: Tests, has_schema: bool, is_strict: bool) -> Axes {
    for topic in Vec::from_iter(tests.keys().filter(|_| has_schema).cloned()) {
        let keys = topic.keys();
        (1..keys.len()).for_each(|depth| _ = tests.entry(Topic::Field(FieldPath(keys[..depth].to_vec()))).or_default());
    }
    tests.into_iter().map(|(topic, tests)| (topic, Axis::new(&tests, is_strict))).collect()
}

pub(super) fn identity_of(thing: impl Hash) -> Identity {
    struct Digester(Sha256);
    impl Hasher for Digester {
        fn write(&mut self, bytes: &[u8]) {
            self.0.update(bytes);
        }

        fn finish(&self) -> u64 {
            self.0.clone().finalize().iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
        }
    }
    let mut digester = Digester(Sha256::new());
    thing.hash(&mut digester);
    digester.0.finalize().into()
}
