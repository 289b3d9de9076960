//! What an earlier release stored opens whole today.

mod from_c5d7135;
mod from_e5767cc;
