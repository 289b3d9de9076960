use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use pointsman::{Error, Files, Hit, Package, ReadOptions, Rule, RuleCode, RuleKind, Sandbox};

use crate::files;
use crate::terminal::{self, RuleFailure};

#[derive(clap::Args)]
pub(crate) struct RuleArgs {
    /// A `.js`, `.ts` or `.wasm` file, a table (`.csv`, `.tsv`, `.xlsx`), or any Rego modules, folders and bundles (`.tar.gz`)
    #[arg(value_name = "RULE", required = true)]
    files: Vec<PathBuf>,
    /// Make a failing Rego builtin an error, where it would be undefined
    #[arg(long, visible_alias = "strict-builtin-errors")]
    strict: bool,
    #[command(flatten)]
    read: ReadArgs,
    /// The language of a rule on standard input
    #[arg(long, value_parser = PossibleValuesParser::new(RuleKind::extensions()), default_value = "js")]
    lang: String,
}

#[derive(clap::Args)]
pub(crate) struct ReadArgs {
    /// The Rego rule that gives the result, as `next` or `data.pkg.next` [default: tags]
    #[arg(long, value_name = "NAME")]
    result: Option<String>,
    /// Read Rego in its older syntax, which has no `if` or `contains`
    #[arg(long)]
    v0_compatible: bool,
    /// Which rows of a table decide: the `first` that fits, or `all` that do [default: as the table says, or first]
    #[arg(long, value_name = "POLICY")]
    hit: Option<Hit>,
    /// A JSON Schema of the scope. The rule may read only the members that it has, and gets only scopes that fit it.
    /// Repeat it for each file that a `$ref` leads to
    #[arg(long, value_name = "FILE")]
    scope_schema: Vec<PathBuf>,
}

impl ReadArgs {
    pub(crate) fn options(&self) -> ReadOptions {
        let Self { result, v0_compatible, hit, scope_schema } = self;
        ReadOptions {
            result: result.clone(),
            strict: false,
            v0_compatible: *v0_compatible,
            hit: *hit,
            scope_schema: scope_schema.clone(),
        }
    }
}

impl RuleArgs {
    pub(crate) fn path(&self) -> &Path {
        &self.files[0]
    }

    pub(crate) fn options(&self) -> ReadOptions {
        ReadOptions { strict: self.strict, ..self.read.options() }
    }

    /// The files that the rule is read from, and its paths there. Standard input gets a name that says its kind.
    pub(crate) fn files(&self, sandbox: &Sandbox) -> Result<(Files, Vec<PathBuf>), RuleFailure> {
        let mut paths = self.files.clone();
        if !files::is_standard_stream(self.path()) {
            return Ok((Files::on_disk(), paths));
        }
        paths[0] = format!("<stdin>.{}", self.lang).into();
        let limit = RuleKind::of(&paths[0]).map_or(files::DOCUMENT, |kind| kind.size_limit(sandbox.limits()));
        let with_input =
            files::all().read(self.path(), limit).and_then(|bytes| Files::on_disk().with(&paths[0], bytes));
        Ok((with_input.map_err(RuleFailure)?, paths))
    }

    pub(crate) fn read(&self, sandbox: &Sandbox, options: &ReadOptions) -> Result<RuleCode, RuleFailure> {
        let (files, paths) = self.files(sandbox)?;
        sandbox.read(&files, &paths, options).map_err(RuleFailure)
    }

    /// Loads what was read, and shows what its top level logs.
    pub(crate) fn load(&self, sandbox: &Sandbox, code: &RuleCode) -> Result<Rule, RuleFailure> {
        let RuleCode::Package(bytes) = code else {
            let rule = sandbox.load_code(code).map_err(RuleFailure)?;
            rule.load_logs().iter().for_each(|line| terminal::say(terminal::paint(terminal::DIM, line)));
            return Ok(rule);
        };
        let in_file = |why: Error| RuleFailure(why.about(files::name(self.path())));
        let rule = sandbox.load_code(code).map_err(in_file)?;
        warn_if_outdated(&Package::read(bytes).map_err(in_file)?, self.path());
        Ok(rule)
    }

    /// What the rule is called unless a flag says otherwise: `gate` for `gate.rego`, `gate.tar.gz` and `gate/`.
    pub(crate) fn stem(&self) -> String {
        let path = self.path();
        files::stem(path.canonicalize().ok().filter(|_| path.file_name().is_none()).as_deref().unwrap_or(path))
    }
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
