//! Runs untrusted code under limits: JavaScript and Rego in our engines, or any WebAssembly component that exports
//! `evaluate(scope, data) -> list<string>`.
//!
//! An evaluation is a pure function of program, scope, data, instant and seed. It starts from pristine state, runs
//! under [`Limits`], and uses exactly the same fuel every time. This crate knows nothing of files, tables or tests.
//! `pointsman-rules` turns those into a [`Source`], and decides what may be loaded.
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod abi;
mod built_in;
mod cache;
mod call;
mod canary;
mod code_settings;
mod compiler;
mod digest;
mod engine;
mod engines;
mod executor;
mod faults;
mod footprint;
mod fork;
mod guest;
mod idle;
mod image;
mod limits;
mod manifest;
mod nesting;
mod options;
mod overlay;
mod package;
mod program;
mod projection;
mod reader;
mod residence;
mod rewind;
mod runtime;
mod shedding;
mod signing;
mod skim;
mod slots;
mod source;
mod tag_set;
mod wasi;
mod wrapper;

use pointsman_base::{Error, ErrorKind, Place};

pub use call::{Call, ContextReader, CoveredLine, Evaluation, Lookup, parse_instant};
pub use digest::{digest_of, short_digest};
pub use executor::Executor;
pub use guest::{FileKind, Imports};
pub use limits::{Ceilings, Limits};
pub use manifest::Manifest;
pub use nesting::check as check_nesting;
pub use options::Options;
pub use package::Package;
pub use program::Program;
pub use runtime::data_limit;
pub use signing::{PublicKey, SecretKey};
pub use source::{Language, Module, Project, Source, UnusableData};
pub use tag_set::TagSet;
