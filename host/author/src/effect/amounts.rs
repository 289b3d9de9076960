//! The numbers in a rule's value. They are added as decimals, so that a total of money has no stray digits.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

const PLACES: usize = 12;
const ONE: i128 = 10_i128.pow(PLACES as u32);
/// The sum of a billion such numbers still fits.
const LONGEST_WHOLE_PART: usize = 17;
const LONGEST_PATH: usize = 200;

/// A number, in units of its twelfth decimal place.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Amount(pub(super) i128);

impl Amount {
    /// Reads a plain decimal such as `-12.50`. A code with zeros before it, such as `007`, is none.
    fn parse(text: &str) -> Option<Self> {
        let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let is_plain = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        if !is_plain || !(1..=LONGEST_WHOLE_PART).contains(&whole.len()) || whole.len() > 1 && whole.starts_with('0') {
            return None;
        }
        let tenths: i128 = format!("{whole}{fraction:0<width$.width$}", width = PLACES + 1).parse().ok()?;
        Some(Self(sign * ((tenths + 5) / 10)))
    }

    /// Money often travels as text, so that it keeps its digits.
    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text),
            Value::Number(number) if pointsman_base::json::is_integer(number) => Self::parse(&number.to_string()),
            // A double has 15 sure digits, and the rest of `0.1 + 0.2` is noise.
            Value::Number(number) => {
                Self::parse(&format!("{:.14e}", number.as_f64()?).parse::<f64>().ok()?.to_string())
            }
            _ => None,
        }
    }

    pub(super) fn to_json(self) -> Box<RawValue> {
        let (sign, size) = (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs());
        let text = format!("{sign}{}.{:0PLACES$}", size / ONE.unsigned_abs(), size % ONE.unsigned_abs());
        RawValue::from_string(text.trim_end_matches('0').trim_end_matches('.').to_owned()).unwrap_or_default()
    }
}

/// Each number in a value, by its path. The items of a list count together, as the rows of a table that takes all do.
pub(super) fn amounts_in(value: &Value) -> BTreeMap<String, Amount> {
    let mut found = BTreeMap::new();
    collect(value, "", &mut found);
    found
}

fn collect(value: &Value, path: &str, found: &mut BTreeMap<String, Amount>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect(item, path, found)),
        Value::Object(members) if path.len() <= LONGEST_PATH => {
            for (name, member) in members {
                let name = &name[..name.floor_char_boundary(LONGEST_PATH)];
                collect(member, &if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }, found);
            }
        }
        leaf => {
            if let Some(amount) = Amount::of(leaf) {
                let sum = found.entry(if path.is_empty() { "value" } else { path }.to_owned()).or_default();
                sum.0 = sum.0.saturating_add(amount.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_are_found_at_any_depth_and_add_up_without_noise() {
        let value = json!([
            { "fee": 0.1, "tax": {"due": "-2.50"}, "code": "007", "small": 1e-7},
            { "fee": 0.2, "tax": {"due": 100}, "big": 1234567.1 + 0.2},
        ]);
        let found = amounts_in(&value).into_iter().map(|(path, amount)| format!("{path} {}", amount.to_json()));
        assert_eq!(Vec::from_iter(found), ["big 1234567.3", "fee 0.3", "small 0.0000001", "tax.due 97.5"]);
        assert_eq!(Amount(0).to_json().get(), "0");
    }
}
