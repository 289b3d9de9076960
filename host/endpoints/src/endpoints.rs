//! Which subject goes to which address.

use std::sync::{Arc, OnceLock};

use pointsman_base::{Error, Setting, Spelling, nearest};
use pointsman_flow::peers::{HttpServices, Outgoing, Pending, TENANT};
use pointsman_flow::run::{Cause, HttpReply, Input};
use pointsman_flow::subject;

use crate::client::{self, Client};
use crate::endpoint::Endpoint;
use crate::places::Places;
use crate::reply::{self, Setback};
use crate::signing::WebhookSecret;

/// The subjects that are called over HTTP, each with its address.
#[derive(Clone)]
#[non_exhaustive]
pub struct Endpoints {
    /// The most bytes in a reply. The default is 1 MiB, as over NATS.
    pub largest_reply: usize,
    /// How a refusal spells that limit.
    pub spelling: Spelling,
    /// Each request is signed with all of these, so that one can be replaced.
    pub secrets: Vec<WebhookSecret>,
    mapped: Vec<Mapping>,
    client: OnceLock<Result<Client, Error>>,
}

#[derive(Clone)]
struct Mapping {
    pattern: String,
    endpoint: Endpoint,
    places: Arc<Places>,
}

impl Default for Endpoints {
    fn default() -> Self {
        let (spelling, secrets, mapped, client) = Default::default();
        Self { largest_reply: 1 << 20, spelling, secrets, mapped, client }
    }
}

/// Of two patterns that match, the one that names a token where the other first has a wildcard comes first.
fn vagueness(pattern: &str) -> Vec<u8> {
    pattern.split('.').map(|token| u8::from(token == "*") + 2 * u8::from(token == ">")).collect()
}

impl Endpoints {
    /// Has a subject, or all that match a pattern, called at this URL.
    pub fn map(&mut self, pattern: &str, url: &str) -> Result<(), Error> {
        // What is no pattern may be a URL that was given alone, and so is not repeated.
        if pattern.contains(['/', ':']) || subject::check_pattern(pattern).is_err() {
            return Err(Error::input("an endpoint needs a subject like `svc.pay`, or a pattern like `svc.pay.>`"));
        } else if self.mapped.iter().any(|known| known.pattern == pattern) {
            return Err(Error::input(format!("`{pattern}` has two endpoints")));
        }
        subject::check_unreserved(&pattern.replace(['*', '>'], "any"))?;
        let endpoint = Endpoint::new(url).map_err(|why| why.about(format!("the endpoint `{pattern}`")))?;
        self.mapped.push(Mapping { pattern: pattern.to_owned(), endpoint, places: Arc::default() });
        self.mapped.sort_by_cached_key(|mapping| vagueness(&mapping.pattern));
        self.client = OnceLock::new();
        Ok(())
    }

    /// Adds a header to each request of the endpoint that was mapped under this pattern.
    pub fn add_header(&mut self, pattern: &str, name: &str, value: &str) -> Result<(), Error> {
        self.named(pattern)?.add_header(name, value).map_err(|why| why.about(format!("the endpoint `{pattern}`")))
    }

    /// Has one endpoint's requests signed with this secret, and no longer with those that all have.
    pub fn add_secret(&mut self, pattern: &str, secret: WebhookSecret) -> Result<(), Error> {
        self.named(pattern).map(|endpoint| endpoint.secrets.push(secret))
    }

    /// The patterns that have an endpoint.
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.mapped.iter().map(|mapping| mapping.pattern.as_str())
    }

    fn named(&mut self, pattern: &str) -> Result<&mut Endpoint, Error> {
        let patterns = Vec::from_iter(self.mapped.iter().map(|known| known.pattern.as_str()));
        let Some(place) = patterns.iter().position(|known| *known == pattern) else {
            // What was given may be a secret that stands in the wrong place.
            let hint = nearest(pattern, patterns);
            return Err(Error::input(format!("it must start with the subject of an endpoint and `=`{hint}")));
        };
        Ok(&mut self.mapped[place].endpoint)
    }

    fn mapping(&self, subject: &str) -> Option<&Mapping> {
        let found = self.mapped.iter().find(|known| subject::matches(&known.pattern, subject));
        // However wide a pattern is, the host's own rules stay on NATS.
        found.filter(|_| subject::check_unreserved(subject).is_ok())
    }

    async fn post(&self, call: Outgoing) -> Result<HttpReply, Setback> {
        let refused = |why: Error| (Cause::Refused, why.message);
        let Mapping { endpoint, places, .. } =
            self.mapping(&call.subject).ok_or_else(|| (Cause::NoResponder, "it has no endpoint".to_owned()))?;
        let client = self.client.get_or_init(|| client::new(self.mapped.iter().any(|known| known.endpoint.uses_tls())));
        let client = client.as_ref().map_err(|why| refused(why.clone()))?;
        let _place = places.take(call.header(TENANT).unwrap_or_default()).await;
        let needs_answer = call.needs_answer;
        let response =
            client.request(endpoint.request(call, &self.secrets).map_err(refused)?).await.map_err(|why| {
                let what =
                    if why.is_connect() { "its endpoint cannot be reached" } else { "its endpoint did not reply" };
                let (cause, why) = reply::setback(what, &why);
                (cause, endpoint.without_secrets(&why))
            })?;
        if !needs_answer || !response.status().is_success() {
            return Ok(reply::status(endpoint, response).await);
        }
        reply::answer(endpoint, response, (self.largest_reply, Setting::ReplySize.name(self.spelling))).await
    }
}

impl HttpServices for Endpoints {
    fn has(&self, subject: &str) -> bool {
        self.mapping(subject).is_some()
    }

    fn request(&self, call: Outgoing) -> Pending<'_> {
        Box::pin(async move {
            let (subject, timeout) = (call.subject.clone(), call.timeout);
            let (cause, why) = match tokio::time::timeout(timeout, self.post(call)).await {
                Ok(Ok(reply)) => return Input::Http(reply),
                Ok(Err(setback)) => setback,
                Err(_) => (Cause::Timeout, format!("timeout: no whole reply in {timeout:?}")),
            };
            Input::Failed(cause, format!("`{subject}`: {why}"))
        })
    }
}
