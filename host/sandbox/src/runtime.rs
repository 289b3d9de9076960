//! wasmtime, set up for rules.

use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::Error;
use crate::slots::Slots;

/// What one component may hold. Those that Python's and JavaScript's toolchains make fit well.
pub(crate) const MEMORIES: u32 = 4;
pub(crate) const TABLES: u32 = 8;
pub(crate) const TABLE_ELEMENTS: usize = 100_000;
pub(crate) const CORE_INSTANCES: u32 = 128;

const POOLED_SLOTS: u32 = 64;
const KEPT_INSTANCES: u32 = 32;
/// The instances that run, and those that the two engines keep. Each has one memory and two tables.
const INSTANCES: u32 = POOLED_SLOTS + 2 * KEPT_INSTANCES;
/// Where address space is scarce, each instance reserves this, and few run at once.
const FRUGAL_RESERVATION: u64 = 80 << 20;
const FRUGAL_SLOTS: u32 = 8;

pub(crate) struct Runtime {
    pub(crate) engine: Engine,
    pub(crate) slots: Slots,
    pub(crate) stack: usize,
    pub(crate) fast_paths: bool,
    /// How many idle instances each built-in engine may keep.
    pub(crate) kept_instances: usize,
}

impl Runtime {
    pub(crate) fn start(stack: usize, fast_paths: bool) -> Result<Self, Error> {
        // The pool is tried even where it will not be used, as that shows whether addresses are scarce.
        let pooled = Engine::new(common(stack).allocation_strategy(pool()));
        let uses_pool = pooled.is_ok() && (cfg!(not(target_os = "linux")) || data_limit().is_none());
        let kept_instances = if uses_pool && fast_paths { KEPT_INSTANCES as usize } else { 0 };
        let (engine, slots) = match pooled {
            Ok(engine) if uses_pool => Ok((engine, POOLED_SLOTS)),
            // An idle slot of the pool keeps the addresses of its last call's memory, and on Linux `ulimit -d` counts those.
            Ok(_) => Engine::new(&common(stack)).map(|engine| (engine, POOLED_SLOTS)),
            // The pool reserves a terabyte of addresses, which `ulimit -v` and some kernels refuse.
            Err(_) => Engine::new(&frugal(stack)).map(|engine| (engine, FRUGAL_SLOTS)),
        }
        .map_err(|error| Error::input(format!("wasmtime cannot start: {error:#}")))?;
        let slots = Slots::new(engine.clone(), slots);
        Ok(Self { engine, slots, stack, fast_paths, kept_instances })
    }
}

/// The bytes that `ulimit -d` allows this process, if it sets a limit.
pub fn data_limit() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::Data).current;
    #[cfg(not(unix))]
    None
}

fn common(stack: usize) -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).epoch_interruption(true);
    config.max_wasm_stack(stack).async_stack_size(stack);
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

fn frugal(stack: usize) -> Config {
    let mut config = common(stack);
    config.memory_reservation(FRUGAL_RESERVATION).memory_reservation_for_growth(FRUGAL_RESERVATION);
    config.memory_guard_size(64 << 10);
    config
}
