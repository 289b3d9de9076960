//! The values of `format` that are checked.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::Value;

const CHECKED: [&str; 11] =
    ["date", "date-time", "email", "hostname", "int32", "int64", "ipv4", "ipv6", "time", "uri", "uuid"];

/// Whether a call checks this `format`.
pub fn is_checked_format(format: &str) -> bool {
    CHECKED.contains(&format)
}

pub(super) fn fits(format: &str, value: &Value) -> bool {
    match (format, value) {
        ("int32", Value::Number(number)) => number.as_f64().is_some_and(|own| f64::from(own as i32) == own),
        ("int64", Value::Number(number)) => {
            number.is_i64() || number.as_f64().is_some_and(|own| own.fract() == 0.0 && own.abs() < 2_f64.powi(63))
        }
        ("date", Value::String(text)) => is_date(text),
        ("time", Value::String(text)) => is_time(text),
        ("date-time", Value::String(text)) => {
            text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
        }
        ("email", Value::String(text)) => is_email(text),
        ("hostname", Value::String(text)) => is_hostname(text),
        ("ipv4", Value::String(text)) => text.parse::<Ipv4Addr>().is_ok(),
        ("ipv6", Value::String(text)) => text.parse::<Ipv6Addr>().is_ok(),
        ("uri", Value::String(text)) => is_uri(text),
        ("uuid", Value::String(text)) => {
            text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                && text.bytes().all(|own| own == b'-' || own.is_ascii_hexdigit())
        }
        _ => true,
    }
}

/// Numbers of exactly these lengths, with this between them.
fn numbers<const N: usize>(text: &str, between: char, lengths: [usize; N]) -> Option<[u32; N]> {
    let is_sound =
        text.split(between).map(str::len).eq(lengths) && text.chars().all(|own| own == between || own.is_ascii_digit());
    Vec::from_iter(text.split(between).filter(|_| is_sound).filter_map(|part| part.parse().ok())).try_into().ok()
}

fn is_date(text: &str) -> bool {
    let Some([year, month @ 1..=12, day @ 1..=31]) = numbers(text, '-', [4, 2, 2]) else { return false };
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    day <= [31, 28 + u32::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month as usize - 1]
}

fn is_time(text: &str) -> bool {
    let Some((clock, offset)) = text.split_once(['Z', 'z', '+', '-']) else { return false };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let has_offset = if offset.is_empty() {
        text.ends_with(['Z', 'z'])
    } else {
        !text.contains(['Z', 'z']) && matches!(numbers(offset, ':', [2, 2]), Some([..24, ..60]))
    };
    has_offset
        && !fraction.is_empty()
        && fraction.bytes().all(|own| own.is_ascii_digit())
        && matches!(numbers(clock, ':', [2; 3]), Some([..24, ..60, ..=60]))
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|own| own == b'-' || own.is_ascii_alphanumeric())
    };
    text.len() <= 253 && text.split('.').all(is_label)
}

fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_atom = |atom: &str| {
        !atom.is_empty() && atom.chars().all(|own| own.is_ascii_graphic() && !r#"()<>[]:;@\,""#.contains(own))
    };
    let is_quoted = local.len() > 1 && local.starts_with('"') && local.ends_with('"');
    let address = domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_address = |own: &str| {
        own.strip_prefix("IPv6:").map_or(own.parse::<Ipv4Addr>().is_ok(), |own| own.parse::<Ipv6Addr>().is_ok())
    };
    (is_quoted || local.split('.').all(is_atom)) && address.map_or_else(|| is_hostname(domain), is_address)
}

fn is_uri(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once(':') else { return false };
    let is_escape =
        |after: &str| after.get(..2).is_some_and(|digits| digits.bytes().all(|own| own.is_ascii_hexdigit()));
    scheme.starts_with(|own: char| own.is_ascii_alphabetic())
        && scheme.chars().all(|own| own.is_ascii_alphanumeric() || "+-.".contains(own))
        && rest.chars().all(|own| own.is_ascii_graphic() && !r#""<>\^`{|}"#.contains(own))
        && rest.split('%').skip(1).all(is_escape)
}
