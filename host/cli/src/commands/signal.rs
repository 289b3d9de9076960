use anyhow::{Context, Result};
use pointsman::front_end::json;
use pointsman::nats::Signal;
use pointsman::{Reply, Value};
use serde_json::json;

use crate::registry::RegistryArgs;
use crate::terminal::print;
use crate::{Exit, files};

/// Send a run a signal, which ends one of its waits, now or later
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman signal $PID decision --tags approve --json '{\"by\": \"ops\"}'")]
pub(crate) struct Args {
    /// The run's id
    pid: String,
    /// The signal's name, as the wait has it in `op.signal`
    name: String,
    /// The tags of the edges to take, with commas between
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// What the node writes to the context, or `-` to read that from standard input
    #[arg(long, value_name = "BODY")]
    json: Option<String>,
    /// Signals with the same name and id are one, so this command is safe to repeat
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    registry: RegistryArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let output: Option<Value> = match args.json.as_deref() {
        Some("-") => Some(files::read_json("-".as_ref())?),
        text => text.map(json::parse).transpose().context("--json is not JSON")?,
    };
    let tags = args.tags.as_ref().map(|tags| tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()));
    let body = match (tags.map(Reply::route), output) {
        (Some(route), Some(output)) => route.with(output).into_text(),
        (Some(route), None) => route.into_text(),
        (None, output) => output.map(|output| output.to_string()).unwrap_or_default(),
    };
    args.registry.signal(&args.pid, &Signal::new(&args.name, body.as_bytes(), args.id.clone())?)?;
    print(json!({"pid": args.pid}).to_string())?;
    Ok(Exit::Passed)
}
