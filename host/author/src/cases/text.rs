//! Changes one case of a test file in place, so that its comments and its layout stay. JSON is YAML too.

use std::ops::Range;

use pointsman_base::Error;
use saphyr_parser::{Event, Marker, Parser, Span};
use serde_json::Value;

/// The members of a case, in the order in which they are written.
pub(super) type Members<'a> = Vec<(&'a str, Value)>;

/// A value in the text. A mapping's children are its keys and values in turn.
#[derive(Default)]
struct Node {
    span: Range<usize>,
    scalar: String,
    has_brackets: bool,
    children: Vec<Node>,
}

pub(super) struct CaseList<'a> {
    text: &'a str,
    list: Node,
}

pub(super) fn cannot_change() -> Error {
    Error::input("the test file is laid out in a way that cannot be changed safely; edit it as text")
}

/// Finds the byte at which the parser is. That goes forwards, so each character is passed once.
struct Places<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    last: (usize, usize, usize),
}

impl Places<'_> {
    fn of(&mut self, marker: Marker) -> usize {
        let start = self.line_starts.get(marker.line().wrapping_sub(1)).copied().unwrap_or(self.text.len());
        let (line, column, byte) = self.last;
        let (from, more) = if line == marker.line() && column <= marker.col() {
            (byte, marker.col() - column)
        } else {
            (start, marker.col())
        };
        let byte = self.text[from..].char_indices().nth(more).map_or(self.text.len(), |(at, _)| from + at);
        self.last = (marker.line(), marker.col(), byte);
        byte
    }

    fn of_span(&mut self, span: Span) -> Range<usize> {
        let (start, end) = (self.of(span.start), self.of(span.end));
        start..start + self.text.get(start..end).unwrap_or_default().trim_end().len()
    }
}

fn outline(text: &str) -> Option<Node> {
    let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let (mut places, mut open) = (Places { text, line_starts, last: (0, 0, 0) }, Vec::<Node>::new());
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        let span = places.of_span(span);
        let done = match event {
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Node { has_brackets: text[span.start..].starts_with(['[', '{']), span, ..Node::default() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let mut node = open.pop()?;
                node.has_brackets &= text[span.start..].starts_with([']', '}']);
                node.span.end = if node.has_brackets { span.start + 1 } else { node.children.last()?.span.end };
                node
            }
            Event::Scalar(scalar, ..) => Node { span, scalar: scalar.into_owned(), ..Node::default() },
            Event::Alias(_) => Node { span, ..Node::default() },
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.children.push(done),
            None => return Some(done),
        }
    }
    None
}

fn member(key: &str, value: &Value, is_in_brackets: bool) -> String {
    if is_in_brackets { format!("\"{key}\": {value}") } else { format!("{key}: {value}") }
}

/// A case as an item of a list without brackets, each of whose lines starts with `lead`.
pub(super) fn item(case: &Members, lead: &str) -> String {
    format!(
        "{lead}- {}",
        Vec::from_iter(case.iter().map(|(key, own)| member(key, own, false))).join(&format!("{lead}  "))
    )
}

impl<'a> CaseList<'a> {
    pub(super) fn of(text: &'a str) -> Option<Self> {
        let mut members = outline(text)?.children.into_iter();
        let mut pairs = std::iter::from_fn(|| members.next().zip(members.next()));
        Some(Self { text, list: pairs.find(|(key, _)| key.scalar == "cases")?.1 })
    }

    fn with(&self, span: Range<usize>, new: &str) -> Option<String> {
        Some([self.text.get(..span.start)?, new, self.text.get(span.end..)?].concat())
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |end| at + end)
    }

    /// What goes before a line, for it to start in the column of this place.
    fn lead(&self, at: usize) -> String {
        format!("{}{}", if self.text.contains('\r') { "\r\n" } else { "\n" }, " ".repeat(at - self.line_start(at)))
    }

    /// What it takes to remove one of the items or members of a node.
    fn gap(&self, parent: &Node, spans: &[Range<usize>], place: usize) -> Option<Range<usize>> {
        let own = spans.get(place)?;
        let before = &self.text[..own.start];
        let is_on_own_lines = !parent.has_brackets && before[self.line_start(own.start)..].trim().is_empty();
        Some(match place.checked_sub(1) {
            _ if is_on_own_lines => before.trim_end().len()..self.line_end(own.end),
            Some(other) => spans[other].end..own.end,
            None => own.start..spans.get(1)?.start,
        })
    }

    pub(super) fn added(&self, case: &Members) -> Option<String> {
        let last = &self.list.children.last()?.span;
        if self.list.has_brackets {
            let members = Vec::from_iter(case.iter().map(|(key, own)| member(key, own, true))).join(", ");
            let is_on_own_line = self.text[self.line_start(last.start)..last.start].trim().is_empty();
            let lead = if is_on_own_line { self.lead(last.start) } else { " ".to_owned() };
            return self.with(last.end..last.end, &format!(",{lead}{{{members}}}"));
        }
        let end = self.line_end(last.end);
        self.with(end..end, &item(case, &self.lead(self.text[..last.start].rfind('-')?)))
    }

    pub(super) fn removed(&self, place: usize) -> Option<String> {
        let start = |own: &Node| {
            if self.list.has_brackets { Some(own.span.start) } else { self.text[..own.span.start].rfind('-') }
        };
        let spans: Option<Vec<_>> = self.list.children.iter().map(|own| Some(start(own)?..own.span.end)).collect();
        self.with(self.gap(&self.list, &spans?, place)?, "")
    }

    /// The text with a case's member `old` replaced, or else removed.
    pub(super) fn replaced(&self, place: usize, old: &str, new: Option<&(&str, Value)>) -> Option<String> {
        let case = self.list.children.get(place)?;
        let pairs = case.children.as_chunks::<2>().0;
        let spans = Vec::from_iter(pairs.iter().map(|[key, value]| key.span.start..value.span.end));
        let at = pairs.iter().position(|[key, _]| key.scalar == old)?;
        match new {
            Some((key, value)) => self.with(spans[at].clone(), &member(key, value, case.has_brackets)),
            None => self.with(self.gap(case, &spans, at)?, ""),
        }
    }
}
