//! Base64, hexadecimal and JSON.

use std::sync::LazyLock;

use data_encoding::{BASE64, BASE64URL, BASE64URL_NOPAD, Encoding, HEXLOWER, HEXLOWER_PERMISSIVE};

use super::arguments::wrong;
use super::{Answer, Builtin, invalid, pure};
use crate::value::json::{self, Style};
use crate::value::{Node, Value, boolean, bytes, string};

pub static BUILTINS: &[Builtin] = &[
    pure("base64.encode", 1, |given| encode(given[0], &BASE64)),
    pure("base64.decode", 1, |given| Ok(string(bytes::to_text(&base64(given[0].text()?)?)))),
    pure("base64.is_valid", 1, |given| Ok(boolean(given[0].text().and_then(base64).is_ok()))),
    pure("base64url.encode", 1, |given| encode(given[0], &BASE64URL)),
    pure("base64url.encode_no_pad", 1, |given| encode(given[0], &BASE64URL_NOPAD)),
    pure("base64url.decode", 1, |given| Ok(string(bytes::to_text(&base64url(given[0].text()?)?)))),
    pure("hex.encode", 1, |given| encode(given[0], &HEXLOWER)),
    pure("hex.decode", 1, |given| {
        Ok(string(bytes::to_text(&HEXLOWER_PERMISSIVE.decode(given[0].text()?.as_bytes()).map_err(invalid)?)))
    }),
    pure("json.marshal", 1, |given| Ok(string(Style::GO.write(given[0])))),
    pure("json.marshal_with_options", 2, marshal_with_options),
    pure("json.unmarshal", 1, |given| json::read(bytes::as_unicode(given[0].text()?)).map_err(invalid)),
    pure("json.is_valid", 1, |given| Ok(boolean(given[0].as_text().is_some_and(|own| json::read(own).is_ok())))),
];

/// Go skips line breaks, and ignores the spare bits of the last character.
pub(super) static DECODERS: LazyLock<[Encoding; 2]> = LazyLock::new(|| {
    [BASE64, BASE64URL].map(|strict| {
        let mut lenient = strict.specification();
        lenient.check_trailing_bits = false;
        lenient.ignore.push_str("\r\n");
        lenient.encoding().unwrap_or(strict)
    })
});

fn encode(given: Value, encoding: &Encoding) -> Answer {
    Ok(string(encoding.encode(&bytes::of_text(given.text()?))))
}

fn decode(encoded: &str, decoder: &Encoding) -> Answer<Vec<u8>> {
    if encoded.trim_end_matches(['=', '\r', '\n']).contains('=') {
        return Err(invalid("there is more after the padding"));
    }
    decoder.decode(encoded.as_bytes()).map_err(invalid)
}

pub fn base64(encoded: &str) -> Answer<Vec<u8>> {
    decode(encoded, &DECODERS[0])
}

/// Decodes base64url, with or without its padding.
pub fn base64url(encoded: &str) -> Answer<Vec<u8>> {
    let missing = if encoded.ends_with('=') { 0 } else { encoded.len().next_multiple_of(4) - encoded.len() };
    decode(&[encoded, &"=".repeat(missing)].concat(), &DECODERS[1])
}

fn marshal_with_options(given: &[Value]) -> Answer {
    let mut prefix = None;
    let mut indent = None;
    let mut is_pretty = None;
    for (name, option) in given[1].members()? {
        match (name.text()?, option) {
            ("prefix", _) => prefix = Some(option.text()?),
            ("indent", _) => indent = Some(option.text()?),
            ("pretty", Node::Bool(wanted)) => is_pretty = Some(*wanted),
            ("pretty", _) => return Err(wrong("a boolean", option)),
            (other, _) => return Err(invalid(format!("the option `{other}` is unknown"))),
        }
    }
    let is_pretty = is_pretty.unwrap_or(prefix.or(indent).is_some());
    let lines = is_pretty.then_some((prefix.unwrap_or(""), indent.unwrap_or("\t")));
    Ok(string([lines.map_or("", |(prefix, _)| prefix), &Style { lines, ..Style::GO }.write(given[0])].concat()))
}
