//! Evaluates untrusted rules: JavaScript, Rego, a decision table or any WebAssembly component that exports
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
mod built_in;
mod cache;
mod call;
mod compiler;
mod digest;
mod disk;
mod engine;
mod engines;
mod error;
mod footprint;
mod fork;
mod guest;
pub mod hosting;
mod idle;
mod image;
mod limits;
mod manifest;
mod nesting;
mod operators;
mod options;
mod outputs;
mod outside;
mod overlay;
mod package;
mod project;
mod projection;
mod reader;
mod rewind;
mod rule;
mod runtime;
mod sandbox;
mod schema;
mod signing;
mod skim;
mod slots;
mod source;
mod table;
mod tag_set;
mod test_file;
pub mod testing;
mod wasi;
mod wrapper;
mod yaml;
mod yaml_limits;

/// The first name of [`ContextReader`].
pub use call::ContextReader as Context;
pub use call::{Call, ContextReader, CoveredLine, Evaluation, Lookup, parse_instant};
pub use error::{Error, Place};
pub use limits::{Ceilings, Limits};
pub use manifest::Manifest;
pub use options::Options;
pub use package::Package;
pub use pointsman_base::ErrorKind;
pub use pointsman_fields::{Field, FieldType};
pub use pointsman_tables::Hit;
pub use rule::Rule;
pub use sandbox::Sandbox;
pub use schema::Schema;
pub use signing::{PublicKey, SecretKey};
pub use source::{Language, Source};
pub use tag_set::TagSet;
