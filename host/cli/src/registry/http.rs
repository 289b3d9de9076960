//! A client of a host's `/v1`.

use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pointsman::Error;
use pointsman::front_end::json;
use pointsman::front_end::url_without_credentials;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ureq::http::{Method, Request};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// A host may compile a stranger's component for minutes before it answers.
const ANSWER_WITHIN: Duration = Duration::from_secs(600);
const LARGEST_REPLY: u64 = 512 << 20;

pub(crate) struct Http {
    agent: Agent,
    url: String,
    bearer: String,
}

/// The parts of a URL below `/v1/registry`. The default is that route itself.
#[derive(Default)]
pub(super) struct Route<'a> {
    pub(super) is_of_runs: bool,
    /// Its `Idempotency-Key`.
    pub(super) key: Option<&'a str>,
    pub(super) name: Option<&'a str>,
    pub(super) action: &'a str,
    pub(super) query: &'a [(&'a str, Option<String>)],
}

#[derive(Deserialize)]
struct Refusal {
    error: Error,
}

pub(super) fn escaped(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, NON_ALPHANUMERIC)
}

impl Route<'_> {
    pub(super) fn runs() -> Self {
        Self { is_of_runs: true, ..Self::default() }
    }

    fn text(&self) -> String {
        let top = if self.is_of_runs { "runs" } else { "registry" };
        let name = self.name.map(|name| format!("/{}", escaped(name))).unwrap_or_default();
        let pairs = self.query.iter().filter_map(|(key, value)| Some(format!("{key}={}", escaped(value.as_ref()?))));
        let query = pairs.collect::<Vec<_>>().join("&");
        format!("/v1/{top}{name}{}{}{query}", self.action, if query.is_empty() { "" } else { "?" })
    }
}

impl Http {
    pub(super) fn new(url: &str, bearer: &str) -> Self {
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let roots = if url.starts_with("https") { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
        let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        #[allow(deprecated, reason = "the NATS client has this one, and the other would be a second C library")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_WITHIN))
            .timeout_global(Some(ANSWER_WITHIN));
        Self {
            agent: config.build().into(),
            url: url.trim_end_matches('/').to_owned(),
            bearer: bearer.trim().to_owned(),
        }
    }

    pub(super) fn get<T: DeserializeOwned>(&self, route: &Route) -> Result<T, Error> {
        self.send(Method::GET, route, Vec::new())
    }

    pub(super) fn delete<T: DeserializeOwned>(&self, route: &Route) -> Result<T, Error> {
        self.send(Method::DELETE, route, Vec::new())
    }

    pub(super) fn post<T: DeserializeOwned>(&self, route: &Route, body: Option<&impl Serialize>) -> Result<T, Error> {
        self.send(Method::POST, route, body.map_or(Ok(Vec::new()), serde_json::to_vec).map_err(Error::input)?)
    }

    pub(super) fn post_text<T: DeserializeOwned>(&self, route: &Route, body: &str) -> Result<T, Error> {
        self.send(Method::POST, route, body.into())
    }

    fn send<T: DeserializeOwned>(&self, method: Method, route: &Route, body: Vec<u8>) -> Result<T, Error> {
        let host = url_without_credentials(&self.url);
        let unreachable = |why: ureq::Error| Error::unavailable(format!("cannot reach the host at `{host}`: {why}"));
        let request = Request::builder().method(method).uri(format!("{}{}", self.url, route.text()));
        let request = request.header("Authorization", format!("Bearer {}", self.bearer));
        let request = route.key.into_iter().fold(request, |request, key| request.header("Idempotency-Key", key));
        let answered = if body.is_empty() {
            request.body(()).map(|request| self.agent.run(request))
        } else {
            // A refusal can then be heard, and not cut off by the body that the host does not read.
            let request = request.header("Content-Type", "application/json").header("Expect", "100-continue");
            request.body(body).map(|request| self.agent.run(request))
        };
        let answered = answered.map_err(|why| Error::input(format!("--url or --bearer is malformed: {why}")))?;
        let (head, mut body): (_, Body) = answered.map_err(unreachable)?.into_parts();
        let text = body.with_config().limit(LARGEST_REPLY).read_to_string().map_err(unreachable)?;
        let strange = || {
            let answer = format!("{} {}", head.status, json::excerpt(&text));
            Error::input(format!("`{host}` answers `{}`, as no host with --jwt-secret does", answer.trim()))
        };
        if head.status.is_success() {
            return serde_json::from_str(&text).map_err(|_| strange());
        }
        let Refusal { error } = serde_json::from_str(&text).map_err(|_| strange())?;
        Err(error)
    }
}
