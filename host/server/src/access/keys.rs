//! An identity provider's public keys, which it may replace at any time.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey};
use pointsman_base::{Error, Setting, files, json, lock};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::provider::Provider;
use crate::cores::blocking::blocking;
use crate::monitoring::metrics::Metrics;

/// A key that the provider has withdrawn is good for this long at most, while the provider answers.
const FETCH_EVERY: Duration = Duration::from_secs(30);
/// Anyone can send a token that no key fits, and so must not be able to flood the provider.
const FETCH_AT_MOST_EVERY: Duration = Duration::from_secs(1);
/// This is 2,048 bits in base64, which RFC 7518 demands.
const SHORTEST_MODULUS: usize = 342;

pub(super) struct Key {
    pub(super) id: Option<String>,
    pub(super) algorithm: Algorithm,
    pub(super) public: DecodingKey,
}

/// The last keys that could be read.
#[derive(Default)]
pub(super) struct KeySet {
    pub(super) keys: Vec<Key>,
    text: Vec<u8>,
}

pub(super) struct Keys {
    pub(super) provider: Arc<Provider>,
    known: Mutex<Arc<KeySet>>,
    /// When the last fetch began, and why it failed.
    last: tokio::sync::Mutex<Option<(Instant, Option<Error>)>>,
    metrics: Arc<Metrics>,
}

impl Key {
    /// A set may have keys for other algorithms and for encryption, which are passed over.
    fn read(written: &Value) -> Option<Self> {
        let jwk: Jwk = json::from_value(written).ok()?;
        let (algorithm, name) = match &jwk.algorithm {
            AlgorithmParameters::RSA(key) if key.n.len() >= SHORTEST_MODULUS => (Algorithm::RS256, "RS256"),
            AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => (Algorithm::ES256, "ES256"),
            _ => return None,
        };
        let signs = jwk.common.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature);
        let public =
            DecodingKey::from_jwk(&jwk).ok().filter(|_| signs && written.get("alg").is_none_or(|own| own == name))?;
        Some(Self { id: jwk.common.key_id, algorithm, public })
    }
}

impl KeySet {
    /// A set with no key at all is how a provider withdraws them, and so is no mistake.
    fn read(text: Vec<u8>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Written {
            keys: Vec<Value>,
        }
        let Written { keys } =
            json::parse(files::text(&text, "it")?).map_err(|_| Error::input("it is no JSON object with `keys`"))?;
        Ok(Self { keys: keys.iter().filter_map(Key::read).collect(), text })
    }
}

impl Keys {
    /// A host starts although its provider is away, but not with a file that is of no use.
    pub(super) async fn open(provider: &Provider, metrics: &Arc<Metrics>) -> Result<Self, Error> {
        provider.check()?;
        let (known, last) = Default::default();
        let keys = Self { provider: Arc::new(provider.clone()), known, last, metrics: Arc::clone(metrics) };
        let fetched = keys.fetch_again().await;
        if !provider.is_remote() && keys.known().keys.is_empty() {
            let why =
                fetched.err().unwrap_or_else(|| Error::input("it has no key for ES256, or for RS256 with 2,048 bits"));
            return Err(why.about(Setting::Jwks.flag()));
        }
        Ok(keys)
    }

    pub(super) fn known(&self) -> Arc<KeySet> {
        Arc::clone(&lock(&self.known))
    }

    /// Returns once a fetch that began after this call has ended. One fetch serves all who have waited for it.
    pub(super) async fn fetch_again(&self) -> Result<(), Error> {
        let asked_at = Instant::now();
        let mut last = self.last.lock().await;
        match &*last {
            Some((began, failure)) if *began >= asked_at => return failure.clone().map_or(Ok(()), Err),
            Some((began, _)) => tokio::time::sleep_until(*began + FETCH_AT_MOST_EVERY).await,
            None => {}
        }
        let had_failed = last.as_ref().is_some_and(|(_, failure)| failure.is_some());
        // This stands if the caller hangs up meanwhile.
        *last = Some((Instant::now(), Some(Error::unavailable("the last fetch was broken off"))));
        let provider = Arc::clone(&self.provider);
        let fetched = blocking(move || KeySet::read(provider.fetch()?)).await.map(|set| {
            let mut known = lock(&self.known);
            if known.text != set.text {
                tracing::info!(keys = set.keys.len(), "read the identity provider's keys");
                *known = Arc::new(set);
            }
        });
        if let Err(why) = &fetched {
            self.metrics.count_error("jwks");
            if !had_failed {
                tracing::warn!(
                    why = why.message,
                    "the identity provider's keys cannot be read; the last good ones stay"
                );
            }
        }
        last.iter_mut().for_each(|(_, failure)| *failure = fetched.clone().err());
        fetched
    }

    pub(super) async fn follow(&self) {
        loop {
            tokio::time::sleep(if self.provider.is_remote() { FETCH_EVERY } else { FETCH_AT_MOST_EVERY }).await;
            _ = self.fetch_again().await;
        }
    }
}
