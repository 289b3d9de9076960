use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pointsman_base::{Error, Setting, files, room};
use pointsman_flow::run::Settings;
use pointsman_hooks::{Compiler, Palette};
use pointsman_rules::{Files, ReadOptions, RuleCode, RuleKind, Sandbox, testing};
use pointsman_runner::{FlowFiles, RunLimits};

use crate::registry::{self, Registry};

/// About the memory that a context takes for each byte of its JSON, at worst.
const PARSED_PER_BYTE: usize = 50;
const MOST_THREADS: usize = 256;

type PluginTags = dyn Fn(&str, &str) -> Result<Option<Vec<String>>, Error> + Send + Sync;

/// All that operations work with: the files, the sandbox, the palette, and whatever can be asked about names.
#[derive(Clone)]
#[must_use]
pub struct Workbench {
    pub(crate) sandbox: Sandbox,
    pub(crate) files: Files,
    pub(crate) compiler: Compiler,
    pub(crate) run_limits: RunLimits,
    pub(crate) threads: usize,
    pub(crate) plugins: Option<Arc<PluginTags>>,
    pub(crate) on_progress: Arc<dyn Fn(u64) + Send + Sync>,
    registry: Option<Arc<dyn Registry>>,
    tenant: Option<String>,
}

impl Workbench {
    /// A workbench with the built-in palette and no registry, which works on the calling thread.
    pub fn new(sandbox: &Sandbox, files: &Files) -> Result<Self, Error> {
        Ok(Self::with_compiler(sandbox, files, Compiler::new(Palette::built_in()?)))
    }

    /// A workbench that compiles canvases with this compiler's palette, services and hooks.
    pub fn with_compiler(sandbox: &Sandbox, files: &Files, compiler: Compiler) -> Self {
        let spelling = sandbox.limits().spelling;
        Self {
            sandbox: sandbox.clone(),
            files: files.clone(),
            compiler: compiler.spelled(spelling),
            run_limits: RunLimits::AsStated(spelling),
            threads: 1,
            plugins: None,
            on_progress: Arc::new(drop),
            registry: None,
            tenant: None,
        }
    }

    /// The same workbench, on other files.
    pub fn with_files(self, files: &Files) -> Self {
        Self { files: files.clone(), ..self }
    }

    /// Has the rules and flows that are no files looked up in this registry.
    pub fn registry(self, registry: impl Registry + 'static) -> Self {
        Self { registry: Some(Arc::new(registry)), ..self }
    }

    /// Has `{tenant}.policy` in a flow stand for this tenant's rule, in a file beside the flow or in the registry.
    pub fn for_tenant(self, tenant: Option<&str>) -> Self {
        Self { tenant: tenant.map(str::to_owned), ..self }
    }

    /// Has a check ask this for the tags that a plugin declares. It is given the plugin's id and an action.
    pub fn plugins(
        self,
        ask: impl Fn(&str, &str) -> Result<Option<Vec<String>>, Error> + Send + Sync + 'static,
    ) -> Self {
        Self { plugins: Some(Arc::new(ask)), ..self }
    }

    /// Has tests and replays use this many threads, or with `None` one for each core.
    pub fn threads(self, threads: Option<NonZeroUsize>) -> Self {
        let threads = threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        Self { threads: threads.min(MOST_THREADS), ..self }
    }

    /// Has long work tell this how much more it has done. A replay counts bytes of records, and an effect counts scopes.
    pub fn on_progress(self, tell: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { on_progress: Arc::new(tell), ..self }
    }

    /// Holds every run to these limits, and every rule to the sandbox's, whatever a test or a record asks for. Use it
    /// when those may come from anyone.
    pub fn confined_to(self, limits: Settings) -> Self {
        Self { run_limits: RunLimits::AtMost(Box::new(limits)), ..self }
    }

    /// Its sandbox.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub(crate) fn name_of(&self, setting: Setting) -> &'static str {
        self.sandbox.limits().name_of(setting)
    }

    /// On a host, borrows the memory for one run's context, beside so many bytes that are held already.
    pub(crate) fn make_room_to_run(&self, beside: usize) -> Result<(), Error> {
        let RunLimits::AtMost(limits) = &self.run_limits else { return Ok(()) };
        room::need(|| beside + PARSED_PER_BYTE * limits.caps.context_bytes)
    }

    /// The paths that a request names. If it names none, the files in memory must leave no doubt about what is meant.
    pub fn subject(&self, named: &[PathBuf], options: &ReadOptions) -> Result<Vec<PathBuf>, Error> {
        if !named.is_empty() {
            return Ok(named.to_vec());
        }
        let is_beside =
            |name: &Path| testing::is_test_file(name) || options.scope_schema.iter().any(|schema| schema == name);
        let names = Vec::from_iter(self.files.iter().map(|(name, _)| name).filter(|name| !is_beside(name)));
        let is_of_a_policy =
            |name: &&Path| RuleKind::Rego.names(name) || files::stem(name) == "data" || name.ends_with(".manifest");
        match names[..] {
            [] => Err(Error::input("there is no rule or flow to work on; give its `files`, or name it with `paths`")),
            [only] => Ok(vec![only.to_owned()]),
            _ if names.iter().all(is_of_a_policy) => Ok(vec![".".into()]),
            _ => Err(Error::input("there are several files; say with `paths` which of them is the rule or the flow")),
        }
    }

    /// The same, for an operation that would otherwise take a file that is not there for one with nothing to show.
    pub(crate) fn subject_at_hand(&self, given: &[PathBuf], options: &ReadOptions) -> Result<Vec<PathBuf>, Error> {
        let paths = self.subject(given, options)?;
        match paths.iter().find(|path| !self.files.exists(path)) {
            Some(path) => Err(files::cannot_read(&files::name(path), "there is no such file")),
            None => Ok(paths),
        }
    }

    /// Whether a path stands for a rule, and not for a flow or a name in the registry.
    pub(crate) fn is_a_rule(&self, path: &Path) -> bool {
        self.files.is_folder(path) || RuleKind::of(path).is_some() && self.in_registry(path).is_none()
    }

    /// What is no file, and is not named like one, may be a name in the registry.
    pub(crate) fn in_registry<'a>(&self, path: &'a Path) -> Option<(&dyn Registry, &'a str)> {
        let is_like_a_file = RuleKind::may_be_built(path) || files::has_extension(path, &["json", "yaml", "yml", "gz"]);
        self.registry.as_deref().zip(path.file_name()?.to_str().filter(|_| !is_like_a_file && !self.files.exists(path)))
    }

    /// Reads a rule of any kind from the files, or else from the registry.
    pub fn read_rule(&self, paths: &[PathBuf], options: &ReadOptions) -> Result<RuleCode, Error> {
        match paths {
            [only] if let Some((registry, name)) = self.in_registry(only) => {
                options.check_none(self.sandbox.limits())?;
                RuleCode::from_stored(registry.rule(name)?)
            }
            _ => self.sandbox.read(&self.files, paths, options),
        }
    }

    /// Reads a flow and those that it calls. What they name and the files lack is looked up in the registry.
    pub fn read_flows(&self, paths: &[PathBuf]) -> Result<FlowFiles, Error> {
        let mut all = FlowFiles::default();
        for path in paths {
            match self.in_registry(path) {
                Some((registry, name)) => registry::add_flow(registry, &mut all, name, &self.compiler)?,
                None => all.add(&self.files, path, &self.files.read_text(path, files::DOCUMENT)?, &self.compiler)?,
            }
        }
        self.registry.iter().try_for_each(|registry| registry::add_callees(&**registry, &mut all, &self.compiler))?;
        self.tenant.iter().for_each(|tenant| all.fill_in_tenant(tenant));
        self.registry.iter().try_for_each(|registry| registry::add_rules(&**registry, &mut all))?;
        Ok(all)
    }
}
