//! Work that no caller waits for. It is gathered for a moment, as waking a thread for each piece would cost its caller
//! more than a small rule does. A tenant has one batch under way, on its own share of the cores.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pointsman_base::room::Loan;
use tokio_util::task::TaskTracker;

use crate::cores::Cores;
use crate::cores::shares::{Share, Shares};
use crate::tenants::Tenant;
use pointsman_base::lock;

const GATHER_FOR: Duration = Duration::from_millis(20);
const ROOM: usize = 32 << 20;
const BYTES_PER_PIECE: usize = 512;

type Handler<T> = Box<dyn Fn(&Tenant, &[T]) + Send + Sync>;

type Room = (Share, Loan);

pub(super) struct Batches<T> {
    lane: &'static str,
    handle: Handler<T>,
    room: Arc<Shares>,
    /// The pieces that wait, by tenant. Each tenant that is listed here has a task that takes them.
    waiting: Mutex<HashMap<String, Vec<(T, Room)>>>,
    cores: Arc<Cores>,
    work: TaskTracker,
}

impl<T: Send + 'static> Batches<T> {
    pub(super) fn new(lane: &'static str, cores: &Arc<Cores>, work: &TaskTracker, handle: Handler<T>) -> Arc<Self> {
        let (cores, work) = (Arc::clone(cores), work.clone());
        Arc::new(Self { lane, handle, room: Shares::new(ROOM), waiting: Mutex::default(), cores, work })
    }

    /// Adds a piece to the tenant's batch. It returns false if there is no room for so many bytes.
    pub(super) fn add(self: &Arc<Self>, tenant: &Arc<Tenant>, bytes: usize, piece: impl FnOnce() -> T) -> bool {
        let Some(room) = self.room.take(&tenant.prefix, bytes + BYTES_PER_PIECE) else { return false };
        let Ok(loan) = tenant.purse.lend(bytes + BYTES_PER_PIECE) else { return false };
        let piece = (piece(), (room, loan));
        let mut waiting = lock(&self.waiting);
        if let Some(batch) = waiting.get_mut(&tenant.prefix) {
            batch.push(piece);
        } else {
            waiting.insert(tenant.prefix.clone(), vec![piece]);
            self.work.spawn(Arc::clone(self).take_all(Arc::clone(tenant)));
        }
        true
    }

    async fn take_all(self: Arc<Self>, tenant: Arc<Tenant>) {
        loop {
            tokio::time::sleep(GATHER_FOR).await;
            let Some(batch) = self.take(&tenant) else { return };
            let (batches, owner) = (Arc::clone(&self), Arc::clone(&tenant));
            let handle = move || {
                let (pieces, _room): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
                (batches.handle)(&owner, &pieces);
                Ok(())
            };
            _ = self.cores.run(tenant.lane(self.lane), handle).await;
        }
    }

    fn take(&self, tenant: &Tenant) -> Option<Vec<(T, Room)>> {
        let mut waiting = lock(&self.waiting);
        let batch = std::mem::take(waiting.get_mut(&tenant.prefix)?);
        if batch.is_empty() {
            waiting.remove(&tenant.prefix);
            return None;
        }
        Some(batch)
    }
}
