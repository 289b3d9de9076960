//! The built-in palette's files. The compiler makes nodes of them, and the sandbox knows their sources again.

use include_dir::{Dir, File, include_dir};

/// This folder, with an entry file for each kind of node.
pub static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR");

/// The entry files among them. They are all YAML; `cargo package` adds a JSON file of its own.
pub fn entry_files() -> impl Iterator<Item = &'static File<'static>> {
    let is_entry = |name: &str| name.ends_with(".yaml") && !name.ends_with(".test.yaml");
    FILES.files().filter(move |file| file.path().to_str().is_some_and(is_entry))
}

/// What every entry's source starts with.
pub const CONDITIONS: &str = include_str!("conditions.js");

/// A rule that lists what is sure to throw in a form.
pub const MISTAKES: &str = concat!(include_str!("conditions.js"), include_str!("mistakes.js"));

/// Each line is the SHA-256 of a language, a line break and a source that an earlier release compiled into flows,
/// and then the entry's type. Before a change to a released source, add its line.
pub const EARLIER_SOURCES: &str = include_str!("earlier.sha256");
