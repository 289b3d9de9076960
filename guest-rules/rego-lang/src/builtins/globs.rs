//! `glob.*`, and `regex.globs_match`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::arguments::wrong;
use super::patterns::{self, Source};
use super::regex_syntax::literal;
use super::{Answer, Builtin, in_calls, invalid, pure};
use crate::value::{Node, Value, boolean, string};

pub static BUILTINS: &[Builtin] = &[
    in_calls("glob.match", 3, |given| {
        let whole = given[2].text()?;
        Ok(boolean(patterns::get(Source::Glob(given[0].text()?, given[1]))?.is_match(whole)))
    }),
    pure("glob.quote_meta", 1, |given| {
        let quoted =
            given[0].text()?.chars().flat_map(|own| r"*?\[]{}".contains(own).then_some('\\').into_iter().chain([own]));
        Ok(string(quoted.collect::<String>()))
    }),
    in_calls("regex.globs_match", 2, |given| {
        Ok(boolean(overlap(&tokens(given[0].text()?)?, &tokens(given[1].text()?)?)))
    }),
];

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

/// Any but a delimiter. No delimiters mean the dot, and `null` means none.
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

/// One of these characters, or any number of them.
#[derive(Clone)]
struct Token {
    ranges: Vec<RangeInclusive<char>>,
    repeats: bool,
}

fn tokens(glob: &str) -> Answer<Vec<Token>> {
    let malformed = || invalid("the glob is malformed");
    let mut tokens = Vec::new();
    let mut signs = glob.chars().peekable();
    while let Some(sign) = signs.next() {
        let ranges = match sign {
            '.' => vec![char::MIN..=char::MAX],
            '*' | '+' | ']' => return Err(malformed()),
            '\\' => signs.next().map(|own| vec![own..=own]).ok_or_else(malformed)?,
            '[' => {
                let mut ranges = Vec::new();
                while let Some(low) = Some(signs.next().ok_or_else(malformed)?).filter(|sign| *sign != ']') {
                    let low = if low == '\\' { signs.next().ok_or_else(malformed)? } else { low };
                    ranges.push(low..=signs.next_if_eq(&'-').and_then(|_| signs.next()).unwrap_or(low));
                }
                ranges
            }
            _ => vec![sign..=sign],
        };
        let repeat = signs.next_if(|sign| "*+".contains(*sign));
        tokens.extend((repeat != Some('*')).then(|| Token { ranges: ranges.clone(), repeats: false }));
        tokens.extend(repeat.map(|_| Token { ranges, repeats: true }));
    }
    Ok(tokens)
}

/// Whether some text matches both.
fn overlap(left: &[Token], right: &[Token]) -> bool {
    let mut waiting = vec![(0, 0)];
    let mut seen = BTreeSet::new();
    while let Some((at, other_at)) = waiting.pop() {
        if !seen.insert((at, other_at)) {
            continue;
        }
        let own = left.get(at);
        let other = right.get(other_at);
        waiting.extend(own.filter(|own| own.repeats).map(|_| (at + 1, other_at)));
        waiting.extend(other.filter(|other| other.repeats).map(|_| (at, other_at + 1)));
        let Some((own, other)) = own.zip(other) else { continue };
        let meets = |range: &RangeInclusive<char>| {
            other.ranges.iter().any(|second| range.start() <= second.end() && second.start() <= range.end())
        };
        if own.ranges.iter().any(meets) {
            waiting.push((at + usize::from(!own.repeats), other_at + usize::from(!other.repeats)));
        }
    }
    seen.contains(&(left.len(), right.len()))
}
