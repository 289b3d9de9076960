use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, ErrorKind, files};
use pointsman_rules::schema::{Fitted, shape_for};
use pointsman_rules::{ReadOptions, RuleKind, table};
use pointsman_tables::Table;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::check::binding_of;
use crate::{Operation, Workbench};

/// List the kinds of scope for which two tables answer differently
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// A table, a package of one, or its name in the registry.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub old: PathBuf,
    /// The table that is to take its place, in any of the same forms.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub new: PathBuf,
    /// The hit policy of both, and a schema. Only the scopes that fit the schema are considered.
    #[serde(default)]
    pub options: ReadOptions,
}

/// How two tables differ. It is a proof, so rows that were only moved, split or reworded are no change.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = TableDifference))]
#[non_exhaustive]
pub struct Difference {
    /// The kinds of scope whose answer changes, in the order of the old table's rows.
    pub changes: Vec<Change>,
    /// This is false if it was too hard to prove that there are no other changes.
    pub complete: bool,
    /// The tags that only the new table can give. Whatever follows the old one's tags may not know these.
    pub new_tags: Vec<String>,
}

/// One kind of scope whose answer changes.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Change {
    /// The earlier sheet whose own answer changes, if a formula reads that. Otherwise it is the table's answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// Which scopes these are, in words.
    pub scopes: String,
    /// One of those scopes. It is null if it depends on a formula which they are.
    pub example: Value,
    /// What the old table gives for them.
    pub old: Answer,
    /// What the new table gives for them.
    pub new: Answer,
}

/// What a table gives for a scope.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(untagged)]
pub enum Answer {
    /// The table decides.
    Given {
        /// The numbers of the rows that decide.
        rows: Vec<u32>,
        /// Their tags, or the default tag.
        tags: Vec<String>,
        /// What it gives if it is asked for a value.
        #[cfg_attr(feature = "openapi", schema(value_type = Value))]
        value: Box<RawValue>,
    },
    /// The call fails, as a row tests a value that is missing or of another kind.
    Fails {
        /// The kind of the error.
        #[cfg_attr(feature = "openapi", schema(value_type = String))]
        error: ErrorKind,
    },
}

impl Operation for Diff {
    const NAME: &str = "diff";
    type Output = Difference;

    fn run(&self, bench: &Workbench) -> Result<Difference, Error> {
        let (mut old, mut new) = (self.read(bench, &self.old)?, self.read(bench, &self.new)?);
        let mut shape = None;
        if let Some(schema) = self.options.schema(&bench.files)? {
            let both = [(old, &self.old), (new, &self.new)]
                .map(|(table, path)| Fitted::new(table, &schema, &[], binding_of(bench, path)));
            shape = Some(shape_for(&schema, &[], both.iter().flat_map(Fitted::paths))?);
            [old, new] = both.map(|fitted| fitted.table);
        }
        let (difference, old_tags) = (old.diff(&new, shape.as_ref()), BTreeSet::from_iter(old.tags()));
        let change = |pointsman_tables::Change { sheet, scopes, example, answers: [old, new] }| {
            Ok(Change {
                sheet,
                scopes,
                example: example.unwrap_or_default(),
                old: Answer::of(old)?,
                new: Answer::of(new)?,
            })
        };
        Ok(Difference {
            changes: difference.changes.into_iter().map(change).collect::<Result<_, Error>>()?,
            complete: difference.is_complete,
            new_tags: new.tags().into_iter().filter(|tag| !old_tags.contains(tag)).collect(),
        })
    }
}

impl Diff {
    fn read(&self, bench: &Workbench, path: &Path) -> Result<Table, Error> {
        let name = files::name(path);
        match RuleKind::of(path) {
            _ if bench.in_registry(path).is_some() => {}
            Some(RuleKind::Table) => return bench.sandbox.read_decisions(&bench.files, path, self.options.hit),
            Some(RuleKind::Package) => {}
            _ => {
                return Err(Error::input(format!(
                    "{name} is no table: a `.csv`, `.tsv` or `.xlsx` file, or a package of one"
                )));
            }
        }
        let code =
            bench.read_rule(&[path.to_owned()], &ReadOptions { hit: self.options.hit, ..ReadOptions::default() })?;
        let table = code.source().map_err(|why| why.about(&name))?.as_ref().and_then(table::in_source);
        table.ok_or_else(|| Error::input(format!("{name} is a rule, but not of a table")))
    }
}

impl Answer {
    fn of(answer: Option<pointsman_tables::Answer>) -> Result<Self, Error> {
        let Some(pointsman_tables::Answer { rows, tags, value }) = answer else {
            return Ok(Self::Fails { error: ErrorKind::Exception });
        };
        Ok(Self::Given { rows, tags, value: RawValue::from_string(value).map_err(Error::input)? })
    }
}
