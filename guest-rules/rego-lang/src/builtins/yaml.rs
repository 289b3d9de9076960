//! `yaml.*`. What is written has the very layout of OPA's, since policies compare and hash it.

use std::cmp::Ordering;

use pointsman_contract::yaml::Dialect;

use super::{Answer, Builtin, Fault, in_calls, invalid, sprintf};
use crate::value::{Node, Value, boolean, bytes, json, number, quote, string};

pub static BUILTINS: &[Builtin] = &[
    in_calls("yaml.unmarshal", 1, |given| read(given[0])),
    in_calls("yaml.is_valid", 1, |given| match read(given[0]) {
        Err(fault @ Fault::Fatal(_)) => Err(fault),
        read => Ok(boolean(read.is_ok())),
    }),
    in_calls("yaml.marshal", 1, |given| {
        let mut writer = Writer { out: String::new(), column: 0 };
        writer.value(given[0], 0, Position::Top);
        Ok(string(if writer.column == 0 { writer.out } else { writer.out + "\n" }))
    }),
];

const LARGEST_DOCUMENT: usize = 64 << 20;
/// A line is broken at the first space past this column.
const WIDTH: usize = 80;

fn read(given: Value) -> Answer {
    let raw = bytes::of_text(given.text()?);
    match pointsman_contract::yaml::first_to_json(
        str::from_utf8(&raw).map_err(invalid)?,
        Dialect::Data,
        LARGEST_DOCUMENT,
    ) {
        Ok(json) => json::read(json.leak()).map_err(invalid),
        Err(error @ pointsman_contract::yaml::Unreadable::TooLarge(_)) => Err(Fault::Fatal(error.to_string())),
        Err(error) => Err(invalid(error)),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Top,
    AfterKey,
    AfterDash,
}

struct Writer {
    out: String,
    column: usize,
}

impl Writer {
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
        self.column += text.chars().count();
    }

    fn new_line(&mut self, indent: usize) {
        self.out.push_str(if self.column == 0 { "" } else { "\n" });
        self.column = 0;
        self.put(&" ".repeat(indent));
    }

    /// `indent` is that of the key or dash before it.
    fn value(&mut self, value: Value, indent: usize, position: Position) {
        let inner = if position == Position::Top { 0 } else { indent + 2 };
        let start = |writer: &mut Self, index: usize, indent: usize| match (index, position) {
            (0, Position::AfterDash) => writer.put(" "),
            _ => writer.new_line(indent),
        };
        match value {
            Node::Array(items @ [_, ..]) | Node::Set(items @ [_, ..]) => {
                let indent = if position == Position::AfterKey { indent } else { inner };
                for (index, item) in items.iter().enumerate() {
                    start(self, index, indent);
                    self.put("-");
                    self.value(item, indent, Position::AfterDash);
                }
            }
            Node::Object(members @ [_, ..]) => {
                let mut members = Vec::from_iter(
                    json::with_text_keys(members).iter().filter_map(|(key, own)| Some((key.as_text()?, *own))),
                );
                members.sort_by(|left, right| natural_order(left.0, right.0));
                for (index, (key, member)) in members.into_iter().enumerate() {
                    start(self, index, inner);
                    self.put(&quoted(key));
                    self.put(":");
                    self.value(member, inner, Position::AfterKey);
                }
            }
            _ => {
                self.put(if position == Position::Top { "" } else { " " });
                self.scalar(value, indent + 2);
            }
        }
    }

    fn scalar(&mut self, value: Value, indent: usize) {
        match value {
            Node::String(text) if text.contains('\n') && fits_block(text) => {
                self.block(bytes::as_unicode(text), indent)
            }
            Node::String(text) => self.folded(&quoted(bytes::as_unicode(text)), indent),
            Node::Decimal(_) if number::to_text(value).parse::<u64>().is_err() => {
                self.put(&sprintf::shortest(number::to_double(value)));
            }
            _ => self.put(&json::write(value)),
        }
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.put(match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        });
        for line in text.split_terminator('\n') {
            self.out.push('\n');
            self.out.extend([" ".repeat(if line.is_empty() { 0 } else { indent }).as_str(), line]);
        }
        self.out.push('\n');
        self.column = 0;
    }

    fn folded(&mut self, scalar: &str, indent: usize) {
        let words: Vec<_> = scalar.split(' ').collect();
        let is_edge = |word: &str| ["", "'", "\""].contains(&word);
        self.put(words[0]);
        for pair in words.windows(2) {
            match self.column > WIDTH && !is_edge(pair[0]) && !is_edge(pair[1]) {
                true => self.new_line(indent),
                false => self.put(" "),
            }
            self.put(pair[1]);
        }
    }
}

fn is_special(character: char) -> bool {
    character.is_control() && character != '\n' || character > '\u{fffd}' || character == '\u{feff}'
}

fn fits_block(text: &str) -> bool {
    !text.contains(is_special) && !text.contains(" \n") && !text.ends_with(' ')
}

/// Writes a text with the lightest quotes that keep it a string.
fn quoted(text: &str) -> String {
    let is_sexagesimal = text.contains(':')
        && text.starts_with(|first: char| first.is_ascii_digit())
        && text.split(':').enumerate().all(|(index, part)| part.parse::<u64>().is_ok_and(|own| index == 0 || own < 60));
    if text.contains(is_special)
        || text.contains('\n')
        || is_sexagesimal
        || !pointsman_contract::yaml::is_plain_text(text)
    {
        let escape = |own: char| match own {
            '\0' => "\\0".to_owned(),
            '\x1b' => "\\e".to_owned(),
            '\u{10000}'.. => format!("\\U{:08X}", u32::from(own)),
            '\0'..='\x06' | '\x0e'..='\x1f' | '\x7f' => format!("\\x{:02X}", u32::from(own)),
            '"' => "\\\"".to_owned(),
            _ => quote(&own.to_string(), '"', false).trim_matches('"').to_owned(),
        };
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    let spaced = format!("{text} ");
    let is_plain = !text.starts_with(|first| "#,[]{}&*!|>'\"%@` ".contains(first))
        && !["- ", "? ", "---", "..."].iter().any(|start| spaced.starts_with(start))
        && ![": ", " #"].iter().any(|sign| spaced.contains(sign))
        && !text.ends_with(' ');
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}

/// Runs of digits go by their value, and letters come after all else.
fn natural_order(left: &str, right: &str) -> Ordering {
    let key = |text: &str| {
        let characters: Vec<_> = text.chars().collect();
        let runs = characters.chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit()).map(|run| {
            let value = String::from_iter(run).parse::<u64>().ok();
            (run[0].is_alphabetic(), value, run.len(), run[0])
        });
        runs.collect::<Vec<_>>()
    };
    key(left).cmp(&key(right))
}
