//! Looks a workbook's styles over before they are read. The reader copies a number format and a font's name into each style
//! that has it, so a small file can stand for gigabytes.

use quick_xml::events::Event;

use super::errors;
use crate::Error;

/// Excel allows 255 characters in a format, which XML may spell with several bytes each.
const LONGEST_FORMAT: usize = 4 << 10;
/// Excel allows 65,490 styles, and the styles that they are named for come on top.
const MOST_STYLES: usize = 200_000;
const MOST_ELEMENTS: usize = 4_000_000;
const MOST_COPIED_BYTES: usize = 64 << 20;

pub(super) fn check(file: &str, part: &[u8]) -> Result<(), Error> {
    // Without its zeros, UTF-16 shows the same markup as UTF-8 does.
    let text = String::from_utf8_lossy(part).replace('\0', "");
    let mut reader = quick_xml::Reader::from_str(&text);
    reader.config_mut().check_end_names = false;
    let (mut elements, mut styles, mut longest) = (0, 0, 0);
    loop {
        let element = match reader.read_event() {
            Ok(Event::Start(element) | Event::Empty(element)) => element,
            Ok(Event::Eof) => return Ok(()),
            Ok(_) => continue,
            Err(why) => return Err(super::workbook::unreadable(file, why)),
        };
        elements += 1;
        match element.local_name().as_ref() {
            "xf" => styles += 1,
            "numFmt" | "name" | "rFont" | "family" | "scheme" => longest = longest.max(element.len()),
            _ => {}
        }
        let limits = [
            (longest, LONGEST_FORMAT, "bytes in one number format or font's name"),
            (styles, MOST_STYLES, "styles"),
            (elements, MOST_ELEMENTS, "parts of styles"),
            (styles * longest, MOST_COPIED_BYTES, "bytes of formats, counted for each style"),
        ];
        if let Some((_, limit, what)) = limits.into_iter().find(|(count, limit, _)| count > limit) {
            return Err(errors::too_many(file, limit, what));
        }
    }
}
