//! What a host tells its operator: the metrics, and the alarms that make it unready.

pub(crate) mod alarms;
pub(crate) mod by_tenant;
pub(crate) mod metrics;
