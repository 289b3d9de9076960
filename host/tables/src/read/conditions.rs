//! What a cell under a field's heading asks: one of DMN's simple tests, or a comparison with a formula.

use pointsman_table_lang::atoms::Point;
use pointsman_table_lang::book::{Comparison, Condition, End, Literal, Test};
use pointsman_table_lang::formula::{Id, Node};
use pointsman_table_lang::number::Number;
use pointsman_table_lang::{exact, instant, text};

use super::cell::{CellReader, DASHES, Said};
use super::words;
use crate::file::{Content, trim};
use crate::mistake::Mistake;
use crate::pattern::{Pattern, pattern};
use crate::values::{Value, quoted};

/// The signs of order. A longer one comes before those that it starts with.
pub(super) const SIGNS: [(&str, Comparison); 8] = [
    (">=", Comparison::AT_LEAST),
    ("=>", Comparison::AT_LEAST),
    ("≥", Comparison::AT_LEAST),
    ("<=", Comparison::AT_MOST),
    ("=<", Comparison::AT_MOST),
    ("≤", Comparison::AT_MOST),
    (">", Comparison::ABOVE),
    ("<", Comparison::BELOW),
];

/// The items that are joined by bare commas, if they could be one number.
static ONE_NUMBER: Pattern = Pattern::new(|| {
    pattern(
        r"^[<>=!≤≥≠\s]*[-−+$€£¥₹]*(?:(?:0|[1-9][\d.' ]*),\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?)\s?[%$€£¥₹]?$",
    )
});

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
pub(super) fn items(text: &str) -> Result<Vec<&str>, Mistake> {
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

/// The text with plain signs, but with what is in quotes left as it is. No-break spaces stay, as they group digits.
fn with_plain_signs(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let (mut plain, mut rest, mut is_at_a_value) = (String::new(), text, true);
    while !rest.is_empty() {
        let in_quotes = is_at_a_value.then(|| quoted(rest)).flatten().map(|own| own.map_or("", |(_, after)| after));
        let (own, after) =
            rest.split_at(in_quotes.map_or(rest.ceil_char_boundary(1), |after| rest.len() - after.len()));
        let is_kept = in_quotes.is_some() || own.is_ascii() || own.trim().is_empty() || own == "…";
        plain += &if is_kept { own.into() } else { text::plain(own) };
        is_at_a_value = plain.ends_with([',', '<', '>', '=', '≤', '≥', '≠', '.', '(', '[', ']'])
            || is_at_a_value && own.trim().is_empty();
        rest = after;
    }
    plain
}

/// The test that compares in this way with a constant.
fn test_of(Comparison([below, at, above]): Comparison, literal: Literal) -> Condition {
    match (below, above) {
        (false, false) => Condition::Is(vec![Test::Equal(literal)]),
        (true, true) => Condition::Not(vec![Test::Equal(literal)]),
        (true, false) => Condition::Is(vec![Test::Range(None, Some(End(literal, at)))]),
        (false, true) => Condition::Is(vec![Test::Range(Some(End(literal, at)), None)]),
    }
}

/// Whether a list has a lower and an upper limit that leave nothing out.
fn covers_all(tests: &[Test]) -> bool {
    let value =
        |End(own, _): &End| if let Literal::Number(own) | Literal::Date(own) = own { Some(own.clone()) } else { None };
    let lowest =
        tests.iter().filter_map(|own| if let Test::Range(Some(end), None) = own { value(end) } else { None }).min();
    let highest =
        tests.iter().filter_map(|own| if let Test::Range(None, Some(end)) = own { value(end) } else { None }).max();
    lowest.zip(highest).is_some_and(|(lowest, highest)| lowest < highest)
}

impl CellReader<'_, '_> {
    pub(super) fn condition(&mut self, content: &Content) -> Result<Condition, Mistake> {
        // `="007"` is how a CSV file has a spreadsheet keep text, and `= 5` is a test with its sign.
        if let (Content::Text(text), true) = (content, content.is_formula())
            && let Ok(condition) = self.listed(&with_plain_signs(text))
            && !condition
                .tests()
                .iter()
                .flat_map(Test::literals)
                .any(|own| matches!(own, Literal::Word(word) if !word.bytes().all(|own| own.is_ascii_digit())))
        {
            return Ok(condition);
        }
        let text = match self.said(content)? {
            Said::Formula(formula) => return Ok(Condition::Against(Comparison::EQUAL, formula)),
            Said::Constant(Literal::Missing) => return Err(Mistake::NoValue),
            Said::Constant(literal) => return Ok(test_of(Comparison::EQUAL, literal)),
            // A formula may put a test together, as `=">= " & Limit` does.
            Said::Result(text) if text.starts_with(['<', '>', '[', '(']) || !content.text().starts_with("=\"") => {
                return self.listed(&with_plain_signs(trim(&text)));
            }
            Said::Result(text) => return Ok(test_of(Comparison::EQUAL, Literal::Text(text))),
            Said::Text(text) => with_plain_signs(&text),
        };
        let signed = SIGNS.iter().find_map(|(sign, own)| Some((*own, trim(text.strip_prefix(sign)?))));
        let unequal = negated(&text).filter(|rest| rest.starts_with('=')).map(|rest| (Comparison::UNEQUAL, rest));
        match (self.listed(&text), signed.or(unequal)) {
            (Ok(condition), _) if unequal.is_none() => Ok(condition),
            (listed, None) => listed,
            // Arithmetic on numbers alone, such as `1-5`, is more likely a slip than a formula.
            (Err(why), Some((_, rest))) if !rest.contains(|own: char| own.is_alphabetic() || "*=".contains(own)) => {
                Err(why)
            }
            (Err(why @ (Mistake::DressedNumber | Mistake::OddDate)), Some((_, rest))) if !rest.contains('(') => {
                Err(why)
            }
            (listed, Some((comparison, rest))) => match self.formulas.of_text(self.sheet, rest.trim_start_matches('='))
            {
                Err(Mistake::Syntax(_)) if !rest.contains(['(', '*', '+', '=']) || rest.contains(['<', '>']) => {
                    listed.and(Err(Mistake::Unordered))
                }
                formula => self.against(comparison, formula?),
            },
        }
    }

    fn against(&self, comparison: Comparison, formula: Id) -> Result<Condition, Mistake> {
        self.check_order(formula)?;
        match self.formulas.graph.node(formula) {
            Node::Value(own @ (Literal::Number(_) | Literal::Date(_))) => Ok(test_of(comparison, own.clone())),
            Node::Value(own) if !comparison.orders() => Ok(test_of(comparison, own.clone())),
            Node::Value(_) => Err(Mistake::Unordered),
            _ => Ok(Condition::Against(comparison, formula)),
        }
    }

    /// Reads a cell under a heading for one end of a range. If `takes_whole_days`, a date with no time includes
    /// all of its day.
    pub(super) fn end_of_range(
        &mut self,
        content: &Content,
        comparison: Comparison,
        takes_whole_days: bool,
    ) -> Result<Condition, Mistake> {
        let literal = match self.said(content) {
            Ok(Said::Formula(formula)) => return Ok(Condition::Against(comparison, formula)),
            Ok(Said::Constant(literal)) => literal,
            Ok(Said::Text(text) | Said::Result(text))
                if text.is_empty() || DASHES.contains(&&*text::plain(&text)) || text == "∞" =>
            {
                return Ok(Condition::ANY);
            }
            Ok(Said::Text(text) | Said::Result(text)) => {
                self.end(&text, true).map_err(|why| if why == Mistake::Unordered { Mistake::NoEnd } else { why })?.0
            }
            Err(why) => return Err(why),
        };
        match literal {
            Literal::Date(date) if takes_whole_days && instant::text(&date).is_some_and(|own| !own.contains('T')) => {
                let next = exact::with_places(&(exact::of(&date) + exact::whole(instant::DAY)), 0);
                Ok(test_of(Comparison::BELOW, Literal::Date(next)))
            }
            Literal::Number(_) | Literal::Date(_) | Literal::Text(_) => Ok(test_of(comparison, literal)),
            _ => Err(Mistake::NoEnd),
        }
    }

    fn listed(&self, text: &str) -> Result<Condition, Mistake> {
        let tests = |list: &str| {
            // Commas would cut `0,5 - 2,5` to pieces that each look sound.
            if let Some(mistake) = words::range_in(list).filter(|_| list.contains(',') && !list.contains(", ")) {
                return Err(mistake);
            }
            let tests = items(list)?.into_iter().map(|item| self.test(item)).collect::<Result<Vec<_>, _>>()?;
            if tests.len() > 1 && covers_all(&tests) { Err(Mistake::CommaAsAnd) } else { Ok(tests) }
        };
        match negated(text) {
            _ if DASHES.contains(&text) => Ok(Condition::ANY),
            Some(list) => tests(list).map(Condition::Not),
            None => tests(text).map(Condition::Is),
        }
    }

    fn test(&self, text: &str) -> Result<Test, Mistake> {
        if let Some((sign, Comparison([_, is_within, is_low]))) =
            SIGNS.into_iter().find(|(sign, _)| text.starts_with(sign) && !text.starts_with("<>"))
        {
            let end = Some(self.end(&text[sign.len()..], is_within)?);
            return Ok(if is_low { Test::Range(end, None) } else { Test::Range(None, end) });
        }
        if let Some(inner) = text.strip_prefix(['[', '(', ']']) {
            let range = self.range(inner, text.starts_with('['));
            return range.map_err(|why| {
                words::check_test(text)
                    .err()
                    .filter(|own| matches!(own, Mistake::Anything | Mistake::Nothing))
                    .unwrap_or(why)
            });
        }
        let starts_with_not = text.to_ascii_lowercase().replace(' ', "").starts_with("not(");
        if DASHES.contains(&text) || negated(text).is_some() || starts_with_not {
            return Err(if starts_with_not && !text.contains(')') { Mistake::Unclosed } else { Mistake::NotWhole });
        }
        Ok(Test::Equal(match self.notation.value(trim(text.trim_start_matches('=')))? {
            Value::Null => Literal::Null,
            Value::Boolean(value) => Literal::Boolean(value),
            Value::Number(number) => Literal::Number(number),
            Value::Date(date) => Literal::Date(date),
            Value::Quoted(text) => Literal::Text(text),
            Value::Word(word) if word.eq_ignore_ascii_case("missing") => Literal::Missing,
            Value::Word(word) if self.names.has(&word) || self.formulas.defines(self.sheet, &word) => {
                return Err(Mistake::NamesAField(word));
            }
            Value::Word(word) => words::check_test(&word).map(|()| Literal::Word(word))?,
        }))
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
        let text = trim(text);
        match Number::plain(text)
            .filter(|_| !text.contains('.'))
            .map_or_else(|| self.notation.value(text), |own| Ok(Value::Number(own)))?
        {
            Value::Number(number) => Ok(End(Literal::Number(number), is_within)),
            Value::Date(date) => Ok(End(Literal::Date(date), is_within)),
            Value::Quoted(text) => Ok(End(Literal::Text(text), is_within)),
            _ => Err(Mistake::Unordered),
        }
    }
}
