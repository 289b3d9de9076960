use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use crate::engine::{self, Engine};
use crate::limits::check_size;
use crate::package::{self, sha256_hex};
use crate::rule::{Code, Loaded};
use crate::runtime::Runtime;
use crate::{Error, ErrorKind, Language, Limits, Manifest, Package, PublicKey, Rule, Source, project, wrapper};

/// How a [`Sandbox`] is set up.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The limits on every rule.
    pub limits: Limits,
    /// Where native code is kept: by default `$POINTSMAN_CACHE`, or else in the user's cache folder.
    pub cache: Option<PathBuf>,
    /// If there are any, only packages that one of them signed are loaded.
    pub trusted_keys: Vec<PublicKey>,
    /// Whether unsigned source loads even though there are trusted keys. The built-in palette's always does.
    pub allow_source: bool,
    /// Gets a sentence for the user when a compile is going to take seconds.
    pub on_compile: fn(&str),
    /// Off, every call gets a new instance and its whole scope. The answers are the same.
    pub fast_paths: bool,
    /// Is given any component but our own engines, and has another process call [`Sandbox::precompile`]
    /// on it with the same cache. Compiling then cannot stall or exhaust this one.
    pub compile_apart: Option<CompileApart>,
}

pub(crate) type CompileApart = Arc<dyn Fn(&[u8]) -> Result<(), String> + Send + Sync>;

impl Options {
    /// Whether the cache folder can be made and written, and is private.
    #[doc(hidden)]
    pub fn has_usable_cache(&self) -> bool {
        self.cache.as_deref().is_some_and(crate::cache::is_usable)
    }
}

impl Default for Options {
    fn default() -> Self {
        let chosen = std::env::var_os("POINTSMAN_CACHE").filter(|folder| !folder.is_empty());
        Self {
            limits: Limits::default(),
            cache: chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("pointsman"))),
            trusted_keys: Vec::new(),
            allow_source: false,
            on_compile: |_| {},
            fast_paths: true,
            compile_apart: None,
        }
    }
}

/// Loads and packages rules. Make one and clone it: clones share their engines and their pool.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    runtime: Arc<Runtime>,
    trusted_keys: Vec<PublicKey>,
    allow_source: bool,
    built_in: [OnceLock<Result<Arc<Engine>, Error>>; 2],
    /// Engines that came in packages from other releases, by digest, for as long as a rule uses them.
    others: Mutex<HashMap<String, Weak<Engine>>>,
}

impl Sandbox {
    /// A sandbox with the default options.
    pub fn new() -> Result<Self, Error> {
        Self::with_options(Options::default())
    }

    /// A sandbox with these options.
    pub fn with_options(options: Options) -> Result<Self, Error> {
        Ok(Self(Arc::new(Shared {
            runtime: Arc::new(Runtime::start(&options)?),
            trusted_keys: options.trusted_keys,
            allow_source: options.allow_source,
            built_in: Default::default(),
            others: Mutex::default(),
        })))
    }

    /// The limits that it applies.
    pub fn limits(&self) -> &Limits {
        &self.0.runtime.limits
    }

    /// Two sandboxes with the same id charge the same fuel.
    #[doc(hidden)]
    pub fn engine_id(&self) -> String {
        static ENGINES: OnceLock<String> = OnceLock::new();
        let engines = ENGINES.get_or_init(|| {
            sha256_hex(&[Language::JavaScript, Language::Rego].map(engine::compressed).concat()).split_off(48)
        });
        let paths = if self.0.runtime.fast_paths { "" } else { "-plain" };
        format!("{}-{engines}{paths}", env!("CARGO_PKG_VERSION"))
    }

    /// Whether it has trusted keys.
    #[doc(hidden)]
    pub fn requires_signatures(&self) -> bool {
        !self.0.trusted_keys.is_empty()
    }

    /// Compiles a component into the cache, and runs nothing.
    pub fn precompile(&self, component: &[u8]) -> Result<(), Error> {
        self.0.runtime.compile_foreign("the component", component).map(drop)
    }

    /// The name in a package's manifest, if a trusted key signed it.
    #[doc(hidden)]
    pub fn signed_name(&self, package: &[u8]) -> Option<String> {
        let package = Package::read(package).ok().filter(|_| self.requires_signatures())?;
        package.check_trust(&self.0.trusted_keys).ok()?;
        Some(package.manifest()?.name.clone())
    }

    /// Whether it runs source that no key signed. The built-in palette runs either way.
    #[doc(hidden)]
    pub fn check_source_allowed(&self) -> Result<(), Error> {
        if self.requires_signatures() && !self.0.allow_source {
            return Err(Error::component(
                "source has no signature, and only trusted keys may run rules (--allow-source)",
            ));
        }
        Ok(())
    }

    /// Loads a code node's source. Rego that names no result, and has no `tags`, gives an object of all its rules.
    #[doc(hidden)]
    pub fn load_for_value(&self, source: &Source) -> Result<Rule, Error> {
        match self.load(source) {
            Err(error) if error.kind == ErrorKind::Compile && source.names_no_result() => {
                self.load(&source.clone().result("."))
            }
            loaded => loaded,
        }
    }

    /// Compiles source, inside the sandbox.
    pub fn load(&self, source: &Source) -> Result<Rule, Error> {
        let code = match source.as_built_in() {
            Some(built_in) => self.compile(&built_in)?,
            None => self.check_source_allowed().and_then(|()| self.compile(source))?,
        };
        let digest = format!("sha256:{}", sha256_hex(source.to_json()?.as_bytes()));
        Ok(Loaded { code, digest, manifest: None, packaged: false }.share())
    }

    /// Loads a `.wasm` rule, whatever made it.
    pub fn load_package(&self, bytes: &[u8]) -> Result<Rule, Error> {
        self.limits().check_component(bytes)?;
        let package = Package::read(bytes)?;
        package.check_trust(&self.0.trusted_keys)?;
        if let Some(import) = package.imports().iter().find(|import| !import.starts_with("wasi:")) {
            return Err(Error::component(format!("the import `{import}` is refused: a rule may import only WASI")));
        }
        let runtime = &self.0.runtime;
        let code = match wrapper::unwrap(package.code()) {
            Some((engine, mut source)) => {
                // The manifest's fields are applied before the engine is called, and once is enough.
                if package.manifest().is_some_and(|manifest| manifest.fields == source.fields) {
                    source.fields.clear();
                }
                self.compile_with(engine, &source)?
            }
            None => {
                let component = runtime.compile_foreign("the component", package.code())?;
                Code::own(runtime, &component)?
            }
        };
        Ok(Loaded { code, digest: package.digest(), manifest: package.manifest().cloned(), packaged: true }.share())
    }

    /// Loads a `.js`, `.rego` or `.wasm` file, or a Rego folder or bundle.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Rule, Error> {
        let path = path.as_ref();
        if Package::has_extension(path) {
            return self.load_package(&self.read_package(path)?);
        }
        self.load(&self.read_source(&[path])?)
    }

    /// Reads a `.wasm` file, up to the limit on its size.
    #[doc(hidden)]
    pub fn read_package(&self, path: &Path) -> Result<Vec<u8>, Error> {
        read(path, self.limits().component, "--max-component")
    }

    /// Reads one `.js` file, or any Rego modules, folders and bundles (`.tar.gz`), up to the limit on their size.
    pub fn read_source(&self, paths: &[impl AsRef<Path>]) -> Result<Source, Error> {
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        if project::is_project(&paths) {
            return project::read(&paths, self.limits());
        }
        let mut source: Option<Source> = None;
        for path in paths {
            let name = path.display().to_string();
            let language = Language::of_path(path);
            if language.is_none() {
                // A mistyped folder is missing, not of the wrong kind.
                path.metadata().map_err(|error| Error::input(format!("cannot read `{name}`: {error}")))?;
            }
            let language = language.ok_or_else(|| {
                Error::input(format!("`{name}` is not a `.js`, `.rego` or `.wasm` file, a folder or a `.tar.gz`"))
            })?;
            let text = String::from_utf8(read(path, self.limits().source, "--max-source")?);
            let text = text.map_err(|error| Error::input(format!("`{name}` is not UTF-8 text: {error}")))?;
            source = Some(match source {
                None => Source::new(language, &name, &text),
                Some(first) if [first.language(), language] == [Language::Rego; 2] => first.module(&name, &text),
                Some(_) => return Err(Error::input(format!("`{name}` is one file too many: only Rego has modules"))),
            });
        }
        source.ok_or_else(|| Error::input("a rule needs a file"))
    }

    /// Makes one self-contained component with no imports. The same arguments give the same bytes.
    pub fn package(&self, source: &Source, manifest: &Manifest) -> Result<Vec<u8>, Error> {
        self.compile(source)?;
        let mut source = source.clone().without_folders();
        let mut manifest = manifest.clone();
        // The engine enforces the declared tags and fields, so that they hold in any host.
        source.tags.clone_from(&manifest.tags);
        source.fields.clone_from(&manifest.fields);
        manifest.language = source.language().to_string();
        package::with_manifest(wrapper::wrap(engine::built_in(source.language())?, &source)?, &manifest)
    }

    fn compile(&self, source: &Source) -> Result<Code, Error> {
        self.limits().check_source(source)?;
        let runtime = &self.0.runtime;
        let language = source.language();
        let engine = self.0.built_in[language as usize].get_or_init(|| {
            let what = if language == Language::Rego { "the Rego engine" } else { "the JavaScript engine" };
            let digest = format!("{language}-{}", sha256_hex(engine::compressed(language)));
            Ok(Arc::new(Engine::new(runtime, &runtime.compile(what, &digest, || engine::built_in(language))?, true)?))
        });
        Code::shared(engine.clone()?, source.clone())
    }

    fn compile_with(&self, engine: &[u8], source: &Source) -> Result<Code, Error> {
        if package::is_built_in(engine, source.language()) {
            return self.compile(source);
        }
        let mut code = Code::shared(self.other_engine(engine)?, source.clone())?;
        // An earlier engine overlooks some ways in which a script can read its scope.
        if source.language() == Language::JavaScript {
            code.project_only_as(|| self.compile(source).ok());
        }
        Ok(code)
    }

    fn other_engine(&self, bytes: &[u8]) -> Result<Arc<Engine>, Error> {
        let others = || self.0.others.lock().unwrap_or_else(PoisonError::into_inner);
        let digest = sha256_hex(bytes);
        if let Some(engine) = others().get(&digest).and_then(Weak::upgrade) {
            return Ok(engine);
        }
        let component = self.0.runtime.compile_foreign("the package's engine", bytes)?;
        let engine = Arc::new(Engine::new(&self.0.runtime, &component, false)?);
        let mut others = others();
        others.retain(|_, engine| engine.strong_count() > 0);
        others.insert(digest, Arc::downgrade(&engine));
        Ok(engine)
    }
}

fn read(path: &Path, limit: usize, flag: &str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|error| Error::input(format!("cannot read `{}`: {error}", path.display())))?;
    check_size(&format!("`{}`", path.display()), bytes.len(), limit, flag)?;
    Ok(bytes)
}
