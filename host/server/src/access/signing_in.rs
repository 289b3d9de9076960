//! What an identity provider is asked when a person signs in to the studio. It all blocks.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pointsman_base::{Error, ErrorKind, files, json};
use serde::Deserialize;
use serde_json::Value;

use super::provider::{LARGEST_ANSWER, Provider, agent_for, fetch_url, is_safe};

/// The start of a sign-in, as the page describes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Departure {
    redirect_uri: String,
    state: String,
    code_challenge: String,
}

/// What the page has once the provider has sent the person back.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Return {
    redirect_uri: String,
    code: String,
    code_verifier: String,
}

impl Provider {
    /// One of the addresses in its discovery document.
    fn endpoint(&self, name: &str) -> Result<String, Error> {
        let away = |why: Error| why.about("the identity provider cannot be used").with_kind(ErrorKind::Unavailable);
        let url = format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/'));
        let document = fetch_url(&url).and_then(|bytes| json::parse::<Value>(files::text(&bytes, "its settings")?));
        let document = document.map_err(away)?;
        let endpoint = document[name].as_str().filter(|own| is_safe(own) && document["issuer"] == self.issuer.as_str());
        endpoint
            .map(str::to_owned)
            .ok_or_else(|| away(Error::input(format!("it has another `issuer`, or no safe `{name}`"))))
    }

    /// The members of both requests. RFC 8707 allows only a URI as the `resource`.
    fn client_and_resource(&self) -> impl Iterator<Item = (&str, &str)> {
        let client = self.studio_client.as_deref().map(|client| ("client_id", client));
        client.into_iter().chain(self.audience.contains(':').then_some(("resource", &*self.audience)))
    }

    pub(crate) fn address_to_sign_in(&self, departure: &Departure) -> Result<String, Error> {
        let members = [
            ("response_type", "code"),
            ("scope", &self.studio_scope),
            ("audience", &self.audience),
            ("redirect_uri", &departure.redirect_uri),
            ("state", &departure.state),
            ("code_challenge", &departure.code_challenge),
            ("code_challenge_method", "S256"),
        ];
        let encoded = |(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
        let query = Vec::from_iter(members.into_iter().chain(self.client_and_resource()).map(encoded)).join("&");
        let endpoint = self.endpoint("authorization_endpoint")?;
        Ok(format!("{endpoint}{}{query}", if endpoint.contains('?') { '&' } else { '?' }))
    }

    /// The access token for a code. Like any other, it is verified when it is used.
    pub(crate) fn token_for(&self, Return { redirect_uri, code, code_verifier }: &Return) -> Result<String, Error> {
        let members = [
            ("grant_type", "authorization_code"),
            ("redirect_uri", redirect_uri),
            ("code", code),
            ("code_verifier", code_verifier),
        ];
        let endpoint = self.endpoint("token_endpoint")?;
        let answer =
            agent_for(&endpoint).post(&endpoint).send_form(members.into_iter().chain(self.client_and_resource()));
        let answer =
            answer.map_err(|why| Error::unavailable(format!("the identity provider does not answer: {why}")))?;
        let bytes = LARGEST_ANSWER.read(answer.into_body().into_reader(), "the identity provider's answer")?;
        let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let why = json::excerpt(answer["error"].as_str().unwrap_or("no access token"));
        let refusal = Error::of(ErrorKind::Unauthorized, format!("the identity provider refused the sign-in ({why})"));
        answer["access_token"].as_str().map(str::to_owned).ok_or(refusal)
    }
}
