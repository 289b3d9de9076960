//! Decision tables on the host: a spreadsheet is read into the format of `pointsman-table-lang`, reasoned about, and
//! written back.
//!
//! Only Pointsman's other crates use this one, so it may change in any release.

mod edit;
mod file;
mod formulas;
mod mistake;
mod pattern;
mod proof;
mod read;
mod scopes;
mod stored;
mod table;
mod values;

pub use edit::{ColumnRole, Edit, Edited, Entry, Lines, SheetView, Workbook, edited};
pub use file::is_no_table;
use pointsman_base::Error;
pub use pointsman_table_lang::account::{CellAccount, SheetAccount};
pub use pointsman_table_lang::book::DEFAULT_TAG;
pub use pointsman_table_lang::book::Literal;
pub use pointsman_table_lang::path::FieldPath;
pub use pointsman_table_lang::text::bare_name;
pub use proof::{Answer, Change, Code, Difference, Finding, Verdict, check_form};
pub use scopes::{Wanted, for_each_scope};
pub use table::{Meaning, Mention, Table};
