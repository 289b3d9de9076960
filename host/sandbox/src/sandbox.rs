use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use pointsman_base::Setting;
use pointsman_base::room::{self, Purpose};
use pointsman_source::Mentions;
use pointsman_tables::is_named_like_a_table;

use crate::compiler::Compiler;
use crate::digest::{digest_of, sha256_hex};
use crate::engines::Engines;
use crate::limits::check_size;
use crate::rule::{Code, Loaded};
use crate::{
    Error, ErrorKind, Language, Limits, Manifest, Options, Package, Rule, Schema, Source, built_in, disk, footprint,
    outside, package, project, schema, table, wrapper,
};

/// Loads and packages rules. Making or cloning one is cheap, as those of a process share their engines.
#[derive(Clone)]
pub struct Sandbox(Arc<Setup>);

struct Setup {
    options: Options,
    limits: Arc<Limits>,
    engines: Arc<Engines>,
    compiler: Compiler,
}

impl Rule {
    /// Loads a `.js`, `.ts`, `.rego` or `.wasm` file, a table, or a Rego folder or bundle, with the default [`Options`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Sandbox::new()?.load_file(path)
    }
}

impl Sandbox {
    /// A sandbox with the default options.
    pub fn new() -> Result<Self, Error> {
        Self::with_options(Options::default())
    }

    /// A sandbox with these options.
    pub fn with_options(options: Options) -> Result<Self, Error> {
        let engines = Engines::shared(options.limits.stack, options.fast_paths)?;
        let compiler = Compiler::new(&engines.runtime.engine, &options);
        let limits = Arc::new(options.limits.clone());
        Ok(Self(Arc::new(Setup { options, limits, engines, compiler })))
    }

    /// The same sandbox, but for the limits on the rules that it loads.
    pub fn with_limits(&self, limits: Limits) -> Result<Self, Error> {
        limits.check_stack()?;
        Self::with_options(Options { limits, ..self.0.options.clone() })
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    /// The limits that it applies.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Two sandboxes with the same id charge the same fuel.
    pub fn engine_id(&self) -> String {
        static ENGINES: OnceLock<String> = OnceLock::new();
        let engines = ENGINES.get_or_init(|| {
            sha256_hex(&[Language::JavaScript, Language::Rego].map(built_in::compressed).concat()).split_off(48)
        });
        let paths = if self.0.options.fast_paths { "" } else { "-plain" };
        format!("{}-{engines}{paths}", env!("CARGO_PKG_VERSION"))
    }

    /// Whether it has trusted keys.
    pub fn requires_signatures(&self) -> bool {
        !self.0.options.trusted_keys.is_empty()
    }

    /// Compiles a component into the cache, and runs nothing.
    pub fn precompile(&self, component: &[u8]) -> Result<(), Error> {
        self.0.compiler.compile_foreign("the component", component).map(drop)
    }

    /// The name in a package's manifest, if a trusted key signed it.
    pub fn signed_name(&self, package: &[u8]) -> Option<String> {
        let package = Package::read(package).ok().filter(|_| self.requires_signatures())?;
        package.check_trust(&self.0.options.trusted_keys).ok()?;
        Some(package.manifest()?.name.clone())
    }

    /// Whether it runs source that no key signed. The built-in palette runs either way.
    pub fn check_source_allowed(&self) -> Result<(), Error> {
        if self.requires_signatures() && !self.0.options.allow_source {
            return Err(Error::component(format!(
                "source has no signature, and only trusted keys may run rules ({})",
                Setting::AllowSource
            )));
        }
        Ok(())
    }

    /// Loads a code node's source. Rego that names no result, and has no `tags`, gives an object of all its rules.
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
        let digest = digest_of(source.to_json()?.as_bytes());
        self.rule(self.unless_objected_to(code)?, digest, None)
    }

    /// A loaded rule's modules again, made to note the lines that they reach.
    pub(crate) fn load_for_coverage(&self, rule: &Rule) -> Result<Rule, Error> {
        let mut source = rule.source().cloned().ok_or_else(|| Error::input("the rule has no source"))?;
        source.coverage = true;
        source.fields.extend(rule.manifest().into_iter().flat_map(|manifest| manifest.fields.clone()));
        self.rule(self.compile(&source)?, rule.digest().to_owned(), None)
    }

    /// Loads a `.wasm` rule, whatever made it.
    pub fn load_package(&self, bytes: &[u8]) -> Result<Rule, Error> {
        self.limits().check_component(bytes)?;
        let package = Package::read(bytes)?;
        package.check_trust(&self.0.options.trusted_keys)?;
        if let Some(import) = package.imports().iter().find(|import| !import.starts_with("wasi:")) {
            return Err(Error::component(format!("the import `{import}` is refused: a rule may import only WASI")));
        }
        let code = match wrapper::unwrap(package.code()) {
            Some((engine, mut source)) => {
                // The manifest's fields are applied before the engine is called, and once is enough.
                if package.manifest().is_some_and(|manifest| manifest.fields == source.fields) {
                    source.fields.clear();
                }
                self.compile_with(engine, &source)?
            }
            None => {
                let component = self.0.compiler.compile_foreign("the component", package.code())?;
                Code::own(&self.0.engines.runtime, &component)?
            }
        };
        self.rule(self.unless_objected_to(code)?, package.digest(), Some(&package))
    }

    /// Loads a `.js`, `.ts`, `.rego` or `.wasm` file, a table (`.csv`, `.tsv` or `.xlsx`), or a Rego folder or bundle.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Rule, Error> {
        let path = path.as_ref();
        if Package::has_extension(path) {
            return self.load_package(&self.read_package(path)?);
        }
        self.load(&self.read_source(&[path])?)
    }

    /// Reads a `.wasm` file, up to the limit on its size.
    pub fn read_package(&self, path: &Path) -> Result<Vec<u8>, Error> {
        disk::read_package(path, self.limits())
    }

    /// Reads one JavaScript or TypeScript file with all that it imports, one table, or any Rego modules, folders and
    /// bundles (`.tar.gz`), up to the limit on their size.
    ///
    /// An import can name any source or JSON file on this machine, though one from outside the rule's project cannot be
    /// [packaged](Self::package). Give source that you do not trust as text, with [`Source::new`], or as a package.
    pub fn read_source(&self, paths: &[impl AsRef<Path>]) -> Result<Source, Error> {
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        self.link(self.read_files(&paths)?, paths.first().copied())
    }

    /// Reads a decision table that is no file: a workbook if `name` ends in `.xlsx`, and else delimited text.
    pub fn read_table(&self, name: &str, bytes: &[u8]) -> Result<Source, Error> {
        check_size(&format!("`{name}`"), bytes.len(), self.limits().project, Setting::ProjectSize)?;
        Ok(Source::of_table(name, &table::parse(name, bytes, self.limits())?))
    }

    /// The same rule, for scopes that fit a schema. Fails if the rule reads a member that the schema lacks.
    ///
    /// Each call is then refused with [`ErrorKind::Input`] unless the members that the rule reads fit the schema.
    pub fn with_schema(&self, source: Source, schema: &Schema) -> Result<Source, Error> {
        if let Some(table) = source.table() {
            let lacks = table::unknown_headings(&table, schema);
            if !lacks.is_empty() {
                return Err(Error::new(
                    ErrorKind::Compile,
                    format!("`{}`: {}", source.modules[0].name, lacks.join("\n")),
                ));
            }
            return Ok(source.with_scope(Some(table::shape_for(schema, &[], table.fields())?)));
        }
        // A mistake in the source is the better message.
        self.unless_objected_to(self.compile(&source)?)?;
        let mentions = self.mentions(&source)?;
        let mut errors = schema::unknown_members(schema, &[], &HashSet::new(), &source, &mentions).into_iter();
        if let Some(mut first) = errors.next() {
            errors.for_each(|other| first.message += &format!("\n{other}"));
            return Err(first);
        }
        Ok(source.with_scope(Some(schema::shape_of(schema, &mentions)?)))
    }

    /// A module's imports are followed from `path`. With none, they are refused, and no file is read.
    pub(crate) fn link(&self, source: Source, path: Option<&Path>) -> Result<Source, Error> {
        let Some(first) = source.modules.first().filter(|_| source.may_be_a_module() && !source.is_linked()) else {
            return Ok(source);
        };
        self.limits().check_source(&source)?;
        let path = path.map(|path| path.canonicalize().or_else(|_| std::path::absolute(path))).transpose();
        let path = path.map_err(|why| Error::input(format!("cannot read `{}`: {why}", first.name)))?;
        let bounds = path.as_deref().map(|path| outside::Bounds::around(&[path], &self.0.options.readable_folders));
        let reader = self.0.engines.reader(&self.0.compiler)?;
        Ok(reader.link(first, path.as_deref().zip(bounds), self.limits())?.unwrap_or(source))
    }

    pub(crate) fn mentions(&self, source: &Source) -> Result<Mentions, Error> {
        let mentions = match source.language() {
            Language::Rego => {
                self.0.engines.built_in(Language::Rego, &self.0.compiler)?.mentions(source, self.limits())
            }
            Language::JavaScript => {
                let source = self.link(source.clone(), None)?;
                self.0.engines.reader(&self.0.compiler)?.mentions(&source, self.limits())
            }
        };
        mentions?.ok_or_else(|| Error::new(ErrorKind::Compile, "what the rule reads cannot be worked out"))
    }

    pub(crate) fn read_files(&self, paths: &[&Path]) -> Result<Source, Error> {
        if project::is_project(paths) {
            let bounds = outside::Bounds::around(paths, &self.0.options.readable_folders);
            return project::read(paths, &bounds, self.limits());
        }
        if let Some(path) = paths.iter().find(|path| is_named_like_a_table(path)) {
            let name = path.display().to_string();
            if paths.len() > 1 {
                return Err(Error::input(format!("`{name}` is a table, and takes no other file with it")));
            }
            return Ok(Source::of_table(&name, &table::read_table(path, self.limits())?));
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
                Error::input(format!(
                    "`{name}` is not a `.js`, `.ts`, `.rego` or `.wasm` file, a table (`.csv`, `.tsv`, `.xlsx`), a folder or a `.tar.gz`"
                ))
            })?;
            let text = disk::read_text(path, self.limits().source, Setting::SourceSize)?;
            source = Some(match source {
                None => Source::new(language, &name, &text),
                Some(first) if [first.language(), language] == [Language::Rego; 2] => first.module(&name, &text),
                Some(_) => {
                    return Err(Error::input(format!(
                        "`{name}` is one file too many: JavaScript imports what it needs"
                    )));
                }
            });
        }
        source.ok_or_else(|| Error::input("a rule needs a file"))
    }

    /// Makes one self-contained component with no imports. The same arguments give the same bytes.
    ///
    /// It fails if the source has a file from outside its project and [`Options::readable_folders`].
    pub fn package(&self, source: &Source, manifest: &Manifest) -> Result<Vec<u8>, Error> {
        outside::check(source)?;
        self.unless_objected_to(self.compile(source)?)?;
        let mut source = source.clone().without_folders();
        let mut manifest = manifest.clone();
        // The engine enforces the declared tags and fields, so that they hold in any host.
        source.tags.clone_from(&manifest.tags);
        source.fields.clone_from(&manifest.fields);
        manifest.language = source.language().to_string();
        package::with_manifest(wrapper::wrap(built_in::component(source.language())?, &source)?, &manifest)
    }

    fn unless_objected_to(&self, code: Code) -> Result<Code, Error> {
        code.objection().filter(|_| !self.0.options.takes_stored_rules).cloned().map_or(Ok(code), Err)
    }

    fn rule(&self, code: Code, digest: String, package: Option<&Package>) -> Result<Rule, Error> {
        let manifest = package.and_then(Package::manifest);
        let loaded = Loaded {
            loan: room::borrow(footprint::of_rule(&code, manifest)?, Purpose::Loaded).map_err(Error::of_host)?,
            code,
            digest,
            manifest: manifest.cloned(),
            packaged: package.is_some(),
            limits: Arc::clone(&self.0.limits),
            _engines: Arc::clone(&self.0.engines),
        };
        Ok(loaded.share())
    }

    fn compile(&self, source: &Source) -> Result<Code, Error> {
        self.limits().check_source(source)?;
        let engine = self.0.engines.built_in(source.language(), &self.0.compiler)?;
        let mut code = Code::shared(engine, source.clone(), self.limits())?;
        // The engine cannot see what a table reads, as that is data.
        if let Some(fields) = source.fields_of_table().filter(|_| self.0.options.fast_paths) {
            code.project_to(fields);
        }
        Ok(code)
    }

    fn compile_with(&self, engine: &[u8], source: &Source) -> Result<Code, Error> {
        if built_in::is_built_in(engine, source.language()) {
            return self.compile(source);
        }
        let mut code = Code::shared(self.0.engines.other(engine, &self.0.compiler)?, source.clone(), self.limits())?;
        // An earlier engine overlooks some ways in which a script can read its scope.
        if source.language() == Language::JavaScript {
            code.project_only_as(|| self.compile(source).ok());
        }
        Ok(code)
    }
}
