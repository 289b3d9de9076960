//! A compiler and machine for Rego, with OPA's answers. It knows nothing of WebAssembly, so it is tested natively.
//!
//! It is made for an instance that compiles one policy and is rewound after each call: nothing is ever freed, and
//! no limit is checked here. Running out of fuel, memory or stack is a trap, which no `not` or `default` can catch.

mod builtins;
mod compile;
mod error;
mod machine;
mod policy;
mod syntax;
mod value;

pub use compile::entry::{Outcome, tags};
pub use compile::{Goal, Module, Sources, UnusableData};
pub use error::{Error, Place};
pub use policy::{Line, Policy};
pub use value::{EMPTY_OBJECT, Value, json, string};

/// Builds the tables that every policy shares, so that they are in the engine's snapshot.
pub fn initialize() {
    builtins::initialize();
    compile::types::initialize();
}
