//! The engines that `make guests` builds, as zstd-compressed components. For `pointsman-sandbox` only.

/// Javy's QuickJS.
pub static JAVASCRIPT: &[u8] = include_bytes!("js.wasm.zst");

/// Our Rego compiler and machine.
pub static REGO: &[u8] = include_bytes!("rego.wasm.zst");

/// Our engine for decision tables and their formulas.
pub static TABLE: &[u8] = include_bytes!("table.wasm.zst");

/// Follows imports, removes TypeScript's types, and finds what JavaScript reads of its scope.
pub static READER: &[u8] = include_bytes!("reader.wasm.zst");
