//! The errors about a whole file. Each message names the file.

use std::fmt::Display;

use pointsman_base::files::{self, SizeLimit};
use pointsman_base::{Error, ErrorKind, Finding, Place};

const NO_TABLE: &str = "no-table";

pub(super) fn unreadable(file: &str, why: impl Display) -> Error {
    files::cannot_read(&format!("`{file}`"), why).at(Place::in_file(file))
}

pub(super) fn no_headings(file: &str) -> Error {
    let why = "it has no heading like `then tags`, which says what a row gives";
    let mut error = Error::input(format!("`{file}` is no table: {why}")).at(Place::in_file(file));
    error.findings.push(Finding::error(NO_TABLE, why, Place::in_file(file)));
    error
}

/// Whether reading failed because the file is a spreadsheet of plain data, and not because of a mistake in a table.
pub fn is_no_table(error: &Error) -> bool {
    error.findings.iter().any(|finding| finding.code == NO_TABLE)
}

pub(super) fn too_many(file: &str, limit: usize, what: &str) -> Error {
    Error::of(ErrorKind::Limit, format!("`{file}` has more than {limit} {what}")).at(Place::in_file(file))
}

pub(super) fn unpacks_too_far(file: &str, limit: SizeLimit) -> Error {
    let setting = limit.setting.map(|setting| format!(" ({} times {setting})", super::UNPACKING)).unwrap_or_default();
    let message = format!("`{file}` unpacks to more than {} MiB{setting}", limit.bytes.div_ceil(1 << 20));
    Error::of(ErrorKind::Limit, message).at(Place::in_file(file))
}
