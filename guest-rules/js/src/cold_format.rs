// The archive is a count, a sorted entry for each key, and then the values. An entry is its key, padded with zeros, and
// its value's start and length. Numbers are 32 bits, little-endian.
const KEY_BYTES: usize = 40;
const ENTRY_BYTES: usize = KEY_BYTES + 8;
/// Each layout of a date is padded to this.
pub const LAYOUT_BYTES: usize = 48;
