//! What the host, the engines and the reader tell each other about a rule's source.

mod linked;
mod mentions;
mod trace;

pub use linked::{Import, Linked, ModuleKind};
pub use mentions::{Mention, Mentions, Path, Step};
pub use trace::{Holder, Trace};

/// The line and the column, in characters, of a byte offset. Both count from 1.
pub fn line_and_column(text: &str, offset: usize) -> (u32, u32) {
    let before = &text[..text.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    (before.matches('\n').count() as u32 + 1, before[line_start..].chars().count() as u32 + 1)
}
