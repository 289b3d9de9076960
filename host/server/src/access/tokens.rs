//! Verifying bearer tokens.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use lru::LruCache;
use pointsman_base::{Error, ErrorKind, lock};

use super::bearer::Bearer;
use super::claims::{Claims, refusal, seconds_now};
use super::issuing::choose_cryptography;
use super::keys::{KeySet, Keys};
use crate::host::shared::Shared;
use crate::registry::Registry;

const KEPT_TOKENS: NonZeroUsize = NonZeroUsize::new(4_096).unwrap();
const LONGEST_KEPT: usize = 4_096;

/// A bearer, and the provider's keys that vouched for them, unless a secret did.
type Verified = (Arc<Bearer>, Option<Arc<KeySet>>);

pub(crate) struct Tokens {
    secrets: Vec<DecodingKey>,
    keys: Option<Keys>,
    registry: Arc<Registry>,
    /// The tokens that were verified, by their header. Checking a signature takes almost as long as a small rule.
    verified: Mutex<LruCache<Vec<u8>, Verified>>,
}

/// A token's claims, if one of these keys has signed it with this algorithm.
fn signed_claims<'a>(
    token: &str,
    algorithm: Algorithm,
    mut keys: impl Iterator<Item = &'a DecodingKey>,
) -> Option<Claims> {
    let mut rules = Validation::new(algorithm);
    rules.required_spec_claims.clear();
    (rules.validate_exp, rules.validate_aud) = (false, false);
    keys.find_map(|key| jsonwebtoken::decode(token, key, &rules).ok()).map(|token| Claims(token.claims))
}

impl Tokens {
    /// It gives `None` for a host that has neither a secret nor a provider, and so no API.
    pub(crate) async fn of(host: &Shared) -> Result<Option<Arc<Self>>, Error> {
        if !host.config.admits_tokens() {
            return Ok(None);
        }
        choose_cryptography();
        let secrets =
            host.config.secrets().map(|secret| DecodingKey::from_secret(secret.as_bytes()).map_err(Error::input));
        let secrets = secrets.collect::<Result<_, _>>()?;
        let keys = match &host.config.provider {
            Some(provider) => Some(Keys::open(provider, &host.metrics).await?),
            None => None,
        };
        let verified = Mutex::new(LruCache::new(KEPT_TOKENS));
        let tokens = Arc::new(Self { secrets, keys, registry: Arc::clone(&host.registry), verified });
        let own = Arc::clone(&tokens);
        tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
            if let Some(keys) = &own.keys {
                keys.follow().await;
            }
        }));
        Ok(Some(tokens))
    }

    /// Whose a request is, by its header `Authorization`. That needs a token that is valid now, and is not revoked.
    pub(crate) async fn bearer_of(&self, header: Option<&[u8]>) -> Result<Arc<Bearer>, Error> {
        let header = header.ok_or_else(|| refusal("this needs a bearer token, in the header `Authorization`"))?;
        let is_current = |set: &Arc<KeySet>| self.keys.as_ref().is_some_and(|keys| Arc::ptr_eq(set, &keys.known()));
        let known = lock(&self.verified).get(header).cloned();
        let bearer = match known.filter(|(_, set)| set.as_ref().is_none_or(is_current)) {
            Some((bearer, _)) => bearer,
            // Boxed, or each request's future would be as large as a fetch's.
            None => Box::pin(self.verify(header)).await?,
        };
        match seconds_now() {
            now if now >= bearer.valid.end => Err(refusal("the token has expired")),
            now if now < bearer.valid.start => Err(refusal("the token is not valid yet (`nbf`)")),
            _ => self.check_not_revoked(&bearer).map(|()| bearer),
        }
    }

    fn check_not_revoked(&self, bearer: &Bearer) -> Result<(), Error> {
        let revoked = self.registry.revoked();
        if revoked.includes(bearer.tenant.as_deref(), (bearer.who(), bearer.id.as_deref()), bearer.issued_at) {
            return Err(refusal("the token has been revoked"));
        } else if revoked.is_known() || bearer.who().or(bearer.id.as_deref()).is_none() {
            return Ok(());
        }
        match self.registry.jetstream.facts_now() {
            Err(why) if why.kind == ErrorKind::NoJetStream => Ok(()),
            _ => Err(Error::unavailable(
                "the host has not reached JetStream yet, and so cannot tell which tokens are revoked",
            )),
        }
    }

    async fn verify(&self, header: &[u8]) -> Result<Arc<Bearer>, Error> {
        let parts = str::from_utf8(header).ok().and_then(|text| text.split_once(' '));
        let token = parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        let token = token.ok_or_else(|| refusal("the header `Authorization` must be `Bearer` and a token"))?;
        let head = jsonwebtoken::decode_header(token).map_err(|_| refusal("the bearer token is no signed JWT"))?;
        let (bearer, set) = match (head.alg, &self.keys) {
            (Algorithm::HS256, _) => {
                let claims = signed_claims(token, Algorithm::HS256, self.secrets.iter());
                (claims.ok_or_else(|| refusal("the token is not signed with this host's secret"))?.of_our_own()?, None)
            }
            (algorithm @ (Algorithm::RS256 | Algorithm::ES256), Some(keys)) => {
                let (claims, set) = signed_by_provider(keys, token, algorithm, head.kid.as_deref()).await?;
                (claims.of_provider(&keys.provider)?, Some(set))
            }
            (_, Some(_)) => return Err(refusal("the token must be signed with HS256, RS256 or ES256")),
            (_, None) => {
                return Err(refusal("the token must be signed with HS256, as this host has no identity provider"));
            }
        };
        let bearer = Arc::new(bearer);
        if header.len() <= LONGEST_KEPT {
            lock(&self.verified).put(header.to_vec(), (Arc::clone(&bearer), set));
        }
        Ok(bearer)
    }
}

/// A token that no known key fits may be the first after a rotation.
async fn signed_by_provider(
    keys: &Keys,
    token: &str,
    algorithm: Algorithm,
    id: Option<&str>,
) -> Result<(Claims, Arc<KeySet>), Error> {
    let attempt = || {
        let set = keys.known();
        let fitting = set.keys.iter().filter(|key| {
            key.algorithm == algorithm && id.zip(key.id.as_deref()).is_none_or(|(left, right)| left == right)
        });
        signed_claims(token, algorithm, fitting.map(|key| &key.public)).map(|claims| (claims, Arc::clone(&set)))
    };
    if let Some(signed) = attempt() {
        return Ok(signed);
    }
    let fetched = keys.fetch_again().await;
    attempt().ok_or_else(|| match fetched {
        Ok(()) => refusal("the token is not signed with a key of the identity provider"),
        Err(_) if keys.known().keys.is_empty() => {
            Error::unavailable("the identity provider's keys cannot be read for now")
        }
        Err(_) => {
            refusal("the token is not signed with a known key of the identity provider, which does not answer for now")
        }
    })
}
