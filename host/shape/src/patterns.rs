//! A schema's regular expressions, which are JavaScript's. They are matched in time that is linear in the text.

use std::hash::{Hash, Hasher};

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

const LARGEST_COMPILED: usize = 256 << 10;
/// JavaScript's `\s` has these besides ASCII's.
const SPACES: &str = r"\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff";

/// A regular expression, which is stored as its text.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    text: String,
    compiled: Regex,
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
            ('[' | '&' | '~', true) => out.extend(['\\', sign]),
            _ => {
                is_in_class = sign == '[' || is_in_class && sign != ']';
                out.push(sign);
            }
        }
    }
    out
}

impl Pattern {
    /// Whether it matches anywhere in the text.
    pub fn is_match(&self, text: &str) -> bool {
        self.compiled.is_match(text)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex_lite::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self { compiled: RegexBuilder::new(&translated(&text)).size_limit(LARGEST_COMPILED).build()?, text })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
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
