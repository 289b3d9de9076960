//! The kinds of rule, and the one loader that makes a rule of named bytes.
//!
//! [`Files`] are the named bytes, on the disk or in memory. [`RuleKind`] says what a name stands for.
//! [`Sandbox::read`] turns files into [`RuleCode`], which is what a registry or a record stores, and
//! [`Sandbox::load_code`] turns that into a [`Rule`].
//!
//! ```
//! use pointsman_rules::{Call, Files, ReadOptions, Sandbox};
//!
//! let files = Files::in_memory([("rates.csv", "total,then tags\n> 500,review\n-,ship")])?;
//! let sandbox = Sandbox::new()?;
//! let rule = sandbox.load_code(&sandbox.read(&files, &["rates.csv"], &ReadOptions::default())?)?;
//! assert_eq!(rule.tags(&Call::new(r#"{"total": 900}"#)).outcome?, ["review"]);
//! # Ok::<(), pointsman_base::Error>(())
//! ```
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod batch;
mod code;
pub mod documents;
mod files;
mod imports;
mod kind;
mod operators;
mod outside;
mod project;
mod reading;
mod rows;
mod rule;
mod sandbox;
pub mod schema;
pub mod table;
pub mod testing;

pub use pointsman_base::Hit;
pub use pointsman_base::{Error, ErrorKind};
pub use pointsman_contract::fields::{Field, FieldType};
pub use pointsman_sandbox::{
    Call, Ceilings, ContextReader, CoveredLine, Evaluation, Language, Limits, Lookup, Manifest, Options, Package,
    PublicKey, SecretKey, Source, TagSet, check_nesting, data_limit, digest_of, parse_instant, short_digest,
};
pub use pointsman_tables::{CellAccount, Entry, SheetAccount, Workbook};

pub use batch::spread;
pub use code::RuleCode;
pub use files::{Files, Snapshot};
pub use kind::RuleKind;
pub use operators::{is_of_the_palette, operator_of};
pub use outside::Bounds;
pub use reading::ReadOptions;
pub use rule::Rule;
pub use sandbox::{Sandbox, package_with_gaps};
pub use schema::Schema;
