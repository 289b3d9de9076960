//! wasmtime, set up for rules.

use std::path::PathBuf;

use wasmtime::component::Component;
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::slots::Slots;
use crate::{Error, Limits, Options, cache};

/// What one component may hold. Those that Python's and JavaScript's toolchains make fit well.
pub(crate) const MEMORIES: u32 = 4;
pub(crate) const TABLES: u32 = 8;
pub(crate) const TABLE_ELEMENTS: usize = 100_000;
pub(crate) const CORE_INSTANCES: u32 = 128;

const POOLED_SLOTS: u32 = 64;
const KEPT_INSTANCES: u32 = 32;
/// Those that run, and those that the two engines keep, which have one memory and two tables each.
const INSTANCES: u32 = POOLED_SLOTS + 2 * KEPT_INSTANCES;
/// Where address space is scarce, each instance reserves this, and few run at once.
const FRUGAL_RESERVATION: u64 = 80 << 20;
const FRUGAL_SLOTS: u32 = 8;

pub(crate) struct Runtime {
    pub(crate) engine: Engine,
    pub(crate) slots: Slots,
    pub(crate) limits: Limits,
    pub(crate) fast_paths: bool,
    /// How many idle instances each built-in engine may keep.
    pub(crate) kept_instances: usize,
    cache: Option<PathBuf>,
    on_compile: fn(&str),
    compile_apart: Option<crate::sandbox::CompileApart>,
}

impl Runtime {
    pub(crate) fn start(options: &Options) -> Result<Self, Error> {
        let pooled = Engine::new(common(&options.limits).allocation_strategy(pool()));
        let kept_instances = if pooled.is_ok() && options.fast_paths { KEPT_INSTANCES as usize } else { 0 };
        let (engine, slots) = match pooled {
            Ok(engine) => Ok((engine, POOLED_SLOTS)),
            // The pool reserves a terabyte of addresses, which `ulimit -v` and some kernels refuse.
            Err(_) => Engine::new(&frugal(&options.limits)).map(|engine| (engine, FRUGAL_SLOTS)),
        }
        .map_err(|error| Error::input(format!("wasmtime cannot start: {error:#}")))?;
        let slots = Slots::start(engine.clone(), slots)
            .map_err(|error| Error::input(format!("the timeout thread cannot start: {error}")))?;
        let limits = options.limits.clone();
        let cache = options.cache.clone();
        Ok(Self {
            engine,
            slots,
            limits,
            fast_paths: options.fast_paths,
            kept_instances,
            cache,
            on_compile: options.on_compile,
            compile_apart: options.compile_apart.clone(),
        })
    }

    /// Native code for a component that a user gave.
    pub(crate) fn compile_foreign(&self, what: &str, bytes: &[u8]) -> Result<Component, Error> {
        let digest = crate::package::sha256_hex(bytes);
        let Some(compile_apart) = &self.compile_apart else { return self.compile(what, &digest, || Ok(bytes)) };
        let from_cache =
            || self.compile::<&[u8]>(what, &digest, || Err(Error::component("its native code is not in the cache")));
        from_cache().or_else(|_| compile_apart(bytes).map_err(Error::component).and_then(|()| from_cache()))
    }

    /// Native code for the component that `digest` names; `bytes` is called only if none is cached.
    pub(crate) fn compile<B: AsRef<[u8]>>(
        &self,
        what: &str,
        digest: &str,
        bytes: impl FnOnce() -> Result<B, Error>,
    ) -> Result<Component, Error> {
        let entry = self.cache.as_deref().and_then(|folder| cache::Entry::new(folder, &self.engine, digest));
        let cached = || entry.as_ref()?.load(&self.engine);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let bytes = bytes()?;
        let is_slow = bytes.as_ref().len() > 256 << 10;
        if is_slow {
            let plan = match entry {
                Some(_) => "once; later runs load it from the cache",
                None => "again, as there is no private cache folder (POINTSMAN_CACHE)",
            };
            (self.on_compile)(&format!("compiling {what} to native code {plan}"));
        }
        let _lock = entry.as_ref().filter(|_| is_slow).and_then(cache::Entry::lock);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let component = Component::from_binary(&self.engine, bytes.as_ref())
            .map_err(|error| Error::component(format!("the component is refused: {error:#}")))?;
        if let Some(Err(error)) = entry.as_ref().map(|entry| entry.store(&component)) {
            (self.on_compile)(&format!("the native code of {what} cannot be cached: {error}"));
        }
        Ok(component)
    }
}

fn common(limits: &Limits) -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).epoch_interruption(true);
    config.max_wasm_stack(limits.stack).async_stack_size(limits.stack);
    // The same answer on every processor.
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.wasm_memory64(false);
    // Nothing reads these, and they make loading and trapping slower.
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    config.native_unwind_info(cfg!(windows));
    config
}

fn pool() -> InstanceAllocationStrategy {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(INSTANCES)
        .max_core_instances_per_component(CORE_INSTANCES)
        .total_core_instances(INSTANCES * CORE_INSTANCES)
        .max_core_instance_size(8 << 20)
        .max_component_instance_size(16 << 20)
        .max_memories_per_module(MEMORIES)
        .max_memories_per_component(MEMORIES)
        .total_memories(POOLED_SLOTS * MEMORIES + 2 * KEPT_INSTANCES)
        .max_tables_per_module(TABLES)
        .max_tables_per_component(TABLES)
        .total_tables(POOLED_SLOTS * TABLES + 4 * KEPT_INSTANCES)
        .table_elements(TABLE_ELEMENTS)
        .table_keep_resident(64 << 10);
    // Without the scan, keeping pages resident means clearing all of them, dirty or not.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(256 << 10);
    }
    InstanceAllocationStrategy::Pooling(pool)
}

fn frugal(limits: &Limits) -> Config {
    let mut config = common(limits);
    config.memory_reservation(FRUGAL_RESERVATION).memory_reservation_for_growth(FRUGAL_RESERVATION);
    config.memory_guard_size(64 << 10);
    config
}
