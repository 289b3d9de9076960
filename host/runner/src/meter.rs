use std::time::Duration;

use pointsman_base::ErrorKind;

/// Is told of every evaluation.
pub trait Meter: std::fmt::Debug + Send + Sync {
    /// A rule has answered, or failed.
    fn evaluated(&self, fuel: u64, error: Option<ErrorKind>, time: Duration);

    /// A rule called `_get`.
    fn looked_up(&self, _path: &str, _json: &str) {}
}
