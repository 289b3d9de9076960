//! Turning a glob into a regular expression that matches what OPA's would.

use super::arguments::wrong;
use super::regex_syntax::literal;
use super::{Answer, invalid};
use crate::value::{Node, Value};

/// A glob as a regular expression.
pub fn translate(glob: &str, delimiters: Value) -> Answer<String> {
    let one_character = one_character(delimiters)?;
    let mut out = r"(?s)\A(?:".to_owned();
    let mut open_braces = 0;
    let mut signs = glob.chars().peekable();
    while let Some(sign) = signs.next() {
        match sign {
            '*' if signs.next_if_eq(&'*').is_some() => out.push_str(".*"),
            '*' => out.extend([&one_character, "*"]),
            '?' => out.push_str(&one_character),
            '{' => {
                open_braces += 1;
                out.push_str("(?:");
            }
            ',' if open_braces > 0 => out.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                out.push(')');
            }
            '[' => {
                out.push_str(if signs.next_if_eq(&'!').is_some() { "[^" } else { "[" });
                class(&mut signs, &mut out).ok_or_else(|| invalid("a class of the glob is malformed"))?;
            }
            '\\' => signs.next().into_iter().for_each(|escaped| literal(&mut out, escaped)),
            _ => literal(&mut out, sign),
        }
    }
    out.push_str(&")".repeat(open_braces));
    let in_braces =
        glob.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).filter(|inside| !inside.contains(['{', '}']));
    let wholes = in_braces.map_or_else(|| vec![glob], |inside| inside.split(',').collect());
    for text in wholes.into_iter().flat_map(|whole| also_matched(whole, matches!(delimiters, Node::Null))) {
        out.push('|');
        text.chars().for_each(|sign| literal(&mut out, sign));
    }
    Ok(out + r")\z")
}

/// The texts that OPA takes for a glob besides those that it spells. Policies count on that: OPA tests the two ends of
/// `docs/**/index` apart, so they may overlap in `docs/index`. And a lone `?` takes an empty text too.
fn also_matched(glob: &str, has_no_delimiters: bool) -> Vec<String> {
    let negated = glob.strip_prefix("[!").and_then(|rest| rest.strip_suffix(']'));
    if glob == "?" || negated.is_some_and(|class| !class.contains(']')) {
        return vec![String::new()];
    }
    let Some((start, rest)) = glob.split_once('*') else { return Vec::new() };
    let end = rest.trim_start_matches('*');
    let stars = rest.len() - end.len() + 1;
    if stars % 2 == 1 && !has_no_delimiters || [start, end].iter().any(|text| text.contains(['*', '?', '[', '{', '\\']))
    {
        return Vec::new();
    }
    let overlaps = (1..=end.len()).filter_map(|length| end.split_at_checked(length));
    overlaps.filter(|(shared, _)| start.ends_with(shared)).map(|(_, rest)| [start, rest].concat()).collect()
}

/// A pattern for any one character but a delimiter. An empty list of delimiters means the dot, and `null` means none.
fn one_character(delimiters: Value) -> Answer<String> {
    let delimiters = match delimiters {
        Node::Null => return Ok(".".to_owned()),
        Node::Array([]) => vec!["."],
        Node::Array(_) => delimiters.texts()?,
        _ => return Err(wrong("an array or null", delimiters)),
    };
    let mut class = "[^".to_owned();
    for delimiter in delimiters {
        literal(&mut class, delimiter.parse().map_err(|_| invalid("a delimiter is one character"))?);
    }
    Ok(class + "]")
}

/// It is one range, or else a list.
fn class(signs: &mut std::iter::Peekable<std::str::Chars>, out: &mut String) -> Option<()> {
    if let [low, '-', high] = signs.clone().take(3).collect::<Vec<_>>()[..] {
        literal(out, low);
        out.push('-');
        literal(out, high);
        signs.nth(3).filter(|end| *end == ']')?;
    } else {
        signs.peek().filter(|first| **first != ']')?;
        while let Some(sign) = Some(signs.next()?).filter(|sign| *sign != ']') {
            literal(out, if sign == '\\' { signs.next()? } else { sign });
        }
    }
    out.push(']');
    Some(())
}
