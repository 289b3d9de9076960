//! Looks a YAML file over before it is read, since a small one can stand for a vast value or take hours to parse.
//!
//! It uses the parser that will read the file, so no text can mean one thing here and another there.
#![allow(unsafe_code, reason = "the parser's events have no safe interface")]

use std::collections::HashMap;
use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as sys;

/// The reader's own limit. The parser's time for each token grows with the depth.
const DEEPEST: usize = 128;
const MOST_ALIASED_BYTES: usize = 8 << 20;
const BYTES_PER_VALUE: usize = 8;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Excess {
    #[error("line {0}: it nests deeper than the limit of {DEEPEST} levels")]
    TooDeep(u64),
    #[error("line {0}: its aliases repeat more than the limit of 8 MiB, or a million values")]
    TooLarge(u64),
    #[error("line {0}: the alias holds itself")]
    Circular(u64),
    #[error("line {0}: the anchor `&{1}` is given again, and then used; give each a name of its own")]
    Reused(u64, String),
}

enum Event {
    Scalar(Option<String>, usize),
    Open(Option<String>),
    Close,
    Alias(String),
    Other,
}

struct Parser<'a>(Box<MaybeUninit<sys::yaml_parser_t>>, PhantomData<&'a str>);

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Option<Self> {
        let mut parser = Box::<sys::yaml_parser_t>::new_uninit();
        // SAFETY: the parser lies in a box, so it never moves, and it cannot outlive the text that it points into.
        unsafe {
            (!sys::yaml_parser_initialize(parser.as_mut_ptr()).fail).then_some(())?;
            sys::yaml_parser_set_encoding(parser.as_mut_ptr(), sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(parser.as_mut_ptr(), text.as_ptr(), text.len() as u64);
        }
        Some(Self(parser, PhantomData))
    }

    /// With its line. `None` at the end, or at a mistake, which the reader will name.
    fn next(&mut self) -> Option<(Event, u64)> {
        let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. The event is read only if it was filled, each member of its union only
        // for its own type, and before it is freed. An anchor is null, or ends with a zero.
        unsafe {
            (!sys::yaml_parser_parse(self.0.as_mut_ptr(), raw.as_mut_ptr()).fail).then_some(())?;
            let name = |at: *mut u8| (!at.is_null()).then(|| CStr::from_ptr(at.cast()).to_string_lossy().into_owned());
            let sys::yaml_event_t { type_, data, start_mark, .. } = raw.assume_init_ref();
            let line = start_mark.line + 1;
            let event = match *type_ {
                sys::YAML_SCALAR_EVENT => Some(Event::Scalar(name(data.scalar.anchor), data.scalar.length as usize)),
                sys::YAML_SEQUENCE_START_EVENT => Some(Event::Open(name(data.sequence_start.anchor))),
                sys::YAML_MAPPING_START_EVENT => Some(Event::Open(name(data.mapping_start.anchor))),
                sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => Some(Event::Close),
                sys::YAML_ALIAS_EVENT => name(data.alias.anchor).map(Event::Alias),
                sys::YAML_STREAM_END_EVENT | sys::YAML_NO_EVENT => None,
                _ => Some(Event::Other),
            };
            sys::yaml_event_delete(raw.as_mut_ptr());
            Some((event?, line))
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: it was initialised, and is not used again.
        unsafe { sys::yaml_parser_delete(self.0.as_mut_ptr()) }
    }
}

#[derive(Default)]
struct Anchors {
    /// Each name's number. As in the reader, that is how many names there were, so a name that is given again shares
    /// its number with the next anchor, and the reader would take that one's value for it.
    numbers: HashMap<String, usize>,
    values: HashMap<usize, Anchored>,
}

struct Anchored {
    name: String,
    /// `None` until its end.
    bytes: Option<usize>,
    is_used: bool,
}

impl Anchors {
    fn begin(&mut self, name: String, bytes: Option<usize>, line: u64) -> Result<usize, Excess> {
        let number = self.numbers.len();
        self.numbers.insert(name.clone(), number);
        match self.values.insert(number, Anchored { name, bytes, is_used: false }) {
            Some(replaced) if replaced.is_used => Err(Excess::Reused(line, replaced.name)),
            _ => Ok(number),
        }
    }

    fn bytes_of(&mut self, name: String, line: u64) -> Result<usize, Excess> {
        let Some(value) = self.numbers.get(&name).and_then(|number| self.values.get_mut(number)) else { return Ok(0) };
        value.is_used = true;
        if value.name == name { value.bytes.ok_or(Excess::Circular(line)) } else { Err(Excess::Reused(line, name)) }
    }
}

pub(crate) fn check(text: &str) -> Result<(), Excess> {
    let Some(mut parser) = Parser::new(text) else { return Ok(()) };
    let mut anchors = Anchors::default();
    // For each collection that is open, its anchor and the bytes before it.
    let mut open = Vec::new();
    let mut bytes = 0;
    let mut aliased = 0;
    while let Some((event, line)) = parser.next() {
        match event {
            Event::Scalar(anchor, length) => {
                let own = length.max(BYTES_PER_VALUE);
                anchor.map(|name| anchors.begin(name, Some(own), line)).transpose()?;
                bytes += own;
            }
            Event::Open(_) if open.len() == DEEPEST => return Err(Excess::TooDeep(line)),
            Event::Open(anchor) => {
                open.push((anchor.map(|name| anchors.begin(name, None, line)).transpose()?, bytes));
                bytes += BYTES_PER_VALUE;
            }
            Event::Close => {
                if let Some((Some(number), before)) = open.pop() {
                    anchors.values.entry(number).and_modify(|value| value.bytes = Some(bytes - before));
                }
            }
            Event::Alias(name) => {
                let repeated = anchors.bytes_of(name, line)?;
                bytes += repeated;
                aliased += repeated;
                if aliased > MOST_ALIASED_BYTES {
                    return Err(Excess::TooLarge(line));
                }
            }
            Event::Other => {}
        }
    }
    Ok(())
}
