//! Bearer tokens (RFC 7519).

use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use jsonwebtoken::crypto::{CryptoProvider, rust_crypto};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use pointsman_base::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::tenants::check_name;

/// A token that was just made must work, though its maker's clock is ahead of ours.
const EARLY_SECONDS: f64 = 60.0;

#[derive(Clone, PartialEq)]
pub(crate) enum Bearer {
    Admin,
    Tenant(String),
}

pub(crate) struct Tokens {
    key: DecodingKey,
    rules: Validation,
}

/// The library checks the algorithm and the signature. It reads no fraction in a time while serde_json keeps numbers
/// as text, so the times are compared here. A claim of another type refuses the token.
#[derive(Deserialize)]
struct Claims {
    #[serde(default)]
    admin: bool,
    /// An admin's token may have one of any type, for its maker's own use.
    #[serde(default)]
    tenant: Value,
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
        Ok(Self { key: DecodingKey::from_secret(secret.as_bytes()).map_err(Error::input)?, rules })
    }

    /// `None` unless the request has a token that is valid now, and claims one or the other.
    pub(crate) fn bearer_of(&self, headers: &HeaderMap) -> Option<Bearer> {
        let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(())?;
        let Claims { admin, tenant, exp, nbf, .. } =
            jsonwebtoken::decode(token.trim(), &self.key, &self.rules).ok()?.claims;
        let now = since_1970().as_secs_f64();
        (exp.is_none_or(|exp| now < exp) && nbf.is_none_or(|nbf| nbf <= now + EARLY_SECONDS)).then_some(())?;
        match tenant {
            _ if admin => Some(Bearer::Admin),
            Value::String(tenant) => Some(Bearer::Tenant(tenant)),
            _ => None,
        }
    }
}
