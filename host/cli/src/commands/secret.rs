use anyhow::Result;

use crate::Exit;
use crate::terminal::print;

/// Print a new secret, for a host and for making its tokens
#[derive(clap::Args)]
#[command(after_help = "Example:\n  export POINTSMAN_JWT_SECRET=$(pointsman secret)")]
pub(crate) struct Args {
    /// Make it one for --webhook-secret, in the form of Standard Webhooks
    #[arg(long)]
    webhook: bool,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    print(if args.webhook { pointsman::http::new_webhook_secret()? } else { pointsman::server::new_secret()? })?;
    Ok(Exit::Passed)
}
