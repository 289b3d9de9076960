//! With the feature `native-engines`, compiles our engines to native code, so that no first call has to.

#[cfg(feature = "native-engines")]
#[path = "src/code_settings.rs"]
mod code_settings;

use std::error::Error;
use std::path::PathBuf;

type Made<T> = Result<T, Box<dyn Error>>;

/// `src/built_in.rs` includes a file of each name. An empty one means that the engine is compiled when it is first used.
const NAMES: [&str; 4] = ["js", "rego", "table", "reader"];

fn main() -> Made<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    for (name, code) in NAMES.into_iter().zip(native_code()?) {
        std::fs::write(folder.join(name).with_extension("cwasm.zst"), code)?;
    }
    Ok(())
}

#[cfg(not(feature = "native-engines"))]
fn native_code() -> Made<[Vec<u8>; NAMES.len()]> {
    Ok(Default::default())
}

#[cfg(feature = "native-engines")]
#[allow(unsafe_code, reason = "wasmtime cannot check a flag of Cranelift's")]
fn native_code() -> Made<[Vec<u8>; NAMES.len()]> {
    use pointsman_engines::{JAVASCRIPT, READER, REGO, TABLE};

    let target = std::env::var("TARGET")?;
    let mut config = code_settings::for_rules(target.contains("windows"));
    // Naming the target keeps out whatever only the building machine's processor has.
    let engine = config.target(&target).and_then(|config| {
        if target.starts_with("x86_64") {
            // SAFETY: wasmtime refuses to load the code on a processor that lacks any of these instructions.
            unsafe { config.cranelift_flag_enable("x86-64-v3") };
        }
        wasmtime::Engine::new(config)
    });
    let Ok(engine) = engine else {
        println!(
            "cargo::warning=this machine cannot make native code for {target}, so engines are compiled at their first use"
        );
        return Ok(Default::default());
    };
    let compile = |packed: &[u8]| -> Made<Vec<u8>> {
        Ok(zstd::bulk::compress(&engine.precompile_component(&zstd::decode_all(packed)?)?, 9)?)
    };
    Ok([compile(JAVASCRIPT)?, compile(REGO)?, compile(TABLE)?, compile(READER)?])
}
