//! What a change would do.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// What a changed rule would have made of past decisions.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Effects {
    /// How many decisions both rules were given.
    pub decisions: u64,
    /// In how many the tags differ, or only one of the rules fails.
    pub route_changed: u64,
    /// In how many the tags are the same, and some other output differs.
    pub outputs_changed: u64,
    /// The ways in which routes change, with the commonest first.
    pub routes: Vec<ChangedRoute>,
    /// Each numeric output, whether or not it changes.
    pub outputs: Vec<ChangedOutput>,
    /// Sentences on what the figures leave out.
    pub warnings: Vec<String>,
}

/// One way in which routes change. A failure is the tag `_exception`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ChangedRoute {
    /// The old rule's tags, sorted.
    pub before: Vec<String>,
    /// The new rule's tags, sorted.
    pub after: Vec<String>,
    /// How many decisions change in this way.
    pub decisions: u64,
    /// The first few of them.
    pub examples: Vec<PastDecision>,
}

/// The totals of one numeric output. A decision that fails, or lacks the output, adds nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ChangedOutput {
    /// Its name, such as `refund` or `tax.due`. It is `value` if the rule gives only a number.
    pub name: String,
    /// Its total under the old rule.
    #[cfg_attr(feature = "openapi", schema(value_type = f64))]
    pub before: Box<RawValue>,
    /// Its total under the new rule.
    #[cfg_attr(feature = "openapi", schema(value_type = f64))]
    pub after: Box<RawValue>,
    /// The new total less the old.
    #[cfg_attr(feature = "openapi", schema(value_type = f64))]
    pub difference: Box<RawValue>,
    /// In how many decisions it differs.
    pub changed: u64,
    /// The few in which it differs most.
    pub examples: Vec<PastDecision>,
}

/// One past decision that would go otherwise.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct PastDecision {
    /// Where it is from: its id in history, or its file and its line or row.
    pub from: String,
    /// The caller's own reference, if history has one.
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The start of its scope, as JSON.
    pub scope: String,
    /// The start of what the old rule gives, or why it fails.
    pub before: String,
    /// The start of what the new rule gives, or why it fails.
    pub after: String,
}
