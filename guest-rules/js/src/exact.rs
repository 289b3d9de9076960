//! `_exact()`: scope and data again, for rules that must not lose a number's digits to a double.

/// Every decimal of up to this many digits comes back from a double unchanged.
const SAFE_DIGITS: usize = 15;

/// The JSON with each longer number in quotes, or `None` if it has no such number.
pub fn quote_long_numbers(json: &str) -> Option<String> {
    let bytes = json.as_bytes();
    let mut at = 0;
    let mut quoted = String::new();
    let mut copied = 0;
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if *byte == b'"' {
            while let Some(inner) = bytes.get(at).filter(|inner| **inner != b'"') {
                at += if *inner == b'\\' { 2 } else { 1 };
            }
            at += 1;
        } else if matches!(byte, b'-' | b'0'..=b'9') {
            at += bytes[at..]
                .iter()
                .take_while(|next| matches!(next, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'))
                .count();
            let number = &json[start..at];
            if !number.contains(['e', 'E']) && number.bytes().filter(u8::is_ascii_digit).count() > SAFE_DIGITS {
                quoted.extend([&json[copied..start], "\"", number, "\""]);
                copied = at;
            }
        }
    }
    (copied > 0).then(|| quoted + &json[copied..])
}
