//! Making secrets, and the tokens that are signed with them.

use std::time::Duration;

use jsonwebtoken::crypto::{CryptoProvider, rust_crypto};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use pointsman_base::{Error, Setting, unique_id};
use pointsman_flow::subject;
use serde_json::{Value, json};

use super::claims::seconds_now;
use super::roles::Role;
use crate::tenants::check_name;

/// Whoever has one token can try guesses at its secret, as fast as they can compute.
const SHORTEST_SECRET: usize = 32;

/// What a token says. The default is an admin's, with every role, that names nobody and never expires.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Grant {
    /// The tenant whose names it may use.
    pub tenant: Option<String>,
    /// Who it is for.
    pub sub: Option<String>,
    /// The groups that they are in, for a wait's `from`.
    pub groups: Vec<String>,
    /// What it may do. With none it may do everything.
    pub roles: Vec<Role>,
    /// Patterns for the rules and flows that it is good for. With none it is good for all.
    pub names: Vec<String>,
    /// How long it is valid.
    pub lifetime: Option<Duration>,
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
pub(super) fn choose_cryptography() {
    if CryptoProvider::try_get_default().is_none() {
        _ = rust_crypto::DEFAULT_PROVIDER.install_default();
    }
}

/// A token for a tenant, or else for an admin, that may do everything. With no `lifetime`, it never expires.
pub fn issue_token(secret: &str, tenant: Option<&str>, lifetime: Option<Duration>) -> Result<String, Error> {
    Grant { tenant: tenant.map(str::to_owned), lifetime, ..Grant::default() }.sign(secret)
}

/// The `jti` in a token, which is not verified. It gives `None` for a text that is no token.
pub fn id_of_token(text: &str) -> Option<Result<String, Error>> {
    let claims: Value = jsonwebtoken::dangerous::insecure_decode(text.trim()).ok()?.claims;
    let lacking = || Error::input("the token has no `jti`, so it can be revoked only with all those of its `sub`");
    Some(claims["jti"].as_str().map(str::to_owned).ok_or_else(lacking))
}

impl Grant {
    /// The token. Each has an id of its own, by which it can be revoked.
    pub fn sign(&self, secret: &str) -> Result<String, Error> {
        choose_cryptography();
        check_secret(secret)?;
        self.check()?;
        // In whole seconds, it could not be told from a token that was revoked a moment before.
        let mut claims = json!({"jti": unique_id(), "iat": seconds_now()});
        let optional = [
            ("admin", json!(self.tenant.is_none().then_some(true))),
            ("tenant", json!(self.tenant)),
            ("sub", json!(self.sub)),
            ("groups", json!(self.groups)),
            ("roles", json!(self.roles)),
            ("names", json!(self.names)),
            ("exp", json!(self.lifetime.map(|lifetime| (seconds_now() + lifetime.as_secs_f64()) as u64))),
        ];
        for (name, value) in optional.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])) {
            claims[name] = value;
        }
        let key = EncodingKey::from_secret(secret.as_bytes()).map_err(Error::input)?;
        jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &key).map_err(Error::input)
    }

    fn check(&self) -> Result<(), Error> {
        self.tenant.as_deref().map_or(Ok(()), check_name)?;
        for pattern in &self.names {
            subject::check_pattern(pattern)?;
            // A name with no dot is one that the operator shares.
            if let Some((tenant, (first, _))) = self.tenant.as_deref().zip(pattern.split_once('.'))
                && ![tenant, "*"].contains(&first)
            {
                return Err(Error::input(format!(
                    "`{pattern}` fits none of the tenant's names, which start with `{tenant}.`"
                )));
            }
        }
        Ok(())
    }
}
