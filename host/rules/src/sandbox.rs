//! Deciding which code may be loaded, and loading it.

use pointsman_base::{Finding, Setting};
use pointsman_sandbox::{Executor, Program};

use crate::{
    Error, ErrorKind, Language, Limits, Manifest, Options, Package, Rule, RuleCode, Source, digest_of, operators, table,
};

/// Reads, loads and packages rules. It is cheap to make or clone, as all in a process share their engines.
#[derive(Clone)]
pub struct Sandbox {
    executor: Executor,
    /// Whether it loads what an earlier release accepted, and what this one refuses in a new rule.
    takes_stored_rules: bool,
}

impl Sandbox {
    /// A sandbox with the default options.
    pub fn new() -> Result<Self, Error> {
        Self::with_options(Options::default())
    }

    /// A sandbox with these options.
    pub fn with_options(options: Options) -> Result<Self, Error> {
        Ok(Self { executor: Executor::new(options)?, takes_stored_rules: false })
    }

    /// The same sandbox, with other limits on the rules that it loads.
    pub fn with_limits(&self, limits: Limits) -> Result<Self, Error> {
        limits.check_stack()?;
        let mut options = self.options().clone();
        options.limits = limits;
        Ok(Self { executor: Executor::new(options)?, ..*self })
    }

    /// The same sandbox, for rules that a registry or a record holds. It loads a rule in spite of its
    /// [objection](Rule::objection), since what was accepted once must go on running.
    #[must_use]
    pub fn for_stored_rules(self) -> Self {
        Self { takes_stored_rules: true, ..self }
    }

    pub(crate) fn executor(&self) -> &Executor {
        &self.executor
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        self.executor.options()
    }

    /// The limits that it applies.
    pub fn limits(&self) -> &Limits {
        self.executor.limits()
    }

    /// Two sandboxes with the same id charge the same fuel.
    pub fn engine_id(&self) -> String {
        self.executor.engine_id()
    }

    /// Compiles a component into the cache, and runs nothing.
    pub fn precompile(&self, component: &[u8]) -> Result<(), Error> {
        self.executor.precompile(component)
    }

    /// The name in a package's manifest, if a trusted key signed it.
    pub fn signed_name(&self, package: &[u8]) -> Option<String> {
        let keys = &self.options().trusted_keys;
        let package = Package::read(package).ok().filter(|_| !keys.is_empty())?;
        package.check_trust(keys, self.limits().spelling).ok()?;
        Some(package.manifest()?.name.clone())
    }

    /// Fails if it runs no source that lacks a signature. The built-in palette runs either way.
    pub fn check_source_allowed(&self) -> Result<(), Error> {
        if self.options().trusted_keys.is_empty() || self.options().allow_source {
            return Ok(());
        }
        let setting = self.limits().name_of(Setting::AllowSource);
        Err(Error::component(format!("source has no signature, and only trusted keys may run rules ({setting})")))
    }

    /// Loads a rule that has been [read](Self::read).
    pub fn load_code(&self, code: &RuleCode) -> Result<Rule, Error> {
        match code {
            RuleCode::Source(source) => self.load(source),
            RuleCode::Package(bytes) => self.load_package(bytes),
        }
    }

    /// Compiles source, inside the sandbox.
    pub fn load(&self, source: &Source) -> Result<Rule, Error> {
        let program = match operators::as_built_in(source) {
            Some(built_in) => self.compile(&built_in)?,
            None => self.check_source_allowed().and_then(|()| self.compile(source))?,
        };
        Ok(Rule::new(program, digest_of(source.to_json()?.as_bytes()), &self.executor))
    }

    /// Loads a code node's source. Rego that names no result, and has no `tags`, gives an object of all its rules.
    pub fn load_for_value(&self, source: &Source) -> Result<Rule, Error> {
        let names_no_result = source.language() == Language::Rego && source.named_result().is_none();
        match self.load(source) {
            Err(error) if error.kind == ErrorKind::Compile && names_no_result => self.load(&source.clone().result(".")),
            loaded => loaded,
        }
    }

    /// Loads a `.wasm` rule, whatever made it.
    pub fn load_package(&self, bytes: &[u8]) -> Result<Rule, Error> {
        self.limits().on_component().check("the component", bytes.len())?;
        let package = Package::read(bytes)?;
        package.check_trust(&self.options().trusted_keys, self.limits().spelling)?;
        let program = self.executor.compile_package(&package, |source| self.check_size(source), table::migrated)?;
        Ok(Rule::new(self.accept(program)?, package.digest(), &self.executor))
    }

    /// Loads a rule's modules again, made to note the lines that they reach.
    pub(crate) fn load_for_coverage(&self, rule: &Rule) -> Option<Rule> {
        let source = rule.source()?.clone().for_coverage(rule.manifest().map_or(&[], |manifest| &manifest.fields));
        Some(Rule::new(self.compile(&source).ok()?, rule.digest().to_owned(), &self.executor))
    }

    /// Makes one self-contained component with no imports. The same arguments give the same bytes.
    ///
    /// It fails if the source has a file from outside its project and [`Options::readable_folders`], and for a table
    /// with a row that can never fire.
    pub fn package(&self, source: &Source, manifest: &Manifest) -> Result<Vec<u8>, Error> {
        package_with_gaps(self, source, manifest).map(|(bytes, _)| bytes)
    }

    pub(crate) fn compile(&self, source: &Source) -> Result<Program, Error> {
        let migrated = table::migrated(source);
        let source = migrated.as_ref().unwrap_or(source);
        self.check_size(source)?;
        self.accept(self.executor.compile(source)?)
    }

    fn accept(&self, program: Program) -> Result<Program, Error> {
        match program.objection().filter(|_| !self.takes_stored_rules) {
            Some(objection) => Err(objection.clone()),
            None => Ok(program),
        }
    }

    pub(crate) fn check_size(&self, source: &Source) -> Result<(), Error> {
        let limits = self.limits();
        if !source.is_project() {
            return limits.on_source().check("the source", source.size());
        } else if source.language() == Language::Table {
            return limits.on_project().check("the rule that is made of the table", source.size());
        }
        limits.on_project().check("the project", source.size())?;
        limits.check_depth("the project's data", source.data())?;
        let mut modules = source.parts().iter();
        modules
            .try_for_each(|module| limits.on_source().check(format_args!("`{}`", module.name), module.written().len()))
    }
}

/// Does what [`Sandbox::package`] does, and also gives the gaps that the proof of a table has found.
pub fn package_with_gaps(
    sandbox: &Sandbox,
    source: &Source,
    manifest: &Manifest,
) -> Result<(Vec<u8>, Vec<Finding>), Error> {
    source.check_within_project(sandbox.limits().spelling)?;
    let migrated = table::migrated(source);
    let source = migrated.as_ref().unwrap_or(source);
    sandbox.compile(source)?;
    let gaps = table::vet(source)?;
    Ok((sandbox.executor.package(source, manifest)?, gaps))
}
