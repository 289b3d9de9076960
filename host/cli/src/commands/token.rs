use std::time::Duration;

use anyhow::Result;

use crate::Exit;
use crate::terminal::print;

/// Print a token for a host's HTTP API
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  export POINTSMAN_JWT_SECRET=$(pointsman secret)\n  pointsman token --tenant acme --expires-in 30d"
)]
pub(crate) struct Args {
    /// The tenant whose names it may use [default: an admin's token, for all]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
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

pub(crate) fn main(args: &Args) -> Result<Exit> {
    print(pointsman::server::issue_token(&args.jwt_secret, args.tenant.as_deref(), args.expires_in.0)?)?;
    Ok(Exit::Passed)
}
