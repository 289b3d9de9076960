//! Time zones and layouts of dates, which lie outside the instance's memory: a rule pays only for those that it reads.
//!
//! `finish-engine` makes the section a passive data segment, and `read` a copy out of that.

use std::cmp::Ordering;
use std::ops::Range;

include!("cold_format.rs");

macro_rules! archive {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/cold.bin"))
    };
}

#[allow(dead_code, reason = "marked as used, it would be in the memory too")]
#[unsafe(link_section = "cold")]
static ARCHIVE: [u8; archive!().len()] = *archive!();

#[link(wasm_import_module = "cold")]
unsafe extern "C" {
    #[link_name = "read"]
    fn cold_read(to: *mut u8, from: usize, length: usize);
}

fn fill(buffer: &mut [u8], from: usize) {
    // SAFETY: it writes the buffer's length to the buffer, or traps if the archive ends first.
    unsafe { cold_read(buffer.as_mut_ptr(), from, buffer.len()) }
}

pub fn array<const N: usize>(from: usize) -> [u8; N] {
    let mut bytes = [0; N];
    fill(&mut bytes, from);
    bytes
}

fn number(from: usize) -> usize {
    usize::from_le_bytes(array(from))
}

/// Where a key's value lies.
pub fn find(key: &str) -> Option<Range<usize>> {
    let mut wanted = [0; KEY_BYTES];
    wanted.get_mut(..key.len()).filter(|_| !key.contains('\0'))?.copy_from_slice(key.as_bytes());
    let mut candidates = 0..number(0);
    while !candidates.is_empty() {
        let middle = candidates.start.midpoint(candidates.end);
        let entry = size_of::<u32>() + middle * ENTRY_BYTES;
        match array(entry).cmp(&wanted) {
            Ordering::Less => candidates.start = middle + 1,
            Ordering::Greater => candidates.end = middle,
            Ordering::Equal => {
                let start = number(entry + KEY_BYTES);
                return Some(start..start + number(entry + KEY_BYTES + size_of::<u32>()));
            }
        }
    }
    None
}

pub fn get(key: &str) -> Option<Vec<u8>> {
    let place = find(key)?;
    let mut value = vec![0; place.len()];
    fill(&mut value, place.start);
    Some(value)
}
