//! An identity provider, as the operator describes it.

use std::time::Duration;

use pointsman_base::files::{self, SizeLimit};
use pointsman_base::{Error, Setting};
use pointsman_flow::subject::url_without_credentials;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const LARGEST_KEY_SET: SizeLimit = SizeLimit { bytes: 1 << 20, setting: None };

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
}

impl Provider {
    /// A provider whose tokens have the claims `tenant`, `roles` and `groups`.
    pub fn new(jwks: &str, issuer: &str, audience: &str) -> Self {
        let [jwks, issuer, audience, tenant_claim, roles_claim, groups_claim] =
            [jwks, issuer, audience, "tenant", "roles", "groups"].map(str::to_owned);
        Self { jwks, issuer, audience, tenant_claim, roles_claim, groups_claim, admin_claim: None }
    }

    pub(super) fn is_remote(&self) -> bool {
        self.jwks.contains("://")
    }

    /// Whoever could change the keys on their way could sign in as anyone.
    pub(super) fn check(&self) -> Result<(), Error> {
        let is_safe = |url: Uri| {
            let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
            let is_loopback =
                host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
            url.scheme_str() == Some("https") || url.scheme_str() == Some("http") && is_loopback
        };
        if self.is_remote() && !self.jwks.parse().is_ok_and(is_safe) {
            return Err(Error::input(format!(
                "{} must be a file, or a URL with `https` or on loopback",
                Setting::Jwks.flag()
            )));
        } else if self.issuer.is_empty() || self.audience.is_empty() {
            return Err(Error::input(format!("{} needs an issuer and an audience", Setting::Jwks.flag())));
        }
        Ok(())
    }

    /// Reads its key set. This blocks.
    pub(super) fn fetch(&self) -> Result<Vec<u8>, Error> {
        if !self.is_remote() {
            return LARGEST_KEY_SET.read(files::open(self.jwks.as_ref())?, &files::name(self.jwks.as_ref()));
        }
        let name = format!("`{}`", url_without_credentials(&self.jwks));
        let agent = http_agent(&self.jwks).timeout_global(Some(ANSWER_WITHIN)).build().new_agent();
        let answer = agent.get(&self.jwks).call().map_err(|why| files::cannot_read(&name, why))?;
        if !answer.status().is_success() {
            return Err(files::cannot_read(&name, format!("it answers {}", answer.status())));
        }
        LARGEST_KEY_SET.read(answer.into_body().into_reader(), &name)
    }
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
