//! Narrows what some runs may call, within what their connections allow.

use pointsman_base::Error;
use pointsman_flow::run::PeerCall;

/// Is asked before each call, so it may change its mind during a run.
pub trait Fence: Send + Sync {
    /// Fails unless a node may make this request or start this job.
    fn check_call(&self, call: &PeerCall) -> Result<(), Error>;

    /// Fails unless a plugin may have the host make this request.
    fn check_action(&self, call: &PeerCall) -> Result<(), Error>;
}
