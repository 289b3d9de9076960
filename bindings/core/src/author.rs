//! The author's operations, by name and as JSON.

use std::collections::BTreeMap;

use pointsman::Spelling;
use pointsman::author::{Check, Diff, Evaluate, Operation, Workbench};
use serde_json::value::{RawValue, to_raw_value};

use crate::Failure;
use crate::options::{PaletteOptions, SandboxOptions};
use crate::reading::{take_files, take_read_options};

/// Does an operation, and gives its result as JSON. Beside the operation's own members, `request` may have `files`,
/// the options of a sandbox and a palette, and those for reading a rule as they are given to load one.
pub fn perform(name: &str, request: &str, spelling: Spelling) -> Result<String, Failure> {
    let (sandbox, request) = SandboxOptions::take(request)?;
    let (mut files, request) = take_files(&request)?;
    let (compiler, mut request) = PaletteOptions::compiler(&request, &files, spelling)?;
    if [Evaluate::NAME, Check::NAME, Diff::NAME].contains(&name) {
        let options;
        (options, files, request) = take_read_options(&request, files)?;
        let mut members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(&request).map_err(Failure::input)?;
        if members.insert("options".to_owned(), to_raw_value(&options).map_err(Failure::input)?).is_some() {
            return Err(Failure::input(
                "give `hit`, `result` and the like by their own names, and not within `options`",
            ));
        }
        request = serde_json::to_string(&members).map_err(Failure::input)?;
    }
    Ok(pointsman::author::perform(
        name,
        &request,
        Workbench::with_compiler(&sandbox.start(spelling)?, &files, compiler),
    )?)
}
