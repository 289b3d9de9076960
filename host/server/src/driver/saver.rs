//! Writes a run out, whole or by its changes.

use pointsman_flow::Event;
use pointsman_flow::run::saving::Mark;
use pointsman_runner::hosting::{HostedRun, RecordMark};

use super::stored::{BorrowedStage, Origin, Stored, StoredChanges};

pub(crate) struct Saver {
    origin: Origin,
    marks: Option<(Mark, Option<RecordMark>)>,
}

pub(super) enum Save {
    Whole(Vec<u8>),
    Changes(Vec<u8>),
}

impl Saver {
    pub(crate) fn new(origin: Origin) -> Self {
        Self { origin, marks: None }
    }

    pub(super) fn bundle(&self) -> &str {
        self.origin.bundle.as_deref().unwrap_or_default()
    }

    /// The run must have its context.
    pub(super) fn save(&mut self, run: &mut HostedRun, events: &[Event], wants_whole: bool) -> Save {
        let (run, recording) = run.parts();
        if let Some((mark, record_mark)) = self.marks.as_mut().filter(|_| !wants_whole) {
            let recording = record_mark.as_mut().zip(recording).map(|(mark, open)| mark.advance(open));
            let changes = StoredChanges { state: mark.advance(run), events, recording };
            return Save::Changes(serde_json::to_vec(&changes).unwrap_or_default());
        }
        self.marks = Some((Mark::new(run), recording.map(RecordMark::new)));
        let stage = BorrowedStage::Running { state: run.state(), events, recording };
        Save::Whole(Stored::new(self.origin.clone(), Some(stage)).encode())
    }
}
