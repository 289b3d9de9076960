//! `finish-engine LINKED.wasm OUT.wasm.zst`: turns a freshly linked engine into the component that ships.
//!
//! It closes the module's imports, runs `initialize`, makes the resulting memory the initial one, and
//! wraps and compresses the whole.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use walrus::ir::Value;
use walrus::{ConstExpr, DataKind, ExportItem, ImportKind, Module, ModuleConfig};
use wasmtime::{Engine, Linker, Store};

const PAGE: usize = 64 * 1024;
/// Spare heap, so that an ordinary call never has to grow its memory.
const SPARE_PAGES: usize = 17;
/// A run of zeros shorter than this is not worth a new data segment.
const SEGMENT_GRAIN: usize = 256;

fn main() -> Result<()> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [linked, output] => finish(linked, output),
        [flag, linked, output] if flag == "--plain" => adapt(linked, output),
        _ => bail!("usage: finish-engine [--plain] LINKED.wasm OUT"),
    }
}

/// What `wasm-tools component new` does, for the example rule.
fn adapt(linked: &str, output: &str) -> Result<()> {
    let adapter = wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER;
    let encoder = wit_component::ComponentEncoder::default().module(&fs::read(linked)?)?;
    Ok(fs::write(output, encoder.adapter("wasi_snapshot_preview1", adapter)?.validate(true).encode()?)?)
}

fn finish(linked: &str, output: &str) -> Result<()> {
    let mut config = ModuleConfig::new();
    config.generate_name_section(false).generate_producers_section(false);
    let mut module = config.parse_file(linked).with_context(|| format!("reading {linked}"))?;
    close_imports(&mut module)?;
    let memory = initialized_memory(&module.emit_wasm())?;

    // Emitting takes the custom sections, so start again from the linked module.
    let mut module = config.parse_file(linked)?;
    close_imports(&mut module)?;
    start_from(&mut module, &memory)?;
    drop_private_exports(&mut module);
    let mut encoder = wit_component::ComponentEncoder::default().module(&module.emit_wasm())?.validate(true);
    let component = encoder.encode()?;
    let compressed = zstd::bulk::compress(&component, 19)?;
    fs::write(output, &compressed)?;
    println!("{output}: {} bytes, {} compressed", component.len(), compressed.len());
    Ok(())
}

/// Makes the custom section `cold` a passive segment, and the import `cold.read` a copy out of that. So it takes no
/// room in an instance's memory. The segment is never dropped, and so is no state.
fn link_cold_data(module: &mut Module) -> Result<()> {
    let Ok(read) = module.imports.get_func("cold", "read") else { return Ok(()) };
    let section = module.customs.remove_raw("cold").context("there is no section `cold` to read")?;
    let segment = module.data.add(DataKind::Passive, section.data);
    let memory = module.get_memory_id()?;
    module.replace_imported_func(read, |(body, arguments)| {
        arguments.iter().fold(body, |body, local| body.local_get(*local)).memory_init(memory, segment);
    })?;
    Ok(())
}

/// Points each import but ours at the export `wasi_<name>`, or at a trap if there is none.
fn close_imports(module: &mut Module) -> Result<()> {
    link_cold_data(module)?;
    let foreign = module.imports.iter().filter(|import| !import.module.starts_with("pointsman:"));
    let foreign: Vec<_> = foreign.map(|import| (import.name.clone(), import.kind.clone())).collect();
    for (name, kind) in foreign {
        let ImportKind::Function(function) = kind else { bail!("`{name}` is no function") };
        let stand_in = module.exports.get_func(format!("wasi_{name}")).ok();
        module.replace_imported_func(function, |(body, arguments)| {
            match stand_in {
                Some(stand_in) => arguments.iter().fold(body, |body, local| body.local_get(*local)).call(stand_in),
                None => body.unreachable(),
            };
        })?;
    }
    Ok(())
}

fn initialized_memory(wasm: &[u8]) -> Result<Vec<u8>> {
    let engine = Engine::default();
    let module = wasmtime::Module::new(&engine, wasm)?;
    let mut linker = Linker::new(&engine);
    linker.define_unknown_imports_as_traps(&module)?;
    let mut store = Store::new(&engine, ());
    let instance = linker.instantiate(&mut store, &module)?;
    instance.get_typed_func::<(), ()>(&mut store, "initialize")?.call(&mut store, ())?;
    let memory = instance.get_memory(&mut store, "memory").context("no memory is exported")?;
    Ok(memory.data(&store).to_vec())
}

fn start_from(module: &mut Module, snapshot: &[u8]) -> Result<()> {
    // Memory is then the whole state: the stack pointer is back at its start between calls.
    let mutable: Vec<_> = module.globals.iter().filter(|global| global.mutable).collect();
    let [stack_pointer] = mutable[..] else { bail!("a global other than the stack pointer is mutable") };
    let walrus::GlobalKind::Local(ConstExpr::Value(Value::I32(stack_top))) = stack_pointer.kind else {
        bail!("the stack pointer has no constant start");
    };
    let stack_top = usize::try_from(stack_top)?;

    let memory = module.get_memory_id()?;
    for segment in std::mem::take(&mut module.memories.get_mut(memory).data_segments).iter() {
        let DataKind::Active { offset: ConstExpr::Value(Value::I32(offset)), .. } = module.data.get(*segment).kind
        else {
            bail!("a data segment has no constant offset");
        };
        ensure!(usize::try_from(offset)? >= stack_top, "the stack must come first, so that overflowing it traps");
        module.data.delete(*segment);
    }
    let is_blank = |chunk: &[u8]| chunk.iter().all(|byte| *byte == 0);
    let chunks: Vec<_> = snapshot[stack_top..].chunks(SEGMENT_GRAIN).collect();
    let mut offset = stack_top;
    for run in chunks.chunk_by(|left, right| is_blank(left) == is_blank(right)) {
        let bytes = run.concat();
        let start = ConstExpr::Value(Value::I32(i32::try_from(offset)?));
        offset += bytes.len();
        if !is_blank(&bytes) {
            let segment = module.data.add(DataKind::Active { memory, offset: start }, bytes);
            module.memories.get_mut(memory).data_segments.insert(segment);
        }
    }
    let used_pages = snapshot.iter().rposition(|byte| *byte != 0).unwrap_or(0) / PAGE + 1;
    module.memories.get_mut(memory).initial = (used_pages + SPARE_PAGES).max(snapshot.len() / PAGE) as u64;
    Ok(())
}

fn drop_private_exports(module: &mut Module) {
    // An instance is rewound or dropped after `run`, and each call into it costs the host more than a small rule does.
    let frees_a_report = |name: &str| name.starts_with("cabi_post_") && name.ends_with("#run");
    let is_public = |name: &str| {
        name.starts_with("pointsman:") || name.starts_with("cabi_") && !frees_a_report(name) || name == "evaluate"
    };
    let private = module
        .exports
        .iter()
        .filter(|export| !matches!(export.item, ExportItem::Memory(_)) && !is_public(&export.name));
    for export in private.map(walrus::Export::id).collect::<Vec<_>>() {
        module.exports.delete(export);
    }
    walrus::passes::gc::run(module);
}
