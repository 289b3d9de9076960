//! How many requests an endpoint has at once. Each takes a connection, and a process has only so many.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use pointsman_base::lock;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const PER_ENDPOINT: usize = 512;
const PER_TENANT: usize = PER_ENDPOINT / 2;

pub(crate) struct Places {
    all: Arc<Semaphore>,
    /// The operator's runs have the empty name.
    by_tenant: Mutex<HashMap<String, Arc<Semaphore>>>,
}

impl Default for Places {
    fn default() -> Self {
        Self { all: Arc::new(Semaphore::new(PER_ENDPOINT)), by_tenant: Mutex::default() }
    }
}

impl Places {
    /// Waits for a place, which is given back when it is dropped. No tenant can take them all.
    pub(crate) async fn take(&self, tenant: &str) -> [Option<OwnedSemaphorePermit>; 2] {
        let new = || Arc::new(Semaphore::new(PER_TENANT));
        let own = Arc::clone(lock(&self.by_tenant).entry(tenant.to_owned()).or_insert_with(new));
        [own.acquire_owned().await.ok(), Arc::clone(&self.all).acquire_owned().await.ok()]
    }
}
