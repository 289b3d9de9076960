//! `regex.*`.

use regex_automata::util::captures::Captures;

use super::patterns::{self, Pattern, Source};
use super::{Answer, Builtin, Fault, in_calls, invalid};
use crate::value::{Value, array, boolean, string, text};

pub static BUILTINS: &[Builtin] = &[
    in_calls("regex.match", 2, is_match),
    in_calls("re_match", 2, is_match),
    in_calls("regex.is_valid", 1, |given| match pattern(given[0], "") {
        Err(fault @ Fault::Fatal(_)) => Err(fault),
        compiled => Ok(boolean(compiled.is_ok())),
    }),
    in_calls("regex.find_n", 3, |given| find(given, |groups, whole| text(group(groups, 0, whole)))),
    in_calls("regex.find_all_string_submatch_n", 3, |given| {
        find(given, |groups, whole| array((0..groups.group_len()).map(|index| text(group(groups, index, whole)))))
    }),
    in_calls("regex.split", 2, split),
    in_calls("regex.replace", 3, replace),
    in_calls("regex.template_match", 4, template_match),
];

fn pattern(given: Value, whole: &str) -> Answer<&'static Pattern> {
    patterns::get(Source::Regex(given.text()?), whole)
}

fn is_match(given: &[Value]) -> Answer {
    let whole = given[1].text()?;
    Ok(boolean(pattern(given[0], whole)?.is_match(whole)))
}

fn group(groups: &Captures, index: usize, whole: &'static str) -> &'static str {
    groups.get_group(index).and_then(|span| whole.get(span.range())).unwrap_or_default()
}

fn find(given: &[Value], show: fn(&Captures, &'static str) -> Value) -> Answer {
    let whole = given[1].text()?;
    let most = usize::try_from(given[2].int()?).unwrap_or(usize::MAX);
    Ok(array(pattern(given[0], whole)?.matches(whole, most).iter().map(|groups| show(groups, whole))))
}

fn split(given: &[Value]) -> Answer {
    let pattern = pattern(given[0], given[1].as_text().unwrap_or_default())?;
    let whole = given[1].text()?;
    if whole.is_empty() && !given[0].text()?.is_empty() {
        return Ok(array([given[1]]));
    }
    let mut parts = Vec::new();
    let mut from = 0;
    let mut last_start = 0;
    for found in pattern.matches(whole, usize::MAX).iter().filter_map(Captures::get_match) {
        if found.end() > 0 {
            parts.push(text(&whole[from..found.start()]));
        }
        from = found.end();
        last_start = found.start();
    }
    parts.extend((last_start != whole.len()).then(|| text(&whole[from..])));
    Ok(array(parts))
}

fn replace(given: &[Value]) -> Answer {
    let whole = given[0].text()?;
    let template = given[2].text()?;
    let mut replaced = String::new();
    let mut from = 0;
    for groups in pattern(given[1], whole)?.matches(whole, usize::MAX) {
        let Some(found) = groups.get_match() else { continue };
        replaced.push_str(&whole[from..found.start()]);
        expand(&mut replaced, template, &groups, whole);
        from = found.end();
    }
    Ok(string(replaced + &whole[from..]))
}

/// `$1`, `${name}` and `$$`. A `$` that starts none of them stays.
fn expand(out: &mut String, mut template: &str, groups: &Captures, whole: &'static str) {
    while let Some((before, rest)) = template.split_once('$') {
        out.push_str(before);
        let inside = rest.strip_prefix('{').unwrap_or(rest);
        let length = inside.find(|own: char| !own.is_alphanumeric() && own != '_').unwrap_or(inside.len());
        let (name, after) = inside.split_at(length);
        let after = if rest.starts_with('{') { after.strip_prefix('}') } else { Some(after) };
        let Some(after) = after.filter(|_| !name.is_empty()) else {
            out.push('$');
            template = rest.strip_prefix('$').unwrap_or(rest);
            continue;
        };
        let span = match name.parse() {
            Ok(index) if name == "0" || !name.starts_with('0') => groups.get_group(index),
            _ => groups.get_group_by_name(&format!("_{name}")),
        };
        out.push_str(span.and_then(|span| whole.get(span.range())).unwrap_or_default());
        template = after;
    }
    out.push_str(template);
}

/// Only what stands between the two delimiters is a pattern.
fn template_match(given: &[Value]) -> Answer {
    let delimiter = |given: Value| match given.text()?.as_bytes() {
        [one] => Ok(char::from(*one)),
        _ => Err(invalid("a delimiter is one character")),
    };
    let open = delimiter(given[2])?;
    let close = delimiter(given[3])?;
    let mut source = "^".to_owned();
    let mut depth = 0_i64;
    for character in given[0].text()?.chars() {
        let step = if character == open { 1 } else { -i64::from(character == close) };
        match (depth, step) {
            (0, 1) => source.push('('),
            (1, -1) => source.push(')'),
            (0, 0) => super::regex_syntax::literal(&mut source, character),
            (0, _) => return Err(invalid("the delimiters are not balanced")),
            _ => source.push(character),
        }
        depth += step;
    }
    is_match(&[string(source + "$"), given[1]])
}
