use std::path::PathBuf;
use std::sync::Arc;

use crate::{Limits, PublicKey, cache};

/// How a sandbox is set up.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The limits on every rule, unless a call brings its own.
    pub limits: Limits,
    /// Where native code is kept: by default `$POINTSMAN_CACHE`, or else in the user's cache folder.
    pub cache: Option<PathBuf>,
    /// If there are any, only packages that one of them signed are loaded.
    pub trusted_keys: Vec<PublicKey>,
    /// Whether unsigned source loads even though there are trusted keys. The built-in palette's always does.
    pub allow_source: bool,
    /// Folders outside a rule's project whose files may go into a package or a push.
    pub readable_folders: Vec<PathBuf>,
    /// Gets a sentence for the user when a compile is going to take seconds.
    pub on_compile: fn(&str),
    /// Off, every call gets a new instance and its whole scope. The answers are the same.
    pub fast_paths: bool,
    /// If this is set, it is given each component that is not one of our engines. It must have another process call
    /// `Sandbox::precompile` on that with the same cache, so that compiling cannot stall or exhaust this process.
    pub compile_apart: Option<CompileApart>,
}

pub(crate) type CompileApart = Arc<dyn Fn(&[u8]) -> Result<(), String> + Send + Sync>;

impl Options {
    /// Whether the cache folder can be made and written, and is private.
    pub fn has_usable_cache(&self) -> bool {
        self.cache.as_deref().is_some_and(cache::is_usable)
    }
}

impl Default for Options {
    fn default() -> Self {
        let chosen = std::env::var_os("POINTSMAN_CACHE").filter(|folder| !folder.is_empty());
        Self {
            limits: Limits::default(),
            cache: chosen.map(PathBuf::from).or_else(|| Some(cache::users_folder()?.join("pointsman"))),
            trusted_keys: Vec::new(),
            allow_source: false,
            readable_folders: Vec::new(),
            on_compile: |_| {},
            fast_paths: true,
            compile_apart: None,
        }
    }
}
