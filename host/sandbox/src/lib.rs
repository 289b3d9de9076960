//! Evaluates untrusted rules: JavaScript, Rego or any WebAssembly component that exports
//! `evaluate(scope, data) -> list<string>`.
//!
//! An evaluation is a pure function of rule, scope, data, instant and seed. It starts from pristine
//! state, runs under [`Limits`], and uses exactly the same fuel every time.
//!
//! ```
//! use pointsman_sandbox::{Call, Sandbox, Source};
//!
//! let source = Source::javascript("input.total > data.limit ? ['review'] : ['ship']");
//! let rule = Sandbox::new()?.load(&source)?;
//! let call = Call::new(r#"{"total": 900}"#).data(r#"{"limit": 500}"#);
//! assert_eq!(rule.tags(&call).outcome?, ["review"]);
//! # Ok::<(), pointsman_sandbox::Error>(())
//! ```

mod abi;
mod cache;
mod call;
mod engine;
mod error;
mod guest;
mod idle;
mod image;
mod limits;
mod manifest;
mod operators;
mod overlay;
mod package;
mod project;
mod projection;
mod rewind;
mod rule;
mod runtime;
mod sandbox;
mod signing;
mod skim;
mod slots;
mod source;
pub mod testing;
mod wasi;
mod wrapper;

pub use call::{Call, Context, CoveredLine, Evaluation, Lookup, parse_instant};
pub use error::{Error, ErrorKind, Place};
pub use limits::{Ceilings, Limits};
pub use manifest::Manifest;
pub use package::Package;
pub use pointsman_fields::{Field, FieldType};
pub use rule::{Outcome, Rule};
pub use sandbox::{Options, Sandbox};
pub use signing::{PublicKey, SecretKey};
pub use source::{Language, Source};
