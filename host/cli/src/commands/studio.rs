use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use pointsman::server::{Config, Host, issue_token, new_secret};

use crate::options::{self, PaletteArgs, SandboxArgs, ServerArgs};
use crate::terminal::{print, say};
use crate::{Exit, signals};

const LETTING_SAVES_END: Duration = Duration::from_secs(5);

/// Edit, try and review a folder's rules and flows in a browser
///
/// It prints an address with a fresh secret in it. Whoever has that can read and change the folder's rules. With
/// --nats, plugins are asked for their forms.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman studio .")]
pub(crate) struct Args {
    /// The folder to show, and to save to
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// Where to listen; a bare port is on loopback. A browser keeps unsaved drafts for each address apart
    #[arg(long, value_name = "ADDR", default_value = "9002", value_parser = options::address)]
    http: SocketAddr,
    #[command(flatten)]
    palette: PaletteArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    pointsman::server::fit_allocator_to_limits();
    let (mut config, secret) = (Config::default(), new_secret()?);
    let token = issue_token(&secret, None, None)?;
    (config.http, config.jwt_secret) = (Some(args.http), Some(secret));
    (config.studio_folder, config.compiler) = (Some(args.folder.clone()), Some(args.palette.compiler()?));
    config.plugins_on = args.server.nats.as_ref().map(|_| args.server.server()).transpose()?;
    let mut options = args.sandbox.options()?;
    // The address is the first line that it prints, on either stream.
    options.on_compile = |_| {};
    let sandbox = pointsman::Sandbox::with_options(options)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let host = Host::start_standalone(sandbox, config).await?;
        let asked_to_end = signals::first()?;
        // A browser sends no server what follows the `#`, so the token reaches no log.
        print(format!("http://{}/studio/#token={token}", host.http_address().unwrap_or(args.http)))?;
        say("Open that address in a browser. Ctrl-C ends the studio.");
        asked_to_end.await;
        host.drain(LETTING_SAVES_END).await;
        Ok(Exit::Passed)
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served
}
