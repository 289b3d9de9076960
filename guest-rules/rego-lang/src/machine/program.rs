//! What the compiler makes and the machine runs.
//!
//! A rule's body is a straight run of instructions over a frame of slots. Each slot is written by one
//! instruction. An instruction that fails jumps to its `fail`, which the compiler has pointed at the
//! nearest loop above it, so backtracking needs no stack of choices.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU16;
use std::ops::Range;

use crate::builtins::Builtin;
use crate::error::Place;
use crate::syntax::NO_PACKAGE;
use crate::syntax::ast::Collection;
use crate::value::{Node, Value};

pub type Slot = u32;
pub type Address = u32;
pub type DocumentId = u32;
pub type Path = &'static [Value];

/// The document `data` itself.
pub const ROOT: DocumentId = 0;

pub struct Program {
    pub code: Vec<Instruction>,
    /// The sites, in the order of their addresses.
    pub sites: Vec<Site>,
    pub documents: Vec<Document>,
    /// The policy's data files, merged.
    pub data: Value,
    pub is_strict: bool,
}

/// Where in the source the code from this address on came from.
pub struct Site {
    pub address: Address,
    pub place: Place,
    pub line: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    pub fail: Address,
}

#[derive(Debug, Clone, Copy)]
pub enum Operand {
    Slot(Slot),
    Constant(Value),
}

#[derive(Debug, Clone, Copy)]
#[repr(u8)]
pub enum Op {
    Input {
        path: Path,
        to: Slot,
    },
    /// Data where no rule is. `packaged` is what the data files have there.
    Data {
        path: Path,
        packaged: Option<Value>,
        to: Slot,
    },
    Rule {
        rule: DocumentId,
        to: Slot,
    },
    /// A package as an object, with only the parts that these keys lead to. `None` stands for any key.
    Package {
        package: DocumentId,
        keys: &'static [Option<Operand>],
        to: Slot,
    },
    Copy {
        from: Operand,
        to: Slot,
    },
    Get {
        from: Operand,
        key: Operand,
        to: Slot,
    },
    /// The same, within what `Data` gave.
    GetStored {
        from: Operand,
        key: Operand,
        to: Slot,
    },
    /// Starts a loop over a collection, or fails on anything else.
    Begin {
        over: Operand,
        cursor: Slot,
        join: Option<&'static Join>,
    },
    /// Puts the next value in the slot after the cursor's, and its key in the one after that.
    Next {
        cursor: Slot,
        /// An array's index has to be allocated, and most loops never read it.
        gives_key: bool,
    },
    /// Fails unless it is an array or object of this size.
    Shape {
        of: Operand,
        collection: Collection,
        size: u32,
    },
    Compare {
        left: Operand,
        right: Operand,
        holds_if: Orderings,
    },
    Member {
        item: Operand,
        of: Operand,
    },
    /// Fails on `false`.
    Holds(Operand),
    Build {
        collection: Collection,
        items: &'static [Operand],
        to: Slot,
        once: Option<Once>,
    },
    Builtin {
        builtin: &'static Builtin,
        arguments: &'static [Operand],
        to: Slot,
        once: Option<Once>,
    },
    Call {
        function: DocumentId,
        arguments: &'static [Operand],
        to: Slot,
    },
    /// Starts a comprehension.
    Open {
        to: Slot,
    },
    /// Adds to the innermost comprehension, or else to the rule's results.
    Push(Operand),
    Close {
        collection: Collection,
        to: Slot,
    },
    /// Notes that a case of a test with parameters has begun.
    Case(Operand),
    /// Goes into the world of a `with`, and remembers that world in `slot`.
    Enter {
        replacements: &'static [Replacement],
        slot: Slot,
    },
    Leave,
    Reenter {
        slot: Slot,
    },
    Fail,
    /// What stands before an `else`.
    ReturnIfPushed,
    Return,
}

/// A loop keeps a member only if what is worked out from it equals what is worked out from values outside the loop.
#[derive(Debug)]
pub struct Join {
    pub member: Slot,
    pub given: Derivation,
    pub wanted: Derivation,
}

/// Some of a loop's instructions, which only work out values, and the value that they lead to.
#[derive(Debug)]
pub struct Derivation {
    pub steps: &'static [Op],
    pub result: Operand,
}

/// An instruction gives the same value for each member of its loop. A bit beside that member says whether it has done so.
#[derive(Debug, Clone, Copy)]
pub struct Once {
    /// The slot of the loop's member.
    pub member: NonZeroU16,
    pub bit: u8,
}

impl Once {
    pub const MOST_PER_LOOP: u8 = 32;
}

/// A set of results of a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Orderings(u8);

impl Orderings {
    pub const EQUAL: Self = Self(0b010);

    pub fn of_builtin(name: &str) -> Option<Self> {
        let position = ["lt", "equal", "lte", "gt", "neq", "gte"].iter().position(|own| *own == name)?;
        Some(Self(position as u8 + 1))
    }

    #[inline]
    pub fn has(self, ordering: Ordering) -> bool {
        self.0 >> (ordering as i8 + 1) & 1 == 1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee {
    Builtin(&'static Builtin),
    Function(DocumentId),
}

#[derive(Debug, Clone, Copy)]
pub enum Target {
    Input(Path),
    Data(Path),
    Callee(Callee),
}

#[derive(Debug, Clone, Copy)]
pub enum StandIn<V> {
    Value(V),
    Callee(Callee),
}

pub type Replacement = (Target, StandIn<Operand>);

/// A place below `data` where there are rules.
#[derive(Default)]
pub struct Document {
    pub path: Path,
    pub kind: Kind,
    pub children: BTreeMap<Value, DocumentId>,
    /// The names that a package's modules may use without the package's own name.
    pub rule_names: BTreeSet<&'static str>,
    pub definitions: Vec<Definition>,
    pub default: Option<Definition>,
    /// The size of a frame that fits each definition.
    pub slots: u32,
    /// This is set if all its definitions give the same constant, so that the first result settles it.
    pub has_one_value: bool,
    /// Of a function: it does enough work for its last result to be worth keeping.
    pub is_remembered: bool,
    pub index: Option<Box<Index>>,
    pub constant: Cell<Option<Constant>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// It only holds other documents.
    #[default]
    Package,
    Single,
    Set,
    /// An object whose keys are computed, as in `limits[region] := …`.
    Keyed,
    Function(usize),
}

#[derive(Debug, Clone)]
pub struct Definition {
    pub code: Range<Address>,
    pub place: Place,
    /// How many keys it pushes before each value.
    pub keys: usize,
    pub contains: bool,
}

/// Which definitions can apply, by one value that many of them compare with a constant.
pub struct Index {
    pub subject: Subject,
    pub by_value: BTreeMap<Value, Vec<u32>>,
    pub others: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Input(Path),
    Argument(Slot),
}

/// A rule's value, worked out at load.
#[derive(Clone, Copy)]
pub struct Constant {
    pub value: Option<Value>,
    /// Then it holds only while a call's data adds nothing to the data files' objects.
    pub reads_data: bool,
}

impl Program {
    pub fn document(&self, id: DocumentId) -> &Document {
        &self.documents[id as usize]
    }

    /// Follows a path through packages. Returns where it stopped, and how many names it used.
    pub fn locate(&self, path: &[Value]) -> (DocumentId, usize) {
        let mut id = ROOT;
        for (used, name) in path.iter().enumerate() {
            let document = self.document(id);
            match document.children.get(name) {
                Some(child) if document.kind == Kind::Package => id = *child,
                _ => return (id, used),
            }
        }
        (id, path.len())
    }

    pub fn place(&self, address: Address) -> Option<Place> {
        let after = self.sites.partition_point(|site| site.address <= address);
        Some(self.sites.get(after.checked_sub(1)?)?.place)
    }

    /// Each instruction of a document's own definitions, with its address.
    pub fn code_of(&self, id: DocumentId) -> impl Iterator<Item = (Address, Op)> {
        let document = self.document(id);
        let addresses = document.definitions.iter().chain(&document.default).flat_map(|own| own.code.clone());
        addresses.map(|address| (address, self.code[address as usize].op))
    }
}

/// A path below `data`, as its author would write it.
pub fn dotted(path: &[Value]) -> String {
    let is_name =
        |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let keys = path.iter().map(|key| match key {
        Node::String(name) if is_name(name) => format!(".{name}"),
        _ => format!("[{key}]"),
    });
    let whole = format!("data{}", keys.collect::<String>());
    whole.strip_prefix(&format!("data.{NO_PACKAGE}.")).map_or(whole.clone(), str::to_owned)
}
