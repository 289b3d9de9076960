//! wasmtime, set up for rules.

use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::slots::Slots;
use crate::{Error, Language, code_settings};

/// What one component may hold. Those that Python's and JavaScript's toolchains make fit well.
pub(crate) const MEMORIES: u32 = 4;
pub(crate) const TABLES: u32 = 8;
pub(crate) const TABLE_ELEMENTS: usize = 100_000;
pub(crate) const CORE_INSTANCES: u32 = 128;

const POOLED_SLOTS: u32 = 64;
const KEPT_INSTANCES: u32 = 32;
/// The idle instances of all the engines. Each has one memory and two tables.
const ALL_KEPT: u32 = Language::ALL.len() as u32 * KEPT_INSTANCES;
const INSTANCES: u32 = POOLED_SLOTS + ALL_KEPT;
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
    let mut config = code_settings::for_rules(cfg!(windows));
    config.max_wasm_stack(stack).async_stack_size(stack);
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
        .total_memories(POOLED_SLOTS * MEMORIES + ALL_KEPT)
        .max_tables_per_module(TABLES)
        .max_tables_per_component(TABLES)
        .total_tables(POOLED_SLOTS * TABLES + 2 * ALL_KEPT)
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
