use anyhow::{Result, bail};
use pointsman::server::Provider;

#[derive(clap::Args)]
#[command(next_help_heading = "Identity provider")]
pub(crate) struct ProviderArgs {
    /// Admit the tokens that are signed with these keys, in RS256 or ES256
    #[arg(long, value_name = "FILE|URL")]
    jwks: Option<String>,
    /// What their `iss` must be
    #[arg(long, value_name = "URL")]
    issuer: Option<String>,
    /// What their `aud` must have
    #[arg(long, value_name = "NAME")]
    audience: Option<String>,
    /// The claim that names the tenant. This and the next three may be paths, such as `realm_access.roles`
    #[arg(long, value_name = "CLAIM", default_value = "tenant")]
    tenant_claim: String,
    /// The claim that lists the roles
    #[arg(long, value_name = "CLAIM", default_value = "roles")]
    roles_claim: String,
    /// The claim that lists the groups
    #[arg(long, value_name = "CLAIM", default_value = "groups")]
    groups_claim: String,
    /// The claim that is `true` in an admin's token [default: none of them is an admin's]
    #[arg(long, value_name = "CLAIM")]
    admin_claim: Option<String>,
    /// Let people sign in to the studio, which the provider knows as a public client with this id
    #[arg(long, value_name = "ID")]
    studio_client: Option<String>,
    /// The scopes that the studio asks for
    #[arg(long, value_name = "SCOPES", default_value = "openid")]
    studio_scope: String,
}

impl ProviderArgs {
    /// The three that belong together are checked here, as clap would not count those that come from a file.
    pub(crate) fn provider(&self) -> Result<Option<Provider>> {
        let mut provider = match [&self.jwks, &self.issuer, &self.audience]
            .map(|given| given.as_deref().filter(|text| !text.is_empty()))
        {
            [None, None, None] if self.studio_client.is_some() => {
                bail!("--studio-client needs --jwks, --issuer and --audience")
            }
            [None, None, None] => return Ok(None),
            [Some(jwks), Some(issuer), Some(audience)] => Provider::new(jwks, issuer, audience),
            _ => {
                bail!("--jwks, --issuer and --audience go together, or a token for another program would be good here")
            }
        };
        (provider.tenant_claim, provider.roles_claim) = (self.tenant_claim.clone(), self.roles_claim.clone());
        (provider.groups_claim, provider.admin_claim) = (self.groups_claim.clone(), self.admin_claim.clone());
        (provider.studio_client, provider.studio_scope) = (self.studio_client.clone(), self.studio_scope.clone());
        Ok(Some(provider))
    }
}
