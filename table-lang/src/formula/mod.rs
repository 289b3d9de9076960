//! Formulas, as a graph in which each part refers only to earlier ones. So none can refer to itself.

mod criteria;
mod fault;
mod functions;
mod given;
mod machine;
mod value;

use serde::{Deserialize, Serialize};

pub use fault::Fault;
pub use functions::Function;
pub use machine::{Constants, Machine, Surroundings};
pub use value::{Outcome, Value};

use crate::path::FieldPath;
use crate::terms::{Literal, Outlet, Spot};

/// The most parts that may lie within each other, counted through the cells that a formula refers to.
pub const DEEPEST: usize = 200;

/// The place of a part among a book's.
pub type Id = usize;

/// One part of a formula.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Node {
    /// A constant. [`Literal::Missing`] is an empty cell.
    Value(Literal),
    /// A field of the scope.
    Field(FieldPath),
    /// A member of the rule's data.
    Data(FieldPath),
    /// What an earlier table gave.
    Output(Outlet),
    /// A function or an operator, with its arguments.
    Call(Function, Vec<Id>),
    /// A range or an array with so many columns, row by row.
    Range(usize, Vec<Id>),
    /// A cell with a formula, and how that was written. It is worked out once in a call, and named by any error in it.
    Cell(Spot, String, Id),
}

impl Node {
    /// The parts that it is made of.
    pub fn parts(&self) -> &[Id] {
        match self {
            Self::Call(_, parts) | Self::Range(_, parts) => parts,
            Self::Cell(.., inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// Where it stands, if it is a cell.
    pub fn spot(&self) -> Option<Spot> {
        if let Self::Cell(spot, ..) = self { Some(*spot) } else { None }
    }
}

/// For each part, how many tables must have run before it can be worked out. It gives `None` if some part is not sound.
pub(crate) fn tables_needed(nodes: &[Node], exists: impl Fn(Outlet) -> bool) -> Option<Vec<usize>> {
    let mut known: Vec<(usize, usize)> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let (is_sound, own) = match node {
            Node::Output(outlet) => (exists(*outlet), outlet.table.saturating_add(1)),
            Node::Call(function, arguments) => (function.takes(arguments.len()), 0),
            Node::Range(width, items) => (*width > 0 && items.len() % width == 0, 0),
            Node::Data(path) => (path.is_sound(), 0),
            _ => (true, 0),
        };
        let widest = |(needed, depth): (usize, usize), part: &Id| {
            known.get(*part).map(|own| (needed.max(own.0), depth.max(own.1)))
        };
        let (needed, depth) =
            node.parts().iter().try_fold((own, 0), widest).filter(|own| is_sound && own.1 < DEEPEST)?;
        known.push((needed, depth + 1));
    }
    Some(known.into_iter().map(|(needed, _)| needed).collect())
}
