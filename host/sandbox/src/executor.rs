use std::sync::{Arc, OnceLock};

use pointsman_contract::source::Mentions;

use crate::compiler::Compiler;
use crate::digest::sha256_hex;
use crate::engines::Engines;
use crate::program::Code;
use crate::source::Module;
use crate::{
    Error, Imports, Language, Limits, Manifest, Options, Package, Program, Source, built_in, package, wrapper,
};

/// Compiles sources and packages into programs. It is cheap to make or clone, as all in a process share their engines.
#[derive(Clone)]
pub struct Executor(Arc<Setup>);

struct Setup {
    options: Options,
    limits: Arc<Limits>,
    engines: Arc<Engines>,
    compiler: Compiler,
}

impl Executor {
    /// Starts an executor. It uses the options' limits and cache, and leaves trust to its caller.
    pub fn new(options: Options) -> Result<Self, Error> {
        let engines = Engines::shared(options.limits.stack, options.fast_paths)?;
        let compiler = Compiler::new(&engines.runtime.engine, &options);
        let limits = Arc::new(options.limits.clone());
        Ok(Self(Arc::new(Setup { options, limits, engines, compiler })))
    }

    /// The options that it was started with.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// The limits that its programs run under.
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Two executors with the same id charge the same fuel.
    pub fn engine_id(&self) -> String {
        static ENGINES: OnceLock<String> = OnceLock::new();
        let engines =
            ENGINES.get_or_init(|| sha256_hex(&Language::ALL.map(built_in::compressed).concat()).split_off(48));
        let paths = if self.0.options.fast_paths { "" } else { "-plain" };
        format!("{}-{engines}{paths}", env!("CARGO_PKG_VERSION"))
    }

    /// Compiles a component into the cache, and runs nothing.
    pub fn precompile(&self, component: &[u8]) -> Result<(), Error> {
        self.0.compiler.compile_foreign("the component", component).map(drop)
    }

    /// Compiles source with this release's engine. The caller has checked its size.
    pub fn compile(&self, source: &Source) -> Result<Program, Error> {
        self.program(self.code_of(source)?, None)
    }

    /// Compiles a package, whatever made it. Before this release's engine gets the source in it, `check` is asked.
    /// If `migrate` gives a source in place of the one that an engine of ours has there, that runs.
    pub fn compile_package(
        &self,
        package: &Package,
        check: impl Fn(&Source) -> Result<(), Error>,
        migrate: impl Fn(&Source) -> Option<Source>,
    ) -> Result<Program, Error> {
        if let Some(import) = package.imports().iter().find(|import| !import.starts_with("wasi:")) {
            return Err(Error::component(format!("the import `{import}` is refused: a rule may import only WASI")));
        }
        let Some((engine, mut source)) = wrapper::unwrap(package.code()) else {
            let component = self.0.compiler.compile_foreign("the component", package.code())?;
            return self.program(Code::own(&self.0.engines.runtime, &component)?, Some(package));
        };
        // The manifest's fields are applied before the engine is called, and once is enough.
        if package.manifest().is_some_and(|manifest| manifest.fields == source.fields) {
            source.fields.clear();
        }
        if let Some(migrated) = migrate(&source).filter(|_| package.engine_range().is_some()) {
            return self.program(check(&migrated).and_then(|()| self.code_of(&migrated))?, Some(package));
        }
        let with_ours = || check(&source).and_then(|()| self.code_of(&source));
        if built_in::is_built_in(engine, source.language()) {
            return self.program(with_ours()?, Some(package));
        }
        let mut code = Code::shared(self.0.engines.other(engine, &self.0.compiler)?, source.clone(), self.limits())?;
        // An earlier engine overlooks some ways in which a script can read its scope.
        if source.language() == Language::JavaScript {
            code.project_only_as(|| with_ours().ok());
        }
        self.program(code, Some(package))
    }

    /// Wraps source and its engine into one component with no imports. The same arguments give the same bytes.
    pub fn package(&self, source: &Source, manifest: &Manifest) -> Result<Vec<u8>, Error> {
        let mut source = source.clone().without_folders();
        let mut manifest = manifest.clone();
        // The engine enforces the declared tags and fields, so that they hold in any host.
        source.tags.clone_from(&manifest.tags);
        source.fields.clone_from(&manifest.fields);
        manifest.language = source.language().to_string();
        package::with_manifest(wrapper::wrap(built_in::component(source.language())?, &source)?, &manifest)
    }

    /// Gathers a JavaScript or TypeScript module with all that it imports, or gives `None` if it is a script.
    ///
    /// `imports` has the module's own path and the files around it. Without it, every import is refused.
    pub fn link(&self, first: &Module, imports: Option<(&str, Arc<dyn Imports>)>) -> Result<Option<Source>, Error> {
        self.0.engines.reader(&self.0.compiler)?.link(first, imports, self.limits())
    }

    /// What a source shows that it reads of its scope, if that can be worked out. A module must be linked first.
    pub fn mentions(&self, source: &Source) -> Result<Option<Mentions>, Error> {
        let Setup { engines, compiler, .. } = &*self.0;
        match source.language() {
            Language::Rego => engines.built_in(Language::Rego, compiler)?.mentions(source, self.limits()),
            Language::JavaScript => engines.reader(compiler)?.mentions(source, self.limits()),
            Language::Table => Ok(None),
        }
    }

    fn code_of(&self, source: &Source) -> Result<Code, Error> {
        Code::shared(self.0.engines.built_in(source.language(), &self.0.compiler)?, source.clone(), self.limits())
    }

    fn program(&self, code: Code, package: Option<&Package>) -> Result<Program, Error> {
        Program::new(code, package, &self.0.limits)
    }
}
