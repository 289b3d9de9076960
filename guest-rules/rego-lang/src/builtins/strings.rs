//! Strings. A part of a string shares its text.

use std::fmt::Write;

use super::arguments::wrong;
use super::{Answer, Builtin, Fault, in_calls, invalid, pure, sprintf};
use crate::value::{Node, TRUE, Value, array, boolean, bytes, int, size, string, text};

pub static BUILTINS: &[Builtin] = &[
    pure("concat", 2, |given| Ok(string(given[1].texts()?.join(given[0].text()?)))),
    pure("contains", 2, |given| Ok(boolean(given[0].text()?.contains(given[1].text()?)))),
    pure("startswith", 2, |given| Ok(boolean(starts_with(given[0].text()?, given[1].text()?)))),
    pure("endswith", 2, |given| Ok(boolean(given[0].text()?.ends_with(given[1].text()?)))),
    pure("indexof", 2, |given| Ok(positions(given)?.next().unwrap_or(int(-1)))),
    pure("indexof_n", 2, |given| Ok(array(positions(given)?))),
    pure("lower", 1, |given| Ok(recased(given[0].text()?, str::to_ascii_lowercase, |own| own.to_lowercase().next()))),
    pure("upper", 1, |given| Ok(recased(given[0].text()?, str::to_ascii_uppercase, upper))),
    pure("replace", 3, |given| Ok(string(given[0].text()?.replace(given[1].text()?, given[2].text()?)))),
    pure("split", 2, split),
    pure("sprintf", 2, |given| Ok(string(sprintf::format(given[0].text()?, given[1].array()?)))),
    pure("substring", 3, substring),
    pure("trim", 2, |given| trimmed(given, |own, signs| own.trim_matches(|sign| signs.contains(sign)))),
    pure("trim_left", 2, |given| trimmed(given, |own, signs| own.trim_start_matches(|sign| signs.contains(sign)))),
    pure("trim_right", 2, |given| trimmed(given, |own, signs| own.trim_end_matches(|sign| signs.contains(sign)))),
    pure("trim_prefix", 2, |given| trimmed(given, |own, prefix| own.strip_prefix(prefix).unwrap_or(own))),
    pure("trim_suffix", 2, |given| trimmed(given, |own, suffix| own.strip_suffix(suffix).unwrap_or(own))),
    pure("trim_space", 1, |given| Ok(text(given[0].text()?.trim()))),
    pure("strings.any_prefix_match", 2, |given| any_match(given, |own, prefix| own.starts_with(prefix))),
    pure("strings.any_suffix_match", 2, |given| any_match(given, |own, suffix| own.ends_with(suffix))),
    pure("strings.count", 2, |given| Ok(size(given[0].text()?.matches(given[1].text()?).count()))),
    pure("strings.replace_n", 2, replace_each),
    pure("strings.reverse", 1, |given| Ok(string(given[0].text()?.chars().rev().collect::<String>()))),
    in_calls("print", 1, print),
    pure("trace", 1, |given| given[0].text().map(|_| TRUE)),
];

/// Like `print`, it is given an array with the set of each part's values.
pub static TEMPLATE: Builtin = pure("internal.template_string", 1, |given| {
    let mut whole = String::new();
    for part in given[0].array()? {
        match part.set()? {
            [_, _, ..] => return Err(Fault::Fatal("a part of a template has more than one value".to_owned())),
            values => show(&mut whole, values.first().copied()),
        }
    }
    Ok(string(whole))
});

/// Most texts differ in their first byte, where a call to `memcmp` costs more than the comparing.
#[inline]
fn starts_with(whole: &str, start: &str) -> bool {
    start.bytes().next().is_none_or(|first| whole.bytes().next() == Some(first) && whole.starts_with(start))
}

fn show(line: &mut String, value: Option<Value>) {
    match value {
        Some(Node::String(text)) => line.push_str(text),
        Some(value) => _ = write!(line, "{value}"),
        None => line.push_str("<undefined>"),
    }
}

/// A line for each choice of the parts' values. The engine turns standard error into the log.
fn print(given: &[Value]) -> Answer {
    let mut lines = vec![String::new()];
    for (index, part) in given[0].array()?.iter().enumerate() {
        let values = part.set()?;
        let longer = lines.iter().flat_map(|line| {
            (0..values.len().max(1)).map(move |nth| {
                let mut line = if index == 0 { String::new() } else { format!("{line} ") };
                show(&mut line, values.get(nth).copied());
                line
            })
        });
        lines = longer.collect();
    }
    lines.into_iter().for_each(|line| eprint!("{}", line + "\n"));
    Ok(TRUE)
}

/// Finds the positions of a text, counted in characters. Matches may overlap.
fn positions(given: &[Value]) -> Answer<impl Iterator<Item = Value>> {
    let whole = given[0].text()?;
    let part = given[1].text()?;
    if part.is_empty() {
        return Err(invalid("empty search character"));
    }
    let starts = whole.char_indices().enumerate();
    Ok(starts.filter(move |(_, (offset, _))| whole[*offset..].starts_with(part)).map(|(index, _)| size(index)))
}

/// Go maps one character to one, so `ß` stays.
fn recased(own: &'static str, ascii: fn(&str) -> String, other: fn(char) -> Option<char>) -> Value {
    string(if own.is_ascii() {
        ascii(own)
    } else {
        bytes::as_unicode(own).chars().map(|own| other(own).unwrap_or(own)).collect()
    })
}

fn upper(character: char) -> Option<char> {
    Some(character.to_uppercase()).filter(|upper| upper.len() == 1)?.next()
}

fn split(given: &[Value]) -> Answer {
    let whole = given[0].text()?;
    let separator = given[1].text()?;
    let mut signs = separator.chars();
    Ok(match (signs.next(), signs.next()) {
        (None, _) => array(whole.split_inclusive(|_| true).map(text)),
        (Some(sign), None) => array(whole.split(sign).map(text)),
        _ => array(whole.split(separator).map(text)),
    })
}

fn substring(given: &[Value]) -> Answer {
    let whole = given[0].text()?;
    let start = given[1].int()?;
    let length = given[2].int()?;
    if start < 0 {
        return Err(invalid("negative offset"));
    }
    let offset = |text: &str, characters: i64| {
        let found = usize::try_from(characters).ok().and_then(|characters| text.char_indices().nth(characters));
        found.map_or(text.len(), |(offset, _)| offset)
    };
    let rest = &whole[offset(whole, start)..];
    Ok(text(&rest[..offset(rest, length)]))
}

fn trimmed(given: &[Value], trim: fn(&'static str, &str) -> &'static str) -> Answer {
    Ok(text(trim(given[0].text()?, given[1].text()?)))
}

fn any_match(given: &[Value], fits: fn(&str, &str) -> bool) -> Answer {
    let texts = |value: Value| match value {
        Node::String(text) => Ok(vec![*text]),
        Node::Array(_) | Node::Set(_) => value.texts(),
        _ => Err(wrong("a string, or an array or set of them", value)),
    };
    let wholes = texts(given[0])?;
    let parts = texts(given[1])?;
    Ok(boolean(wholes.iter().any(|whole| parts.iter().any(|part| fits(whole, part)))))
}

/// Replaces in one pass, in which the first key that fits wins.
fn replace_each(given: &[Value]) -> Answer {
    let pairs = given[0].members()?.iter().map(|(old, new)| Ok((old.text()?, new.text()?)));
    let pairs = pairs.collect::<Answer<Vec<_>>>()?;
    let mut rest = given[1].text()?;
    let mut replaced = String::new();
    let mut was_empty = false;
    loop {
        let fitting = pairs.iter().find(|(old, _)| rest.starts_with(old) && !(old.is_empty() && was_empty));
        was_empty = fitting.is_some_and(|(old, _)| old.is_empty());
        let (old, new) = match fitting {
            Some(pair) => *pair,
            None if rest.is_empty() => return Ok(string(replaced)),
            None => [&rest[..rest.ceil_char_boundary(1)]; 2].into(),
        };
        replaced.push_str(new);
        rest = &rest[old.len()..];
    }
}
