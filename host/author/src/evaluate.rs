use std::path::PathBuf;

use pointsman_base::{Error, json, room};
use pointsman_rules::{Call, ReadOptions, SheetAccount, parse_instant};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Operation, Workbench};

/// Evaluate a rule that is not released, on one scope
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Evaluate {
    /// The rule's file, or for Rego its modules, folders and bundles. It may be left out if there is one rule.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// How the rule is read.
    pub options: ReadOptions,
    /// What the rule sees as `input`. The default is `{}`.
    #[serde(deserialize_with = "present")]
    #[cfg_attr(feature = "openapi", schema(value_type = Value))]
    pub scope: Option<Box<RawValue>>,
    /// What the rule sees as `data`. The default is `{}`.
    #[cfg_attr(feature = "openapi", schema(value_type = Value))]
    pub data: Option<Box<RawValue>>,
    /// Whether the rule is asked for its tags or its value.
    pub want: Want,
    /// Where the rule's clock stands, as in `2030-01-02T03:04:05Z`. The default is the present.
    pub now: Option<String>,
    /// What the rule's random numbers come from. The default is a fresh seed.
    pub seed: Option<u64>,
}

/// A scope may be `null`, which must not be taken for none.
fn present<'de, D: serde::Deserializer<'de>>(parser: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(parser).map(Some)
}

/// What a rule is asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Want {
    /// The tags to follow.
    #[default]
    Tags,
    /// The rule's result, as any JSON.
    Value,
}

/// What a rule made of one scope.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Evaluated {
    /// Its tags, if they were asked for and it did not fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    /// Its value, if that was asked for and is not undefined.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Value, required = false))]
    pub value: Option<Box<RawValue>>,
    /// Why the call failed, with its `kind`, its `message` and any `place`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Object, required = false))]
    pub error: Option<Error>,
    /// The numbers of the rows that decided, if the rule is a table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Vec<u32>>,
    /// What each sheet of a table did: its `sheet`, the `rows` that decided, and their `cells` with their values.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<described::SheetAccount>, required = false))]
    pub sheets: Option<Vec<SheetAccount>>,
    /// The fuel that the call used.
    pub fuel: u64,
    /// What its random numbers came from. Pass it as `seed` to repeat the call.
    pub seed: u64,
    /// What the rule logged, as it was loaded and as it ran.
    pub logs: Vec<String>,
}

#[cfg(feature = "openapi")]
#[allow(dead_code, reason = "it describes types of the engines, which know nothing of HTTP")]
pub(crate) mod described {
    /// What one table did in a call.
    #[derive(utoipa::ToSchema)]
    pub(crate) struct SheetAccount {
        /// The name of its sheet, if it is of a workbook.
        sheet: Option<String>,
        /// The numbers of the rows that decided.
        rows: Vec<u32>,
        cells: Vec<CellAccount>,
    }

    /// A cell of a row that decided.
    #[derive(utoipa::ToSchema)]
    pub(crate) struct CellAccount {
        row: u32,
        heading: String,
        /// The test or the formula in it. A plain output has neither.
        written: Option<String>,
        /// The JSON of the value that it tested, or that it gave. A field that is missing has none.
        value: Option<String>,
        /// The JSON of what the formula in a test came to.
        against: Option<String>,
    }
}

impl Operation for Evaluate {
    const NAME: &str = "evaluate";
    type Output = Evaluated;

    fn run(&self, bench: &Workbench) -> Result<Evaluated, Error> {
        let rule =
            bench.sandbox.load_code(&bench.read_rule(&bench.subject(&self.paths, &self.options)?, &self.options)?)?;
        let [scope, data] = [&self.scope, &self.data].map(|given| given.as_deref().map_or("{}", RawValue::get));
        let call = self.seed.into_iter().fold(Call::new(scope).data(data), Call::seed);
        // The account of the call must be that of the same instant.
        let call = call.instant(self.now.as_deref().map_or_else(|| Ok(std::time::SystemTime::now()), parse_instant)?);
        let evaluation = match self.want {
            Want::Tags => rule.tags(&call).and_then(|tags| Ok((Some(tags), None))),
            Want::Value => rule
                .value(&call)
                .and_then(|value| Ok((None, value.map(RawValue::from_string).transpose().map_err(Error::input)?))),
        };
        room::spend(evaluation.fuel)?;
        let logs = [rule.load_logs(), &evaluation.logs].concat();
        let cost = Evaluated { fuel: evaluation.fuel, seed: evaluation.seed, logs, ..Evaluated::default() };
        Ok(match evaluation.outcome {
            Ok((tags, value)) => {
                let sheets = rule.account_of(&call);
                let rows = sheets.as_ref().and_then(|all| Some(all.last()?.rows.clone()));
                Evaluated { tags, value, rows, sheets: sheets.filter(|_| rule.is_table()), ..cost }
            }
            Err(why) => Evaluated { error: Some(why), ..cost },
        })
    }
}
