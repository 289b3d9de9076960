//! Walks the XML of a workbook's part.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

pub(crate) enum Step<'a> {
    /// An element starts. Its name has no prefix.
    Open(&'a str, Element<'a>),
    Close(&'a str),
    Text(&'a str),
}

#[derive(Clone, Copy)]
pub(crate) struct Element<'a>(pub(crate) &'a BytesStart<'a>);

impl Element<'_> {
    /// The value of the attribute with this name, whatever its prefix is.
    pub(crate) fn get(self, name: &str) -> Option<String> {
        let [value] = self.each_of([name]);
        value.map(String::from)
    }

    /// The values of several attributes, in one pass. A sheet has very many cells, each with the same three.
    pub(super) fn each_of<const N: usize>(&self, names: [&str; N]) -> [Option<Cow<'_, str>>; N] {
        let (mut all, mut values) = (self.0.attributes(), [const { None }; N]);
        for own in all.with_checks(false).flatten() {
            if let Some(place) = names.iter().position(|name| own.key.local_name().as_ref() == *name) {
                let value = if own.value.contains('&') {
                    unescape(&own.value).ok().map(|text| text.into_owned().into())
                } else {
                    Some(own.value)
                };
                values[place] = values[place].take().or(value);
            }
        }
        values
    }

    pub(crate) fn number<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.get(name)?.trim().parse().ok()
    }

    pub(crate) fn flag(self, name: &str) -> Option<bool> {
        self.get(name).map(|value| matches!(value.as_str(), "1" | "true"))
    }
}

/// Visits each step, with the bytes that it takes. An empty element opens, and then closes in no bytes.
pub(crate) fn walk<E>(
    xml: &str,
    malformed: impl Fn(&dyn std::fmt::Display) -> E,
    mut visit: impl FnMut(Step, Range<usize>) -> Result<(), E>,
) -> Result<(), E> {
    let mut reader = quick_xml::Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut depth = 0_usize;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|why| malformed(&why))?;
        let span = start..reader.buffer_position() as usize;
        match event {
            Event::Start(element) => {
                depth += 1;
                visit(Step::Open(element.local_name().as_ref(), Element(&element)), span)?;
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                visit(Step::Close(element.local_name().as_ref()), span)?;
            }
            Event::Text(_) | Event::GeneralRef(_) => {
                visit(Step::Text(&unescape(&xml[span.clone()]).map_err(|why| malformed(&why))?), span)?;
            }
            Event::CData(text) => visit(Step::Text(&text.xml10_content()), span)?,
            Event::Eof if depth > 0 => return Err(malformed(&"a part ends too soon")),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}
