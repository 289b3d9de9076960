//! Bearer tokens (RFC 7519).

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use jsonwebtoken::crypto::{CryptoProvider, rust_crypto};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use lru::LruCache;
use pointsman_base::{Error, Setting};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::tenants::check_name;
use pointsman_base::lock;

/// A token that was just made must work, though its maker's clock is ahead of ours.
const EARLY_SECONDS: f64 = 60.0;
const KEPT_TOKENS: NonZeroUsize = NonZeroUsize::new(4_096).unwrap();
const LONGEST_KEPT: usize = 2_048;
/// Whoever has one token can try guesses at its secret, as fast as they can compute.
const SHORTEST_SECRET: usize = 32;
/// What a token's `aud` must have, if it has one.
const AUDIENCE: &str = "pointsman";

#[derive(Clone, PartialEq)]
pub(crate) enum Bearer {
    Admin,
    Tenant(Arc<str>),
}

/// Whose a token is, and the seconds since 1970 in which it is valid.
type Verified = (Bearer, Range<f64>);

pub(crate) struct Tokens {
    key: DecodingKey,
    rules: Validation,
    /// The tokens that were verified, by their header. Checking a signature takes almost as long as a small rule.
    verified: Mutex<LruCache<Vec<u8>, Verified>>,
}

/// The library checks the algorithm and the signature. It reads no fraction in a time while serde_json keeps numbers
/// as text, so the times are compared here. A claim of another type refuses the token.
#[derive(Deserialize)]
struct Claims {
    #[serde(default)]
    admin: bool,
    /// A token that has one is never an admin's.
    tenant: Option<String>,
    #[serde(default, deserialize_with = "audiences")]
    aud: Option<Vec<String>>,
    /// Upstream's tokens have none, and never expire.
    #[serde(default, deserialize_with = "seconds")]
    exp: Option<f64>,
    #[serde(default, deserialize_with = "seconds")]
    nbf: Option<f64>,
    #[serde(default, deserialize_with = "seconds", rename = "iat")]
    _issued_at: Option<f64>,
}

/// `null` is no time, and must not read as a claim that is not there.
fn seconds<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<f64>, D::Error> {
    f64::deserialize(parser).map(Some)
}

fn audiences<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<Vec<String>>, D::Error> {
    let given = Value::deserialize(parser)?;
    let all = given.as_array().map_or(std::slice::from_ref(&given), Vec::as_slice);
    Ok(Some(all.iter().filter_map(Value::as_str).map(str::to_owned).collect()))
}

pub(crate) fn check_secret(secret: &str) -> Result<(), Error> {
    if secret.len() >= SHORTEST_SECRET {
        return Ok(());
    }
    Err(Error::input(format!(
        "{} must have {SHORTEST_SECRET} bytes or more, or it can be worked out from a token; `pointsman secret` makes one",
        Setting::JwtSecret.flag()
    )))
}

/// A secret for [`Config::jwt_secret`](crate::Config::jwt_secret), from the system's randomness.
pub fn new_secret() -> Result<String, Error> {
    let mut bytes = [0; SHORTEST_SECRET];
    getrandom::fill(&mut bytes)
        .map_err(|why| Error::unavailable(format!("there is no randomness for a secret: {why}")))?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// There is no default if an embedder's build has the library's other provider too.
fn choose_provider() {
    if CryptoProvider::try_get_default().is_none() {
        _ = rust_crypto::DEFAULT_PROVIDER.install_default();
    }
}

fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// A token for a tenant, or else for an admin. With no `lifetime`, it never expires.
pub fn issue_token(secret: &str, tenant: Option<&str>, lifetime: Option<Duration>) -> Result<String, Error> {
    choose_provider();
    check_secret(secret)?;
    tenant.map_or(Ok(()), check_name)?;
    let mut claims = tenant.map_or_else(|| json!({"admin": true}), |tenant| json!({"tenant": tenant}));
    if let Some(lifetime) = lifetime {
        claims["exp"] = since_1970().saturating_add(lifetime).as_secs().into();
    }
    let key = EncodingKey::from_secret(secret.as_bytes()).map_err(Error::input)?;
    jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key).map_err(Error::input)
}

impl Tokens {
    pub(crate) fn signed_with(secret: &str) -> Result<Self, Error> {
        choose_provider();
        let mut rules = Validation::new(Algorithm::HS256);
        rules.required_spec_claims.clear();
        rules.validate_exp = false;
        rules.validate_aud = false;
        let key = DecodingKey::from_secret(secret.as_bytes()).map_err(Error::input)?;
        Ok(Self { key, rules, verified: Mutex::new(LruCache::new(KEPT_TOKENS)) })
    }

    /// Whose a request is. That needs a token that is valid now, is meant for us, and claims either an admin or a
    /// tenant.
    pub(crate) fn bearer_of(&self, headers: &HeaderMap) -> Option<Bearer> {
        let header = headers.get(AUTHORIZATION)?.as_bytes();
        let known = lock(&self.verified).get(header).cloned();
        let (bearer, valid) = known.or_else(|| self.verify(header))?;
        valid.contains(&since_1970().as_secs_f64()).then_some(bearer)
    }

    fn verify(&self, header: &[u8]) -> Option<Verified> {
        let (scheme, token) = str::from_utf8(header).ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(())?;
        let Claims { admin, tenant, aud, exp, nbf, .. } =
            jsonwebtoken::decode(token.trim(), &self.key, &self.rules).ok()?.claims;
        aud.is_none_or(|all| all.iter().any(|audience| audience == AUDIENCE)).then_some(())?;
        let bearer = match (admin, tenant) {
            (true, None) => Bearer::Admin,
            (false, Some(tenant)) => Bearer::Tenant(tenant.into()),
            _ => return None,
        };
        let verified = (bearer, nbf.map_or(f64::MIN, |nbf| nbf - EARLY_SECONDS)..exp.unwrap_or(f64::MAX));
        if header.len() <= LONGEST_KEPT {
            lock(&self.verified).put(header.to_vec(), verified.clone());
        }
        Some(verified)
    }
}
