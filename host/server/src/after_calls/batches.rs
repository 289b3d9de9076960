//! Work that no caller waits for. It is gathered for a moment, as waking a thread for each piece would cost its caller
//! more than a small rule does. A tenant has one batch under way, on its own share of the cores.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pointsman_base::room::Loan;
use tokio_util::task::TaskTracker;

use crate::cores::Cores;
use crate::cores::shares::{Share, Shares};
use crate::tenants::Tenant;
use pointsman_base::lock;

const GATHER_FOR: Duration = Duration::from_millis(20);
const ROOM: usize = 32 << 20;
const BYTES_PER_PIECE: usize = 512;

type Handler<T> = Box<dyn Fn(Arc<Tenant>, Vec<T>) -> BoxFuture<'static, ()> + Send + Sync>;

type Room = (Share, Loan);

pub(crate) struct Batches<T> {
    /// Whether what waits counts to its tenant's memory.
    is_lent: bool,
    handle: Handler<T>,
    room: Arc<Shares>,
    /// The pieces that wait, by tenant. Each tenant that is listed here has a task that takes them.
    waiting: Mutex<HashMap<String, Vec<(T, Room)>>>,
    work: TaskTracker,
}

impl<T: Send + 'static> Batches<T> {
    /// Each batch is handled on a core, in this lane.
    pub(super) fn new(
        lane: &'static str,
        cores: &Arc<Cores>,
        work: &TaskTracker,
        handle: impl Fn(&Tenant, &[T]) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (cores, handle) = (Arc::clone(cores), Arc::new(handle));
        let on_a_core = move |tenant: Arc<Tenant>, pieces: Vec<T>| {
            let (cores, handle, owner) = (Arc::clone(&cores), Arc::clone(&handle), Arc::clone(&tenant));
            let job = move || {
                handle(&owner, &pieces);
                Ok(())
            };
            async move { _ = cores.run(tenant.lane(lane), job).await }.boxed()
        };
        Self::with(true, work, Box::new(on_a_core))
    }

    /// For what may wait out an outage, and so must not take the memory that its tenant's calls need.
    pub(crate) fn at_the_hosts_cost(work: &TaskTracker, handle: Handler<T>) -> Arc<Self> {
        Self::with(false, work, handle)
    }

    fn with(is_lent: bool, work: &TaskTracker, handle: Handler<T>) -> Arc<Self> {
        Arc::new(Self { is_lent, handle, room: Shares::new(ROOM), waiting: Mutex::default(), work: work.clone() })
    }

    /// Adds a piece to the tenant's batch. It returns false if there is no room for so many bytes.
    pub(crate) fn add(self: &Arc<Self>, tenant: &Arc<Tenant>, bytes: usize, piece: impl FnOnce() -> T) -> bool {
        let Some(room) = self.room.take(&tenant.prefix, bytes + BYTES_PER_PIECE) else { return false };
        let loan = if self.is_lent { tenant.purse.lend(bytes + BYTES_PER_PIECE) } else { Ok(Loan::default()) };
        let Ok(loan) = loan else { return false };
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
            let (pieces, _room): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
            (self.handle)(Arc::clone(&tenant), pieces).await;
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
