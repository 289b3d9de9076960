//! YAML to JSON, as OPA reads it.
//!
//! OPA follows YAML 1.1, where `yes` is true, `010` is 8 and `<<` merges. A reader of YAML 1.2 would quietly give
//! a policy other values.

mod scalars;

use std::collections::BTreeMap;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};

pub use scalars::{Dialect, is_plain_text};

/// Reading and writing both recurse.
const DEEPEST: usize = 256;

/// Why a text has no JSON.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// It is not YAML, or holds what JSON cannot.
    #[error("line {line}, column {column}: {why}")]
    Malformed {
        /// The line, counted from 1.
        line: usize,
        /// The column, counted from 1.
        column: usize,
        /// The cause.
        why: String,
    },
    /// Aliases can make a small text vast.
    #[error("its JSON would be larger than {0} bytes")]
    TooLarge(usize),
    /// The text has a second document, and only one is wanted.
    #[error("line {0}: a second document starts here, and only one can be used")]
    SecondDocument(usize),
}

/// The JSON of a text's first document, of at most `limit` bytes.
pub fn first_to_json(yaml: &str, dialect: Dialect, limit: usize) -> Result<String, Unreadable> {
    let first = Reader::new(yaml, dialect, limit)?.document()?;
    Ok(first.map_or_else(|| "null".to_owned(), |(node, _)| node.to_json()))
}

/// The same for a text that must hold no other document, empty ones aside.
pub fn only_to_json(yaml: &str, limit: usize) -> Result<String, Unreadable> {
    let mut reader = Reader::new(yaml, Dialect::Data, limit)?;
    let mut only = None;
    while let Some((node, line)) = reader.document()? {
        let is_empty = matches!(&node.content, Content::Scalar(json) if json == "null");
        if !is_empty && only.replace(node).is_some() {
            return Err(Unreadable::SecondDocument(line));
        }
    }
    Ok(only.map_or_else(|| "null".to_owned(), |node| node.to_json()))
}

struct Node {
    content: Content,
    /// The size of its JSON, with all aliases written out.
    bytes: usize,
    depth: usize,
}

enum Content {
    Scalar(String),
    Sequence(Vec<Rc<Node>>),
    /// Each key is a JSON string.
    Mapping(Vec<(String, Rc<Node>)>),
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Rc<Node>>,
    dialect: Dialect,
    limit: usize,
}

fn malformed(span: Span, why: &str) -> Unreadable {
    Unreadable::Malformed { line: span.start.line(), column: span.start.col() + 1, why: why.to_owned() }
}

fn is_unprintable(character: char) -> bool {
    character.is_control() && !"\t\n\r\u{85}".contains(character) || matches!(character, '\u{fffe}' | '\u{ffff}')
}

impl<'a> Reader<'a> {
    fn new(yaml: &'a str, dialect: Dialect, limit: usize) -> Result<Self, Unreadable> {
        if let Some(at) = yaml.find(is_unprintable) {
            let (line, last) = yaml[..at].split('\n').enumerate().last().unwrap_or_default();
            let why = "a control character must be written as an escape".to_owned();
            return Err(Unreadable::Malformed { line: line + 1, column: last.chars().count() + 1, why });
        }
        let parser = Parser::new_from_str(yaml.trim_start_matches('\u{feff}'));
        Ok(Self { parser, anchors: BTreeMap::new(), dialect, limit })
    }

    fn event(&mut self) -> Result<(Event<'a>, Span), Unreadable> {
        let event = self.parser.next_event().unwrap_or_else(|| Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| malformed(Span::empty(*error.marker()), error.info()))
    }

    /// Reads the next document, and gives the line that it starts on too.
    fn document(&mut self) -> Result<Option<(Rc<Node>, usize)>, Unreadable> {
        loop {
            match self.event()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
                (event, span) => return Ok(Some((self.node(event, span, 0)?, span.start.line()))),
            }
        }
    }

    fn node(&mut self, event: Event, span: Span, level: usize) -> Result<Rc<Node>, Unreadable> {
        let too_deep = || malformed(span, &format!("it nests deeper than {DEEPEST} levels"));
        let (content, anchor) = match event {
            _ if level > DEEPEST => return Err(too_deep()),
            Event::Alias(anchor) => {
                return self.anchors.get(&anchor).cloned().ok_or_else(|| malformed(span, "the alias holds itself"));
            }
            Event::Scalar(text, style, anchor, tag) => {
                let tag = tag.as_ref().map(|tag| if tag.is_yaml_core_schema() { tag.suffix.as_str() } else { "str" });
                let json = scalars::to_json(&text, style == ScalarStyle::Plain, tag, self.dialect);
                (Content::Scalar(json.ok_or_else(|| malformed(span, "JSON has no such value"))?), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.sequence(level + 1)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(level + 1)?, anchor),
            _ => return Err(malformed(span, "a value is missing")),
        };
        let node = Rc::new(Node::new(content));
        if node.bytes > self.limit {
            return Err(Unreadable::TooLarge(self.limit));
        } else if node.depth > DEEPEST {
            return Err(too_deep());
        } else if anchor > 0 {
            self.anchors.insert(anchor, Rc::clone(&node));
        }
        Ok(node)
    }

    fn sequence(&mut self, level: usize) -> Result<Content, Unreadable> {
        let mut items = Vec::new();
        let mut bytes = 0;
        loop {
            let item = match self.event()? {
                (Event::SequenceEnd, _) => return Ok(Content::Sequence(items)),
                (event, span) => self.node(event, span, level)?,
            };
            bytes = self.grown(bytes, &item)?;
            items.push(item);
        }
    }

    /// Reads a mapping. Of two members with one key, the later counts.
    fn mapping(&mut self, level: usize) -> Result<Content, Unreadable> {
        let mut members = Vec::new();
        let mut positions = BTreeMap::new();
        let mut bytes = 0;
        let mut add = |key: &String, value: &Rc<Node>| {
            let position = *positions.entry(key.clone()).or_insert(members.len());
            members.splice(position..members.len().min(position + 1), [(key.clone(), Rc::clone(value))]);
        };
        loop {
            let (event, span) = self.event()?;
            if event == Event::MappingEnd {
                return Ok(Content::Mapping(members));
            }
            let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
            let key = self.node(event, span, level)?;
            let value = self.event().and_then(|(event, span)| self.node(event, span, level))?;
            bytes = self.grown(self.grown(bytes, &key)?, &value)?;
            let merged = match (&key.content, &value.content) {
                (_, Content::Sequence(mappings)) if is_merge => mappings.as_slice(),
                _ if is_merge => std::slice::from_ref(&value),
                (Content::Scalar(json), _) if json != "null" => {
                    add(&if json.starts_with('"') { json.clone() } else { format!("\"{json}\"") }, &value);
                    continue;
                }
                _ => return Err(malformed(span, "JSON has no such key")),
            };
            for mapping in merged.iter().rev() {
                let Content::Mapping(own) = &mapping.content else {
                    return Err(malformed(span, "`<<` merges only mappings"));
                };
                own.iter().for_each(|(key, value)| add(key, value));
            }
        }
    }

    fn grown(&self, bytes: usize, by: &Node) -> Result<usize, Unreadable> {
        bytes.checked_add(by.bytes).filter(|sum| *sum <= self.limit).ok_or(Unreadable::TooLarge(self.limit))
    }
}

impl Node {
    fn new(content: Content) -> Self {
        let parts: Vec<(usize, &Rc<Self>)> = match &content {
            Content::Scalar(json) => return Self { bytes: json.len(), depth: 0, content },
            Content::Sequence(items) => items.iter().map(|item| (1, item)).collect(),
            Content::Mapping(members) => members.iter().map(|(key, value)| (key.len() + 2, value)).collect(),
        };
        let bytes = parts.iter().map(|(extra, part)| extra + part.bytes).sum::<usize>() + 2;
        let depth = parts.iter().map(|(_, part)| part.depth).max().unwrap_or(0) + 1;
        Self { content, bytes, depth }
    }

    fn to_json(&self) -> String {
        let mut json = String::with_capacity(self.bytes);
        self.write(&mut json);
        json
    }

    fn write(&self, json: &mut String) {
        match &self.content {
            Content::Scalar(own) => json.push_str(own),
            Content::Sequence(items) => {
                json.push('[');
                for (index, item) in items.iter().enumerate() {
                    json.push_str(if index == 0 { "" } else { "," });
                    item.write(json);
                }
                json.push(']');
            }
            Content::Mapping(members) => {
                json.push('{');
                for (index, (key, value)) in members.iter().enumerate() {
                    json.extend([if index == 0 { "" } else { "," }, key, ":"]);
                    value.write(json);
                }
                json.push('}');
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each expected value is OPA's.
    #[test]
    fn scalars_are_those_of_yaml_1_1() {
        let yaml = "[yes, 'yes', Off, 0777, 089, 1_000, 1e3, 0x1F, 0b11, +5, .5, 1.10, 1e21, 0.0000001, ~, 12:30, 1.2.3, \
                    2001-01-01, !!str 5, !Ref 5, !!binary aGk=, 18446744073709551615]";
        let json = r#"[true,"yes",false,511,89,1000,1000,31,3,5,0.5,1.1,1e+21,1e-7,null,"12:30","1.2.3","2001-01-01","5","5","hi",18446744073709551615]"#;
        assert_eq!(only_to_json(yaml, 999).unwrap(), json);
        let annotations = first_to_json("[yes, 2001-01-01]", Dialect::Annotations, 999);
        assert_eq!(annotations.unwrap(), r#"["yes","2001-01-01T00:00:00Z"]"#);
    }

    #[test]
    fn aliases_merge_and_keys_are_text() {
        let yaml = "\u{feff}---\r\nbase: &b {a: 1, b: 2}\r\nown: {<<: *b, b: 3, 4: x}\r\n---\r\n";
        assert_eq!(only_to_json(yaml, 999).unwrap(), r#"{"base":{"a":1,"b":2},"own":{"a":1,"b":3,"4":"x"}}"#);
    }

    #[test]
    fn what_has_no_json_is_refused_with_its_place() {
        let doubling =
            (1..40).fold("- &a0 [1]\n".to_owned(), |yaml, n| format!("{yaml}- &a{n} [*a{0}, *a{0}]\n", n - 1));
        for (yaml, message) in [
            ("a: 1\n---\nb: 2", "line 3: a second document"),
            ("a: .inf", "line 1, column 4: JSON has no such value"),
            ("a: [1\nb: 2", "line 2"),
            ("&a [*a]", "holds itself"),
            (&doubling, "larger than 9999 bytes"),
            (&"- ".repeat(300), "deeper than 256"),
        ] {
            let error = only_to_json(yaml, 9999).unwrap_err().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
