//! The errors about a whole file. Each message names the file.

use std::fmt::Display;

use pointsman_base::files::{self, SizeLimit};
use pointsman_base::{Error, ErrorKind, Finding, Place};

/// A workbook may unpack to this many times the limit on its file, as a Rego bundle may.
pub(crate) const UNPACKING: usize = 8;
const NO_TABLE: &str = "no-table";

pub(crate) fn unreadable(file: &str, why: impl Display) -> Error {
    files::cannot_read(&format!("`{file}`"), why).at(Place::in_file(file))
}

pub(crate) fn no_workbook(file: &str, why: impl Display) -> Error {
    unreadable(file, format!("it is no `.xlsx` workbook, is damaged or has a password ({why})"))
}

pub(crate) fn no_sheet(file: &str, sheet: &str) -> Error {
    Error::input(format!("`{file}` has no sheet `{sheet}`"))
}

pub(crate) fn no_headings(file: &str) -> Error {
    let why = "it has no heading like `then tags`, which says what a row gives";
    let mut error = Error::input(format!("`{file}` is no table: {why}")).at(Place::in_file(file));
    error.findings.push(Finding::error(NO_TABLE, why, Place::in_file(file)));
    error
}

/// Whether reading failed because the file is a spreadsheet of plain data, and not because of a mistake in a table.
pub fn is_no_table(error: &Error) -> bool {
    error.findings.iter().any(|finding| finding.code == NO_TABLE)
}

pub(crate) fn too_many(file: &str, limit: usize, what: &str) -> Error {
    Error::of(ErrorKind::Limit, format!("`{file}` has more than {limit} {what}")).at(Place::in_file(file))
}

pub(crate) fn unpacks_too_far(file: &str, limit: SizeLimit) -> Error {
    let setting = limit.setting.map(|setting| format!(" ({UNPACKING} times {setting})")).unwrap_or_default();
    let message = format!("`{file}` unpacks to more than {} MiB{setting}", limit.bytes.div_ceil(1 << 20));
    Error::of(ErrorKind::Limit, message).at(Place::in_file(file))
}
