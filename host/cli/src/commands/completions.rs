use anyhow::Result;
use clap_complete::Shell;

use crate::{Exit, files};

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman completions bash > pointsman.bash")]
pub(crate) struct Args {
    /// The shell to print a script for
    shell: Shell,
}

pub(crate) fn main(args: &Args, mut command: clap::Command) -> Result<Exit> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "pointsman", &mut script);
    files::write("-".as_ref(), script).map(|()| Exit::Passed)
}
