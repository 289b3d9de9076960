//! The types and names of `wit/`, as wasmtime sees them.

use wasmtime::Store;
use wasmtime::component::{Component, ComponentExportIndex, ComponentType, Lift, Lower, TypedFunc};

use crate::guest::Guest;
use crate::{Error, ErrorKind, Source};

pub(crate) const HOST: &str = "pointsman:rule/host@0.1.0";
pub(crate) const DETAILS: &str = "pointsman:rule/details@0.1.0";
pub(crate) const IMAGE: &str = "pointsman:rule/image@0.1.0";
const LONGEST_MESSAGE: usize = 2_000;

pub(crate) fn export(component: &Component, interface: &str, name: &str) -> Option<ComponentExportIndex> {
    component.get_export_index(Some(&component.get_export_index(None, interface)?), name)
}

#[derive(ComponentType, Lower, Clone, Copy, PartialEq, Eq)]
#[component(enum)]
#[repr(u8)]
pub(crate) enum Want {
    #[component(name = "tags")]
    Tags,
    #[component(name = "value")]
    Value,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub(crate) struct Request<Text> {
    pub(crate) scope: Text,
    pub(crate) data: Text,
    pub(crate) want: Want,
    pub(crate) instant: u64,
    pub(crate) seed: u64,
    pub(crate) coverage: bool,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub(crate) enum Answer {
    #[component(name = "tags")]
    Tags(Vec<String>),
    #[component(name = "value")]
    Value(Option<String>),
}

#[derive(ComponentType, Lift, Clone, Copy)]
#[component(enum)]
#[repr(u8)]
#[allow(dead_code, reason = "wasmtime makes these from their numbers")]
pub(crate) enum FailureKind {
    #[component(name = "compile")]
    Compile,
    #[component(name = "exception")]
    Exception,
    #[component(name = "result")]
    Result,
    #[component(name = "stack")]
    Stack,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Place {
    pub(crate) module: u32,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Failure {
    kind: FailureKind,
    message: String,
    place: Option<Place>,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Line {
    pub(crate) module: u32,
    pub(crate) number: u32,
    pub(crate) reached: bool,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub(crate) struct Report {
    pub(crate) outcome: Result<Answer, Failure>,
    pub(crate) logs: Vec<String>,
    pub(crate) coverage: Vec<Line>,
}

/// `run` of the `details` interface.
pub(crate) type Run<'a> = TypedFunc<(Request<&'a str>,), (Report,)>;

pub(crate) fn mistyped(error: wasmtime::Error) -> Error {
    Error::component(format!("`{DETAILS}` is not as `wit/` has it: {error:#}"))
}

/// Moves the report's logs to the instance's.
pub(crate) fn call<'a>(store: &mut Store<Guest>, run: Run<'a>, request: Request<&'a str>) -> wasmtime::Result<Report> {
    let (mut report,) = run.call(&mut *store, (request,))?;
    report.logs.drain(..).for_each(|line| store.data_mut().log.line(&line));
    Ok(report)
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
        let place = self.place.zip(source).and_then(|(place, source)| source.place(&place));
        Error { kind, message: self.message, place: place.map(Box::new) }
    }
}
