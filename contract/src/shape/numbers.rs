//! Numbers as a schema means them: long integers exactly, and fractions as the decimals that were written.

use std::cmp::Ordering;

use serde_json::Number;

use super::{Bound, Fault};

pub(super) fn order(left: &Number, right: &Number) -> Ordering {
    let as_doubles = || left.as_f64().partial_cmp(&right.as_f64()).unwrap_or(Ordering::Equal);
    left.as_i128().zip(right.as_i128()).map_or_else(as_doubles, |(left, right)| left.cmp(&right))
}

/// Splits a number into its digits, and the power of ten that they count.
fn decimal(number: &Number) -> Option<(u128, i32)> {
    if let Some(integer) = number.as_i128() {
        return Some((integer.unsigned_abs(), 0));
    }
    let text = format!("{:e}", number.as_f64()?.abs());
    let (digits, power) = text.split_once('e')?;
    let digits = digits.replace('.', "");
    Some((digits.parse().ok()?, power.parse::<i32>().ok()? + 1 - digits.len() as i32))
}

/// Works in decimals, because in doubles 19.99 would be no multiple of 0.01.
pub(super) fn is_multiple(number: &Number, unit: &Number) -> bool {
    let Some(((digits, power), (unit, unit_power))) = decimal(number).zip(decimal(unit)) else { return false };
    let unit = (power..unit_power).try_fold(unit, |unit, _| unit.checked_mul(10));
    let rest = |unit| {
        (unit_power..power).try_fold(digits.checked_rem(unit)?, |rest, _| rest.checked_mul(10)?.checked_rem(unit))
    };
    digits == 0 || unit.and_then(rest) == Some(0)
}

impl Bound {
    pub(super) fn fault(&self, number: &Number, is_lower: bool) -> Option<Fault> {
        let (outside, relations) =
            if is_lower { (Ordering::Less, ["at least", "above"]) } else { (Ordering::Greater, ["at most", "below"]) };
        let order = order(number, &self.at);
        (order == outside || order.is_eq() && self.exclusive)
            .then(|| Fault::OutOfRange { relation: relations[usize::from(self.exclusive)], bound: self.at.clone() })
    }
}
