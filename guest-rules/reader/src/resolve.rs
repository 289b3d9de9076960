//! From the text of an import to a file, as Node and TypeScript find it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use oxc_resolver::{
    FileSystem, ResolveContext, ResolveError, ResolveOptions, ResolverGeneric, TsConfig, TsconfigDiscovery,
};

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
    #[error("may be an alias in the `tsconfig.json`, which cannot be read: {0}")]
    Config(String),
    #[error("cannot be found: {0}")]
    Other(ResolveError),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    is_require: bool,
    prefers_typescript: bool,
}

/// The `tsconfig.json` of a file, or why it cannot be read.
pub type Config = Result<Option<Arc<TsConfig>>, String>;

pub struct Resolver {
    /// It finds each `tsconfig.json`, and shares its cache.
    first: ResolverGeneric<Disk>,
    by_way: BTreeMap<Way, ResolverGeneric<Disk>>,
}

fn options(way: Way) -> ResolveOptions {
    let list = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>();
    // TypeScript's imports name the file that `tsc` would write.
    let either = |plain, typed| list(&if way.prefers_typescript { [typed, plain] } else { [plain, typed] });
    let extensions = match way.is_require {
        // What Node's `require` would find comes before all else.
        true => list(&[".js", ".json", ".ts"]),
        false => [either(".js", ".ts"), either(".mjs", ".mts"), list(&[".cjs", ".json"])].concat(),
    };
    ResolveOptions {
        // A package's build for Node would want Node's modules.
        condition_names: list(&["worker", "browser", if way.is_require { "require" } else { "import" }]),
        extensions,
        extension_alias: vec![(".js".to_owned(), either(".js", ".ts")), (".mjs".to_owned(), either(".mjs", ".mts"))],
        main_fields: list(if way.is_require { &["main"] } else { &["main", "module"] }),
        tsconfig: Some(TsconfigDiscovery::Auto),
        cwd: Some("/".into()),
        builtin_modules: true,
        symlinks: false,
        node_path: false,
        ..ResolveOptions::default()
    }
}

impl Resolver {
    pub fn new() -> Self {
        let options = options(Way { is_require: false, prefers_typescript: false });
        Self { first: ResolverGeneric::new_with_file_system(Disk, options), by_way: BTreeMap::new() }
    }

    pub fn config(&self, file: &Path) -> Config {
        let config = self.first.find_tsconfig(file).map_err(|why| why.to_string())?;
        // A base that cannot be loaded might have set anything.
        let unloaded = config.as_ref().and_then(|config| config.diagnostics().first());
        unloaded.map(|unloaded| unloaded.error.to_string()).map_or(Ok(config), Err)
    }

    /// Whether the nearest `package.json` has `"type": "module"`.
    pub fn is_in_a_package_of_modules(file: &Path) -> bool {
        let nearest =
            file.ancestors().skip(1).find_map(|folder| Disk.read_to_string(&folder.join("package.json")).ok());
        nearest
            .and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok())
            .is_some_and(|package| package["type"] == "module")
    }

    /// The file's real path. `config` is that of the importing file.
    pub fn resolve(
        &mut self,
        from: &Path,
        config: &Config,
        specifier: &str,
        is_require: bool,
    ) -> Result<PathBuf, Unresolved> {
        let is_path = specifier.starts_with(['.', '/']);
        let is_typescript = Syntax::of(from) == Some(Syntax::TypeScript);
        let mut find = |prefers_typescript, config: Option<&TsConfig>| {
            let way = Way { is_require, prefers_typescript };
            let resolver = self.by_way.entry(way).or_insert_with(|| self.first.clone_with_options(options(way)));
            resolver.resolve_with_context(
                from.parent().unwrap_or(from),
                specifier,
                config,
                &mut ResolveContext::default(),
            )
        };
        let aliases = config.as_ref().ok().and_then(Option::as_deref).filter(|_| !is_path);
        let found = match (find(is_typescript && is_path, None), config) {
            (Ok(_), Err(why)) if is_typescript && !is_path => return Err(Unresolved::Config(why.clone())),
            // `tsc` looks at `paths` first. Node knows nothing of them, so for JavaScript they are a last resort.
            (plain, _) if aliases.is_some() && (is_typescript || matches!(plain, Err(ResolveError::NotFound(_)))) => {
                match find(false, aliases) {
                    // A package's own TypeScript, beside its JavaScript, is not what runs.
                    Ok(found) if found.path().iter().any(|part| part == "node_modules") => Ok(found),
                    _ => find(is_typescript, aliases).or(plain),
                }
            }
            (plain, _) => plain,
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
