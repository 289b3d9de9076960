//! Go's `fmt.Sprintf`, for the types that OPA hands it. It never fails: a wrong verb shows up in the text.

use std::borrow::Cow;
use std::fmt::Write;

use num_bigint::{BigInt, Sign};

use crate::value::{Node, Value, bytes, number, quote};

/// Go takes a longer width or precision for a mistake.
const WIDEST: usize = 1_000_000;

enum Argument {
    /// An integer, and whether it is beyond 64 bits.
    Integer(BigInt, bool),
    Double(f64),
    Text(Cow<'static, str>),
}

#[derive(Default, Clone, Copy)]
struct Style {
    plus: bool,
    left: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    width: Option<usize>,
    precision: Option<usize>,
}

struct Formatter<'a> {
    rest: &'a str,
    values: &'a [Value],
    next: usize,
    is_reordered: bool,
    has_bad_index: bool,
    out: String,
}

pub fn format(template: &str, values: &[Value]) -> String {
    let out = String::with_capacity(template.len() + 16 * values.len());
    let mut formatter = Formatter { rest: template, values, next: 0, is_reordered: false, has_bad_index: false, out };
    while let Some(at) = formatter.rest.bytes().position(|byte| byte == b'%') {
        formatter.out.push_str(&formatter.rest[..at]);
        formatter.rest = &formatter.rest[at + 1..];
        if !formatter.bare_verb() {
            formatter.verb();
        }
    }
    let Formatter { rest, next, is_reordered, mut out, .. } = formatter;
    out.push_str(rest);
    if !is_reordered && next < values.len() {
        let extra = values[next..].iter().map(|value| Argument::of(value).described(Style::default()));
        _ = write!(out, "%!(EXTRA {})", Vec::from_iter(extra).join(", "));
    }
    out
}

impl Formatter<'_> {
    fn take(&mut self, sign: char) -> bool {
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    /// Writes a string or an integer that has no flags, as most have none. Returns whether it did.
    #[inline(always)]
    fn bare_verb(&mut self) -> bool {
        match (self.rest.as_bytes().first(), self.values.get(self.next)) {
            (Some(b's' | b'v'), Some(Node::String(text))) => self.out.push_str(text),
            (Some(b'd' | b'v'), Some(Node::Int(number))) => self.out.push_str(itoa::Buffer::new().format(*number)),
            _ => return false,
        }
        self.rest = &self.rest[1..];
        self.next += 1;
        true
    }

    #[inline(never)]
    fn verb(&mut self) {
        self.has_bad_index = false;
        let style = self.style();
        let Some(verb) = self.rest.chars().next() else { return self.out.push_str("%!(NOVERB)") };
        self.rest = &self.rest[verb.len_utf8()..];
        match (verb, self.values.get(self.next)) {
            ('%', _) => return self.out.push('%'),
            _ if self.has_bad_index => return self.out.push_str(&format!("%!{verb}(BADINDEX)")),
            (_, None) => return self.out.push_str(&format!("%!{verb}(MISSING)")),
            (_, Some(value)) => {
                let style = Style { plus: style.plus && verb != 'v', ..style };
                self.out.push_str(&Argument::of(value).show(verb, style));
            }
        }
        self.next += 1;
    }

    fn style(&mut self) -> Style {
        let (flags, rest) = self.rest.split_at(self.rest.bytes().take_while(|byte| b"+-# 0".contains(byte)).count());
        self.rest = rest;
        let [plus, left, sharp, space, zero] =
            [b'+', b'-', b'#', b' ', b'0'].map(|flag| flags.bytes().any(|own| own == flag));
        let mut style = Style { plus, left, sharp, space, zero, width: None, precision: None };
        let width = self.amount("%!(BADWIDTH)");
        style.left |= width.is_some_and(|width| width < 0);
        style.width = width.map(|width| width.unsigned_abs() as usize);
        if self.rest.len() > 1 && self.take('.') {
            let is_given = self.rest.starts_with('*');
            let precision = self.amount("%!(BADPREC)").or((!is_given).then_some(0));
            style.precision = precision.and_then(|precision| usize::try_from(precision).ok());
        }
        self.index();
        style
    }

    /// Digits, or `*` for the next argument.
    fn amount(&mut self, complaint: &str) -> Option<i64> {
        let is_indexed = self.index();
        if self.take('*') {
            let given = self.values.get(self.next).inspect(|_| self.next += 1);
            let amount = given.and_then(|value| value.int().ok()).filter(|own| own.unsigned_abs() <= WIDEST as u64);
            self.out.push_str(if amount.is_none() { complaint } else { "" });
            return amount;
        }
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        let amount = digits.parse().ok().filter(|amount| *amount / 10 <= WIDEST as i64);
        self.has_bad_index |= is_indexed && amount.is_some();
        self.rest = if amount.is_none() && !digits.is_empty() { "" } else { rest };
        amount
    }

    /// `[2]` picks an argument.
    fn index(&mut self) -> bool {
        if !self.take('[') {
            return false;
        }
        self.is_reordered = true;
        let (digits, rest) = self.rest.split_once(']').unwrap_or(("", self.rest));
        self.rest = rest;
        match digits.parse::<usize>() {
            Ok(position @ 1..) if position <= self.values.len() => self.next = position - 1,
            _ => self.has_bad_index = true,
        }
        true
    }
}

impl Argument {
    fn of(value: Value) -> Self {
        match value {
            Node::Int(number) => Self::Integer((*number).into(), false),
            Node::String(text) => Self::Text((*text).into()),
            Node::Decimal(_) => {
                let text = number::to_text(value);
                match (text.parse(), text.parse::<f64>()) {
                    (Ok(integer), _) => Self::Integer(integer, true),
                    (_, Ok(double)) if double.is_finite() => Self::Double(double),
                    _ => Self::Text(text),
                }
            }
            _ => Self::Text(value.to_string().into()),
        }
    }

    fn type_name(&self) -> &'static str {
        match self {
            Self::Integer(_, false) => "int",
            Self::Integer(_, true) => "*big.Int",
            Self::Double(_) => "float64",
            Self::Text(_) => "string",
        }
    }

    fn described(&self, style: Style) -> String {
        format!("{}={}", self.type_name(), self.show('v', style))
    }

    fn show(&self, verb: char, style: Style) -> String {
        let shown = match self {
            _ if verb == 'T' => text(self.type_name(), 's', style),
            Self::Integer(number, true) => match verb {
                's' => integer(number, 'd', style),
                'b' | 'o' | 'O' | 'd' | 'v' | 'x' | 'X' => integer(number, verb, style),
                _ => Some(format!("%!{verb}(big.Int={number})")),
            },
            Self::Integer(number, false) => integer(number, verb, style),
            Self::Double(number) => double(*number, verb, style),
            Self::Text(own) => text(own, verb, style),
        };
        shown.unwrap_or_else(|| format!("%!{verb}({})", self.described(Style { sharp: false, ..style })))
    }
}

impl Style {
    fn pad(self, shown: &str) -> String {
        let missing = self.width.unwrap_or(0).saturating_sub(shown.chars().count());
        match (self.left, self.zero) {
            (true, _) => [shown, &" ".repeat(missing)].concat(),
            (false, zero) => [&if zero { "0" } else { " " }.repeat(missing), shown].concat(),
        }
    }

    /// Zeros go between the sign and the digits.
    fn pad_number(self, is_negative: bool, prefix: &str, digits: &str, fewest_digits: Option<usize>) -> String {
        let sign = [(is_negative, "-"), (self.plus, "+"), (self.space, " ")].into_iter().find(|(applies, _)| *applies);
        let sign = sign.map_or("", |(_, sign)| sign);
        let to_fill = self.width.filter(|_| self.zero && !self.left).map(|width| width.saturating_sub(sign.len()));
        let zeros = "0".repeat(fewest_digits.or(to_fill).unwrap_or(0).saturating_sub(digits.len()));
        Self { zero: false, ..self }.pad(&[sign, prefix, &zeros, digits].concat())
    }
}

fn integer(number: &BigInt, verb: char, style: Style) -> Option<String> {
    let character = || u32::try_from(number).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    let (radix, prefix) = match verb {
        'd' | 'v' => (10, ""),
        'b' => (2, "0b"),
        'o' => (8, if number.sign() == Sign::NoSign { "" } else { "0" }),
        'O' => (8, "0o"),
        'x' => (16, "0x"),
        'X' => (16, "0X"),
        'c' => return Some(style.pad(&character().to_string())),
        'q' => return Some(style.pad(&quote(&character().to_string(), '\'', style.plus))),
        'U' => return Some(Style { zero: false, ..style }.pad(&format!("U+{:04X}", i64::try_from(number).ok()?))),
        _ => return None,
    };
    let digits = match number.magnitude().to_str_radix(radix) {
        digits if digits == "0" && style.precision == Some(0) => return Some(" ".repeat(style.width.unwrap_or(0))),
        digits if verb == 'X' => digits.to_uppercase(),
        digits => digits,
    };
    let prefix = if style.sharp || verb == 'O' { prefix } else { "" };
    Some(style.pad_number(number.sign() == Sign::Minus, prefix, &digits, style.precision))
}

/// The digits of a double, rounded to this many or else as few as tell it apart, and where its point is.
fn digits(magnitude: f64, count: Option<usize>) -> (String, i64) {
    // Rust's own formatting stops at a precision of 65,535, and no double has so many digits.
    const MOST: usize = 1_100;
    let written = count.map_or_else(|| format!("{magnitude:e}"), |own| format!("{magnitude:.0$e}", own.min(MOST) - 1));
    let (mantissa, exponent) = written.split_once('e').unwrap_or_default();
    let zeros = "0".repeat(count.unwrap_or(0).saturating_sub(MOST));
    (mantissa.replace('.', "") + &zeros, exponent.parse().unwrap_or(0) + 1)
}

/// Writes a number as Go's `%v` does.
pub fn shortest(number: f64) -> String {
    double(number, 'v', Style::default()).unwrap_or_default()
}

fn double(number: f64, verb: char, style: Style) -> Option<String> {
    let magnitude = number.abs();
    let precision = style.precision.unwrap_or(6);
    let shown = match verb {
        'f' | 'F' => format!("{magnitude:.0$}", precision.min(1_100)) + &"0".repeat(precision.saturating_sub(1_100)),
        'e' | 'E' => {
            let (digits, point) = digits(magnitude, Some(precision + 1));
            number::scientific(&digits, point)
        }
        'g' | 'G' | 'v' => {
            let count = style.precision.map(|precision| precision.max(1));
            let (digits, point) = digits(magnitude, count);
            let digits = digits.trim_end_matches('0');
            let is_plain = (-3..=count.unwrap_or(6) as i64).contains(&point);
            if is_plain { number::plain(digits, point) } else { number::scientific(digits, point) }
        }
        'x' | 'X' => hexadecimal(magnitude, style.precision),
        'b' => {
            let (mantissa, exponent) = binary_parts(magnitude);
            format!("{mantissa}p{exponent:+}")
        }
        _ => return None,
    };
    let shown = if verb.is_ascii_uppercase() { shown.to_uppercase() } else { shown };
    Some(style.pad_number(number.is_sign_negative(), "", &shown, None))
}

/// A whole number, and the power of two that it is multiplied by.
fn binary_parts(magnitude: f64) -> (u64, i32) {
    let biased = (magnitude.to_bits() >> 52) as i32;
    let fraction = magnitude.to_bits() & ((1 << 52) - 1);
    (fraction | u64::from(biased > 0) << 52, biased.max(1) - 1075)
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> String {
    const DIGITS: usize = 13;
    let (mantissa, exponent) = binary_parts(magnitude);
    let shift = mantissa.checked_ilog2().map_or(0, |highest| 52 - highest);
    let unit = f64::from(16).powi(DIGITS.saturating_sub(precision.unwrap_or(DIGITS)) as i32);
    let rounded = (((mantissa << shift) as f64 / unit).round_ties_even() * unit) as u64;
    let carry = (rounded >> 53) as i32;
    let exponent = if mantissa == 0 { 0 } else { exponent + 52 - shift as i32 + carry };
    let digits = format!("{:014x}", rounded >> carry);
    let fraction = digits[1..].trim_end_matches('0');
    let zeros = "0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() && zeros.is_empty() { "" } else { "." };
    format!("0x{}{point}{fraction}{zeros}p{exponent:+03}", &digits[..1])
}

fn text(whole: &str, verb: char, style: Style) -> Option<String> {
    let cut = style.precision.and_then(|characters| whole.char_indices().nth(characters));
    let own = cut.map_or(whole, |(end, _)| &whole[..end]);
    let fits_backticks = || !own.contains(|sign: char| sign == '`' || sign.is_ascii_control() && sign != '\t');
    Some(style.pad(&match verb {
        'q' if style.sharp && fits_backticks() => format!("`{own}`"),
        'q' => quote(own, '"', style.plus),
        'v' if style.sharp => quote(own, '"', false),
        's' | 'v' => own.to_owned(),
        'x' | 'X' => {
            let bytes = bytes::of_text(whole);
            let pairs = bytes.iter().take(style.precision.unwrap_or(usize::MAX)).enumerate().map(|(index, byte)| {
                let gap = if style.space && index > 0 { " " } else { "" };
                let prefix = if style.sharp && (style.space || index == 0) { "0x" } else { "" };
                format!("{gap}{prefix}{byte:02x}")
            });
            let hex: String = pairs.collect();
            if verb == 'X' { hex.to_uppercase() } else { hex }
        }
        _ => return None,
    }))
}
