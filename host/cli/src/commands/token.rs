use std::time::Duration;

use anyhow::{Result, ensure};

use crate::Exit;
use crate::terminal::print;

/// Print a token for a host's HTTP API
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman token --tenant acme --jwt-secret change-me --expires-in 30d")]
pub(crate) struct Args {
    /// The tenant whose names it may use [default: an admin's token, for all]
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// The host's own
    #[arg(long, value_name = "SECRET", env = "POINTSMAN_JWT_SECRET", hide_env_values = true)]
    jwt_secret: String,
    /// How long it is valid [default: for ever]
    #[arg(long, value_name = "DURATION", value_parser = pointsman_flow::spans::parse_duration)]
    expires_in: Option<Duration>,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    ensure!(!args.jwt_secret.is_empty(), "--jwt-secret is empty");
    print(pointsman_server::issue_token(&args.jwt_secret, args.tenant.as_deref(), args.expires_in)?)?;
    Ok(Exit::Passed)
}
