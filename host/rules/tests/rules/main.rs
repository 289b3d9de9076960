//! The sandbox's promises, through its public API.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers")]

mod decoding;
mod fast_paths;
mod hostile;
mod isolation;
mod javascript;
mod limits;
mod locales;
mod modules;
mod packages;
mod projection;
mod rego;
mod rego_limits;
mod schemas;

use std::sync::LazyLock;

use pointsman_rules::{Call, Error, Options, Rule, Sandbox, Source};

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new().unwrap());
static PLAIN: LazyLock<Sandbox> = LazyLock::new(|| sandbox_with(|options| options.fast_paths = false));

fn sandbox_with(change: impl FnOnce(&mut Options)) -> Sandbox {
    let mut options = Options::default();
    change(&mut options);
    Sandbox::with_options(options).unwrap()
}

fn js(text: &str) -> Rule {
    SANDBOX.load(&Source::javascript(text)).unwrap()
}

fn tags(source: &Source, scope: &str) -> Result<Vec<String>, Error> {
    SANDBOX.load(source)?.tags(&Call::new(scope)).outcome
}

/// A rule in WAT. `evaluate` returns the address of a (pointer, length) pair that lists (pointer, length) strings.
fn component(items: &str, evaluate: &str) -> Vec<u8> {
    let text = format!(
        r#"(component
          (core module $m
            (memory (export "memory") 2)
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 4096))
            {items}
            (func (export "evaluate") (param i32 i32 i32 i32) (result i32) (local $i i32) {evaluate}))
          (core instance $i (instantiate $m))
          (func (export "evaluate") (param "scope" string) (param "data" string) (result (list string))
            (canon lift (core func $i "evaluate") (memory (core memory $i "memory")) (realloc (core func $i "realloc")))))"#
    );
    wat::parse_str(text).unwrap()
}
