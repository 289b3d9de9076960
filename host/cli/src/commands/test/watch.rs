use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{RecursiveMode, Watcher};
use pointsman::front_end::documents::{is_json, is_yaml};
use pointsman::front_end::files::has_extension;
use pointsman::{Files, RuleKind};

use crate::Exit;
use crate::terminal::{self, DIM, paint, say};

/// An editor's save is several events.
const SETTLE: Duration = Duration::from_millis(100);

fn folder_of(path: &Path) -> PathBuf {
    if path.is_dir() { path.to_owned() } else { Path::new(".").join(path).with_file_name(".") }
}

pub(super) fn forever(paths: &[PathBuf], run: impl Fn(&Files) -> Result<Exit>) -> Result<Exit> {
    let (sender, changes) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let matters = |path: &PathBuf| {
            RuleKind::of(path).is_some() || is_json(path) || is_yaml(path) || has_extension(path, &["cjs", "ts", "mts"])
        };
        // Our own reading is an event too.
        if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(matters)) {
            _ = sender.send(());
        }
    })?;
    for path in paths {
        let folder = folder_of(path);
        watcher
            .watch(&folder, RecursiveMode::Recursive)
            .with_context(|| format!("cannot watch `{}`", folder.display()))?;
    }
    let watched: Vec<_> = paths.iter().filter_map(|path| folder_of(path).canonicalize().ok()).collect();
    let mut also_watched = BTreeSet::new();
    loop {
        let files = Files::on_disk();
        run(&files).unwrap_or_else(|error| terminal::report(&error));
        // What a rule imports may lie anywhere. An editor replaces a file, so its folder is watched.
        for folder in files.used().iter().filter_map(|file| Some(file.canonicalize().ok()?.parent()?.to_owned())) {
            if !watched.iter().any(|own| folder.starts_with(own)) && also_watched.insert(folder.clone()) {
                let watching = watcher.watch(&folder, RecursiveMode::NonRecursive);
                watching.unwrap_or_else(|why| terminal::warn(format!("cannot watch `{}`: {why}", folder.display())));
            }
        }
        say(paint(DIM, "watching for changes; Ctrl-C ends this"));
        changes.recv()?;
        while changes.recv_timeout(SETTLE).is_ok() {}
    }
}
