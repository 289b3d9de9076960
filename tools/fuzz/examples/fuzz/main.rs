//! Fuzzes the parser that `$PARSER` names. A refusal is fine; a panic, a hang or a flood of memory is a finding.

#![no_main]

mod trees;

use std::sync::LazyLock;

use pointsman_fuzz::Parser;

static PARSER: LazyLock<&Parser> = LazyLock::new(|| {
    Parser::named(&std::env::var("PARSER").unwrap_or_default()).unwrap_or_else(|why| {
        eprintln!("{why}");
        std::process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop((PARSER.pack)(input).and_then(|file| (PARSER.parse)(&file))));

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], length: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let changed = (random.u8(..4) > 0).then(|| trees::change(&buffer[..length], &mut random)).flatten();
    match changed.filter(|changed| changed.len() <= most) {
        Some(changed) => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, length, most),
    }
});
