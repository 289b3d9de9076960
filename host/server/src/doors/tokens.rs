//! The backend's bearer tokens (RFC 7519).

use std::time::SystemTime;

use jsonwebtoken::crypto::{CryptoProvider, rust_crypto};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use pointsman_base::Error;
use serde::{Deserialize, Deserializer};

/// A token that was just made must work, though its maker's clock is ahead of ours.
const EARLY_SECONDS: f64 = 60.0;

pub(crate) struct Tokens {
    key: DecodingKey,
    rules: Validation,
}

/// The library checks the algorithm and the signature. It reads no fraction in a time while serde_json keeps numbers
/// as text, so the times are compared here. A claim of another type refuses the token.
#[derive(Deserialize)]
struct Claims {
    admin: bool,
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

impl Tokens {
    pub(crate) fn signed_with(secret: &str) -> Result<Self, Error> {
        // There is no default if an embedder's build has the library's other provider too.
        if CryptoProvider::try_get_default().is_none() {
            _ = rust_crypto::DEFAULT_PROVIDER.install_default();
        }
        let mut rules = Validation::new(Algorithm::HS256);
        rules.required_spec_claims.clear();
        rules.validate_exp = false;
        rules.validate_aud = false;
        Ok(Self { key: DecodingKey::from_secret(secret.as_bytes()).map_err(Error::input)?, rules })
    }

    pub(crate) fn is_an_admins(&self, token: &str) -> bool {
        let Ok(token) = jsonwebtoken::decode::<Claims>(token, &self.key, &self.rules) else { return false };
        let Claims { admin, exp, nbf, .. } = token.claims;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        admin && exp.is_none_or(|exp| now < exp) && nbf.is_none_or(|nbf| nbf <= now + EARLY_SECONDS)
    }
}
