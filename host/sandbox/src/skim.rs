//! Steps over JSON, checking its syntax and depth in one pass. Each function takes something from the start of
//! a text, and gives the rest. On `None`, the caller takes the plain way, which names the fault.

/// Skimming recurses, so it stops here whatever the limit is.
pub(crate) const MOST_LEVELS: usize = 128;

/// Whether the text is JSON of at most this depth.
pub(crate) fn is_json(text: &str, depth: usize) -> bool {
    value(text.as_bytes(), depth.min(MOST_LEVELS)).is_some_and(|rest| spaces(rest).is_empty())
}

#[inline]
pub(crate) fn spaces(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}

/// What was taken from `text` to leave `rest`.
pub(crate) fn taken<'a>(text: &'a [u8], rest: &[u8]) -> &'a [u8] {
    &text[..text.len() - rest.len()]
}

/// Skips one JSON value that nests no deeper than `room`.
#[inline(always)]
pub(crate) fn value(text: &[u8], room: usize) -> Option<&[u8]> {
    match spaces(text) {
        [b'"', rest @ ..] => rest_of_string(rest),
        text @ [b'0'..=b'9', ..] | [b'-', text @ ..] => unsigned_number(text),
        [b'{', rest @ ..] => rest_of_object(rest, room, |_, text, room| value(text, room)),
        [b'[', rest @ ..] => rest_of_list(rest, room, b']', value),
        text => ["true", "false", "null"].into_iter().find_map(|word| text.strip_prefix(word.as_bytes())),
    }
}

/// `member` is given each key, quotes and all, and takes its value.
pub(crate) fn rest_of_object<'a>(
    text: &'a [u8],
    room: usize,
    mut member: impl FnMut(&'a [u8], &'a [u8], usize) -> Option<&'a [u8]>,
) -> Option<&'a [u8]> {
    rest_of_list(text, room, b'}', |text, room| {
        let text = spaces(text);
        let rest = rest_of_string(text.strip_prefix(b"\"")?)?;
        member(taken(text, rest), spaces(rest).strip_prefix(b":")?, room)
    })
}

#[inline(never)]
fn rest_of_list<'a>(
    mut text: &'a [u8],
    room: usize,
    end: u8,
    mut item: impl FnMut(&'a [u8], usize) -> Option<&'a [u8]>,
) -> Option<&'a [u8]> {
    let room = room.checked_sub(1)?;
    if let Some(rest) = spaces(text).strip_prefix(&[end]) {
        return Some(rest);
    }
    loop {
        match spaces(item(text, room)?) {
            [b',', rest @ ..] => text = rest,
            rest => return rest.strip_prefix(&[end]),
        }
    }
}

#[inline(always)]
fn rest_of_string(mut text: &[u8]) -> Option<&[u8]> {
    const ONES: u64 = u64::MAX / 0xff;
    // Sets the top bit of the first byte that is below `bound`, and of no earlier one.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES * 0x80);
    loop {
        // Eight bytes at a time, up to a quote, a backslash or a control character.
        while let Some((word, rest)) = text.split_first_chunk() {
            let word = u64::from_le_bytes(*word);
            let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
            let found = equal(b'"') | equal(b'\\') | below(word, b' ');
            if found != 0 {
                text = &text[found.trailing_zeros() as usize / 8..];
                break;
            }
            text = rest;
        }
        while let [b' '..=b'!' | b'#'..=b'[' | b']'.., rest @ ..] = text {
            text = rest;
        }
        text = match text {
            [b'"', rest @ ..] => return Some(rest),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', rest @ ..] => rest,
            [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => &rest[4..],
            _ => return None,
        };
    }
}

#[inline(always)]
fn unsigned_number(text: &[u8]) -> Option<&[u8]> {
    let text = text.strip_prefix(b"0").or_else(|| digits(text))?;
    match text.strip_prefix(b".").map_or(Some(text), digits)? {
        [b'e' | b'E', b'+' | b'-', rest @ ..] | [b'e' | b'E', rest @ ..] => digits(rest),
        rest => Some(rest),
    }
}

#[inline(always)]
fn digits(text: &[u8]) -> Option<&[u8]> {
    let mut rest = text;
    while let [b'0'..=b'9', more @ ..] = rest {
        rest = more;
    }
    (rest.len() < text.len()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;

    #[test]
    fn it_says_yes_to_exactly_what_the_plain_way_accepts() {
        let sound = r#"{"a": [1, -0.5e+3, 10E2, {"b": [true, false, null, []]}, {}], "a long key": "é \n\u00e9\\\"/ and more"}"#;
        let pieces = "{ } [ ] , : \" \\ u 0 1 - + . e E t n / g é \u{1f} \t \n \r \u{c} \u{7f} \0 # ! ".split(' ');
        let pieces = Vec::from_iter(pieces.chain([" "]));
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..100_000 {
            let mut text = sound.to_owned();
            let limits = Limits { depth: random.usize(4..9), ..Limits::default() };
            for _ in 0..random.usize(..3) {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                let end = text.floor_char_boundary(start + random.usize(..3));
                text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
            }
            let is_sound = is_json(&text, limits.depth);
            assert_eq!(is_sound, limits.check_input("", &text).is_ok(), "{text}");
            accepted += usize::from(is_sound);
        }
        assert!((20_000..80_000).contains(&accepted), "{accepted}");
    }
}
