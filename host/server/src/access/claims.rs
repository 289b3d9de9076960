//! From the claims of a token whose signature holds (RFC 7519) to its bearer.
//!
//! The library reads no fraction in a time while serde_json keeps numbers as text, so all claims are judged here.

use pointsman_base::{Error, ErrorKind};
use pointsman_flow::peers::Sender;
use serde_json::{Map, Value};

use super::bearer::{Bearer, Names};
use super::provider::Provider;
use crate::registry::LONGEST_PERSON;

/// A token that was just made must work, though its maker's clock is ahead of ours.
const EARLY_SECONDS: f64 = 60.0;
/// What the `aud` of a token with the host's secret must have, if it has one.
const AUDIENCE: &str = "pointsman";

pub(super) struct Claims(pub(super) Map<String, Value>);

/// It never quotes the token.
pub(super) fn refusal(why: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::Unauthorized, why)
}

pub(super) fn seconds_now() -> f64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

fn malformed(name: &str, wanted: &str) -> Error {
    refusal(format!("the token's `{name}` must be {wanted}"))
}

impl Claims {
    /// A name may be a URL, as some providers demand, or else a path with dots into nested claims.
    fn get(&self, name: &str) -> Option<&Value> {
        let mut steps = name.split('.');
        self.0.get(name).or_else(|| steps.next().and_then(|first| steps.try_fold(self.0.get(first)?, Value::get)))
    }

    fn text(&self, name: &str) -> Result<Option<String>, Error> {
        match self.get(name) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) if text.len() <= LONGEST_PERSON => Ok(Some(text.clone())),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            _ => Err(malformed(name, &format!("text of at most {LONGEST_PERSON} bytes"))),
        }
    }

    /// `null` is no time, and must not read as a claim that is not there.
    fn seconds(&self, name: &str) -> Result<Option<f64>, Error> {
        self.get(name).map(|time| time.as_f64().ok_or_else(|| malformed(name, "a number of seconds"))).transpose()
    }

    /// One text stands for a list of it alone. `null` is an empty list, as a claim that is absent may grant more.
    fn list(&self, name: &str) -> Option<Vec<String>> {
        let given = self.get(name)?;
        let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        Some(items.iter().filter_map(Value::as_str).map(str::to_owned).collect())
    }

    /// A provider's roles are for other programs too, and as an OAuth `scope` they have spaces between them.
    fn roles(&self, name: &str) -> Option<Vec<super::roles::Role>> {
        let is_one_text = self.get(name)?.is_string();
        let words = self.list(name)?;
        let words = words.iter().flat_map(|text| text.split(move |sign| is_one_text && sign == ' '));
        Some(words.filter_map(|word| word.parse().ok()).collect())
    }

    fn is_true(&self, name: &str) -> Result<bool, Error> {
        self.get(name).map_or(Ok(false), |flag| flag.as_bool().ok_or_else(|| malformed(name, "true or false")))
    }

    fn check_audience(&self, wanted: &str, is_optional: bool) -> Result<(), Error> {
        let is_for_us = self.list("aud").map_or(is_optional, |all| all.iter().any(|audience| audience == wanted));
        is_for_us.then_some(()).ok_or_else(|| malformed("aud", &format!("`{wanted}`")))
    }

    /// `named` are the claims for the tenant, the roles and the groups.
    fn bearer(&self, is_admin: bool, named: [&str; 3]) -> Result<Bearer, Error> {
        let [tenant_claim, roles, groups] = named;
        let tenant = self.text(tenant_claim)?;
        match (is_admin, &tenant) {
            (false, None) => return Err(refusal(format!("the token claims no `{tenant_claim}`, and is no admin's"))),
            (true, Some(_)) => return Err(refusal(format!("an admin's token must have no `{tenant_claim}`"))),
            _ => {}
        }
        let first = self.seconds("nbf")?.map_or(f64::MIN, |first| first - EARLY_SECONDS);
        Ok(Bearer {
            tenant,
            person: Sender {
                sub: self.text("sub")?.filter(|sub| !sub.is_empty()),
                groups: self.list(groups).unwrap_or_default(),
            },
            id: self.text("jti")?,
            // A maker whose clock is ahead must not carry a token past a revocation.
            issued_at: self.seconds("iat")?.map(|issued_at| issued_at.min(seconds_now())),
            valid: first..self.seconds("exp")?.unwrap_or(f64::MAX),
            roles: self.roles(roles),
            names: Names(self.list("names")),
        })
    }

    /// For a token that is signed with a secret of the host's. Upstream's tokens claim `admin` and nothing else.
    pub(super) fn of_our_own(&self) -> Result<Bearer, Error> {
        self.check_audience(AUDIENCE, true)?;
        self.bearer(self.is_true("admin")?, ["tenant", "roles", "groups"])
    }

    pub(super) fn of_provider(&self, provider: &Provider) -> Result<Bearer, Error> {
        if self.0.get("iss").and_then(Value::as_str) != Some(&provider.issuer) {
            return Err(malformed("iss", &format!("`{}`", provider.issuer)));
        } else if !self.0.contains_key("exp") {
            return Err(refusal("an identity provider's token must expire, and this one has no `exp`"));
        }
        self.check_audience(&provider.audience, false)?;
        let is_admin = provider.admin_claim.as_ref().map_or(Ok(false), |name| self.is_true(name))?;
        let bearer = self.bearer(is_admin, [&provider.tenant_claim, &provider.roles_claim, &provider.groups_claim])?;
        Ok(Bearer { roles: Some(bearer.roles.unwrap_or_default()), ..bearer })
    }
}
