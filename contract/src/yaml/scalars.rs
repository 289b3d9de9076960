//! What a scalar with no quotes stands for.

use base64::Engine;

/// OPA has two readers of YAML.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// The dialect of input, data and `yaml.unmarshal`.
    Data,
    /// The dialect of `# METADATA`, where `yes` is text and a date is an instant.
    Annotations,
}

/// Whether a text that is written without quotes is read back as text.
pub fn is_plain_text(text: &str) -> bool {
    to_json(text, true, None, Dialect::Data).is_some_and(|json| json.starts_with('"')) && !is_date(text.get(..10))
}

/// Turns a scalar into JSON. It gives `None` for what JSON lacks, such as infinity.
pub(super) fn to_json(text: &str, is_plain: bool, tag: Option<&str>, dialect: Dialect) -> Option<String> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match tag {
        Some("binary") => {
            let bytes = base64::prelude::BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?;
            return Some(quoted(&String::from_utf8_lossy(&bytes)));
        }
        Some("int" | "float" | "bool" | "null") => {}
        None if is_plain => {}
        _ => return Some(quoted(text)),
    }
    let is = |words: &[&str]| words.iter().any(|word| is_spelling_of(text, word));
    let is_data = dialect == Dialect::Data;
    Some(match text {
        _ if is(&["", "~", "null"]) => "null".to_owned(),
        _ if is(&["true"]) || is_data && is(&["y", "yes", "on"]) => "true".to_owned(),
        _ if is(&["false"]) || is_data && is(&["n", "no", "off"]) => "false".to_owned(),
        _ if [".inf", "+.inf", "-.inf", ".nan"].iter().any(|word| text.eq_ignore_ascii_case(word)) => return None,
        _ if !is_data && is_date(Some(text)) => quoted(&format!("{text}T00:00:00Z")),
        _ => number(text).unwrap_or_else(|| quoted(text)),
    })
}

/// `true`, `True` and `TRUE` are spellings of one word, but `tRUE` is not.
fn is_spelling_of(text: &str, word: &str) -> bool {
    text.eq_ignore_ascii_case(word) && (text.get(1..) == word.get(1..) || text == word.to_ascii_uppercase())
}

fn is_date(text: Option<&str>) -> bool {
    let shape = text.unwrap_or_default().bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    shape.eq(*b"0000-00-00")
}

fn number(text: &str) -> Option<String> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let text = text.replace('_', "");
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => (&unsigned[2..], 2),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    if let Some(magnitude) = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+')) {
        return Some((i128::from(magnitude) * if text.starts_with('-') { -1 } else { 1 }).to_string());
    }
    let double = text.parse::<f64>().ok().filter(|double| double.is_finite())?;
    Some(match double.abs() {
        1e21.. => format!("{double:e}").replace('e', "e+"),
        magnitude if magnitude < 1e-6 && magnitude > 0.0 => format!("{double:e}"),
        _ => double.to_string(),
    })
}
