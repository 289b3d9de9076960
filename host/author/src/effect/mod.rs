//! What a changed rule would have done to past decisions.

mod amounts;
mod comparer;
mod report;
mod scopes;

use std::path::{Path, PathBuf};

use pointsman_base::{Error, files, json};
use pointsman_rules::{ReadOptions, Rule};
use serde::Deserialize;
use serde_json::value::RawValue;

pub use comparer::Comparer;
pub use report::{ChangedOutput, ChangedRoute, Effects, PastDecision};

use crate::{Operation, Workbench};

/// Work out what a changed rule would do to past scopes
///
/// Both rules decide on each scope. It counts the changed routes, and adds up each numeric output.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Effect {
    /// A rule of any kind, or its name in the registry.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub old: PathBuf,
    /// The rule that is to take its place, in any of the same forms.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub new: PathBuf,
    /// Files of past scopes: JSON Lines, CSV or workbooks. A file of records will do too.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub scopes: Vec<PathBuf>,
    /// What the rules see as `data` beside those scopes. The default is `{}`. A record has its own.
    #[serde(default)]
    #[cfg_attr(feature = "openapi", schema(value_type = Value, required = false))]
    pub data: Option<Box<RawValue>>,
    /// How the rules that are files are read.
    #[serde(default)]
    pub options: ReadOptions,
}

impl Operation for Effect {
    const NAME: &str = "effect";
    type Output = Effects;

    fn run(&self, bench: &Workbench) -> Result<Effects, Error> {
        let name = bench.in_registry(&self.old).map_or_else(|| files::stem(&self.old), |(_, name)| name.to_owned());
        let name = name.split('@').next().unwrap_or_default();
        let mut comparer = Comparer::new(name, self.load(bench, &self.old)?, self.load(bench, &self.new)?);
        for path in &self.scopes {
            comparer.add_file(bench, path, self.data.as_deref().map_or("{}", RawValue::get), &mut |_| {})?;
        }
        comparer.finish("in the files")
    }
}

impl Effect {
    fn load(&self, bench: &Workbench, path: &Path) -> Result<Rule, Error> {
        let options = if bench.in_registry(path).is_some() { &ReadOptions::default() } else { &self.options };
        bench.sandbox.load_code(&bench.read_rule(&[path.to_owned()], options)?)
    }
}
