//! The values of JSON Schema's `format`.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::builtins::layouts;
use crate::builtins::patterns::{self, Source};
use crate::builtins::urls::Url;

/// A format that OPA does not know lets anything pass.
pub fn fits(format: &str, text: &'static str) -> bool {
    let is_time = |layouts: &[&str]| layouts.iter().any(|layout| layouts::parse(layout, text).is_some());
    let matches = |pattern| patterns::get(Source::Regex(pattern), text).is_ok_and(|pattern| pattern.is_match(text));
    let url = || Url::parse(text).ok().filter(|_| !text.contains('\\'));
    match format {
        "date" => is_time(&["2006-01-02"]),
        "time" => is_time(&["15:04:05Z07:00", "15:04:05"]),
        "date-time" => is_time(&["2006-01-02T15:04:05Z07:00", "2006-01-02", "15:04:05Z07:00", "15:04:05"]),
        "email" | "idn-email" => is_address(text),
        "hostname" => text.len() < 256 && text.split('.').all(is_label),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "uri" | "iri" => url().is_some_and(|url| !url.scheme.is_empty()),
        "uri-reference" | "iri-reference" => url().is_some(),
        "uri-template" => url().is_some() && matches("^([^{]*({[^}]*})?)*$"),
        "uuid" => matches("^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"),
        "regex" => patterns::get(Source::Regex(text), "").is_ok(),
        "json-pointer" => matches("^(/([^~/]|~[01])*)*$"),
        "relative-json-pointer" => matches("^(0|[1-9][0-9]*)(#|(/([^~/]|~[01])*)*)$"),
        _ => true,
    }
}

fn is_label(label: &str) -> bool {
    let has_only_letters = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    (1..64).contains(&label.len()) && has_only_letters && label.trim_matches('-') == label
}

/// `ada@example.com`, or `Ada <ada@example.com>`.
fn is_address(text: &str) -> bool {
    let text = text.trim();
    let bare = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')).map_or(text, |(_, inside)| inside);
    let is_word =
        |word: &str| !word.is_empty() && !word.contains(|own: char| own <= ' ' || "()<>[]:;@\\,\"".contains(own));
    let is_dotted = |part: &str| part.split('.').all(is_word);
    let is_quoted = |part: &str| part.len() > 2 && part.starts_with('"') && part.ends_with('"');
    bare.rsplit_once('@').is_some_and(|(name, domain)| (is_dotted(name) || is_quoted(name)) && is_dotted(domain))
}
