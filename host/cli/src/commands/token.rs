use std::time::Duration;

use anyhow::Result;
use pointsman::server::{Grant, Role};

use crate::Exit;
use crate::terminal::print;

/// Print a token for a host's HTTP API
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  export POINTSMAN_JWT_SECRET=$(pointsman secret)\n  pointsman token --tenant acme --sub ana --role view,edit --names 'acme.policy'"
)]
pub(crate) struct Args {
    /// The tenant whose names it may use [default: an admin's token, for all]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Who it is for, as the audit trail, a wait's `from` and a revocation name them
    #[arg(long, value_name = "PERSON", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    sub: Option<String>,
    /// What it may do: call, signal, view, edit, release or manage, with commas between. May be repeated [default: all]
    #[arg(long, visible_alias = "roles", value_name = "ROLE", value_delimiter = ',', value_parser = role)]
    role: Vec<Role>,
    /// The rules and flows that it is good for, such as `acme.pay.>`, with commas between. May be repeated [default: all]
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    names: Vec<String>,
    /// A group that the person is in, for a wait's `from`. May be repeated
    #[arg(long, visible_alias = "groups", value_name = "NAME", value_delimiter = ',')]
    group: Vec<String>,
    /// The secret that the host was started with
    #[arg(long, value_name = "SECRET", env = "POINTSMAN_JWT_SECRET", hide_env_values = true)]
    jwt_secret: String,
    /// How long it is valid, or `never` for a token that does not expire
    #[arg(long, value_name = "DURATION", default_value = "1d", value_parser = lifetime)]
    expires_in: Lifetime,
}

#[derive(Clone, Copy)]
struct Lifetime(Option<Duration>);

fn lifetime(text: &str) -> Result<Lifetime, pointsman::Error> {
    let is_endless = text.trim().eq_ignore_ascii_case("never");
    (!is_endless).then(|| pointsman::front_end::parse_duration(text)).transpose().map(Lifetime)
}

fn role(text: &str) -> Result<Role, pointsman::Error> {
    text.trim().to_lowercase().parse()
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let trimmed = |list: &[String]| list.iter().map(|item| item.trim().to_owned()).collect();
    let mut grant = Grant::default();
    (grant.tenant, grant.sub, grant.roles) = (args.tenant.clone(), args.sub.clone(), args.role.clone());
    (grant.names, grant.groups, grant.lifetime) = (trimmed(&args.names), trimmed(&args.group), args.expires_in.0);
    print(grant.sign(&args.jwt_secret)?)?;
    Ok(Exit::Passed)
}
