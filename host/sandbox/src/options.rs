use std::path::PathBuf;
use std::sync::Arc;

use crate::{Limits, PublicKey, cache};

/// How a [`Sandbox`](crate::Sandbox) is set up.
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
    /// Is given any component but our own engines, and has another process call [`precompile`](crate::Sandbox::precompile)
    /// on it with the same cache. Compiling then cannot stall or exhaust this one.
    pub compile_apart: Option<CompileApart>,
    /// Whether it loads what an earlier release accepted, and this one refuses in a new rule.
    pub(crate) takes_stored_rules: bool,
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
            takes_stored_rules: false,
        }
    }
}
