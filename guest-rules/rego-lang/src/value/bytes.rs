//! A string in Go may hold any bytes, as after `base64.decode`. Here, each byte that is not UTF-8 is carried by
//! one of the last 128 code points, which are for private use.

use std::borrow::Cow;

const FIRST_CARRIER: u32 = 0x10_ff00;
/// The first byte of each carrier.
const CARRIER_LEAD: u8 = 0xf4;

pub fn to_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(FIRST_CARRIER + u32::from(*byte))));
    }
    text
}

pub fn carried_by(character: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(character).checked_sub(FIRST_CARRIER)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

pub fn of_text(text: &str) -> Cow<'_, [u8]> {
    if !text.as_bytes().contains(&CARRIER_LEAD) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match carried_by(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}

/// The text with U+FFFD in place of each byte that is not UTF-8.
pub fn as_unicode(text: &'static str) -> &'static str {
    if !text.as_bytes().contains(&CARRIER_LEAD) {
        return text;
    }
    text.replace(|character| carried_by(character).is_some(), "\u{fffd}").leak()
}
