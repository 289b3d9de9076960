//! Looks over JSON text without parsing it, and so without recursion.

/// Shorter integers always fit in 64 bits.
const LONG_INTEGER: usize = 19;

/// The parts of a text that lie between its strings.
fn outside_strings(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((outside, inside)) = text.split_once('"') else { return Some(text) };
        let mut is_escaped = false;
        let end = inside.bytes().position(|byte| {
            let ends = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            ends
        });
        rest = end.map(|end| &inside[end + 1..]);
        Some(outside)
    })
}

/// Whether arrays and objects in a text nest more than `limit` levels deep.
pub fn nests_deeper_than(limit: usize, text: &str) -> bool {
    // A text cannot be deeper than it has brackets that open. The compiler vectorises this count.
    let opened =
        |chunk: &[u8]| usize::from(chunk.iter().fold(0_u8, |count, byte| count + u8::from(byte | 0x20 == b'{')));
    if text.as_bytes().chunks(128).map(opened).sum::<usize>() <= limit {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) if depth == limit => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// About the memory that a text takes as a `Value`, and rather more than less. That is up to a hundred times its length.
pub fn parsed_size(text: &[u8]) -> usize {
    // A value takes 72 bytes and a small block, a list or an object starts with room for four, and a key has a block too.
    const ITEM: usize = 112;
    const COLLECTION: usize = 336;
    const KEY: usize = 64;
    let mut size = text.len();
    let mut in_string = false;
    let mut at = 0;
    while let Some(byte) = text.get(at) {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => at += 1,
            (b',', false) => size += ITEM,
            (b'[' | b'{', false) => size += COLLECTION,
            (b':', false) => size += KEY,
            _ => {}
        }
        at += 1;
    }
    size
}

/// The integers in a text that may not fit in 64 bits.
pub(crate) fn long_integers(text: &str) -> impl Iterator<Item = &str> {
    let is_between_numbers = |character: char| !character.is_ascii_digit() && !"+-.eE".contains(character);
    let numbers = outside_strings(text).flat_map(move |part| part.split(is_between_numbers));
    numbers.filter(|number| number.len() >= LONG_INTEGER && !number.contains(['.', 'e', 'E']))
}
