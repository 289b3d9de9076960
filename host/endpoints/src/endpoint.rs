//! One address, and the request that a call becomes there.

use std::time::SystemTime;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Uri};
use pointsman_base::Error;
use pointsman_flow::peers::{IDEMPOTENCY_KEY, Outgoing};

use crate::signing::{self, WebhookSecret};

const AGENT: &str = concat!("pointsman/", env!("CARGO_PKG_VERSION"));
/// These say how a request is carried, or sign it, so nobody else may set them.
const OUR_HEADERS: [&str; 11] = [
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "idempotency-key",
    "te",
    "transfer-encoding",
    "upgrade",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
];
const HIDDEN: &str = "[hidden]";
/// A shorter part of a secret is too common to give anything away.
const SHORTEST_HIDDEN: usize = 4;

#[derive(Clone)]
pub(crate) struct Endpoint {
    url: Uri,
    headers: HeaderMap,
    /// If there are any, they take the place of those that all endpoints have.
    pub(crate) secrets: Vec<WebhookSecret>,
}

impl Endpoint {
    /// No error repeats the URL, which may hold a secret.
    pub(crate) fn new(url: &str) -> Result<Self, Error> {
        let is_sound = |url: &Uri| {
            let has_sound_port = |place: &str| url.port().is_some() || Some(place) == url.host();
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.host().is_some_and(|host| !host.is_empty())
                && url.authority().and_then(|place| place.as_str().rsplit('@').next()).is_some_and(has_sound_port)
        };
        let url = url.trim().parse().ok().filter(is_sound);
        let url = url.ok_or_else(|| Error::input("its address must be a URL like `https://pay.example/charge`"))?;
        if url.authority().is_some_and(|place| place.as_str().contains('@')) {
            return Err(Error::input("its URL has a user or a password; give it the header `Authorization` instead"));
        }
        Ok(Self { url, headers: HeaderMap::new(), secrets: Vec::new() })
    }

    pub(crate) fn uses_tls(&self) -> bool {
        self.url.scheme_str() == Some("https")
    }

    pub(crate) fn add_header(&mut self, name: &str, value: &str) -> Result<(), Error> {
        let malformed = || Error::input("a header is one line like `Authorization: Bearer …`");
        let name = HeaderName::try_from(name.trim()).map_err(|_| malformed())?;
        let mut value = HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| malformed())?;
        if OUR_HEADERS.contains(&name.as_str()) {
            return Err(Error::input(format!("the header `{name}` is set for each request, and cannot be given")));
        }
        value.set_sensitive(true);
        self.headers.append(name, value);
        Ok(())
    }

    /// `secrets` sign it, unless the endpoint has its own.
    pub(crate) fn request(&self, call: Outgoing, secrets: &[WebhookSecret]) -> Result<Request<Full<Bytes>>, Error> {
        let mut headers = HeaderMap::with_capacity(16);
        let mut set = |name: &str, value: &str| {
            let pair = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
            let (name, value) = pair.ok_or_else(|| Error::input(format!("the header `{name}` cannot go by HTTP")))?;
            headers.insert(name, value);
            Ok::<_, Error>(())
        };
        let is_ours = |name: &str| OUR_HEADERS.iter().chain(&["host"]).any(|ours| name.eq_ignore_ascii_case(ours));
        for (name, value) in call.headers.iter().filter(|(name, _)| !is_ours(name)) {
            set(name, value)?;
        }
        let key = call.header(IDEMPOTENCY_KEY).unwrap_or_default();
        set(IDEMPOTENCY_KEY, key)?;
        set("subject", &call.subject)?;
        let secrets = if self.secrets.is_empty() { secrets } else { &self.secrets };
        if !secrets.is_empty() {
            for (name, value) in signing::headers(secrets, key, &call.payload, SystemTime::now()) {
                set(name, &value)?;
            }
        }
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        headers.insert(header::USER_AGENT, HeaderValue::from_static(AGENT));
        headers.extend(self.headers.clone());
        let mut request = Request::new(Full::from(call.payload));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) = (Method::POST, self.url.clone(), headers);
        Ok(request)
    }

    /// A complaint without the address or the headers that it may quote, as in "the key 1234 is wrong".
    ///
    /// A value is hidden word by word, since the signs between its words may have been escaped.
    pub(crate) fn without_secrets(&self, complaint: &str) -> String {
        let values = Vec::from_iter(self.headers.values().map(|value| String::from_utf8_lossy(value.as_bytes())));
        let is_no_word = |part: &&str| part.contains(|sign: char| sign.is_ascii_digit()) || part.len() > 16;
        let in_path = self.url.path().split(|sign: char| !sign.is_alphanumeric()).filter(is_no_word);
        let words = values.iter().map(AsRef::as_ref).chain(self.url.query());
        let words = words.flat_map(|value| value.split(|sign: char| !sign.is_alphanumeric()).chain([value]));
        let whole = [self.url.path(), self.url.host().unwrap_or_default()];
        let mut secrets =
            Vec::from_iter(words.chain(in_path).chain(whole).filter(|part| part.len() >= SHORTEST_HIDDEN));
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(complaint.to_owned(), |complaint, secret| complaint.replace(secret, HIDDEN))
    }
}
