use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pointsman::author::{Built, Draft};
use pointsman::canvas::{Compiler, Palette};
use pointsman::server::registry::Upload;
use pointsman::{RuleCode, Sandbox};

use crate::options::{PaletteArgs, RuleArgs, SandboxArgs};
use crate::registry::RegistryArgs;
use crate::terminal::{DIM, PLAIN, RuleFailure, paint, print, say, warn};
use crate::{Exit, files};

/// Store a version of a rule, or of a flow (`.json`), in the registry, and make it live
///
/// The registry also keeps the files that it was read from, with its schema and the tests beside it, for `pointsman pull`.
/// A canvas is compiled with the host's palette, unless --palette, --services or --sign is given.
/// A `name@version` never changes once it is pushed. If a host refuses it, nothing is stored.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pointsman push packages/gate.wasm\n  pointsman push gate.js --version 2.0.0 --hold\n  pointsman push flow.json --version 1.4.0"
)]
pub(crate) struct Args {
    #[command(flatten)]
    rule: RuleArgs,
    /// Its name, such as `acme.gate` for the tenant `acme` [default: a flow's id or a package's name, or else the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// Its version [default: a package's own, or else one made from the content]
    #[arg(long)]
    version: Option<String>,
    /// Only store it, for `pointsman release`
    #[arg(long)]
    hold: bool,
    /// What has changed and why, for the audit trail
    #[arg(long, short = 'm', value_name = "TEXT")]
    comment: Option<String>,
    /// Sign it with this private key, from `pointsman keygen`. A rule's source is packaged for that
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// How many replicas the registry's streams get, if they do not exist yet [default: 3 on a cluster, else 1]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    #[command(flatten)]
    palette: PaletteArgs,
    #[command(flatten)]
    registry: RegistryArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let key = args.sign.as_deref().map(files::read_secret_key).transpose()?;
    let sandbox = args.sandbox.start()?;
    let compiler = Compiler::new(Palette::built_in()?);
    let (files, paths) = args.rule.files(&sandbox)?;
    // Reached through a link, a folder would have two names among the files.
    let paths = paths.iter().map(|path| in_real_folder(path)).collect();
    let PaletteArgs { palette, services } = &args.palette;
    let draft =
        Draft { files, paths, options: args.rule.options(), palettes: palette.clone(), services: services.clone() };
    let name = name_of(args, &draft, &sandbox)?;
    let mut upload = upload_of(&draft, &sandbox, &compiler)?;
    (upload.version, upload.hold, upload.comment) = (args.version.clone(), args.hold, args.comment.clone());
    if let Some(key) = &key {
        upload = upload.signed(&name, key, &sandbox, &compiler)?;
    }
    let pushed = args.registry.open(args.replicas)?.push(&name, &upload, &sandbox, &compiler)?;
    pushed.notes.iter().for_each(|note| say(paint(PLAIN, note)));
    print(format!("{name}@{} {}", pushed.version, pushed.digest))?;
    Ok(Exit::Passed)
}

fn in_real_folder(path: &Path) -> PathBuf {
    let real = path.parent().and_then(|folder| folder.canonicalize().ok()).zip(path.file_name());
    let real = real.map(|(folder, name)| folder.join(name));
    real.filter(|real| std::path::absolute(path).is_ok_and(|given| given != *real)).unwrap_or_else(|| path.to_owned())
}

/// The name to push under. It also loads a rule, so that a mistake in it is shown here, with its line.
fn name_of(args: &Args, draft: &Draft, sandbox: &Sandbox) -> Result<String> {
    if Draft::is_flow(&draft.paths) {
        let flows = args.palette.bench(sandbox)?.read_flows(&draft.paths)?;
        let (id, name) = (&flows.flows()[0].uuid, args.name.as_ref());
        ensure!(
            flows.own_id().is_none() || name.is_none_or(|name| name == id),
            "a flow is pushed under its own id, which is `{id}`; --name is for one that states none"
        );
        return Ok(name.unwrap_or(id).clone());
    }
    let code = sandbox.read(&draft.files, &draft.paths, &draft.options).map_err(RuleFailure)?;
    if let RuleCode::Source(source) = &code {
        source.check_within_project(sandbox.limits().spelling)?;
    }
    let rule = args.rule.load(sandbox, &code)?;
    Ok(args.name.clone().or_else(|| Some(rule.manifest()?.name.clone())).unwrap_or_else(|| args.rule.stem()))
}

/// The files go only if they build the very same away from this machine. Otherwise what was built here goes alone.
fn upload_of(draft: &Draft, sandbox: &Sandbox, compiler: &Compiler) -> Result<Upload> {
    let copy = draft.gather(sandbox, compiler)?;
    let built: Built = match draft.build(sandbox, compiler, None) {
        // Its types may be in the host's palette.
        Err(_) if copy.needs_a_palette() => return Ok(Upload::of_draft(copy)),
        built => built?,
    };
    if copy.build(sandbox, compiler, None).is_ok_and(|from_copy| from_copy == built) {
        let count = copy.files.iter().count();
        (count > 1).then(|| say(paint(DIM, format!("{count} files go with it, which `pointsman pull` gives back"))));
        return Ok(Upload::of_draft(copy));
    }
    warn(
        "its files are not kept, as it needs one that lies outside its project (--allow-read) or has an absolute path",
    );
    Ok(Upload::of_built(built)?)
}
