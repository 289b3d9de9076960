//! Decision tables: a spreadsheet is read, lowered to a module for the JavaScript engine, and reasoned about.
//!
//! The rule and the proofs share one idea. A table's own values cut all that a field can hold into *atoms*, within
//! which no cell can tell two values apart. A cell is then a set of atoms, and a row a box of such sets.
//!
//! Only Pointsman's other crates use this one, so it may change in any release.

mod atoms;
mod cells;

mod instant;
mod lower;
mod number;
mod path;
mod pattern;
mod proof;
mod read;
mod set;
mod table;

pub use lower::{INDEX_IMPORT, RUNTIME, STORED_FILES, fields_in};
pub use path::FieldPath;
use pointsman_base::Error;
pub use proof::{Answer, Change, Code, Difference, Finding, Verdict, check_form};
pub use read::is_no_table;
pub use table::{DEFAULT_TAG, Hit, Table};
