//! What a durable run may add to its tenant's storage. It was accepted, so it waits for room, and is not refused.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use pointsman_base::{Error, ErrorKind};

use crate::account::{Charge, Kind, MESSAGE_BYTES, Stores};
use crate::driver::under_way::Listed;
use crate::host::shared::Shared;
use crate::tenants::Tenant;

/// A run may grow to this however much its tenant has.
const ASSURED: u64 = 4 << 10;
/// It then goes back to the queue, so that runs which need no more room get a place.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(300);
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// The size that a run has been given room for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance(u64);

/// One write for a run.
pub(crate) struct Write {
    pub(crate) kind: Kind,
    pub(crate) bytes: usize,
    /// What the run has in the store that this does not replace.
    pub(crate) beside: u64,
}

impl Allowance {
    /// The allowance of a run that has so many bytes in the store.
    pub(crate) fn of(bytes: u64) -> Self {
        Self(bytes.max(ASSURED))
    }

    /// Fails with `quota` if the run should go back to the queue, and with `limit` if it can never be stored.
    pub(crate) async fn make_room(
        &mut self,
        host: &Shared,
        tenant: &Arc<Tenant>,
        listed: &Listed,
        write: Write,
    ) -> Result<Charge, Error> {
        let bytes = write.bytes as u64 + MESSAGE_BYTES;
        let size = write.beside + bytes;
        let growth = size.saturating_sub(self.0);
        let started = Instant::now();
        loop {
            if growth > 0 {
                host.stores.freshen(tenant).await;
            }
            let why = match host.stores.grow(tenant, write.kind, bytes, growth) {
                Ok(charge) => {
                    self.0 += growth;
                    return Ok(charge);
                }
                Err(why) => why,
            };
            let limit = host.stores.limit(tenant);
            if size > Stores::ceiling(limit) {
                let what = format_args!("may store {}, and this run alone has {}", ByteSize(limit), ByteSize(size));
                return Err(Error::of(ErrorKind::Limit, tenant.over_quota(what, "storage").message));
            } else if listed.stop().is_some() || started.elapsed() > WAIT_FOR_ROOM {
                return Err(why);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
