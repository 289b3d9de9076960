//! Narrows what some runs may call, within what their connections allow.

use pointsman_base::Error;
use pointsman_flow::run::PeerCall;

/// Is asked before each call, so it may change its mind during a run.
pub trait Fence: Send + Sync {
    /// For a node's request or job.
    fn check_call(&self, call: &PeerCall) -> Result<(), Error>;

    /// For a request that a plugin has the host make.
    fn check_action(&self, call: &PeerCall) -> Result<(), Error>;
}
