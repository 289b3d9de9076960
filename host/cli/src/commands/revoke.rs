use anyhow::Result;
use pointsman::server::id_of_token;
use pointsman::server::registry::Revocation;

use crate::Exit;
use crate::registry::RegistryArgs;
use crate::terminal::{PLAIN, paint, show};

/// End all of a person's tokens so far, or one token
///
/// It holds on every host within a second. With a tenant's token it holds for that tenant, and else for all.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman revoke --sub ana --comment left")]
pub(crate) struct Args {
    /// The person, as their tokens' `sub` has it. Tokens that are made later are good
    #[arg(long, value_name = "PERSON", required_unless_present = "jti", conflicts_with = "jti")]
    sub: Option<String>,
    /// A token's `jti`, or the token itself, of which only that is sent
    #[arg(long, value_name = "ID|TOKEN")]
    jti: Option<String>,
    /// Why, for the audit trail
    #[arg(long, short = 'm', value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    registry: RegistryArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let jti = args.jti.as_ref().map(|given| id_of_token(given).unwrap_or_else(|| Ok(given.clone()))).transpose()?;
    let revocation = Revocation { sub: args.sub.clone(), jti, comment: args.comment.clone() };
    args.registry.open(None)?.revoke(&revocation)?;
    let done = match revocation {
        Revocation { sub: Some(sub), .. } => format!("the tokens of {sub} are revoked"),
        Revocation { jti, .. } => format!("the token {} is revoked", jti.unwrap_or_default()),
    };
    show(paint(PLAIN, done))?;
    Ok(Exit::Passed)
}
