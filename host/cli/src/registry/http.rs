//! A client of a host's `/v1`.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pointsman::Error;
use pointsman::front_end::{http_agent, json, url_without_credentials};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use ureq::http::{Method, Request, Response};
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

/// The parts of a URL below `/v1`.
#[derive(Default)]
pub(super) struct Route<'a> {
    pub(super) top: &'a str,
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

impl<'a> Route<'a> {
    pub(super) fn below(top: &'a str) -> Self {
        Self { top, ..Self::default() }
    }

    fn text(&self) -> String {
        let top = self.top;
        let name = self.name.map(|name| format!("/{}", escaped(name))).unwrap_or_default();
        let pairs = self.query.iter().filter_map(|(key, value)| Some(format!("{key}={}", escaped(value.as_ref()?))));
        let query = pairs.collect::<Vec<_>>().join("&");
        format!("/v1/{top}{name}{}{}{query}", self.action, if query.is_empty() { "" } else { "?" })
    }
}

impl Http {
    pub(super) fn new(url: &str, bearer: &str) -> Self {
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let config = http_agent(&url).timeout_connect(Some(CONNECT_WITHIN)).timeout_global(Some(ANSWER_WITHIN));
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

    /// Posts a request that is answered line by line, for however long that takes. It stops at a line that `take` makes
    /// something of.
    pub(super) fn follow<T>(
        &self,
        route: &Route,
        body: &impl Serialize,
        mut take: impl FnMut(&str) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        let answer = self.ask(Method::POST, route, serde_json::to_vec(body).map_err(Error::input)?, true)?;
        if !answer.status().is_success() {
            return self.read::<IgnoredAny>(answer).and(Err(Error::unavailable("the host refuses")));
        }
        for line in BufReader::new(answer.into_body().into_reader()).lines() {
            if let Some(last) = take(&line.map_err(|why| self.unreachable(why))?)? {
                return Ok(last);
            }
        }
        Err(self.unreachable("its answer broke off"))
    }

    fn unreachable(&self, why: impl std::fmt::Display) -> Error {
        Error::unavailable(format!("cannot reach the host at `{}`: {why}", url_without_credentials(&self.url)))
    }

    fn send<T: DeserializeOwned>(&self, method: Method, route: &Route, body: Vec<u8>) -> Result<T, Error> {
        self.read(self.ask(method, route, body, false)?)
    }

    fn ask(&self, method: Method, route: &Route, body: Vec<u8>, wants_lines: bool) -> Result<Response<Body>, Error> {
        let request = Request::builder().method(method).uri(format!("{}{}", self.url, route.text()));
        let request = request.header("Authorization", format!("Bearer {}", self.bearer));
        let request = route.key.into_iter().fold(request, |request, key| request.header("Idempotency-Key", key));
        let answered = if body.is_empty() {
            request.body(()).map(|request| self.agent.run(request))
        } else {
            // A refusal can then be heard, and not cut off by the body that the host does not read.
            let request = request.header("Content-Type", "application/json").header("Expect", "100-continue");
            let request =
                request.header("Accept", if wants_lines { "application/x-ndjson" } else { "application/json" });
            let patience = (!wants_lines).then_some(ANSWER_WITHIN);
            request
                .body(body)
                .map(|request| self.agent.run(self.agent.configure_request(request).timeout_global(patience).build()))
        };
        answered
            .map_err(|why| Error::input(format!("--url or --bearer is malformed: {why}")))?
            .map_err(|why| self.unreachable(why))
    }

    fn read<T: DeserializeOwned>(&self, answer: Response<Body>) -> Result<T, Error> {
        let (head, mut body) = answer.into_parts();
        let text = body.with_config().limit(LARGEST_REPLY).read_to_string().map_err(|why| self.unreachable(why))?;
        let strange = || {
            let (host, answer) =
                (url_without_credentials(&self.url), format!("{} {}", head.status, json::excerpt(&text)));
            Error::input(format!("`{host}` answers `{}`, as no host with --jwt-secret does", answer.trim()))
        };
        if head.status.is_success() {
            return serde_json::from_str(&text).map_err(|_| strange());
        }
        let Refusal { error } = serde_json::from_str(&text).map_err(|_| strange())?;
        Err(error)
    }
}
