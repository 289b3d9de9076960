//! Reading the documents that people write by hand, in JSON or YAML: test files, schemas and palette entries.
//!
//! YAML is version 1.2, in which `NO` is text, with the merge key `<<`. Only Rego gets OPA's older dialect.

use std::path::Path;

use pointsman_base::{Place, files, json, nearest, room};
use pointsman_contract::yaml;
use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Budget, Options};

use crate::{Error, Files, Limits};

const DEEPEST: usize = 128;
/// Aliases can make a small text stand for a vast value, so they may repeat only this much.
const MOST_ALIASED_BYTES: usize = 8 << 20;
const MOST_ALIASED_VALUES: usize = 1 << 20;
/// About the memory that a byte of YAML or an aliased value takes at most, once it is parsed.
const PARSED_BYTES: usize = 64;

/// Whether a file is named like a YAML document.
pub fn is_yaml(path: &Path) -> bool {
    files::has_extension(path, &["yaml", "yml"])
}

/// Whether a file is named like a JSON document.
pub fn is_json(path: &Path) -> bool {
    files::has_extension(path, &["json"])
}

/// Reads a JSON file, or any other as YAML. The error for a misspelt key suggests the right one.
pub fn read<T: DeserializeOwned>(files: &Files, path: &Path) -> Result<T, Error> {
    parse(path, &files.read_text(path, files::DOCUMENT)?)
}

/// Reads a document as [`read`] does, from a text that is at hand.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    let parsed = if is_json(path) { json::parse(text) } else { parse_yaml(text) };
    parsed.map_err(|mut why| {
        why.message += &suggestion(&why.message);
        why.about(files::name(path)).at(Place::in_file(path.display()))
    })
}

/// Reads the one document of a YAML text. Empty documents do not count.
pub fn parse_yaml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let text = files::without_mark(text);
    let aliased = if text.contains('&') && text.contains('*') { MOST_ALIASED_VALUES } else { 0 };
    room::need(|| PARSED_BYTES * (text.len() + aliased))?;
    let options = options_for(text.len());

    let mut documents = serde_saphyr::from_multiple_with_options(text, options).map_err(malformed)?.into_iter();
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only),
        (Some(_), Some(_)) => Err(Error::input("it has a second document, and only one can be used")),
        (None, _) => serde_saphyr::from_str("null").or_else(|_| serde_saphyr::from_str("{}")).map_err(malformed),
    }
}

/// The parser words its limits for programmers, so those are said again for whoever wrote the file.
fn malformed(why: serde_saphyr::Error) -> Error {
    use serde_saphyr::Error as Yaml;
    let too_deep = || format!("it nests deeper than {DEEPEST} levels");
    let too_many =
        || format!("its aliases repeat more than {MOST_ALIASED_VALUES} values or {MOST_ALIASED_BYTES} bytes");
    let reason = match why.original_error() {
        Yaml::Budget { breach: BudgetBreach::Depth { .. }, .. } | Yaml::AliasReplayStackDepthExceeded { .. } => {
            too_deep()
        }
        Yaml::ExternalMessage { .. } if why.to_string().contains("recursion limit") => too_deep(),
        Yaml::Budget { .. } | Yaml::AliasReplayLimitExceeded { .. } => too_many(),
        Yaml::RecursiveReferencesRequireWeakTypes { .. } => "an anchor's value holds itself".to_owned(),
        _ => return Error::input(why),
    };
    Error::input(why.location().map_or(reason.clone(), |at| format!("line {}: {reason}", at.line())))
}

/// Reads a scope or data for a rule in this language, and gives it as JSON. A Rego policy gets of a YAML file what OPA
/// would give it.
pub fn read_input(files: &Files, path: &Path, language: &str, limits: &Limits) -> Result<String, Error> {
    let (name, limit) = (files::name(path), limits.on_input());
    let text = files.read_text(path, limit)?;
    let malformed = |why: &dyn std::fmt::Display| Error::input(format!("{name}, {why}"));
    let json = match is_yaml(path) {
        false => text,
        true if language == "rego" => yaml::only_to_json(&text, limit.bytes).map_err(|why| match why {
            yaml::Unreadable::TooLarge(_) => limit.exceeded(&name),
            why => malformed(&why),
        })?,
        true => parse_yaml::<serde_json::Value>(&text).map_err(|why| malformed(&why))?.to_string(),
    };
    limits.check_input(&name, &json).map(|()| json)
}

/// What the text itself holds is bounded by its size, so each limit is that size and what aliases may add.
fn options_for(bytes: usize) -> Options {
    let mut budget = Budget::default();
    (budget.max_depth, budget.flow_nesting_limit) = (DEEPEST, DEEPEST + 1);
    budget.max_nodes = bytes + MOST_ALIASED_VALUES;
    budget.max_events = 2 * budget.max_nodes;
    budget.max_total_scalar_bytes = bytes + MOST_ALIASED_BYTES;
    (budget.max_aliases, budget.max_anchors, budget.max_merge_keys) = (bytes, bytes, bytes + MOST_ALIASED_VALUES);
    budget.enforce_alias_anchor_ratio = false;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MOST_ALIASED_VALUES;
    options.with_snippet = false;
    options.skip_null_documents = true;
    // `no`, `007` and `1_000` are text, as they are in YAML 1.2.
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.allow_numeric_underscores = false;
    options.lowercase_radix_prefixes_only = true;
    options
}

/// serde says ``unknown field `x`, expected one of `a`, `b` ``, from which this takes the nearest name.
fn suggestion(message: &str) -> String {
    let unknown = message.split_once("unknown field ").or_else(|| message.split_once("unknown variant "));
    let Some((given, known)) = unknown.and_then(|(_, rest)| rest.split_once(", expected")) else {
        return String::new();
    };
    nearest(
        given.trim_matches('`'),
        known.split(|sign: char| !sign.is_alphanumeric() && sign != '_').filter(|word| word.len() > 2),
    )
}
