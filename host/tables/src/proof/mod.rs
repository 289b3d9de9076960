//! What can be proved of a table for all scopes.

mod check;
mod closing;
mod comparison;
mod diff;
mod entries;
mod form;
mod formulas;
mod gaps;
mod links;
mod pairs;
mod region;
mod rows;
mod scopes;
mod search;
mod side;
mod sieve;
mod stages;
mod topics;
mod values;
mod verdict;
mod words;

pub use comparison::{Change, Difference};
pub use form::check_form;
pub use side::Answer;
pub use verdict::{Code, Finding, Verdict};
