//! A zone of the IANA database, and what it is called.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::cold;

thread_local! {
    static READ: RefCell<BTreeMap<String, Rc<Zone>>> = const { RefCell::new(BTreeMap::new()) };
}

pub struct Zone {
    key: String,
    rules: TimeZone,
    /// Its canonical name, and then lines of: the second from which it holds, an offset, and the short and long names of
    /// that offset in each locale.
    names: OnceCell<String>,
}

impl Zone {
    pub fn named(name: &str) -> Option<Rc<Self>> {
        let key = name.to_ascii_lowercase();
        READ.with_borrow_mut(|read| {
            if !read.contains_key(&key) {
                let rules = TimeZone::tzif(name, &cold::get(&format!("zone/{key}"))?).ok()?;
                read.insert(key.clone(), Rc::new(Self { key: key.clone(), rules, names: OnceCell::new() }));
            }
            read.get(&key).cloned()
        })
    }

    pub fn offset(&self, instant: Timestamp) -> Offset {
        self.rules.to_offset(instant)
    }

    pub fn canonical_name(&self) -> &str {
        self.names().lines().next().unwrap_or_default()
    }

    /// `width` counts `ZONE_NAMES` from 1. An offset that has no name is given as a number.
    pub fn name(&self, instant: Timestamp, is_british: bool, width: usize) -> String {
        let east = self.offset(instant).seconds();
        let name =
            width.checked_sub(3).and_then(|length| self.word(instant, east, usize::from(is_british) * 2 + length));
        if let Some(name) = name {
            return name.to_owned();
        }
        let sign = if east < 0 { '-' } else { '+' };
        let [hours, minutes, seconds] = [east.abs() / 3600, east.abs() / 60 % 60, east.abs() % 60];
        let text = match (width.is_multiple_of(2), minutes + seconds) {
            (true, _) => format!("GMT{sign}{hours:02}:{minutes:02}"),
            (false, 0) => format!("GMT{sign}{hours}"),
            (false, _) => format!("GMT{sign}{hours}:{minutes:02}"),
        };
        if seconds == 0 { text } else { format!("{text}:{seconds:02}") }
    }

    fn word(&self, instant: Timestamp, east: i32, column: usize) -> Option<&str> {
        let holding = self.names().lines().rev().find_map(|line| {
            let mut cells = line.split('\t');
            let has_begun = cells.next()?.parse::<i64>().ok()? <= instant.as_second();
            (has_begun && cells.next()?.parse() == Ok(east)).then_some(cells)
        });
        holding?.nth(column).filter(|name| !name.is_empty())
    }

    fn names(&self) -> &str {
        let read = || String::from_utf8(cold::get(&format!("name/{}", self.key))?).ok();
        self.names.get_or_init(|| read().unwrap_or_default())
    }
}
