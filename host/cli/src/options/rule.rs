use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pointsman::{Hit, Language, Package, Rule, Sandbox, Schema, Source};
use pointsman_sandbox::hosting;

use crate::{files, terminal};

#[derive(clap::Args)]
pub(crate) struct RuleArgs {
    /// A `.js`, `.ts` or `.wasm` file, a table (`.csv`, `.tsv`, `.xlsx`), or any Rego modules, folders and bundles (`.tar.gz`)
    #[arg(value_name = "RULE", required = true)]
    files: Vec<PathBuf>,
    /// The Rego rule that gives the result, as `next` or `data.pkg.next` [default: tags]
    #[arg(long, value_name = "NAME")]
    result: Option<String>,
    /// Make a failing Rego builtin an error, where it would be undefined
    #[arg(long, visible_alias = "strict-builtin-errors")]
    strict: bool,
    /// Read Rego in its older syntax, which has no `if` or `contains`
    #[arg(long)]
    v0_compatible: bool,
    /// Which rows of a table decide: the `first` that fits, or `all` that do [default: as the table says, or first]
    #[arg(long, value_name = "POLICY")]
    hit: Option<Hit>,
    /// A JSON Schema of the scope. Reading a member that it lacks is an error, and so is a call whose scope does not fit.
    /// Repeat it for each file that a `$ref` leads to
    #[arg(long, value_name = "FILE")]
    scope_schema: Vec<PathBuf>,
    /// What a rule on standard input is
    #[arg(long, value_parser = ["js", "ts", "rego", "wasm", "csv", "tsv", "xlsx"], default_value = "js")]
    lang: String,
}

pub(crate) enum RuleFile {
    Source(Source),
    Package(Vec<u8>),
}

impl RuleArgs {
    pub(crate) fn path(&self) -> &Path {
        &self.files[0]
    }

    pub(crate) fn read(&self, sandbox: &Sandbox) -> Result<RuleFile> {
        match self.read_file(sandbox)? {
            RuleFile::Source(source) => Ok(RuleFile::Source(self.with_schema(sandbox, source)?)),
            package => {
                ensure!(!self.has_schema(), "--scope-schema is fixed when a package is built");
                Ok(package)
            }
        }
    }

    pub(crate) fn has_schema(&self) -> bool {
        !self.scope_schema.is_empty()
    }

    pub(crate) fn with_schema(&self, sandbox: &Sandbox, source: Source) -> Result<Source> {
        Ok(if self.has_schema() { sandbox.with_schema(source, &Schema::read(&self.scope_schema)?)? } else { source })
    }

    /// As `read`, but with no schema applied.
    pub(crate) fn read_file(&self, sandbox: &Sandbox) -> Result<RuleFile> {
        let file = match self.path() {
            path if files::is_standard_stream(path) => self.read_standard_input(sandbox)?,
            path if Package::has_extension(path) => RuleFile::Package(sandbox.read_package(path)?),
            _ => return self.with_options(sandbox.read_source(&self.files)?),
        };
        ensure!(self.files.len() == 1, "only Rego files can be given together");
        let has_options = self.result.is_some() || self.strict || self.v0_compatible || self.hit.is_some();
        ensure!(
            !has_options || matches!(file, RuleFile::Source(_)),
            "--hit, --result, --strict and --v0-compatible are fixed when a package is built"
        );
        Ok(file)
    }

    pub(crate) fn load(&self, sandbox: &Sandbox) -> Result<Rule> {
        Ok(match self.read(sandbox)? {
            RuleFile::Source(source) => load_source(sandbox, &source)?,
            RuleFile::Package(bytes) => self.load_package(sandbox, &bytes)?,
        })
    }

    pub(crate) fn load_package(&self, sandbox: &Sandbox, bytes: &[u8]) -> Result<Rule> {
        let rule = sandbox.load_package(bytes).map_err(|error| self.naming_file(error))?;
        warn_if_outdated(&Package::read(bytes)?, self.path());
        Ok(rule)
    }

    /// What the rule is called unless a flag says otherwise: `gate` for `gate.rego`, `gate.tar.gz` and `gate/`.
    pub(crate) fn stem(&self) -> String {
        let path = self.path();
        let whole = path.canonicalize().ok().filter(|_| path.file_name().is_none());
        let stem = whole.as_deref().unwrap_or(path).file_stem().unwrap_or_default().to_string_lossy();
        stem.strip_suffix(".tar").unwrap_or(&stem).to_owned()
    }

    pub(crate) fn naming_file(&self, mut error: pointsman::RuleError) -> pointsman::RuleError {
        error.message = format!("{}: {}", files::name(self.path()), error.message);
        error
    }

    fn with_options(&self, source: Source) -> Result<RuleFile> {
        let source = self.hit.into_iter().try_fold(source, Source::hit)?;
        let source = source.result(self.result.as_deref().unwrap_or_default());
        Ok(RuleFile::Source(source.strict(self.strict).v0_compatible(self.v0_compatible)))
    }

    fn read_standard_input(&self, sandbox: &Sandbox) -> Result<RuleFile> {
        let mut bytes = Vec::new();
        let most = sandbox.limits().component.max(sandbox.limits().source).max(sandbox.limits().project) as u64;
        files::open(self.path())?.take(most.saturating_add(1)).read_to_end(&mut bytes)?;
        let language = match self.lang.as_str() {
            "wasm" => return Ok(RuleFile::Package(bytes)),
            "csv" | "tsv" | "xlsx" => {
                return self.with_options(sandbox.read_table(&format!("<stdin>.{}", self.lang), &bytes)?);
            }
            "rego" => Language::Rego,
            _ => Language::JavaScript,
        };
        let text = String::from_utf8(bytes).context("standard input is not UTF-8 text")?;
        let name = if self.lang == "ts" { "<stdin>.ts" } else { "<stdin>" };
        self.with_options(hosting::link(sandbox, Source::new(language, name, &text), name.as_ref())?)
    }
}

/// Shows what its top level logs.
pub(crate) fn load_source(sandbox: &Sandbox, source: &Source) -> Result<Rule> {
    let rule = sandbox.load(source)?;
    rule.load_logs().iter().for_each(|line| terminal::say(terminal::paint(terminal::DIM, line)));
    Ok(rule)
}

pub(crate) fn warn_if_outdated(package: &Package, path: &Path) {
    if package.has_outdated_engine() {
        let name = files::name(path);
        let path = path.display();
        terminal::warn(format!(
            "the engine of {name} is outdated; to rebuild it from the source inside: pointsman build {path} -o {path}"
        ));
    }
}
