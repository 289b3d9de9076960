//! What a cell says: one of DMN's simple tests, an output, or tags.

use super::mistake::Mistake;
use super::sheet::{Content, trim};
use super::values::{Notation, Value, quoted};
use crate::atoms::Point;
use crate::number::Number;
use crate::pattern::{Pattern, pattern};
use crate::table::{Condition, End, Literal, Output, Test};

/// Spreadsheets lengthen a hyphen as one types.
const DASHES: [&str; 4] = ["-", "–", "—", "−"];
/// The signs of comparison, each with whether it is a lower limit, and whether the limit itself fits.
const COMPARISONS: [(&str, bool, bool); 8] = [
    (">=", true, true),
    ("=>", true, true),
    ("≥", true, true),
    ("<=", false, true),
    ("=<", false, true),
    ("≤", false, true),
    (">", true, false),
    ("<", false, false),
];

static BARE_RANGE: Pattern = Pattern::new(|| pattern(r"^(-?[\d.]+?)%? ?(?:\.\.|…|-|–|to) ?(-?[\d.]+)%?$"));
/// An expression, as other engines allow in cells: a call, a comparison with the value's own sign, or words between
/// quotes.
static EXPRESSION: Pattern =
    Pattern::new(|| pattern(r#"^(?:[a-z][A-Za-z _]*\(.*|[?$](?:[ .<>=].*)?|@".*|.*[<>=].*|(?i:not) ".*)$"#));
/// The items that are joined by bare commas, if they could be one number.
static ONE_NUMBER: Pattern = Pattern::new(|| {
    pattern(
        r"^[<>=!≤≥≠\s]*[-−+$€£¥₹]*(?:(?:0|[1-9][\d.' ]*),\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?)\s?[%$€£¥₹]?$",
    )
});

fn text_of(content: &Content) -> Result<&str, Mistake> {
    match content {
        Content::NoResult => Err(Mistake::NoResult),
        Content::Rounded => Err(Mistake::Rounded),
        content => Ok(content.text()),
    }
}

fn stored_number(content: &Content) -> Option<Number> {
    if let Content::Number(text) = content { Number::plain(text) } else { None }
}

/// What is within `not(…)`, or after `!=`.
fn negated(text: &str) -> Option<&str> {
    let in_brackets = || {
        let rest = text.split_at_checked(3).filter(|(word, _)| word.eq_ignore_ascii_case("not"))?.1;
        trim(rest).strip_prefix('(')?.strip_suffix(')')
    };
    ["!=", "<>", "≠"].into_iter().find_map(|sign| text.strip_prefix(sign)).or_else(in_brackets).map(trim)
}

/// The length of a text's start up to the first of these signs that is not within quotes. Only a value can start with
/// a quote, so that of `15" screen` is none.
fn length_before(text: &str, is_end: impl Fn(&str) -> bool) -> Result<usize, Mistake> {
    let mut rest = text;
    let mut is_at_a_value = true;
    while let Some(next) = rest.chars().next().filter(|_| !is_end(rest)) {
        rest = match is_at_a_value.then(|| quoted(rest)).flatten() {
            Some(quoted) => quoted?.1,
            None => &rest[next.len_utf8()..],
        };
        is_at_a_value = "<>=≤≥.…".contains(next) || is_at_a_value && next.is_whitespace();
    }
    Ok(text.len() - rest.len())
}

/// A list's items. A comma within a range's brackets is a decimal's.
fn items(text: &str) -> Result<Vec<&str>, Mistake> {
    let mut items = Vec::new();
    let (mut start, mut joined_from) = (0, 0);
    while start <= text.len() {
        let rest = &text[start..];
        let in_brackets = match rest.trim_start().strip_prefix(['[', '(', ']']) {
            Some(inner) => rest.len() - inner.len() + length_before(inner, |own| own.starts_with([']', ')', '[']))?,
            None => 0,
        };
        let end = start + in_brackets + length_before(&rest[in_brackets..], |own| own.starts_with(','))?;
        items.push(trim(&text[start..end]));
        let is_joined = text[end..].chars().nth(1).is_some_and(|next| next.is_ascii_digit());
        if !is_joined && joined_from < start && ONE_NUMBER.is_match(trim(&text[joined_from..end])) {
            return Err(Mistake::NumberOrList);
        }
        start = end + 1;
        joined_from = if is_joined { joined_from } else { start };
    }
    Ok(items)
}

impl Notation {
    pub(super) fn condition(&self, content: &Content) -> Result<Condition, Mistake> {
        if let Some(number) = stored_number(content) {
            return Ok(Condition::Is(vec![Test::Equal(Literal::Number(number))]));
        }
        let text = text_of(content)?;
        let tests = |list| items(list)?.into_iter().map(|item| self.test(item)).collect::<Result<_, _>>();
        match negated(text) {
            _ if DASHES.contains(&text) => Ok(Condition::ANY),
            Some(list) => tests(list).map(Condition::Not),
            None => tests(text).map(Condition::Is),
        }
    }

    fn test(&self, text: &str) -> Result<Test, Mistake> {
        let starts_with_not = text.to_ascii_lowercase().replace(' ', "").starts_with("not(");
        if DASHES.contains(&text) || negated(text).is_some() || starts_with_not {
            return Err(if starts_with_not && !text.contains(')') { Mistake::Unclosed } else { Mistake::NotWhole });
        }
        if let Some((sign, is_low, is_within)) = COMPARISONS.into_iter().find(|(sign, ..)| text.starts_with(sign)) {
            let end = Some(self.end(&text[sign.len()..], is_within)?);
            return Ok(if is_low { Test::Range(end, None) } else { Test::Range(None, end) });
        }
        if let Some(inner) = text.strip_prefix(['[', '(', ']']) {
            return self.range(inner, text.starts_with('['));
        }
        let literal = match self.value(trim(text.trim_start_matches('=')))? {
            Value::Null => Literal::Null,
            Value::Boolean(value) => Literal::Text(value.to_string()),
            Value::Number(number) => Literal::Number(number),
            Value::Date(date) => Literal::Date(date),
            Value::Quoted(text) => Literal::Text(text),
            Value::Word(word) => check_word(&word).map(|()| Literal::Text(word))?,
        };
        Ok(Test::Equal(literal))
    }

    /// `text` follows the opening bracket.
    fn range(&self, text: &str, has_low: bool) -> Result<Test, Mistake> {
        let inner = text.strip_suffix([']', ')', '[']).ok_or(Mistake::BadRange)?;
        let (low, rest) = inner.split_at(length_before(inner, |own| own.starts_with("..") || own.starts_with('…'))?);
        let high = rest.strip_prefix("..").or(rest.strip_prefix('…')).filter(|high| !high.starts_with('.'));
        let high = self.end(high.ok_or(Mistake::BadRange)?, text.ends_with(']'))?;
        let low = self.end(low, has_low)?;
        let order = match (&low.0, &high.0) {
            (Literal::Number(low), Literal::Number(high)) | (Literal::Date(low), Literal::Date(high)) => low.cmp(high),
            (Literal::Text(low), Literal::Text(high)) => Point::Text(low.clone()).cmp(&Point::Text(high.clone())),
            _ => return Err(Mistake::BadRange),
        };
        if order.is_lt() || order.is_eq() && low.1 && high.1 {
            Ok(Test::Range(Some(low), Some(high)))
        } else {
            Err(Mistake::EmptyRange)
        }
    }

    fn end(&self, text: &str, is_within: bool) -> Result<End, Mistake> {
        match self.value(trim(text))? {
            Value::Number(number) => Ok(End(Literal::Number(number), is_within)),
            Value::Date(date) => Ok(End(Literal::Date(date), is_within)),
            Value::Quoted(text) => Ok(End(Literal::Text(text), is_within)),
            _ => Err(Mistake::Unordered),
        }
    }

    pub(super) fn output(&self, content: &Content) -> Result<Option<Output>, Mistake> {
        let text = text_of(content)?;
        // `="007"` is how a CSV file has a spreadsheet keep text.
        let value = text.strip_prefix('=').filter(|rest| rest.starts_with('"')).unwrap_or(text);
        Ok(Some(match stored_number(content).map_or_else(|| self.value(value), |number| Ok(Value::Number(number))) {
            _ if DASHES.contains(&text) => return Ok(None),
            Ok(Value::Null) => Output::Null,
            Ok(Value::Boolean(value)) => Output::Boolean(value),
            Ok(Value::Number(number)) => Output::Number(number),
            Ok(Value::Quoted(text) | Value::Word(text)) => Output::Text(text),
            Ok(Value::Date(_)) => Output::Text(text.split('"').nth(1).unwrap_or(text).to_owned()),
            // A sentence may start with a quotation.
            Err(Mistake::Unclosed) => Output::Text(text.to_owned()),
            Err(mistake) => return Err(mistake),
        }))
    }

    pub(super) fn tags(&self, content: &Content) -> Result<Vec<String>, Mistake> {
        let text = text_of(content)?;
        let tag = |item: &str| match self.value(item) {
            Ok(Value::Quoted(tag)) => Ok(tag),
            Ok(Value::Boolean(value)) => Ok(value.to_string()),
            Err(mistake @ (Mistake::NoValue | Mistake::Unclosed | Mistake::ErrorValue | Mistake::ForeignBoolean)) => {
                Err(mistake)
            }
            _ if item.contains([';', '\n']) => Err(Mistake::OddSeparator),
            Ok(Value::Word(tag)) => Ok(tag),
            _ => Ok(item.to_owned()),
        };
        let listed = if DASHES.contains(&text) { Vec::new() } else { items(text)? };
        Ok(Vec::from_iter(listed.into_iter().map(tag).collect::<Result<indexmap::IndexSet<_>, _>>()?))
    }
}

/// Text that was surely meant as something else would quietly fit nothing.
fn check_word(word: &str) -> Result<(), Mistake> {
    let is_a_range = || {
        let ends = BARE_RANGE.captures(word)?;
        Some(Number::plain(&ends[1])? < Number::plain(&ends[2])?)
    };
    match word {
        "*" => Err(Mistake::Star),
        _ if EXPRESSION.is_match(word) => Err(Mistake::Expression),
        _ if word.contains([';', '\n']) => Err(Mistake::OddSeparator),
        _ if word.contains("..") && word.contains(|own: char| own.is_ascii_digit()) => Err(Mistake::BareRange),
        _ if is_a_range() == Some(true) => Err(Mistake::BareRange),
        _ => Ok(()),
    }
}
