//! What requests for rules and for flows have in common.

use pointsman_base::{Error, ErrorKind, nearest};

use crate::library::Catalog;
use crate::shared::Shared;

/// A request's body, which moves to another thread to be parsed.
pub(crate) trait Payload: AsRef<[u8]> + Send + 'static {}

impl<T: AsRef<[u8]> + Send + 'static> Payload for T {}

/// Looking for a near name is work too, which all mistaken names pay for together.
pub(super) async fn unknown(host: &Shared, name: &str, what: &str, known: fn(&Catalog) -> Vec<&String>) -> Error {
    let (catalog, wanted) = (host.library.catalog(), name.to_owned());
    let hint =
        host.cores.answer("", move || Ok(nearest(&wanted, known(&catalog).into_iter().map(String::as_str)))).await;
    Error::of(ErrorKind::NotFound, format!("no {what} `{name}` is served here{}", hint.unwrap_or_default()))
}
