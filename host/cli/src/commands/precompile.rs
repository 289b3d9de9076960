//! `serve` compiles a stranger's component in a process of its own, under caps, into the shared cache.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use pointsman::front_end::pace;
use pointsman::{Options, Sandbox};

use crate::{Exit, options};

/// Compile the component on standard input into a cache folder
#[derive(clap::Args)]
#[command(hide = true)]
pub(crate) struct Args {
    cache: PathBuf,
    memory: u64,
}

#[derive(clap::Args, Clone, Copy)]
pub(crate) struct Caps {
    /// Time to compile one component that another toolchain made
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = pointsman::front_end::parse_duration, hide_short_help = true)]
    compile_timeout: Duration,
    /// The most memory for compiling such a component. A small one gets less, and so does any under a small
    /// --memory-budget
    #[arg(long, value_name = "SIZE", default_value = "4GiB", value_parser = options::size, hide_short_help = true)]
    compile_memory: usize,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let mut options = Options::default();
    let mut bytes = Vec::new();
    options.cache = Some(args.cache.clone());
    // Before the cap, so that wasmtime is set up just as the host's is.
    let sandbox = Sandbox::with_options(options)?;
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, nice, setrlimit};
        // The limit counts the addresses that wasmtime has reserved too.
        let most = Some(args.memory.saturating_add(pointsman::server::data_addresses() as u64));
        let most = most.into_iter().chain(pointsman::front_end::data_limit()).min();
        setrlimit(Resource::Data, Rlimit { current: most, maximum: most })?;
        _ = nice(10);
    }
    std::io::stdin().read_to_end(&mut bytes)?;
    sandbox.precompile(&bytes)?;
    Ok(Exit::Passed)
}

impl Caps {
    /// Returns a folder to hold on to, if there was no cache that could be used.
    pub(crate) fn apply(self, options: &mut Options, budget: usize) -> Result<Option<tempfile::TempDir>> {
        let own = (!options.has_usable_cache()).then(tempfile::tempdir).transpose()?;
        let cache = own
            .as_ref()
            .map(|own| own.path().join("cache"))
            .or_else(|| options.cache.clone())
            .context("there is no cache folder")?;
        let program = std::env::current_exe()?;
        options.cache = Some(cache.clone());
        if !options.has_usable_cache() {
            let why = "others can write to the cache folder, to $TMPDIR or above them (POINTSMAN_CACHE)";
            tracing::warn!(why, "packages with an engine of their own will not load");
        }
        options.compile_apart = Some(Arc::new(move |bytes| {
            self.compile(&program, &cache, budget, bytes).map_err(|why| format!("{why:#}"))
        }));
        Ok(own)
    }

    fn compile(self, program: &Path, cache: &Path, budget: usize, bytes: &[u8]) -> Result<()> {
        let memory = self.compile_memory.min(pointsman::server::room_to_compile(budget, bytes.len()));
        let mut complaints = tempfile::tempfile()?;
        let mut command = Command::new(program);
        command.arg("precompile").arg(cache).arg(memory.to_string()).env("RUST_BACKTRACE", "0");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(complaints.try_clone()?).spawn()?;
        // If it has died already, its status says more than this would.
        _ = child.stdin.take().map(|mut input| input.write_all(bytes));
        let started = Instant::now();
        while child.try_wait()?.is_none() && started.elapsed() < self.compile_timeout && !pace::is_ended() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let Some(status) = child.try_wait()? else {
            child.kill().and_then(|()| child.wait())?;
            bail!("compiling it takes more than {:?} (--compile-timeout)", self.compile_timeout);
        };
        let mut said = String::new();
        std::io::Seek::rewind(&mut complaints).and_then(|()| complaints.take(2_000).read_to_string(&mut said))?;
        ensure!(
            matches!(status.code(), Some(0..=2))
                && !["out of memory", "no thread can be started"].iter().any(|words| said.contains(words)),
            "compiling it needs more than {memory} bytes (--compile-memory, --memory-budget)"
        );
        ensure!(status.success(), "{}", said.trim());
        Ok(())
    }
}
