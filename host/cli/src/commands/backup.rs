use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;

use crate::options::StoreArgs;
use crate::registry::connect;
use crate::terminal::show;
use crate::{Exit, files};

/// Copy all that hosts keep in JetStream into a folder, while they go on working
///
/// It has the registry, the audit trail, history, results, and the runs that are queued, under way or waiting.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman backup backups/monday")]
pub(crate) struct Args {
    /// A folder that is new or empty
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let (client, runtime) = connect(&args.store.server)?;
    let backup =
        runtime.block_on(pointsman::server::back_up(&client, args.store.js_domain.as_deref(), &args.folder))?;
    show(format!(
        "backed up the store as of {} into {}, {}",
        backup.began,
        files::name(&args.folder),
        ByteSize(backup.bytes())
    ))?;
    Ok(Exit::Passed)
}
