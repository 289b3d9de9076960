//! Fuzzes the parser that `$PARSER` names. A refusal is fine; a panic, a hang or a flood of memory is a finding.

#![no_main]

use std::sync::LazyLock;

use pointsman_fuzz::Parser;

static PARSER: LazyLock<&Parser> = LazyLock::new(|| {
    Parser::named(&std::env::var("PARSER").unwrap_or_default()).unwrap_or_else(|why| {
        eprintln!("{why}");
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop((PARSER.pack)(input).and_then(|file| (PARSER.parse)(&file))));
