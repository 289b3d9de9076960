use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pointsman::SecretKey;

use crate::Exit;
use crate::terminal::{PLAIN, paint, print, say};

/// Make an Ed25519 key pair for signing packages, and print the public key
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman keygen -o team.key")]
pub(crate) struct Args {
    /// The private key's file; the public key goes beside it, with `.pub` added
    #[arg(short, long, value_name = "FILE", default_value = "pointsman.key")]
    output: PathBuf,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let private = &args.output;
    let public = &args.output.with_added_extension("pub");
    for path in [private, public] {
        ensure!(!path.exists(), "`{}` exists, and a key is never overwritten", path.display());
    }
    let key = SecretKey::generate()?;
    write_new(private, &key.to_pem()?, 0o600)?;
    write_new(public, &key.public().to_pem()?, 0o644)?;
    say(paint(PLAIN, format!("wrote {} (keep it secret) and {}", private.display(), public.display())));
    print(key.public())?;
    Ok(Exit::Passed)
}

fn write_new(
    path: &Path,
    text: &str,
    #[cfg_attr(not(unix), allow(unused, reason = "only Unix has modes"))] mode: u32,
) -> Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let written = options.write(true).create_new(true).open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write `{}`", path.display()))
}
