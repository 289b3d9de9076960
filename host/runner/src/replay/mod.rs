//! Running a record again, as it was or with a change.

mod compare;
mod playback;
mod replacements;
mod replayer;
mod trace;
mod values;

pub use compare::{Comparison, Rerouted};
pub use playback::{Replayed, Unanswered};
pub use replacements::Replacement;
pub use replayer::{RecordedFlow, Replayer, Unreplayable};
pub use trace::{Edge, Pass, Visit};
pub use values::{Detail, Row, Rows};
