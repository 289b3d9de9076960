//! From the text of an import to a file, as Node and TypeScript find it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use oxc_resolver::{FileSystem, ResolveError, ResolveOptions, ResolverGeneric, TsconfigDiscovery};

use crate::disk::Disk;
use crate::module::Syntax;

/// Why an import leads nowhere. Each message follows the import's text.
#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("is one of Node's own modules, which a rule cannot use: it has no files, sockets or processes")]
    Builtin,
    #[error(
        "is not followed, as a host reads no file that a rule names; build or push the rule, which packs its imports"
    )]
    NotFollowed,
    #[error("is no file here")]
    NoFile,
    #[error("is in no `node_modules` here or above; is it installed?")]
    NoPackage,
    #[error("is not among what its package exports")]
    NotExported,
    #[error("is neither JavaScript, TypeScript nor JSON")]
    OtherKind,
    #[error("cannot be found: {0}")]
    Other(ResolveError),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    is_require: bool,
    prefers_typescript: bool,
    /// Only as a last resort, so that a `tsconfig.json` that cannot be read spoils no plain import.
    reads_tsconfig: bool,
}

pub struct Resolver {
    /// It only shares its cache.
    first: ResolverGeneric<Disk>,
    by_way: BTreeMap<Way, ResolverGeneric<Disk>>,
}

fn options(way: Way) -> ResolveOptions {
    let list = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>();
    // TypeScript's imports name the file that `tsc` would write.
    let either = |plain, typed| list(&if way.prefers_typescript { [typed, plain] } else { [plain, typed] });
    ResolveOptions {
        // A package's build for Node would want Node's modules.
        condition_names: list(&["worker", "browser", if way.is_require { "require" } else { "import" }]),
        extensions: [either(".js", ".ts"), either(".mjs", ".mts"), list(&[".cjs", ".json"])].concat(),
        extension_alias: vec![(".js".to_owned(), either(".js", ".ts")), (".mjs".to_owned(), either(".mjs", ".mts"))],
        main_fields: list(&["main", "module"]),
        tsconfig: way.reads_tsconfig.then_some(TsconfigDiscovery::Auto),
        cwd: Some("/".into()),
        builtin_modules: true,
        symlinks: false,
        node_path: false,
        ..ResolveOptions::default()
    }
}

impl Resolver {
    pub fn new() -> Self {
        let plain = Way { is_require: false, prefers_typescript: false, reads_tsconfig: false };
        Self { first: ResolverGeneric::new_with_file_system(Disk, options(plain)), by_way: BTreeMap::new() }
    }

    /// The file's real path.
    pub fn resolve(&mut self, from: &Path, specifier: &str, is_require: bool) -> Result<PathBuf, Unresolved> {
        let is_path = specifier.starts_with(['.', '/']);
        let is_typescript = Syntax::of(from) == Some(Syntax::TypeScript);
        let mut find = |prefers_typescript, reads_tsconfig| {
            let way = Way { is_require, prefers_typescript, reads_tsconfig };
            self.by_way
                .entry(way)
                .or_insert_with(|| self.first.clone_with_options(options(way)))
                .resolve_file(from, specifier)
        };
        let found = match find(is_typescript && is_path, false) {
            Err(why @ ResolveError::NotFound(_)) if !is_path => find(is_typescript, true).map_err(|_| why),
            found => found,
        };
        let found = found.map_err(|why| match why {
            ResolveError::Builtin { .. } => Unresolved::Builtin,
            ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..) if is_path => Unresolved::NoFile,
            ResolveError::NotFound(_) => Unresolved::NoPackage,
            ResolveError::PackagePathNotExported { .. } => Unresolved::NotExported,
            other => Unresolved::Other(other),
        })?;
        let real = Disk.canonicalize(found.path()).map_err(|_| Unresolved::NoFile)?;
        Syntax::of(&real).map(|_| real).ok_or(Unresolved::OtherKind)
    }
}
