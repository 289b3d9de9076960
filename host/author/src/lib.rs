//! What the author of a rule or a flow does with it, as operations that every door shares.
//!
//! An [`Operation`] is a request that deserialises, and it gives a result that serialises. It runs on a [`Workbench`],
//! which has the files, the sandbox and the palette. The command, the Python and Node packages and a host's HTTP API
//! only convert to and from these types.
//!
//! ```
//! use pointsman_author::{Check, Operation, Workbench};
//! use pointsman_rules::{Files, Sandbox};
//!
//! let files = Files::in_memory([("rates.csv", "total,then tags\n> 500,review\n< 500,ship")])?;
//! let checked = Check::default().run(&Workbench::new(&Sandbox::new()?, &files)?)?;
//! assert_eq!(checked.findings[0].code, "table-gap");
//! # Ok::<(), pointsman_base::Error>(())
//! ```
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod cases;
mod check;
mod compile;
mod diff;
mod draft;
mod effect;
mod evaluate;
mod explain;
mod fields;
mod folder;
mod operation;
mod operations;
mod palette;
mod records;
mod registry;
mod rehearse;
mod replay;
mod sheets;
mod survey;
mod test;
pub mod words;
mod workbench;

pub use cases::{Cases, EditCases, ListedCase};
pub use check::{Check, Checked};
pub use compile::{Compile, Compiled};
pub use diff::{Answer, Change, Diff, Difference};
pub use draft::{Built, Draft};
pub use effect::{ChangedOutput, ChangedRoute, Comparer, Effect, Effects, PastDecision};
pub use evaluate::{Evaluate, Evaluated, Want};
pub use explain::{
    Drawing, DrawnChange, DrawnEdge, DrawnNode, DrawnVisit, Explain, Explanation, Line, Step, Telling, Tone,
};
pub use fields::{ListFields, ListedFields};
pub use operation::{Operation, take_members};
pub use operations::{Visitor, for_each_operation, perform};
pub use palette::{ListPalette, Listed};
pub use records::{Chosen, ListRecords, ListedRecord, ListedRecords, Selection};
pub use registry::{Registry, StoredFlow};
pub use rehearse::{NeededAnswer, Rehearse, Rehearsed};
pub use replay::{Counts, Example, Group, Replay, Replayed};
pub use sheets::{EditSheets, SheetFinding, Sheets};
pub use survey::{SurveyCanvas, Surveyed, SurveyedNode, SurveyedPort};
pub use test::{Test, Tested, TestedCase, TestedFile};
pub use workbench::Workbench;
