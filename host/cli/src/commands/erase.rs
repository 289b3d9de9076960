use anyhow::{Result, bail};

use crate::Exit;
use crate::registry::{HostArgs, Target};
use crate::terminal::show;

/// Erase what has a reference, one run, or a whole tenant, from every route and stream
///
/// Runs that are under way end where they are. It cannot be undone, and the audit trail keeps only that it was done.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman erase --ref 4711 --url http://localhost:9001 --bearer $TOKEN")]
pub(crate) struct Args {
    /// The calls and runs that had this `Pointsman-Ref`, with their results and signals
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Whose that reference is, for an admin, if several tenants have it
    #[arg(long, value_name = "NAME", requires = "reference")]
    of: Option<String>,
    /// The run with this id
    #[arg(long)]
    pid: Option<String>,
    /// All that is this tenant's, with its rules, flows and audit trail. Only an admin may
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Why, for the audit trail
    #[arg(long, short = 'm', value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    host: HostArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let target = match [&args.reference, &args.pid, &args.tenant].map(Option::as_deref) {
        [Some(reference), None, None] => Target::Reference(reference, args.of.as_deref()),
        [None, Some(pid), None] => Target::Run(pid),
        [None, None, Some(tenant)] => Target::Tenant(tenant),
        _ => bail!("give exactly one of --ref, --pid and --tenant"),
    };
    let erased = args.host.open()?.erase(&target, args.comment.as_deref())?;
    show(match target {
        Target::Tenant(_) => format!("erased the tenant, with {} run(s)", erased.runs),
        _ => format!("erased {} run(s) and {} call(s)", erased.runs, erased.calls),
    })?;
    Ok(Exit::Passed)
}
