//! JSON to and from values. Reading the scope is much of a call, so strings and numbers point into the text.

use std::fmt::Write;

use super::{FALSE, Member, NULL, Node, TRUE, Value, bytes, int, number, object, string, text};

/// Go refuses JSON that nests deeper than this.
const DEEPEST: usize = 10_000;
/// Objects up to this size are kept sorted as they are read.
const FEW_MEMBERS: usize = 16;

#[derive(Debug, thiserror::Error)]
#[error("it is not JSON, at byte {0}")]
pub struct NotJson(usize);

pub fn read(json: &'static str) -> Result<Value, NotJson> {
    let mut reader =
        Reader { json, at: 0, items: Vec::with_capacity(FEW_MEMBERS), members: Vec::with_capacity(FEW_MEMBERS) };
    let value = reader.value(DEEPEST).filter(|_| reader.peek().is_none());
    value.ok_or(NotJson(reader.at))
}

struct Reader {
    json: &'static str,
    at: usize,
    /// Of all the collections that are open, so that each is allocated once, at its size.
    items: Vec<Value>,
    members: Vec<Member>,
}

impl Reader {
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.json.as_bytes().get(self.at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    #[inline(always)]
    fn value(&mut self, room: usize) -> Option<Value> {
        match self.next()? {
            b'"' => self.string(),
            b'{' => self.object(room.checked_sub(1)?),
            b'[' => self.array(room.checked_sub(1)?),
            b't' => self.word("rue", TRUE),
            b'f' => self.word("alse", FALSE),
            b'n' => self.word("ull", NULL),
            _ => self.number(),
        }
    }

    fn word(&mut self, rest: &str, value: Value) -> Option<Value> {
        let is_there = self.json.as_bytes().get(self.at..)?.starts_with(rest.as_bytes());
        self.at += rest.len();
        is_there.then_some(value)
    }

    #[inline(never)]
    fn array(&mut self, room: usize) -> Option<Value> {
        let start = self.items.len();
        let mut next = if self.peek()? == b']' { self.next()? } else { b',' };
        while next == b',' {
            let item = self.value(room)?;
            self.items.push(item);
            next = self.next()?;
        }
        let items = self.items[start..].to_vec();
        self.items.truncate(start);
        (next == b']').then(|| Node::Array(items.leak()).keep())
    }

    #[inline(never)]
    fn object(&mut self, room: usize) -> Option<Value> {
        let start = self.members.len();
        let mut is_sorted = true;
        let mut next = if self.peek()? == b'}' { self.next()? } else { b',' };
        while next == b',' {
            self.next().filter(|byte| *byte == b'"')?;
            let key = self.string()?;
            self.next().filter(|byte| *byte == b':')?;
            let member = (key, self.value(room)?);
            self.members.push(member);
            is_sorted = is_sorted && sort_last(&mut self.members[start..]);
            next = self.next()?;
        }
        // Member by member, as a bulk copy is a call to the host.
        let members = Vec::from_iter(self.members[start..].iter().map(|(key, value)| (*key, *value)));
        self.members.truncate(start);
        (next == b'}').then(|| if is_sorted { Node::Object(members.leak()).keep() } else { object(members) })
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Value> {
        let rest = self.json.get(self.at..)?;
        let length = plain_length(rest.as_bytes());
        if rest.as_bytes().get(length) != Some(&b'"') {
            return self.escaped_string();
        }
        self.at += length + 1;
        Some(text(rest.get(..length)?))
    }

    #[inline(never)]
    fn escaped_string(&mut self) -> Option<Value> {
        let mut unescaped = String::new();
        loop {
            let rest = self.json.get(self.at..)?;
            let (plain, rest) = rest.split_at_checked(plain_length(rest.as_bytes()))?;
            unescaped.push_str(plain);
            self.at += plain.len();
            if rest.starts_with('"') {
                self.at += 1;
                return Some(string(unescaped));
            }
            let (character, length) = escape(rest)?;
            unescaped.push(character);
            self.at += length;
        }
    }

    /// Reads a number whose first byte is taken already.
    fn number(&mut self) -> Option<Value> {
        let rest = self.json.get(self.at - 1..)?;
        let bytes = rest.as_bytes();
        let start = usize::from(bytes[0] == b'-');
        let mut digits = 0_u64;
        let mut read = |mut end: usize| {
            while let Some(digit @ b'0'..=b'9') = bytes.get(end) {
                digits = digits.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
                end += 1;
            }
            end
        };
        let point = read(start);
        let mut end = if bytes.get(point) == Some(&b'.') { read(point + 1) } else { point };
        if point == start || bytes[start] == b'0' && point > start + 1 || end == point + 1 {
            return None;
        }
        if end <= number::SAFE_DIGITS && !matches!(bytes.get(end), Some(b'e' | b'E')) {
            self.at += end - 1;
            let whole = || int(if start == 0 { digits as i64 } else { -(digits as i64) });
            return Some(if end == point {
                whole()
            } else {
                number::fraction(rest.get(..end)?, digits, end - point - 1)
            });
        }
        let after_digits = |from: usize| {
            let count = bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        if let Some(b'e' | b'E') = bytes.get(end) {
            end = after_digits(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
        }
        self.at += end - 1;
        Some(number::written(rest.get(..end)?))
    }
}

/// Moves the last member to its place among the others. False if that is left to a full sort.
#[inline(always)]
fn sort_last(members: &mut [Member]) -> bool {
    for at in (1..members.len()).rev() {
        match members[at - 1].0.cmp(members[at].0) {
            std::cmp::Ordering::Less => break,
            std::cmp::Ordering::Greater if members.len() <= FEW_MEMBERS => members.swap(at - 1, at),
            _ => return false,
        }
    }
    true
}

/// How far it is to the first quote, backslash or control character.
#[inline(always)]
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    let mut length = 0;
    while let Some(word) = bytes.get(length..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*word);
        let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (ONES * 0x80);
        if found != 0 {
            return length + found.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + bytes[length..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// The character and length of the escape that `text` starts with. Half a surrogate pair is U+FFFD, as in Go.
pub fn escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let character = match text.strip_prefix('\\')?.chars().next()? {
        same @ ('"' | '\\' | '/') => same,
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        _ => {
            let character = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?;
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

/// How values are written. A set is an array, and a key that is no string is its own JSON.
#[derive(Clone, Copy, Default)]
pub struct Style<'a> {
    /// Whether `<`, `>` and `&` are escaped as in Go, which matters once the text is hashed or compared.
    pub escapes_html: bool,
    /// What starts each line, and what indents each level.
    pub lines: Option<(&'a str, &'a str)>,
}

pub fn write(value: &Node) -> String {
    Style::default().write(value)
}

impl Style<'_> {
    pub const GO: Self = Self { escapes_html: true, lines: None };

    pub fn write(self, value: &Node) -> String {
        let mut json = String::new();
        self.value(&mut json, value, 0);
        json
    }

    fn value(self, json: &mut String, value: &Node, depth: usize) {
        match value {
            Node::Null => json.push_str("null"),
            Node::Bool(holds) => json.push_str(if *holds { "true" } else { "false" }),
            Node::Int(_) | Node::Decimal(_) => json.push_str(&number::to_text(value)),
            Node::String(text) => self.string(json, text),
            Node::Array(items) | Node::Set(items) => {
                self.list(json, ['[', ']'], items, depth, |json, item| self.value(json, item, depth + 1));
            }
            Node::Object(members) => self.list(json, ['{', '}'], with_text_keys(members), depth, |json, member| {
                self.value(json, member.0, depth);
                json.push_str(if self.lines.is_some() { ": " } else { ":" });
                self.value(json, member.1, depth + 1);
            }),
        }
    }

    fn list<T>(self, json: &mut String, ends: [char; 2], items: &[T], depth: usize, item: impl Fn(&mut String, &T)) {
        json.push(ends[0]);
        for (index, own) in items.iter().enumerate() {
            if index > 0 {
                json.push(',');
            }
            self.new_line(json, depth + 1);
            item(json, own);
        }
        if !items.is_empty() {
            self.new_line(json, depth);
        }
        json.push(ends[1]);
    }

    fn new_line(self, json: &mut String, depth: usize) {
        if let Some((prefix, indent)) = self.lines {
            json.extend(["\n", prefix].into_iter().chain(std::iter::repeat_n(indent, depth)));
        }
    }

    fn string(self, json: &mut String, text: &str) {
        json.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => json.extend(['\\', character]),
                '\n' => json.push_str("\\n"),
                '\r' => json.push_str("\\r"),
                '\t' => json.push_str("\\t"),
                '\u{8}' => json.push_str("\\b"),
                '\u{c}' => json.push_str("\\f"),
                '<' | '>' | '&' | '\u{2028}' | '\u{2029}' if !self.escapes_html => json.push(character),
                '<' | '>' | '&' | '\u{2028}' | '\u{2029}' | ..' ' => _ = write!(json, "\\u{:04x}", character as u32),
                _ if bytes::carried_by(character).is_some() => json.push_str("\\ufffd"),
                _ => json.push(character),
            }
        }
        json.push('"');
    }
}

pub fn with_text_keys(members: &'static [Member]) -> &'static [Member] {
    if members.iter().all(|(key, _)| key.as_text().is_some()) {
        return members;
    }
    let as_text = |key: Value| if key.as_text().is_some() { key } else { string(Style::GO.write(key)) };
    object(members.iter().map(|(key, value)| (as_text(key), *value))).as_members().unwrap_or_default()
}
