//! Values in Rego's own notation, as `sprintf` and `print` show them.

use std::fmt::{self, Write};

use unicode_general_category::{GeneralCategory, get_general_category};

use super::{Node, bytes, number};

impl fmt::Display for Node {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (open, close) = match self {
            Self::Null => return out.write_str("null"),
            Self::Bool(holds) => return write!(out, "{holds}"),
            Self::Int(_) | Self::Decimal(_) => return out.write_str(&number::to_text(self)),
            Self::String(text) => return out.write_str(&quote(text, '"', false)),
            Self::Set([]) => return out.write_str("set()"),
            Self::Array(_) => ('[', ']'),
            Self::Object(_) | Self::Set(_) => ('{', '}'),
        };
        out.write_char(open)?;
        for (index, (key, value)) in self.entries().enumerate() {
            out.write_str(if index == 0 { "" } else { ", " })?;
            if let Self::Object(_) = self {
                write!(out, "{key}: ")?;
            }
            write!(out, "{value}")?;
        }
        out.write_char(close)
    }
}

/// Quotes a text as Go's `strconv.Quote` does.
pub fn quote(text: &str, mark: char, only_ascii: bool) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push(mark);
    for character in text.chars() {
        let code = u32::from(character);
        _ = match character {
            _ if character == mark || character == '\\' => write!(quoted, "\\{character}"),
            ' '..='~' => quoted.write_char(character),
            '\u{7}'..='\r' => write!(quoted, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            ..='\u{7f}' => write!(quoted, "\\x{code:02x}"),
            _ if !only_ascii && is_printable(character) => quoted.write_char(character),
            ..='\u{ffff}' => write!(quoted, "\\u{code:04x}"),
            _ => match bytes::carried_by(character) {
                Some(byte) => write!(quoted, "\\x{byte:02x}"),
                None => write!(quoted, "\\U{code:08x}"),
            },
        };
    }
    quoted.push(mark);
    quoted
}

fn is_printable(character: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator, PrivateUse, SpaceSeparator, Unassigned};
    !matches!(
        get_general_category(character),
        Control | Format | PrivateUse | Unassigned | SpaceSeparator | LineSeparator | ParagraphSeparator
    )
}
