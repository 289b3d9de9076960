//! Changes to JSON that leave it JSON. Most changes of bytes would get no further than the syntax.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::Value;

const EXTREMES: &str = r##"[null, true, false, 0, -1, 0.5, 1e308, 1e-400, 1e999999999, 4294967296, 18446744073709551615,
    -9223372036854775808, "", "#", "é😀", "$", "$..*", "{{$}}", [], [[]], {}, {"": {}}]"##;

/// The words in the dictionary that `$WORDS` names.
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let text = std::env::var_os("WORDS").and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
    text.lines().map(|line| line.trim_matches('"').to_owned()).collect()
});

fn any_within<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len())).unwrap_or(0);
    if count == 0 || random.u8(..6) == 0 {
        return value;
    }
    let place = random.usize(..count);
    let key = value.as_object().and_then(|members| members.keys().nth(place)).cloned();
    match key {
        Some(key) => any_within(&mut value[key], random),
        None => any_within(&mut value[place], random),
    }
}

fn with_changed_bytes(text: &str) -> String {
    let mut bytes = [text.as_bytes(), &[0; 16]].concat();
    let room = bytes.len();
    let length = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), room);
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}

/// Changes one part of the input, unless the part that it has picked is no JSON.
pub(crate) fn change(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut parts = Vec::from_iter(input.split(|byte| *byte == 0).map(<[u8]>::to_vec));
    let part = random.choice(&mut parts)?;
    let mut whole: Value = serde_json::from_slice(part).ok()?;
    let word = random.choice(&*WORDS)?.clone();
    let new = match random.u8(..4) {
        0 => random.choice(serde_json::from_str::<Vec<Value>>(EXTREMES).ok()?)?,
        1 => random.choice(&*WORDS)?.clone().into(),
        _ => any_within(&mut whole, random).clone(),
    };
    match (any_within(&mut whole, random), random.u8(..4)) {
        (Value::Object(members), 0) => members.retain(|_, _| random.u8(..4) > 0),
        (Value::Object(members), 1 | 2) => _ = members.insert(word, new),
        (Value::Array(items), 0) => items.retain(|_| random.u8(..4) > 0),
        (Value::Array(items), 1 | 2) => items.insert(random.usize(..=items.len()), new),
        (Value::String(text), 0 | 1) => *text = with_changed_bytes(text),
        (other, _) => *other = new,
    }
    *part = whole.to_string().into();
    Some(parts.join(&0))
}
