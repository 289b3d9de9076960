//! The settings of wasmtime that shape native code. The build script reads this file too, so that its code fits.

use wasmtime::Config;

pub(crate) fn for_rules(is_windows: bool) -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).epoch_interruption(true);
    // The same answer on every processor.
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.wasm_memory64(false);
    // Nothing reads these, and they make loading and trapping slower.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    config.native_unwind_info(is_windows);
    config
}
