//! A language engine: compiled to native code once, and shared by every rule in that language.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use wasmtime::component::{Component, ComponentExportIndex, Func, Instance, Linker, WasmList};
use wasmtime::{Store, StoreContextMut};

use crate::guest::{self, Guest, Linked};
use crate::projection::Projection;
use crate::rewind::Rewinder;
use crate::runtime::Runtime;
use crate::{Error, ErrorKind, Evaluation, Language, Lookup, Outcome, Source, abi, image};

const LOOKUP_FUEL: u64 = 10_000;
const LOOKUP_FUEL_PER_STEP: u64 = 100;
const LOOKUP_FUEL_PER_PATH_BYTE: u64 = 1_000;

pub(crate) fn compressed(language: Language) -> &'static [u8] {
    match language {
        Language::JavaScript => pointsman_engines::JAVASCRIPT,
        Language::Rego => pointsman_engines::REGO,
    }
}

/// This release's engine, as a component.
pub(crate) fn built_in(language: Language) -> Result<&'static [u8], Error> {
    static UNPACKED: [OnceLock<Option<Vec<u8>>>; 2] = [OnceLock::new(), OnceLock::new()];
    let unpacked = UNPACKED[language as usize].get_or_init(|| zstd::decode_all(compressed(language)).ok());
    unpacked.as_deref().ok_or_else(|| Error::component("the built-in engine is damaged"))
}

pub(crate) struct Engine {
    pub(crate) linked: Linked,
    run: ComponentExportIndex,
    reads: Option<ComponentExportIndex>,
    compile: ComponentExportIndex,
    outcomes: Option<ComponentExportIndex>,
    state: ComponentExportIndex,
    restore: ComponentExportIndex,
    pristine: Vec<u8>,
    /// Only our own engines are known to keep no state outside their memory.
    kept_instances: usize,
    idle: Mutex<Vec<Kept>>,
}

/// A rule, compiled.
pub(crate) struct Compiled {
    image: Box<[u8]>,
    pub(crate) projection: Projection,
}

/// A pristine instance that is waiting for its next call.
struct Kept {
    rewinder: Rewinder,
    store: Store<Guest>,
    calls: Calls,
    /// Its pages are likely to be in that thread's cache still.
    last_thread: ThreadId,
}

#[derive(Clone, Copy)]
struct Calls {
    restore: Func,
    run: Func,
}

impl Engine {
    pub(crate) fn new(runtime: &Arc<Runtime>, component: &Component, is_built_in: bool) -> Result<Self, Error> {
        let export = |interface, name| {
            let missing = || Error::component(format!("the package's engine does not export `{name}`"));
            abi::export(component, interface, name).ok_or_else(missing)
        };
        let pre = linker(runtime).and_then(|linker| linker.instantiate_pre(component));
        let pre = pre.map_err(|error| Error::component(format!("the package's engine is refused: {error:#}")))?;
        let mut engine = Self {
            linked: Linked { runtime: Arc::clone(runtime), pre, is_engine: true },
            run: export(abi::DETAILS, "run")?,
            compile: export(abi::IMAGE, "compile")?,
            outcomes: abi::export(component, abi::IMAGE, "outcomes"),
            state: export(abi::IMAGE, "state")?,
            restore: export(abi::IMAGE, "restore")?,
            reads: abi::export(component, abi::IMAGE, "reads").filter(|_| runtime.fast_paths),
            pristine: Vec::new(),
            kept_instances: if is_built_in { runtime.kept_instances } else { 0 },
            idle: Mutex::default(),
        };
        let guest = engine.linked.guest(runtime.limits.compile_budget(0));
        let state = engine.linked.run(guest, |store, instance| Ok(engine.state(store, instance)?.to_vec()));
        engine.pristine = state.outcome?;
        Ok(engine)
    }

    /// Compiles a rule inside the sandbox.
    pub(crate) fn compile(&self, source: &Source) -> Result<Compiled, Error> {
        self.with_source(source, |store, instance| {
            let compile = instance.get_typed_func::<(), (Result<(), abi::Failure>,)>(&mut *store, self.compile)?;
            compile.call(&mut *store, ())?.0.map_err(|failure| failure.into_error(Some(source)))?;
            let image = image::difference(&self.pristine, self.state(store, instance)?);
            let image = image.ok_or_else(|| Error::component("the package's engine gave a malformed state"))?;
            let reads = self
                .reads
                .and_then(|reads| instance.get_typed_func::<(), (Option<Vec<Vec<String>>>,)>(&mut *store, reads).ok());
            let paths = reads.and_then(|reads| reads.call(&mut *store, ()).ok()?.0);
            // An analysis that runs out proves nothing, and takes nothing from the rule.
            store.set_fuel(1)?;
            Ok(Compiled { image, projection: paths.map_or_else(Projection::whole, Projection::of) })
        })
    }

    pub(crate) fn outcomes(&self, source: &Source) -> Option<Vec<Outcome>> {
        let export = self.outcomes?;
        let outcomes = self.with_source(source, |store, instance| {
            let read = instance.get_typed_func::<(), (Option<Vec<(Vec<String>, bool)>>,)>(&mut *store, export)?;
            Ok(read.call(store, ())?.0)
        });
        Some(outcomes.ok()??.into_iter().map(|(tags, come_together)| Outcome::new(tags, come_together)).collect())
    }

    pub(crate) fn evaluate(
        &self,
        rule: &Compiled,
        mut guest: Guest,
        request: abi::Request<&str>,
    ) -> Evaluation<abi::Report> {
        let _slot = self.linked.runtime.slots.take();
        let this_thread = thread::current().id();
        let kept = self.take_idle(this_thread, guest.budget.memory.amount);
        let (mut store, mut reusable) = match kept {
            Some(Kept { rewinder, mut store, calls, .. }) => {
                guest.memory = store.data().memory;
                *store.data_mut() = guest;
                (store, Some((rewinder, calls)))
            }
            None => (self.linked.store(guest), None),
        };
        let mut pristine_bytes = 0;
        let set_up = |store: &mut Store<Guest>| {
            let calls = match &reusable {
                Some((_, calls)) => *calls,
                None => {
                    let (calls, rewinder) = self.instantiate(store)?;
                    reusable = rewinder.map(|rewinder| (rewinder, calls));
                    calls
                }
            };
            pristine_bytes = store.data().memory;
            calls.restore.typed::<(&[u8],), ()>(&*store)?.call(store, (&rule.image,)).map(|()| calls.run)
        };
        let evaluation = self.linked.meter(&mut store, set_up, |store, run| abi::run(store, run, request));
        // A trap leaves the instance in the middle of a call, and a memory cannot shrink.
        if let Some((mut rewinder, calls)) =
            reusable.filter(|_| evaluation.outcome.is_ok() && evaluation.memory == pristine_bytes)
            && rewinder.rewind(&self.pristine)
        {
            let mut idle = self.idle();
            if idle.len() < self.kept_instances {
                idle.push(Kept { rewinder, store, calls, last_thread: this_thread });
            }
        }
        evaluation
    }

    fn take_idle(&self, thread: ThreadId, most_memory: u64) -> Option<Kept> {
        let mut idle = self.idle();
        let best = idle.iter().rposition(|kept| kept.last_thread == thread).or(idle.len().checked_sub(1))?;
        (idle[best].store.data().memory as u64 <= most_memory).then(|| idle.remove(best))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Kept>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[allow(unsafe_code, reason = "see `Rewinder`")]
    fn instantiate(&self, store: &mut Store<Guest>) -> wasmtime::Result<(Calls, Option<Rewinder>)> {
        let instance = self.linked.pre.instantiate(&mut *store)?;
        let mut function = |index| {
            instance
                .get_func(&mut *store, index)
                .ok_or_else(|| Error::component("an export of the package's engine is no function"))
        };
        let calls = Calls { restore: function(self.restore)?, run: function(self.run)? };
        if self.kept_instances == 0 {
            return Ok((calls, None));
        }
        let bytes = store.data().memory;
        // SAFETY: only a built-in engine keeps instances, and only in the pool, where memories never move.
        // `evaluate` keeps the rewinder with its store, and uses it only between calls.
        Ok((calls, unsafe { Rewinder::new(self.state(store, &instance)?, bytes) }))
    }

    fn with_source<T>(
        &self,
        source: &Source,
        work: impl FnOnce(&mut Store<Guest>, &Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let mut guest = self.linked.guest(self.linked.runtime.limits.compile_budget(source.size()));
        guest.program = source.to_json()?;
        self.linked.run(guest, work).outcome
    }

    fn state<'a>(&self, store: &'a mut Store<Guest>, instance: &Instance) -> wasmtime::Result<&'a [u8]> {
        let state = instance.get_typed_func::<(), (WasmList<u8>,)>(&mut *store, self.state)?;
        Ok(state.call(&mut *store, ())?.0.as_le_slice(&*store))
    }
}

fn linker(runtime: &Runtime) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::<Guest>::new(&runtime.engine);
    let mut host = linker.instance(abi::HOST)?;
    host.func_wrap("program", |mut store, (): ()| Ok((std::mem::take(&mut store.data_mut().program),)))?;
    host.func_wrap("log", |mut store, (line,): (String,)| {
        guest::charge(&mut store, line.len() as u64)?;
        store.data_mut().log.line(&line);
        Ok((true,))
    })?;
    host.func_wrap("lookup", |store, (path,): (String,)| Ok((lookup(store, &path)?,)))?;
    Ok(linker)
}

/// What `_get` throws outside a flow. Packages hold it too.
pub(crate) const NO_CONTEXT: &str = "`_get` works only in JavaScript that is written inline in a flow";

fn lookup(mut store: StoreContextMut<'_, Guest>, path: &str) -> wasmtime::Result<Result<String, String>> {
    guest::charge(&mut store, LOOKUP_FUEL + LOOKUP_FUEL_PER_PATH_BYTE * path.len() as u64)?;
    match store.data().context.as_ref().map(|context| context.get(path)) {
        Some(Lookup::Found { json, steps }) => {
            guest::charge(&mut store, steps.saturating_mul(LOOKUP_FUEL_PER_STEP).saturating_add(json.len() as u64))?;
            Ok(Ok(json))
        }
        Some(Lookup::BadPath(why)) => Ok(Err(why)),
        Some(Lookup::TooCostly(why)) => Err(Error::new(ErrorKind::Limit, why).into()),
        None => Ok(Err(NO_CONTEXT.to_owned())),
    }
}
