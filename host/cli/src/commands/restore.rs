use std::path::PathBuf;

use anyhow::Result;

use crate::Exit;
use crate::options::StoreArgs;
use crate::registry::connect;
use crate::terminal::show;

/// Put a backup into a JetStream that has no store yet, before any host is started
///
/// It overwrites nothing. Runs go on from where the backup has them, and so repeat the calls that they made since.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman restore backups/monday --nats localhost:4333")]
pub(crate) struct Args {
    /// The folder that `backup` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// How many replicas its streams get [default: as many as they had]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let (client, runtime) = connect(&args.store.server)?;
    let restored = pointsman::server::restore(&client, args.store.js_domain.as_deref(), &args.folder, args.replicas);
    show(format!("restored the store as of {}; start the hosts now", runtime.block_on(restored)?.began))?;
    Ok(Exit::Passed)
}
