use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pointsman::{Hit, Limits, Package, Schema};
use pointsman_sandbox::hosting::{self, Shape, is_named_like_a_table};
use pointsman_tables::Table;

use crate::files;

#[derive(clap::Args)]
#[command(next_help_heading = "Tables")]
pub(crate) struct TableArgs {
    /// Which rows decide: the `first` that fits, or `all` that do [default: as the table says, or first]
    #[arg(long, value_name = "POLICY")]
    hit: Option<Hit>,
    /// A JSON Schema of the scope. Only scopes that fit it are considered. Repeat it for each file that a `$ref` leads to
    #[arg(long, value_name = "FILE")]
    scope_schema: Vec<PathBuf>,
}

/// Whether it is named like a table, or like a package, which may be of one.
pub(crate) fn may_be_a_table(path: &Path) -> bool {
    is_named_like_a_table(path) || Package::has_extension(path)
}

impl TableArgs {
    pub(crate) fn is_given(&self) -> bool {
        self.hit.is_some() || !self.scope_schema.is_empty()
    }

    /// With the schema that a package was built with.
    pub(crate) fn read(&self, path: &Path, limits: &Limits) -> Result<(Table, Option<Shape>)> {
        let name = files::name(path);
        ensure!(may_be_a_table(path), "{name} is no table: a `.csv`, `.tsv` or `.xlsx` file, or a package of one");
        if Package::has_extension(path) {
            ensure!(self.hit.is_none(), "--hit is fixed when a package is built");
            let bytes = hosting::read_package(path, limits)?;
            let source = Package::read(&bytes).with_context(|| name.clone())?.source();
            let table = source.as_ref().and_then(hosting::table_of);
            let table = table.with_context(|| format!("{name} is a package, but not of a table"))?;
            return Ok((table, source.as_ref().and_then(hosting::shape_of).cloned()));
        }
        let mut table = hosting::read_table(path, limits)?;
        table.hit = self.hit.unwrap_or(table.hit);
        Ok((table, None))
    }

    pub(crate) fn schema(&self) -> Result<Option<Schema>> {
        Ok((!self.scope_schema.is_empty()).then(|| Schema::read(&self.scope_schema)).transpose()?)
    }
}
