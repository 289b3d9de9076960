//! Changes a table's file in place. Whatever is not changed stays as it was, whether or not it is understood here.

mod delimited;
mod entry;
mod parts;
mod rewrite;
mod sheets;
mod shift;
mod typing;
mod view;
mod workbook;

pub use entry::Entry;
pub use shift::Lines;
pub use typing::{Edit, Edited, edited};
pub use view::{ColumnRole, SheetView};
pub use workbook::Workbook;
