//! A peer that answers only to say that it failed.

use crate::run::{Cause, Input};

/// What a run hears of it, live or from a mock.
pub fn input(subject: &str, why: &str) -> Input {
    Input::Failed(Cause::Crashed, format!("`{subject}` failed: {why}"))
}

/// The peer's own words in such an input.
pub fn words_in(input: &Input) -> Option<&str> {
    let Input::Failed(Cause::Crashed, message) = input else { return None };
    Some(message.split_once("` failed: ")?.1)
}
