//! The types and names of `wit/`, as wasmtime sees them.

use wasmtime::component::{Component, ComponentExportIndex, TypedFunc};

use crate::{Error, ErrorKind, Language, Source};
pub(crate) use generated::exports::pointsman::rule::details::{Answer, Failure, FailureKind, Report, Request, Want};
pub(crate) use of_the_reader::exports::pointsman::rule::reading::Failure as ReadingFailure;
pub(crate) use of_the_reader::pointsman::rule::files::Entry;

/// Only its types are used. Functions are looked up one by one, as an earlier release's engine lacks some.
#[allow(unsafe_code, unreachable_pub, reason = "wasmtime's own generated code")]
mod generated {
    wasmtime::component::bindgen!({
        world: "detailed-rule",
        ownership: Borrowing { duplicate_if_necessary: false },
    });
}

/// Only the types of this one are used, too.
#[allow(unsafe_code, unreachable_pub, reason = "wasmtime's own generated code")]
mod of_the_reader {
    wasmtime::component::bindgen!("reader");
}

pub(crate) const FILES: &str = "pointsman:rule/files@0.1.0";
pub(crate) const READING: &str = "pointsman:rule/reading@0.1.0";
pub(crate) const HOST: &str = "pointsman:rule/host@0.1.0";
pub(crate) const DETAILS: &str = "pointsman:rule/details@0.1.0";
pub(crate) const IMAGE: &str = "pointsman:rule/image@0.1.0";
/// What `_get` throws outside a flow. Packages hold it too.
pub(crate) const NO_CONTEXT: &str = "`_get` works only in JavaScript that is written inline in a flow";
const LONGEST_MESSAGE: usize = 2_000;

pub(crate) fn export(component: &Component, interface: &str, name: &str) -> Option<ComponentExportIndex> {
    component.get_export_index(Some(&component.get_export_index(None, interface)?), name)
}

/// `run` of the `details` interface.
pub(crate) type Run<'a> = TypedFunc<(Request<'a>,), (Report,)>;

pub(crate) fn mistyped(error: wasmtime::Error) -> Error {
    Error::component(format!("`{DETAILS}` is not as `wit/` has it: {error:#}"))
}

impl Failure {
    pub(crate) fn into_error(mut self, source: Option<&Source>) -> Error {
        let kind = match self.kind {
            FailureKind::Compile => ErrorKind::Compile,
            FailureKind::Exception => ErrorKind::Exception,
            FailureKind::Result => ErrorKind::Result,
            FailureKind::Stack => ErrorKind::Stack,
        };
        if self.message.len() > LONGEST_MESSAGE {
            self.message = format!("{}…", &self.message[..self.message.floor_char_boundary(LONGEST_MESSAGE)]);
        }
        if let Some(table) = source.filter(|source| source.language() == Language::Table) {
            let place = table.place_in_table(self.place.map(|own| (own.module, own.line, own.column)));
            return Error::of(kind, format!("{place}: {}", self.message)).at(place);
        }
        let place =
            self.place.zip(source).and_then(|(place, source)| source.place(place.module, place.line, place.column));
        Error::of(kind, self.message).at(place)
    }
}
