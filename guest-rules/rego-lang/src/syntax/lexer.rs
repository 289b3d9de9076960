//! Tokens, one at a time. Which words are keywords is the parser's business.

use crate::value::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    /// The mark that opens a string or a template. The parser reads on from there.
    Quote,
    Sign,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub text: &'static str,
    pub at: usize,
    pub follows_space: bool,
    pub starts_line: bool,
}

/// A fault, and its offset.
pub type Malformed = (&'static str, usize);

impl Token {
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }
}

/// The token at or after `from`. `metadata` gets the offset of each `# METADATA` comment that is passed.
pub fn token(source: &'static str, from: usize, metadata: &mut Vec<u32>) -> Result<Token, Malformed> {
    let bytes = source.as_bytes();
    let mut at = from;
    let mut starts_line = false;
    loop {
        match bytes.get(at) {
            Some(b' ' | b'\t' | b'\r') => at += 1,
            Some(b'\n') => {
                starts_line = true;
                at += 1;
            }
            Some(b'#') => {
                let length = source[at..].find('\n').unwrap_or(source.len() - at);
                let is_new = metadata.last().is_none_or(|last| (*last as usize) < at);
                if is_new && source[at + 1..at + length].trim_start().starts_with("METADATA") {
                    metadata.push(at as u32);
                }
                at += length;
            }
            _ => break,
        }
    }
    let rest = &bytes[at..];
    let (kind, length) = match rest {
        [] => (Kind::End, 0),
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (Kind::Word, rest.iter().take_while(|byte| is_word(byte)).count()),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
        [b'"' | b'`', ..] => (Kind::Quote, 1),
        [b'$', b'"' | b'`', ..] => (Kind::Quote, 2),
        [b':' | b'=' | b'!' | b'<' | b'>', b'=', ..] => (Kind::Sign, 2),
        [sign, ..] if b"[]{}(),.:;=<>+-*/%&|".contains(sign) => (Kind::Sign, 1),
        _ => return Err(("this character cannot stand outside a string or a comment", at)),
    };
    Ok(Token { kind, text: &source[at..at + length], at, follows_space: at > from, starts_line })
}

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// It takes letters too, so that `1x` is one bad number.
fn number_length(bytes: &[u8]) -> usize {
    let continues = |pair: &&[u8]| matches!(pair, [_, b'.'] | [b'e' | b'E', b'+' | b'-']) || is_word(&pair[1]);
    1 + bytes.windows(2).take_while(continues).count()
}

/// A run of text within quotes.
pub struct Piece {
    pub text: std::borrow::Cow<'static, str>,
    /// Just past the closing quote, or past the brace that opens a template's expression.
    pub end: usize,
    pub is_last: bool,
}

/// Reads on from `from`, within the string that `quote` opened.
pub fn piece(source: &'static str, from: usize, quote: &Token) -> Result<Piece, Malformed> {
    let is_raw = quote.text.ends_with('`');
    let is_template = quote.text.starts_with('$');
    let mark = if is_raw { b'`' } else { b'"' };
    let mut unescaped = String::new();
    let mut start = from;
    let mut at = from;
    loop {
        let escape = match source.as_bytes()[at..] {
            [] => return Err(("the string does not end", quote.at)),
            [b'\n', ..] if !is_raw => return Err(("the string does not end on its line", quote.at)),
            [byte, ..] if byte == mark || is_template && byte == b'{' => {
                let rest = &source[start..at];
                let text = if start == from { rest.into() } else { (unescaped + rest).into() };
                return Ok(Piece { text, end: at + 1, is_last: byte == mark });
            }
            [b'\\', b'{', ..] if is_template => ('{', 2),
            [b'\\', ..] if !is_raw => json::escape(&source[at..]).ok_or(("this escape is unknown", at))?,
            _ => {
                at += 1;
                continue;
            }
        };
        unescaped.push_str(&source[start..at]);
        unescaped.push(escape.0);
        at += escape.1;
        start = at;
    }
}
