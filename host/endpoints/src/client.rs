//! The pool of connections that all endpoints share.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use pointsman_base::Error;
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};

/// Node, Apache and uvicorn close a connection after five idle seconds. A request that crossed with that would fail, as
/// nothing shows whether it was carried out.
const IDLE_FOR: Duration = Duration::from_secs(4);
const LARGEST_HEAD: usize = 64 << 10;

pub(crate) type Client = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

/// The ciphers that every HTTPS client and server of ours uses.
#[allow(deprecated, reason = "the NATS client has this one, and the other would be a second C library")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A client that follows no redirect. Reading the system's authorities takes a while, so it is done only for TLS.
pub(crate) fn new(needs_tls: bool) -> Result<Client, Error> {
    let mut roots = RootCertStore::empty();
    if needs_tls {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let tls = ClientConfig::builder_with_provider(cryptography()).with_safe_default_protocol_versions();
    let tls = tls.map_err(Error::unavailable)?.with_root_certificates(roots).with_no_client_auth();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let connector =
        HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().wrap_connector(tcp);
    Ok(hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_FOR)
        .http1_max_buf_size(LARGEST_HEAD)
        .build(connector))
}
