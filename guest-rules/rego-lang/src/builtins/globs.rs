//! `glob.*`, and `regex.globs_match`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::patterns::{self, Source};
use super::{Answer, Builtin, in_calls, invalid, pure};
use crate::value::{boolean, string};

pub static BUILTINS: &[Builtin] = &[
    in_calls("glob.match", 3, |given| {
        let whole = given[2].text()?;
        Ok(boolean(patterns::get(Source::Glob(given[0].text()?, given[1]), whole)?.is_match(whole)))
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
