use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pointsman::server::registry::{Form, name_and_version};

use crate::registry::NameArgs;
use crate::terminal::{PLAIN, paint, print, say};
use crate::{Exit, files};

/// Write the files of a stored version, byte for byte as they were pushed
///
/// It prints which of them is the rule or the flow, and how that is read, as JSON. No file is overwritten.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman pull gate@2.0.0 -o gate-2")]
pub(crate) struct Args {
    /// What to pull. Without a version, it is the live one
    #[arg(value_name = "NAME[@VERSION]")]
    reference: String,
    /// The folder to write them to [default: the name]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    name: NameArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let (name, version) = name_and_version(&args.reference);
    let upload = args.name.registry.open(None)?.download(name, args.name.kind, version, Form::Authored)?;
    let draft = upload.draft().context("the host sent no files")?;
    let folder = args.output.clone().unwrap_or_else(|| name.into());
    let new: Vec<_> = draft.files.iter().map(|(name, bytes)| (folder.join(name), bytes.to_vec())).collect();
    files::create_all(&new)?;
    for (name, target) in draft.files.links() {
        link(&folder, name, target).with_context(|| format!("cannot write `{}`", folder.join(name).display()))?;
    }
    say(paint(PLAIN, format!("wrote {} file(s) to `{}`", new.len(), folder.display())));
    let mut described = serde_json::to_value(&upload)?;
    described.as_object_mut().map(|members| members.shift_remove("files"));
    print(described)?;
    Ok(Exit::Passed)
}

/// Both paths are from the folder, and so the link stays good wherever that is moved to.
fn link(folder: &Path, name: &Path, target: &Path) -> std::io::Result<()> {
    let path = folder.join(name);
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let target = PathBuf::from_iter(name.iter().skip(1).map(|_| "..")).join(target);
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    std::os::windows::fs::symlink_file(target, path)
}
