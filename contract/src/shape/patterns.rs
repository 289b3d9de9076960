//! A schema's regular expressions, which are JavaScript's. They are matched in time that is linear in the text.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// What all the patterns of one rule's schema may take, compiled.
pub const MOST_PATTERN_BYTES: usize = 32 << 20;
const SMALLEST_COMPILED: usize = 1 << 10;
const LARGEST_COMPILED: usize = 256 << 10;
const BYTES_PER_PLACE: usize = 64;
/// JavaScript's `\s` has these besides ASCII's.
const SPACES: &str = r"\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff";

/// A regular expression, which is stored as its text. Reading one compiles nothing, as ten bytes can stand for a large one.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    text: String,
    /// The compiled pattern, and the most bytes that it takes.
    #[serde(skip)]
    compiled: OnceLock<Result<(Regex, usize), regex_lite::Error>>,
}

/// Rewrites what the two syntaxes mean differently.
fn translated(pattern: &str) -> String {
    let mut out = String::new();
    let mut is_in_class = false;
    let mut signs = pattern.chars();
    while let Some(sign) = signs.next() {
        match (sign, is_in_class) {
            ('\\', _) => match (signs.next().unwrap_or('_'), is_in_class) {
                ('s', true) => out.push_str(SPACES),
                ('s', false) => out.extend(["[", SPACES, "]"]),
                ('S', false) => out.extend(["[^", SPACES, "]"]),
                (plain @ ('<' | '>'), _) => out.push(plain),
                (escaped, _) => out.extend(['\\', escaped]),
            },
            ('.', false) => out.push_str(r"[^\n\r\u2028\u2029]"),
            // Nothing is captured, and the room for a match grows with the groups that could be.
            ('(', false) if !signs.as_str().starts_with('?') => out.push_str("(?:"),
            ('(', false) if let Some(rest) = after_name(signs.as_str()) => {
                signs = rest.chars();
                out.push_str("(?:");
            }
            ('[' | '&' | '~', true) => out.extend(['\\', sign]),
            _ => {
                is_in_class = sign == '[' || is_in_class && sign != ']';
                out.push(sign);
            }
        }
    }
    out
}

/// What follows the `?<name>` that a group starts with.
fn after_name(group: &str) -> Option<&str> {
    let name = group.strip_prefix("?<").or_else(|| group.strip_prefix("?P<"))?;
    name.trim_start_matches(|sign: char| sign.is_alphanumeric() || "_$.[]".contains(sign)).strip_prefix('>')
}

/// The library does not say how large a pattern is, so it is tried under ever higher limits.
fn compile(text: &str) -> Result<(Regex, usize), regex_lite::Error> {
    let mut builder = RegexBuilder::new(&translated(text));
    let mut bytes = SMALLEST_COMPILED;
    loop {
        match builder.size_limit(bytes).build() {
            Err(_) if bytes < LARGEST_COMPILED => bytes *= 2,
            built => return built.map(|regex| (regex, bytes)),
        }
    }
}

impl Pattern {
    fn compiled(&self) -> &Result<(Regex, usize), regex_lite::Error> {
        self.compiled.get_or_init(|| compile(&self.text))
    }

    /// The most bytes that the compiled pattern takes, unless it is malformed.
    pub fn bytes(&self) -> Option<usize> {
        self.compiled().as_ref().ok().map(|(_, bytes)| *bytes)
    }

    /// How many places in it a match can be at, at once.
    pub(super) fn places(&self) -> usize {
        self.bytes().unwrap_or_default() / BYTES_PER_PLACE
    }

    /// Whether it matches anywhere in the text.
    pub fn is_match(&self, text: &str) -> bool {
        self.compiled().as_ref().is_ok_and(|(regex, _)| regex.is_match(text))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self { compiled: OnceLock::from(Ok(compile(&text)?)), text })
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.text.hash(hasher);
    }
}
