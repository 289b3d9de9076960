//! `urlquery.*` and `uri.*`, which read URLs as Go's `net/url` does and not as a browser does.

use std::collections::BTreeMap;

use super::{Answer, Builtin, invalid, pure};
use crate::value::{Node, Value, array, boolean, bytes, object, record, string};

pub static BUILTINS: &[Builtin] = &[
    pure("urlquery.encode", 1, |given| Ok(string(encode(given[0].text()?)))),
    pure("urlquery.decode", 1, |given| Ok(string(decode_query(given[0].text()?)?))),
    pure("urlquery.encode_object", 1, encode_object),
    pure("urlquery.decode_object", 1, decode_object),
    pure("uri.parse", 1, parse),
    pure("uri.is_valid", 1, |given| {
        Ok(boolean(given[0].as_text().is_some_and(|own| !own.is_empty() && Url::parse(own).is_ok())))
    }),
];

fn escape(text: &str, kept: &str) -> String {
    let is_kept = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || kept.as_bytes().contains(&byte);
    let escape = |byte: &u8| if is_kept(*byte) { char::from(*byte).to_string() } else { format!("%{byte:02X}") };
    bytes::of_text(text).iter().map(escape).collect()
}

fn encode(text: &str) -> String {
    escape(text, " ").replace(' ', "+")
}

fn decode(text: &str) -> Answer<String> {
    let mut pieces = text.split('%');
    let mut decoded = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (digits, rest) = piece.as_bytes().split_at_checked(2).ok_or_else(|| invalid("an escape is cut short"))?;
        decoded.extend(data_encoding::HEXLOWER_PERMISSIVE.decode(digits).map_err(invalid)?);
        decoded.extend(rest);
    }
    Ok(bytes::to_text(&decoded))
}

fn decode_query(text: &str) -> Answer<String> {
    decode(&text.replace('+', " "))
}

fn encode_object(given: &[Value]) -> Answer {
    let mut pairs = Vec::new();
    for (name, values) in crate::value::json::with_text_keys(given[0].members()?) {
        let name = name.text()?;
        let values = if let Node::String(one) = values { vec![*one] } else { values.texts()? };
        pairs.extend(values.into_iter().map(|value| format!("{}={}", encode(name), encode(value))));
    }
    Ok(string(pairs.join("&")))
}

fn decode_object(given: &[Value]) -> Answer {
    let mut values: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for pair in given[0].text()?.split('&').filter(|pair| !pair.is_empty()) {
        if pair.contains(';') {
            return Err(invalid("a semicolon is no separator in a query"));
        }
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        values.entry(decode_query(name)?).or_default().push(string(decode_query(value)?));
    }
    Ok(object(values.into_iter().map(|(name, values)| (string(name), array(values)))))
}

#[derive(Default)]
pub struct Url<'a> {
    pub scheme: String,
    pub opaque: &'a str,
    pub has_user: bool,
    /// The host, with any port.
    pub host: String,
    pub path: String,
    /// The path as it was written, but only if escaping the path would not give that.
    pub raw_path: &'a str,
    pub query: &'a str,
    pub fragment: String,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Answer<Self> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let is_scheme = |name: &str| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        };
        let (scheme, rest) = text.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let has_stray_colon = scheme.is_empty() && rest.split('/').next().is_some_and(|first| first.contains(':'));
        if has_stray_colon || text.bytes().any(|byte| byte.is_ascii_control()) {
            return Err(invalid("it is no URL"));
        }
        let mut url =
            Self { scheme: scheme.to_ascii_lowercase(), query, fragment: decode(fragment)?, ..Self::default() };
        let path = match rest.strip_prefix("//") {
            Some(rest) if !scheme.is_empty() || !rest.starts_with('/') => {
                let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                url.authority(authority)?;
                path
            }
            _ if !scheme.is_empty() && !rest.starts_with('/') => return Ok(Self { opaque: rest, ..url }),
            _ => rest,
        };
        url.path = decode(path)?;
        url.raw_path = if escape(&url.path, "$&+,/:;=@") == path { "" } else { path };
        Ok(url)
    }

    fn authority(&mut self, authority: &str) -> Answer<()> {
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let only =
            |text: &str, signs: &[u8]| text.bytes().all(|own| own.is_ascii_alphanumeric() || signs.contains(&own));
        let (name, port) = split_port(host);
        let ascii: String = name.chars().filter(char::is_ascii).collect();
        let is_sound = only(user, b"-._:~!$&'()*+,;=%@")
            && only(&ascii, b"-._:~!$&'()*+,;=%[]<>\"")
            && port.bytes().all(|byte| byte.is_ascii_digit())
            && name.starts_with('[') == name.ends_with(']');
        if !is_sound {
            return Err(invalid("its host is malformed"));
        }
        self.has_user = decode(user).map(|_| authority.contains('@'))?;
        self.host = decode(host)?;
        Ok(())
    }
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, ""))
}

fn parse(given: &[Value]) -> Answer {
    let url = Url::parse(given[0].text()?)?;
    let (name, port) = split_port(&url.host);
    let parts = [
        ("scheme", url.scheme.as_str()),
        ("hostname", name.trim_matches(['[', ']'])),
        ("port", port),
        ("path", &url.path),
        ("raw_path", if url.raw_path.is_empty() { &url.path } else { url.raw_path }),
        ("raw_query", url.query),
        ("fragment", &url.fragment),
    ];
    Ok(record(parts.into_iter().filter(|(_, part)| !part.is_empty()).map(|(name, part)| (name, string(part)))))
}
