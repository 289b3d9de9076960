//! The tenants whose runs a host has met although it has no tenants' file. It leaves those to other hosts.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pointsman_base::Setting;

use crate::tenants::tenant_in;
use pointsman_base::lock;

/// Only a run's journal says that it is a tenant's. For this long, any pid that starts like that one's is passed on unread.
const PASS_ON_FOR: Duration = Duration::from_secs(10);
const COMPLAIN_FOR: Duration = Duration::from_secs(60);

/// The tenants that this host does not know, with when each was last met.
#[derive(Default)]
pub(crate) struct Strangers(Mutex<BTreeMap<String, Instant>>);

impl Strangers {
    pub(super) fn meet(&self, tenant: &str) {
        lock(&self.0).insert(tenant.to_owned(), Instant::now());
    }

    pub(super) fn may_own(&self, pid: &str) -> bool {
        tenant_in(pid)
            .and_then(|tenant| lock(&self.0).get(tenant).copied())
            .is_some_and(|met| met.elapsed() < PASS_ON_FOR)
    }

    pub(crate) fn complaint(&self) -> Option<String> {
        let mut all = lock(&self.0);
        all.retain(|_, met| met.elapsed() < COMPLAIN_FOR);
        // Anyone may read an alarm, so it names no tenant.
        (!all.is_empty()).then(|| {
            format!("tenants have runs, which this host leaves to others, as it has no {}", Setting::Tenants.flag())
        })
    }
}
