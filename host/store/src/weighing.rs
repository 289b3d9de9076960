//! What a run takes of the store, for whoever keeps an account of that.

use crate::entry::ENTRY_BYTES;
use crate::store::Store;
use crate::streams::{Fault, Place, Streams};
use crate::writing::last_entry;

impl<S: Streams> Store<S> {
    /// About the bytes of a run's journal, or 0 if it has none.
    pub async fn bytes_of(&self, pid: &str) -> Result<u64, Fault> {
        match last_entry(&self.0, Place::Journal(pid)).await?.map(|head| head.header.bytes) {
            Some(0) => self.bytes_at(Place::Journal(pid)).await,
            stated => Ok(stated.unwrap_or(0)),
        }
    }

    /// The bytes of the signals that are stored for a run.
    pub async fn bytes_of_signals(&self, pid: &str, id: &str) -> Result<u64, Fault> {
        self.bytes_at(Place::Signals(pid, id)).await
    }

    async fn bytes_at(&self, place: Place<'_>) -> Result<u64, Fault> {
        let (mut bytes, mut after) = (0, 0);
        while let Some(message) = self.0.next(place, after).await? {
            (bytes, after) = (bytes + message.bytes.len() as u64 + ENTRY_BYTES / 2, message.revision);
        }
        Ok(bytes)
    }
}
