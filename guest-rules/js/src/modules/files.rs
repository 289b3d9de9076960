//! A rule's modules, and the way from a place in what QuickJS runs to the one that the author wrote.

use guest_runtime::{Failure, FailureKind, Module, Place, place_at};
use oxc_allocator::Allocator;
use oxc_span::Span;
use pointsman_contract::source::{Linked, ModuleKind};

use super::coverage::Coverage;
use super::marks;
use crate::helpers::Thrown;
use crate::quickjs::{self, Frame};
use crate::script::{self, Edit, Script};

/// A message is cut to this length, so that with its stack it stays within what a host keeps.
const SHOWN_BYTES: usize = 1_000;
/// Of the calls within packages that led to an error; the author's own are all shown.
const SHOWN_VENDORED_CALLS: usize = 3;
const SHOWN_CALLS: usize = 10;

/// Before the label of a CommonJS module that was once an ES module, when TypeScript imports it. Its default is then
/// the one that it had, as under `esModuleInterop`. For any other importer, as in Node, it is `module.exports`.
pub const UNWRAPPED: &str = "unwrapped ";

pub struct Files(Vec<File>);

pub struct File {
    pub name: String,
    pub script: Script,
    pub linked: Linked,
}

/// What QuickJS calls a module. Its real name is the author's text, which could pass for anything in a stack trace.
pub fn label(index: usize) -> String {
    format!("<module {index}>")
}

pub fn index_of(label: &str) -> Option<usize> {
    label.strip_prefix("<module ")?.strip_suffix('>')?.parse().ok()
}

fn as_function(source: &str, inner: Vec<Edit>) -> Vec<Edit> {
    let mut edits = vec![(Span::empty(0), "(function (exports, require, module) {".into())];
    edits.extend(source.starts_with("#!").then(|| (Span::new(0, 2), "//".into())));
    edits.extend(inner);
    edits.push((Span::empty(source.len() as u32), "\n})".into()));
    edits
}

impl Files {
    pub fn new(modules: Vec<Module>, mut coverage: Option<&mut Coverage>) -> Self {
        let file = |(index, Module { name, source, linked, .. })| {
            let linked: Linked = Option::unwrap_or_default(linked);
            let mut edits = match &mut coverage {
                _ if linked.vendored || linked.kind == ModuleKind::Json => Vec::new(),
                Some(coverage) => coverage.counters(index, &source, linked.kind),
                None => marks::before_statements(&source, linked.kind),
            };
            if linked.kind == ModuleKind::CommonJs {
                edits = as_function(&source, edits);
            }
            File { name, script: Script::new(source, edits), linked }
        };
        Self(modules.into_iter().enumerate().map(file).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &File> {
        self.0.iter()
    }

    pub fn get(&self, index: usize) -> Option<&File> {
        self.0.get(index)
    }

    /// Where the author wrote what lies at this offset of a module's source.
    pub fn place(&self, index: usize, offset: usize) -> Option<Place> {
        let (written, offset) = self.get(index)?.origin(offset);
        Some(place_at(index as u32, written, offset))
    }

    /// The author's line for each of these offsets.
    pub fn lines(&self, index: usize, offsets: &[usize]) -> Vec<u32> {
        let Some(file) = self.get(index) else { return Vec::new() };
        let ends: Vec<_> = file.origin(0).0.match_indices('\n').map(|(end, _)| end).collect();
        offsets.iter().map(|offset| ends.partition_point(|end| *end < file.origin(*offset).1) as u32 + 1).collect()
    }

    /// The calls of a stack trace that are in these files, innermost first.
    pub fn frames<'s>(&self, stack: &'s str) -> impl Iterator<Item = (&File, Frame<'s>)> {
        quickjs::frames(stack).filter_map(|frame| Some((self.get(index_of(frame.file)?)?, frame)))
    }

    /// `message` is that of the error which this very call ran into, or else empty.
    fn place_of(&self, frame: &Frame, message: &str) -> Option<Place> {
        let index = index_of(frame.file)?;
        let file = self.get(index)?;
        let noted = file.script.offset(frame.line, frame.column);
        let further = marks::name_at_fault(file.script.unedited_from(noted), message);
        self.place(index, noted + further.unwrap_or(0))
    }

    /// It is placed at the innermost call in the author's own files, and its message ends with the stack.
    pub fn failure(&self, kind: FailureKind, thrown: &Thrown) -> Failure {
        let mut message = self.with_names(&thrown.message);
        if message.len() > SHOWN_BYTES {
            message = format!("{}…", &message[..message.floor_char_boundary(SHOWN_BYTES)]);
        }
        let frames = self.frames(&thrown.stack).enumerate();
        let shown = frames.filter(|(depth, (file, _))| !file.linked.vendored || *depth < SHOWN_VENDORED_CALLS);
        let call = |(depth, (file, frame)): (usize, (_, Frame))| {
            let place = self.place_of(&frame, if depth == 0 { &thrown.message } else { "" })?;
            Some((file, frame.function.to_owned(), place))
        };
        let calls: Vec<(&File, _, _)> = shown.filter_map(call).take(SHOWN_CALLS).collect();
        for (file, function, place) in calls.iter().filter(|_| calls.len() > 1) {
            let place = format!("{}:{}:{}", file.name, place.line, place.column);
            message += &match function.as_str() {
                "" | "<anonymous>" | "<eval>" | "default" => format!("\n    at {place}"),
                function => format!("\n    at {function} ({place})"),
            };
        }
        let own = calls.iter().find(|(file, ..)| !file.linked.vendored).or(calls.first());
        let place = own.map(|(.., place)| *place).or_else(|| self.place_of_throw(&thrown.message));
        Failure::new(kind, message).at(place)
    }

    fn place_of_throw(&self, message: &str) -> Option<Place> {
        let allocator = Allocator::default();
        let own =
            self.iter().enumerate().filter(|(_, file)| !file.linked.vendored && file.linked.kind != ModuleKind::Json);
        let parsed =
            own.map(|(index, file)| (index, script::parse_as(file.linked.kind, &allocator, file.script.source())));
        // A package may have thrown it, so even a lone `throw` of the author's must show its text.
        let is_named = |(index, offset): &(usize, usize)| {
            !self.iter().any(|file| file.linked.vendored) || self.0[*index].script.source()[*offset..].contains(message)
        };
        let (index, offset) = script::find_throw(parsed, message).filter(is_named)?;
        self.place(index, offset)
    }

    /// QuickJS names modules in its errors of linking.
    fn with_names(&self, message: &str) -> String {
        let file = |part: &str| self.get(index_of(part.trim_start_matches(UNWRAPPED))?);
        let part = |part: &str| file(part).map_or(part, |file| &file.name).to_owned();
        message.split('\'').map(part).collect::<Vec<_>>().join("'")
    }
}

impl File {
    fn origin(&self, offset: usize) -> (&str, usize) {
        self.linked.origin(self.script.source(), offset)
    }
}
