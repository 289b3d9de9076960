//! Which texts look alike, and which names are the same but for their spelling.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Whether a character takes no room, like those that come along when text is pasted.
pub fn is_invisible(own: char) -> bool {
    let sets_direction = matches!(own, '\u{61c}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let has_no_width = matches!(own, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}');
    sets_direction || has_no_width || ('\u{fe00}'..='\u{fe0f}').contains(&own)
}

fn plain_form(own: char) -> char {
    match own {
        '\u{2010}'..='\u{2015}' | '−' => '-',
        '‘' | '’' | 'ʼ' | '´' | '′' => '\'',
        '“' | '”' | '″' => '"',
        '≧' | '⩾' => '≥',
        '≦' | '⩽' => '≤',
        '\n' => own,
        _ if own.is_whitespace() => ' ',
        _ => own,
    }
}

/// The text with one character for all that look alike.
///
/// Letters of different alphabets stay apart, so that nobody can pass for a listed name with a Cyrillic `а`.
pub(crate) fn with_plain_characters(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|own| (b' '..=b'~').contains(&own)) {
        return Cow::Borrowed(text);
    }
    let mut narrow = String::with_capacity(text.len());
    for own in text.chars().filter(|own| !is_invisible(*own)) {
        // Wide forms and ligatures look like the plain ones. Other compatible forms, such as `²`, do not.
        match own {
            'µ' | '…' | '\u{fb00}'..='\u{fb06}' | '\u{fe50}'..='\u{fe6b}' | '\u{ff00}'..='\u{ffef}' => {
                narrow.extend(std::iter::once(own).nfkc().map(plain_form));
            }
            _ => narrow.push(plain_form(own)),
        }
    }
    Cow::Owned(narrow.nfc().collect())
}

/// One spelling for all texts that look like this one. It has plain characters, and single spaces between its words.
pub fn plain(text: &str) -> Cow<'_, str> {
    let text = with_plain_characters(text);
    if text.trim_ascii().len() == text.len() && !text.as_bytes().windows(2).any(|two| two == b"  ") {
        return text;
    }
    Cow::Owned(Vec::from_iter(text.trim_ascii().split(' ').filter(|word| !word.is_empty())).join(" "))
}

/// The truth that `Yes` or `No` stands for.
pub fn yes_or_no(text: &str) -> Option<bool> {
    [("yes", true), ("no", false)].into_iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|(_, is)| is)
}

/// A name without what people vary when they write it as a heading: letter case, spaces, and signs between words.
pub fn bare_name(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|own| own.is_ascii_lowercase() || own.is_ascii_digit()) {
        return Cow::Borrowed(name);
    }
    let is_kept = |own: &char| !matches!(own, ' ' | '\n' | '_' | '-' | '(' | ')' | '?');
    if name.bytes().all(|own| own.is_ascii_graphic()) {
        return Cow::Owned(name.chars().filter(is_kept).map(|own| own.to_ascii_lowercase()).collect());
    }
    Cow::Owned(plain(name).chars().filter(is_kept).flat_map(char::to_lowercase).collect())
}
