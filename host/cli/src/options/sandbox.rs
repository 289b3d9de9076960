use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use pointsman::{Ceilings, Limits, Options, PublicKey, Sandbox};

use super::values::{count, size};
use crate::{files, terminal};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits on each rule")]
pub(crate) struct SandboxArgs {
    /// Fuel for one evaluation [default: 100 million, plus 1,000 for each byte of input]
    #[arg(long, value_name = "N", value_parser = count)]
    fuel: Option<u64>,
    /// Memory for one evaluation [default: 64MiB, plus 16 bytes for each byte of input]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// Time for one evaluation [default: 2s, plus 1s for each MiB of input]
    #[arg(long, value_name = "DURATION", value_parser = pointsman::front_end::parse_duration)]
    timeout: Option<Duration>,
    /// Stack for a rule's calls [default: 1.5MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    stack: Option<usize>,
    /// The largest scope, and the largest data [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_input: Option<usize>,
    /// Levels of nesting in scope, data, values and the context [default: 128]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=128), hide_short_help = true)]
    max_depth: Option<u8>,
    /// A rule's source, or each module of a project [default: 1MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_source: Option<usize>,
    /// All the modules and data files of a Rego folder or bundle [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_project: Option<usize>,
    /// The largest `.wasm` file [default: 32MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_component: Option<usize>,
    /// The most tags in one result [default: 256]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_tags: Option<usize>,
    /// The longest tag [default: 256 bytes]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_tag_size: Option<usize>,
    /// The largest value that a rule may give [default: 16MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_value: Option<usize>,
    /// How much of one evaluation's log is kept [default: 64KiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_logs: Option<usize>,
    /// Run only packages signed by this public key: a file, or `ed25519:…`. May be repeated
    #[arg(long, value_name = "KEY", help_heading = "Trust")]
    trust: Vec<String>,
    /// With --trust, still run unsigned source
    #[arg(long, help_heading = "Trust")]
    allow_source: bool,
    /// A folder outside the rule's project whose files may go into a package or a push. May be repeated
    #[arg(long, value_name = "DIR", help_heading = "Trust")]
    allow_read: Vec<PathBuf>,
}

impl SandboxArgs {
    pub(crate) fn limits(&self) -> Limits {
        let mut limits = default_limits();
        limits.fuel = self.fuel;
        limits.memory = self.memory;
        limits.timeout = self.timeout;
        for (limit, given) in [
            (&mut limits.stack, self.stack),
            (&mut limits.input, self.max_input),
            (&mut limits.depth, self.max_depth.map(usize::from)),
            (&mut limits.source, self.max_source),
            (&mut limits.project, self.max_project),
            (&mut limits.component, self.max_component),
            (&mut limits.tags, self.max_tags),
            (&mut limits.tag_size, self.max_tag_size),
            (&mut limits.value, self.max_value),
            (&mut limits.logs, self.max_logs),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        limits
    }

    pub(crate) fn ceilings(&self) -> Ceilings {
        let mut ceilings = Ceilings::default();
        ceilings.fuel = self.fuel;
        ceilings.memory = self.memory.map(|bytes| bytes as u64);
        ceilings.timeout_ms = self.timeout.and_then(|timeout| timeout.as_millis().try_into().ok());
        ceilings
    }

    pub(crate) fn trusted_keys(&self) -> Result<Vec<PublicKey>> {
        let read = |key: &String| {
            let given = if key == "-" { files::read(Path::new(key))?.trim().to_owned() } else { key.clone() };
            PublicKey::read(&given).map_err(|why| anyhow::anyhow!("--trust: {why}"))
        };
        self.trust.iter().map(read).collect()
    }

    pub(crate) fn start(&self) -> Result<Sandbox> {
        Ok(Sandbox::with_options(self.options()?)?)
    }

    pub(crate) fn options(&self) -> Result<Options> {
        let mut options = options_with(self.limits())?;
        options.trusted_keys = self.trusted_keys()?;
        options.allow_source = self.allow_source;
        options.readable_folders.clone_from(&self.allow_read);
        Ok(options)
    }
}

/// The sandbox of a command that has no flags for limits.
pub(crate) fn default_sandbox() -> Result<Sandbox> {
    Ok(Sandbox::with_options(options_with(default_limits())?)?)
}

fn default_limits() -> Limits {
    let mut limits = Limits::default();
    limits.spelling = pointsman::Spelling::Flags;
    limits
}

fn options_with(limits: Limits) -> Result<Options> {
    limits.check_stack()?;
    let mut options = Options::default();
    options.limits = limits;
    options.on_compile = |note| terminal::say(terminal::paint(terminal::DIM, note));
    Ok(options)
}
