//! The options that say where a rule's files are, and how they are read.

use pointsman::{Files, ReadOptions, Value};
use serde::Deserialize;

use crate::Failure;
use crate::options::take;

/// A schema that is given as a value becomes a file of this name.
const SCHEMA_FILE: &str = "scope_schema.json";

/// Takes the option `files` out of a JSON object. Without it, the files are those on the disk.
pub(crate) fn take_files(json: &str) -> Result<(Files, String), Failure> {
    #[derive(Deserialize)]
    struct Given {
        files: Option<Files>,
    }
    let (Given { files }, rest) = take(json, &["files"])?;
    Ok((files.unwrap_or_else(Files::on_disk), rest))
}

/// Takes the options for reading a rule out of a JSON object. It gives them, the files with any schema that was given
/// as a value, and the rest of the options.
pub(crate) fn take_read_options(json: &str, mut files: Files) -> Result<(ReadOptions, Files, String), Failure> {
    #[derive(Deserialize)]
    struct Given {
        #[serde(default, alias = "scopeSchema")]
        scope_schema: Value,
    }
    let (mut options, rest): (ReadOptions, _) =
        take(json, &["result", "strict", "v0_compatible", "v0Compatible", "hit"])?;
    let (Given { scope_schema }, rest) = take(&rest, &["scope_schema", "scopeSchema"])?;
    options.scope_schema = if scope_schema.is_object() {
        files = files.with(SCHEMA_FILE, scope_schema.to_string())?;
        vec![SCHEMA_FILE.into()]
    } else {
        let paths = pointsman::front_end::json::one_or_many(&scope_schema);
        paths.map_err(|_| {
            Failure::input("in the options, the scope's schema must be an object, a path or a list of paths")
        })?
    };
    Ok((options, files, rest))
}
