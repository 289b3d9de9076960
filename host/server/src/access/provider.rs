//! An identity provider, as the operator describes it.

use std::time::Duration;

use pointsman_base::files::{self, SizeLimit};
use pointsman_base::{Error, Setting};
use pointsman_flow::subject::url_without_credentials;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

const ANSWER_WITHIN: Duration = Duration::from_secs(5);
pub(super) const LARGEST_ANSWER: SizeLimit = SizeLimit { bytes: 1 << 20, setting: None };

/// An identity provider whose tokens a host admits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Provider {
    /// The file or the URL that has its public keys, as a JSON Web Key Set.
    pub jwks: String,
    /// What a token's `iss` must be.
    pub issuer: String,
    /// What a token's `aud` must have.
    pub audience: String,
    /// The claim that names the tenant. This and the next three may be paths, such as `realm_access.roles`.
    pub tenant_claim: String,
    /// The claim that lists the roles.
    pub roles_claim: String,
    /// The claim that lists the groups.
    pub groups_claim: String,
    /// The claim that is `true` in an admin's token. By default no token of the provider is an admin's.
    pub admin_claim: Option<String>,
    /// The id under which it knows the studio, as a public client. With one, people can sign in to the studio.
    pub studio_client: Option<String>,
    /// The scopes that the studio asks for, with spaces between them.
    pub studio_scope: String,
}

impl Provider {
    /// A provider whose tokens have the claims `tenant`, `roles` and `groups`.
    pub fn new(jwks: &str, issuer: &str, audience: &str) -> Self {
        let [jwks, issuer, audience, tenant_claim, roles_claim, groups_claim, studio_scope] =
            [jwks, issuer, audience, "tenant", "roles", "groups", "openid"].map(str::to_owned);
        let (admin_claim, studio_client) = (None, None);
        Self {
            jwks,
            issuer,
            audience,
            tenant_claim,
            roles_claim,
            groups_claim,
            admin_claim,
            studio_client,
            studio_scope,
        }
    }

    pub(super) fn is_remote(&self) -> bool {
        self.jwks.contains("://")
    }

    /// Whoever could change the keys on their way could sign in as anyone.
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.is_remote() && !is_safe(&self.jwks) {
            return Err(Error::input(format!(
                "{} must be a file, or a URL with `https` or on loopback",
                Setting::Jwks.flag()
            )));
        } else if self.issuer.is_empty() || self.audience.is_empty() {
            return Err(Error::input(format!("{} needs an issuer and an audience", Setting::Jwks.flag())));
        } else if self.studio_client.is_some() && !is_safe(&self.issuer) {
            let setting = Setting::StudioClient.flag();
            return Err(Error::input(format!("{setting} needs an issuer that is a URL with `https` or on loopback")));
        }
        Ok(())
    }

    /// Reads its key set. This blocks.
    pub(super) fn fetch(&self) -> Result<Vec<u8>, Error> {
        if self.is_remote() {
            return fetch_url(&self.jwks);
        }
        LARGEST_ANSWER.read(files::open(self.jwks.as_ref())?, &files::name(self.jwks.as_ref()))
    }
}

/// Whether nobody on the way could read or change what is sent to a URL.
pub(super) fn is_safe(url: &str) -> bool {
    url.parse().is_ok_and(|url: Uri| {
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
        url.scheme_str() == Some("https") || url.scheme_str() == Some("http") && is_loopback
    })
}

pub(super) fn agent_for(url: &str) -> ureq::Agent {
    http_agent(url).timeout_global(Some(ANSWER_WITHIN)).build().new_agent()
}

/// Reads one of the provider's documents. This blocks.
pub(super) fn fetch_url(url: &str) -> Result<Vec<u8>, Error> {
    let name = format!("`{}`", url_without_credentials(url));
    let answer = agent_for(url).get(url).call().map_err(|why| files::cannot_read(&name, why))?;
    if !answer.status().is_success() {
        return Err(files::cannot_read(&name, format!("it answers {}", answer.status())));
    }
    LARGEST_ANSWER.read(answer.into_body().into_reader(), &name)
}

/// The settings of a client for this URL. It trusts the system's authorities, follows no redirect, and takes any status.
pub fn http_agent(url: &str) -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    let roots = if url.starts_with("https") { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(pointsman_endpoints::cryptography());
    ureq::Agent::config_builder().tls_config(tls.build()).http_status_as_error(false).max_redirects(0)
}
