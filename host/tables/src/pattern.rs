use std::sync::LazyLock;

use regex_lite::Regex;

/// One of our own regular expressions.
pub(crate) type Pattern = LazyLock<Regex>;

#[allow(clippy::expect_used, reason = "only our own literals come here, and tests use each")]
pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a sound pattern")
}
