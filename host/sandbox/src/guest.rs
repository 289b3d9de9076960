//! One instance, from its fresh start to its end, under a budget.

use std::sync::Arc;
use std::time::Instant;

use pointsman_base::room::{self, Loan, Purpose};
use pointsman_base::{Setting, Spelling, pace};
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{ResourceLimiter, Store, StoreContextMut, Trap, UpdateDeadline};

use crate::limits::Budget;
use crate::runtime::{self, Runtime};
use crate::{ContextReader, Error, ErrorKind, Evaluation, abi, slots};

/// The fuel for instantiating and restoring, which the rule's own budget does not pay for.
const SET_UP_FUEL: u64 = 1_000_000_000;
/// Room for the host's own frames, above and below the guest's.
const HOST_STACK: usize = 256 << 10;

/// The files that a module may import. Paths are absolute, with `/` between their parts.
pub trait Imports: Send + Sync {
    /// What a path leads to, through any links.
    fn look(&self, path: &str) -> Option<FileKind>;

    /// The same path without links.
    fn real_path(&self, path: &str) -> Option<String>;

    /// A file's text. An error of the kind `limit` ends the reading, and any other fails only that import.
    fn read(&self, path: &str) -> Result<String, Error>;
}

/// What a path leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
}

/// What the host keeps for one instance.
pub(crate) struct Guest {
    pub(crate) budget: Budget,
    pub(crate) memory: usize,
    pub(crate) log: Log,
    pub(crate) program: String,
    pub(crate) context: Option<Arc<dyn ContextReader>>,
    /// Only the reader of modules is ever given files.
    pub(crate) imports: Option<Arc<dyn Imports>>,
    pub(crate) instant: u64,
    pub(crate) random: fastrand::Rng,
    /// The memory that the instance has grown by.
    pub(crate) loan: Loan,
    /// The tick at which its time is up.
    deadline: u64,
}

pub(crate) struct Log {
    lines: Vec<String>,
    unfinished: Vec<u8>,
    limit: usize,
    used: usize,
    spelling: Spelling,
}

impl Guest {
    pub(crate) fn new(budget: Budget) -> Self {
        let log = Log {
            lines: Vec::new(),
            unfinished: Vec::new(),
            limit: budget.log_bytes,
            used: 0,
            spelling: budget.spelling,
        };
        let random = fastrand::Rng::with_seed(0);
        Self {
            budget,
            memory: 0,
            log,
            program: String::new(),
            context: None,
            imports: None,
            instant: 0,
            random,
            loan: Loan::default(),
            deadline: 0,
        }
    }
}

impl Log {
    pub(crate) fn line(&mut self, line: &str) {
        let Some(room) = self.limit.checked_sub(self.used) else { return };
        self.used += line.len() + 1;
        self.lines.push(line[..line.floor_char_boundary(room)].to_owned());
        if self.used > self.limit {
            let limit = bytesize::ByteSize(self.limit as u64);
            self.lines
                .push(format!("(the log was cut at its limit of {limit}, {})", Setting::LogSize.name(self.spelling)));
        }
    }

    /// Adds bytes from a stream, whose lines arrive in pieces.
    pub(crate) fn write(&mut self, bytes: impl Iterator<Item = u8>) {
        for byte in bytes {
            if byte == b'\n' || self.unfinished.len() > self.limit {
                self.finish_line();
            } else {
                self.unfinished.push(byte);
            }
        }
    }

    fn finish_line(&mut self) {
        let line = std::mem::take(&mut self.unfinished);
        self.line(&String::from_utf8_lossy(&line));
    }

    pub(crate) fn take_lines(&mut self) -> Vec<String> {
        if !self.unfinished.is_empty() {
            self.finish_line();
        }
        std::mem::take(&mut self.lines)
    }
}

/// Refusing with an error makes the refusal a trap, which no rule can catch.
impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.memory.saturating_add(desired.saturating_sub(current));
        if total as u64 > self.budget.memory.amount || maximum.is_some_and(|maximum| desired > maximum) {
            return Err(self.budget.out_of_memory().into());
        }
        let asked_at = Instant::now();
        let loan = room::borrow(total - self.memory, Purpose::Running(self.loan.bytes()));
        self.loan.add(loan?);
        // Time spent waiting for memory is not the rule's.
        self.deadline = self.deadline.saturating_add(asked_at.elapsed().div_duration_f32(slots::TICK) as u64);
        self.memory = total;
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(self.budget.out_of_memory().into())
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > runtime::TABLE_ELEMENTS {
            let message = format!("a table is larger than the limit of {} elements", runtime::TABLE_ELEMENTS);
            return Err(Error::of(ErrorKind::Memory, message).into());
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        runtime::CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        runtime::TABLES as usize
    }

    fn memories(&self) -> usize {
        runtime::MEMORIES as usize
    }
}

/// Calls `run`, and moves the report's logs to the instance's.
pub(crate) fn call_run<'a>(
    store: &mut Store<Guest>,
    run: abi::Run<'a>,
    request: abi::Request<'a>,
) -> wasmtime::Result<abi::Report> {
    let (mut report,) = run.call(&mut *store, (request,))?;
    report.logs.drain(..).for_each(|line| store.data_mut().log.line(&line));
    Ok(report)
}

/// Takes fuel for work that the host does on a rule's behalf.
pub(crate) fn charge(store: &mut StoreContextMut<'_, Guest>, fuel: u64) -> wasmtime::Result<()> {
    let left = store.get_fuel()?.checked_sub(fuel);
    store.set_fuel(left.unwrap_or(0))?;
    left.map(drop).ok_or_else(|| Trap::OutOfFuel.into())
}

/// A component that is ready to be instantiated.
pub(crate) struct Linked {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) pre: InstancePre<Guest>,
    /// An engine's stack lies lowest in its memory, so overflowing it is an access out of bounds.
    pub(crate) is_engine: bool,
}

impl Linked {
    /// Makes a fresh instance, free of charge, and runs `work` on the budget.
    pub(crate) fn run<T>(
        &self,
        guest: Guest,
        work: impl FnOnce(&mut Store<Guest>, &Instance) -> wasmtime::Result<T>,
    ) -> Evaluation<T> {
        let _slot = match self.runtime.slots.take() {
            Ok(slot) => slot,
            Err(error) => return Evaluation::refused(error),
        };
        self.meter(
            &mut self.store(guest),
            |store| self.pre.instantiate(store),
            |store, instance| work(store, &instance),
        )
    }

    pub(crate) fn store(&self, guest: Guest) -> Store<Guest> {
        let mut store = Store::new(&self.runtime.engine, guest);
        store.limiter(|guest| guest);
        let runtime = Arc::clone(&self.runtime);
        store.epoch_deadline_callback(move |mut store| {
            let guest = store.data_mut();
            // Time spent waiting for a core is not the rule's.
            guest.deadline = guest.deadline.saturating_add(runtime.slots.give_way());
            let is_over = runtime.slots.ticks() >= guest.deadline || pace::is_ended();
            Ok(if is_over { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
        });
        store
    }

    /// Runs `set_up` free of charge, then `work` on the budget. The caller holds a slot, so that the epoch ticks.
    pub(crate) fn meter<S, T>(
        &self,
        store: &mut Store<Guest>,
        set_up: impl FnOnce(&mut Store<Guest>) -> wasmtime::Result<S>,
        work: impl FnOnce(&mut Store<Guest>, S) -> wasmtime::Result<T>,
    ) -> Evaluation<T> {
        let budget = store.data().budget;
        let ticks = budget.timeout_ms.amount.div_ceil(slots::TICK.as_millis() as u64) + 1;
        store.data_mut().deadline = self.runtime.slots.ticks().saturating_add(ticks);
        store.set_epoch_deadline(1);
        // Many strings can point at the same bytes, so a small memory can describe a vast result.
        store.set_hostcall_fuel(usize::try_from(budget.memory.amount).unwrap_or(usize::MAX));

        // wasmtime looks at fuel only now and then, so one spare unit shows an overdraft.
        let granted = budget.fuel.amount.min(i64::MAX.cast_unsigned() - 1) + 1;
        let mut metered = false;
        let stack = self.runtime.stack + HOST_STACK;
        let outcome = stacker::maybe_grow(stack, stack, || {
            store.set_fuel(if self.is_engine { SET_UP_FUEL } else { granted.max(SET_UP_FUEL / 10) })?;
            let prepared = set_up(store)?;
            store.set_fuel(granted)?;
            metered = true;
            work(store, prepared)
        });
        let used = if metered { granted - store.get_fuel().unwrap_or(0) } else { 0 };
        let outcome = match outcome {
            Ok(_) if used == granted => Err(budget.out_of_fuel()),
            outcome => outcome.map_err(|error| self.classify(&error, &budget)),
        };
        let guest = store.data_mut();
        guest.context = None;
        Evaluation {
            outcome,
            fuel: used.min(granted - 1),
            memory: guest.memory,
            logs: guest.log.take_lines(),
            coverage: Vec::new(),
            seed: 0,
        }
    }

    fn classify(&self, error: &wasmtime::Error, budget: &Budget) -> Error {
        if let Some(ours) = error.downcast_ref::<Error>() {
            return ours.clone();
        }
        let too_deep = |limit| Error::of(ErrorKind::Stack, format!("the rule's calls nest deeper than {limit}"));
        let stack = bytesize::ByteSize(self.runtime.stack as u64);
        let cause = error.root_cause().to_string();
        match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => budget.out_of_fuel(),
            Some(Trap::Interrupt) => budget.out_of_time(),
            Some(Trap::StackOverflow) => {
                too_deep(format!("its stack limit of {stack} allows ({})", Setting::Stack.name(budget.spelling)))
            }
            Some(Trap::MemoryOutOfBounds) if self.is_engine => too_deep(format!(
                "the engine's stack limit of 1.0 MiB allows ({} can only lower it)",
                Setting::Stack.name(budget.spelling)
            )),
            _ if cause.contains("hostcall") => {
                let limit = bytesize::ByteSize(budget.memory.amount);
                Error::of(
                    ErrorKind::Limit,
                    format!(
                        "the rule hands over more than its memory limit of {limit} ({})",
                        Setting::Memory.name(budget.spelling)
                    ),
                )
            }
            _ if cause.contains("resource limit exceeded") => Error::component(cause),
            _ => Error::of(ErrorKind::Trap, format!("the rule trapped: {}", cause.trim_start_matches("wasm trap: "))),
        }
    }
}
