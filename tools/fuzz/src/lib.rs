//! The parsers that run outside the sandbox. `make fuzz` tries to break them, and `make bench` gives them large inputs.

mod archives;
mod parsing;
mod samples;

use anyhow::{Context, Result};

/// One parser, with what follows it before any rule runs.
pub struct Parser {
    /// Its name in `make fuzz ONLY=…`.
    pub name: &'static str,
    /// How many items a large input of real users has, and what they are.
    pub usual: (usize, &'static str),
    /// A sound input of so many items. Where it has several parts, a zero byte stands between them.
    pub sample: fn(usize) -> Result<Vec<u8>>,
    /// Makes an archive of an input's parts, as a fuzzer would never get its checksums right.
    pub pack: fn(&[u8]) -> Result<Vec<u8>>,
    /// It panics if the parser breaks a promise.
    pub parse: fn(&[u8]) -> Result<()>,
}

const fn plain(
    name: &'static str,
    usual: (usize, &'static str),
    sample: fn(usize) -> Result<Vec<u8>>,
    parse: fn(&[u8]) -> Result<()>,
) -> Parser {
    Parser { name, usual, sample, pack: |input| Ok(input.to_vec()), parse }
}

/// Every parser that runs outside the sandbox.
pub static PARSERS: [Parser; 12] = [
    plain("json", (10_000, "orders"), samples::json, parsing::json),
    plain("yaml", (5_000, "orders"), samples::yaml, parsing::yaml),
    plain("package", (1_000, "modules"), samples::package, parsing::package),
    plain("source", (1_000, "members in its schema"), samples::source, parsing::source),
    Parser { pack: archives::bundle, ..plain("bundle", (1_000, "files"), samples::bundle, parsing::bundle) },
    plain("schema", (1_000, "members"), samples::schema, parsing::schema),
    plain("csv", (2_000, "rows"), samples::csv, parsing::csv),
    Parser { pack: archives::workbook, ..plain("workbook", (2_000, "rows"), samples::workbook, parsing::workbook) },
    plain("flow", (1_000, "nodes"), samples::flow, parsing::flow),
    plain("canvas", (1_000, "nodes"), samples::canvas, parsing::canvas),
    plain("path", (10_000, "orders to search"), samples::path, parsing::path),
    plain("times", (1_000, "durations and instants"), samples::times, parsing::times),
];

impl Parser {
    /// The error lists the names.
    pub fn named(name: &str) -> Result<&'static Self> {
        let names = || format!("the parsers are {:?}", PARSERS.each_ref().map(|parser| parser.name));
        PARSERS.iter().find(|parser| parser.name == name).with_context(names)
    }
}
