//! A package's code: an engine, unchanged, with a tiny component that hands it one rule's source.

use std::fmt::Write;

use pointsman_base::{json, room};
use wasm_encoder::{ComponentBuilder, ComponentExportKind};
use wasmparser::{Parser, Payload};

use crate::abi::NO_CONTEXT;
use crate::{Error, Source, abi};

const PAGE: usize = 64 << 10;
/// The provider's memory holds the two results, then the refusal, then the program.
const REFUSAL_AT: usize = 24;
/// Wrapping a source makes this many times its length in copies, some of them escaped.
const WRAPPING: usize = 10;

pub(crate) fn wrap(engine: &[u8], source: &Source) -> Result<Vec<u8>, Error> {
    let provider = provider(&source.to_json()?).map_err(|error| Error::component(error.to_string()))?;
    let mut package = ComponentBuilder::default();
    let provider = package.component_raw(None, &provider);
    let engine = package.component_raw(None, engine);
    let host = package.instantiate(None, provider, [] as [(&str, _, _); 0]);
    let rule = package.instantiate(None, engine, [(abi::HOST, ComponentExportKind::Instance, host)]);
    for (name, kind) in [("evaluate", ComponentExportKind::Func), (abi::DETAILS, ComponentExportKind::Instance)] {
        let item = package.alias_export(rule, name, kind);
        package.export(name, kind, item, None);
    }
    Ok(package.finish())
}

/// The engine and source of a package, but only if wrapping them again gives the very same bytes.
/// Then running the two apart does what a stock wasmtime would do with the whole.
pub(crate) fn unwrap(code: &[u8]) -> Option<(&[u8], Source)> {
    let mut source = None;
    let mut components = 0;
    for payload in Parser::new(0).parse_all(code) {
        match payload.ok()? {
            Payload::DataSection(segments) => {
                let text = segments.into_iter().last()?.ok()?.data;
                room::need(|| json::parsed_size(text) + WRAPPING * text.len()).ok()?;
                source = serde_json::from_slice(text).ok();
            }
            Payload::ComponentSection { unchecked_range, .. } if components == 1 => {
                let engine = code.get(unchecked_range)?;
                let source = source?;
                return (wrap(engine, &source).ok()? == code).then_some((engine, source));
            }
            Payload::ComponentSection { .. } => components += 1,
            _ => {}
        }
    }
    None
}

/// Implements the engine's `host` interface: it has the program, and neither a log nor a context.
fn provider(program: &str) -> Result<Vec<u8>, wat::Error> {
    let program_at = REFUSAL_AT + NO_CONTEXT.len();
    let scratch_at = program_at + program.len();
    let words = [program_at, program.len(), 1, REFUSAL_AT, NO_CONTEXT.len(), 0];
    let head = words.iter().flat_map(|word| (*word as u32).to_le_bytes()).chain(NO_CONTEXT.bytes());
    let head = escaped(head);
    let program = escaped(program.bytes());
    let pages = scratch_at / PAGE + 1;
    wat::parse_str(format!(
        r#"(component
          (core module
            (memory (export "memory") {pages})
            (data (i32.const 0) "{head}")
            (data (i32.const {program_at}) "{program}")
            ;; Arguments are never read, so they all go to one place, made large enough.
            (func (export "realloc") (param i32 i32 i32 i32) (result i32) (local i32)
              (local.set 4 (i32.sub
                (i32.add (i32.shr_u (local.get 3) (i32.const 16)) (i32.add (i32.const {pages}) (i32.const 1)))
                (memory.size)))
              (if (i32.gt_s (local.get 4) (i32.const 0)) (then (drop (memory.grow (local.get 4)))))
              (i32.const {scratch_at}))
            (func (export "program") (result i32) (i32.const 0))
            (func (export "log") (param i32 i32) (result i32) (i32.const 0))
            (func (export "lookup") (param i32 i32) (result i32) (i32.const 8)))
          (core instance (instantiate 0))
          (alias core export 0 "memory" (core memory))
          (alias core export 0 "realloc" (core func))
          (func (export "program") (result string)
            (canon lift (core func 0 "program") (memory 0)))
          (func (export "log") (param "line" string) (result bool)
            (canon lift (core func 0 "log") (memory 0) (realloc 0)))
          (func (export "lookup") (param "path" string) (result (result string (error string)))
            (canon lift (core func 0 "lookup") (memory 0) (realloc 0))))"#
    ))
}

fn escaped(bytes: impl Iterator<Item = u8>) -> String {
    bytes.fold(String::new(), |mut text, byte| {
        _ = write!(text, "\\{byte:02x}");
        text
    })
}
