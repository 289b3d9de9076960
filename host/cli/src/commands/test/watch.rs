use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{RecursiveMode, Watcher};

use crate::terminal::{self, DIM, paint, say};
use crate::{Exit, files};

const EXTENSIONS: [&str; 7] = ["js", "rego", "wasm", "json", "yaml", "yml", "gz"];
/// An editor's save is several events.
const SETTLE: Duration = Duration::from_millis(100);

pub(super) fn forever(paths: &[PathBuf], run: impl Fn() -> Result<Exit>) -> Result<Exit> {
    let (sender, changes) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let matters = |path: &PathBuf| files::has_extension(path, &EXTENSIONS);
        // Our own reading is an event too.
        if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(matters)) {
            _ = sender.send(());
        }
    })?;
    for path in paths {
        let folder = if path.is_dir() { path.clone() } else { Path::new(".").join(path).with_file_name(".") };
        watcher
            .watch(&folder, RecursiveMode::Recursive)
            .with_context(|| format!("cannot watch `{}`", folder.display()))?;
    }
    loop {
        run().unwrap_or_else(|error| terminal::report(&error));
        say(paint(DIM, "watching for changes; Ctrl-C ends this"));
        changes.recv()?;
        while changes.recv_timeout(SETTLE).is_ok() {}
    }
}
