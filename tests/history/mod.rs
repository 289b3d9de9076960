//! Past calls and runs: finding, explaining and erasing them, and what a change would do to them.

mod effect;
mod erasure;
mod explaining;
mod finding;
mod following;
mod scope_files;

use serde_json::{Value, json};

/// A claim for the example's policy.
fn claim(kind: &str, amount: u32) -> Value {
    json!({"kind": kind, "amount": amount, "receipt": true, "claims_this_month": 1})
}
