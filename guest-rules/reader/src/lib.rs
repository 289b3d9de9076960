//! Reads JavaScript and TypeScript for the host: it follows imports, removes types, and finds what a rule reads.
//!
//! It is a component so that no parser ever meets a user's text outside the sandbox. Each call has an instance of its own.

mod disk;
mod link;
mod mentions;
mod module;
mod order;
mod outline;
mod resolve;
mod typescript;
mod wasi;

#[allow(clippy::undocumented_unsafe_blocks, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "reader" });
}

use bindings::exports::pointsman::rule::reading::{Failure, Guest};

struct Reader;

#[unsafe(no_mangle)]
extern "C" fn initialize() {
    wit_bindgen::rt::run_ctors_once();
}

impl Guest for Reader {
    fn link(prefix: String, name: String, text: String, path: Option<String>) -> Result<Option<String>, Failure> {
        let modules = link::link(&prefix, &name, text, path)?;
        Ok(modules.and_then(|modules| serde_json::to_string(&modules).ok()))
    }

    fn mentions(modules: String) -> Option<String> {
        serde_json::to_string(&mentions::of(&serde_json::from_str::<Vec<_>>(&modules).ok()?)).ok()
    }
}

bindings::export!(Reader with_types_in bindings);
