//! What can be proved of a table for all scopes.

mod check;
mod diff;
mod entries;
mod form;
mod gaps;
mod region;
mod rows;
mod scopes;
mod search;
mod side;
mod sieve;
mod values;
mod verdict;
mod words;

pub use diff::{Change, Difference};
pub use form::check_form;
pub use side::Answer;
pub use verdict::{Code, Finding, Verdict};
