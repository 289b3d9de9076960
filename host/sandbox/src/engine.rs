//! A language engine: compiled to native code once, and shared by every rule in that language.

use std::sync::Arc;

use pointsman_base::room::{self, Loan, Purpose};
use pointsman_contract::source::Mentions;
use wasmtime::component::{Component, ComponentExportIndex, Instance, Linker, WasmList};
use wasmtime::{Store, StoreContextMut};

use crate::compiler::native_bytes;
use crate::faults::Watch;
use crate::guest::{self, Guest, Linked};
use crate::idle::{Calls, Idle, Kept};
use crate::projection::Projection;
use crate::residence::Residence;
use crate::rewind::Rewinder;
use crate::runtime::Runtime;
use crate::{Error, ErrorKind, Evaluation, Language, Limits, Lookup, Source, TagSet, abi, image};

/// A rule with a larger image gets instances of its own at once.
const LARGEST_COPIED_IMAGE: usize = 48 << 10;
/// Making an instance and comparing its memory take about as long as this much fuel.
const FUEL_PER_COMPILE: u64 = 200_000;

const LOOKUP_FUEL: u64 = 10_000;
const LOOKUP_FUEL_PER_STEP: u64 = 100;
const LOOKUP_FUEL_PER_PATH_BYTE: u64 = 1_000;
/// A search that went past its limit has cost at least this.
const REFUSED_LOOKUP_FUEL: u64 = 100_000_000;

pub(crate) struct Engine {
    pub(crate) linked: Linked,
    run: ComponentExportIndex,
    reads: Option<ComponentExportIndex>,
    compile: ComponentExportIndex,
    objection: Option<ComponentExportIndex>,
    outcomes: Option<ComponentExportIndex>,
    mentions: Option<ComponentExportIndex>,
    state: ComponentExportIndex,
    restore: ComponentExportIndex,
    pristine: Vec<u8>,
    /// Instances that can be used again. Only our own engines have any, as only they are known to keep no state outside
    /// their memory.
    idle: Option<Idle>,
    /// The memory for the code and the state of an engine that came in a package.
    loan: Loan,
}

/// A rule, compiled.
pub(crate) struct Compiled {
    image: Box<[u8]>,
    pub(crate) projection: Projection,
    /// What its top level logged.
    pub(crate) logs: Vec<String>,
    /// A mistake for which a new rule is refused, although it runs.
    pub(crate) objection: Option<Box<Error>>,
    residence: Residence,
}

impl Compiled {
    /// About the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        const PER_NAME: usize = 512;
        let names = self.projection.paths().into_iter().flatten().map(|name| name.len() + PER_NAME);
        let logs = self.logs.iter().map(|line| line.len() + size_of::<String>());
        self.image.len() + names.chain(logs).sum::<usize>()
    }

    /// Zero for an image that is cheap to copy for each call.
    pub(crate) fn large_image_bytes(&self) -> usize {
        if self.image.len() > LARGEST_COPIED_IMAGE { self.image.len() } else { 0 }
    }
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
            objection: abi::export(component, abi::IMAGE, "objection"),
            outcomes: abi::export(component, abi::IMAGE, "outcomes"),
            mentions: abi::export(component, abi::IMAGE, "mentions"),
            state: export(abi::IMAGE, "state")?,
            restore: export(abi::IMAGE, "restore")?,
            reads: abi::export(component, abi::IMAGE, "reads").filter(|_| runtime.fast_paths),
            pristine: Vec::new(),
            idle: (is_built_in && runtime.kept_instances > 0).then(|| Idle::new(runtime.kept_instances)),
            loan: Loan::default(),
        };
        let guest = Guest::new(Limits::default().compile_budget(None));
        let state = engine.linked.run(guest, |store, instance| Ok(engine.state(store, instance)?.to_vec()));
        engine.pristine = state.outcome?;
        if !is_built_in {
            let bytes = engine.pristine.len() + native_bytes(component);
            engine.loan = room::borrow(bytes, Purpose::Loaded)?;
        }
        Ok(engine)
    }

    /// Lets go of what it keeps for a rule.
    pub(crate) fn forget(&self, rule: &Compiled) {
        self.idle.iter().for_each(|idle| idle.forget(&rule.residence));
    }

    /// The engines that had no objections also gave JavaScript only doubles.
    pub(crate) fn has_long_integers(&self) -> bool {
        self.objection.is_some()
    }

    /// Compiles a rule inside the sandbox.
    pub(crate) fn compile(&self, source: &Source, limits: &Limits) -> Result<Compiled, Error> {
        let compiled = self.with_source(source, limits, |store, instance| {
            let compile = instance.get_typed_func::<(), (Result<(), abi::Failure>,)>(&mut *store, self.compile)?;
            compile.call(&mut *store, ())?.0.map_err(|failure| failure.into_error(Some(source)))?;
            let state = self.state(store, instance)?;
            room::need(|| state.len().saturating_sub(self.pristine.len()))?;
            let image = image::difference(&self.pristine, state);
            let image = image.ok_or_else(|| Error::component("the package's engine gave a malformed state"))?;
            if source.may_be_a_module() {
                limits.check_image(source, image.len())?;
            }
            let objection = match self.objection {
                Some(export) => {
                    instance
                        .get_typed_func::<(), (Option<abi::Failure>,)>(&mut *store, export)?
                        .call(&mut *store, ())?
                        .0
                }
                None => None,
            };
            let reads = self
                .reads
                .and_then(|reads| instance.get_typed_func::<(), (Option<Vec<Vec<String>>>,)>(&mut *store, reads).ok());
            let paths = reads.and_then(|reads| reads.call(&mut *store, ()).ok()?.0);
            Ok(Compiled {
                residence: Residence::new(image.len() > LARGEST_COPIED_IMAGE),
                image,
                projection: paths.map_or_else(Projection::whole, |paths| {
                    Projection::of(paths, source.language() == Language::Table)
                }),
                logs: store.data_mut().log.take_lines(),
                objection: objection.map(|failure| Box::new(failure.into_error(Some(source)))),
            })
        });
        compiled.map_err(|mut error| {
            if matches!(error.kind, ErrorKind::Fuel | ErrorKind::Memory | ErrorKind::Timeout | ErrorKind::Stack) {
                error.message.insert_str(0, "as it was compiled, ");
            }
            error
        })
    }

    pub(crate) fn tag_sets(&self, source: &Source, limits: &Limits) -> Option<Vec<TagSet>> {
        let export = self.outcomes?;
        let outcomes = self.with_source(source, limits, |store, instance| {
            let read = instance.get_typed_func::<(), (Option<Vec<(Vec<String>, bool)>>,)>(&mut *store, export)?;
            Ok(read.call(store, ())?.0)
        });
        Some(outcomes.ok()??.into_iter().map(|(tags, come_together)| TagSet::new(tags, come_together)).collect())
    }

    pub(crate) fn mentions(&self, source: &Source, limits: &Limits) -> Result<Option<Mentions>, Error> {
        let Some(export) = self.mentions else { return Ok(None) };
        let json = self.with_source(source, limits, |store, instance| {
            Ok(instance.get_typed_func::<(), (Option<String>,)>(&mut *store, export)?.call(store, ())?.0)
        })?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub(crate) fn evaluate(
        &self,
        rule: &Compiled,
        mut guest: Guest,
        request: abi::Request<'_>,
    ) -> Evaluation<abi::Report> {
        let _slot = match self.linked.runtime.slots.take() {
            Ok(slot) => slot,
            Err(error) => return Evaluation::refused(error),
        };
        let watch = Watch::start();
        let idle = self.idle.as_ref().and_then(|idle| idle.take(&rule.residence, guest.budget.memory.amount));
        let mut instance = match idle {
            Some(mut instance) => {
                guest.memory = instance.store.data().memory;
                *instance.store.data_mut() = guest;
                instance
            }
            None => {
                let store = self.linked.store(guest);
                Box::new(Kept { rewinder: None, store, calls: None, loan: Loan::default(), owner: None })
            }
        };
        let Kept { rewinder, store, calls, loan, owner } = &mut *instance;
        // An instance of its own has the image in a file, a copy to rewind to, and the pages that calls write.
        let wants_own = rule.residence.note_call(owner.is_some());
        let own_loan = wants_own.then(|| room::borrow_if_spare(3 * rule.image.len())).flatten();
        let mut bytes_before = 0;
        let set_up = |store: &mut Store<Guest>| {
            let calls = match *calls {
                Some(calls) => calls,
                None => {
                    let made = *calls.insert(self.instantiate(store)?);
                    *rewinder = self.rewinder(store, made)?;
                    made
                }
            };
            bytes_before = store.data().memory;
            if owner.is_none() {
                calls.restore(store, &rule.image)?;
            }
            if let Some((own_loan, settling)) = own_loan.zip(rewinder.as_mut()) {
                bytes_before = store.data().memory;
                (*loan, *owner) = (own_loan, Some(rule.residence.as_owner()));
                if !self.settle(settling, store, calls)? {
                    *rewinder = None;
                }
            }
            Ok(calls.run)
        };
        let evaluation = self.linked.meter(store, set_up, |store, run| guest::call_run(store, run, request));
        // A trap leaves the instance in the middle of a call, and a memory cannot shrink.
        if evaluation.outcome.is_ok()
            && evaluation.memory == bytes_before
            && rewinder.as_mut().is_some_and(|rewinder| rewinder.rewind(&self.pristine, watch))
            && let Some(idle) = &self.idle
        {
            store.data_mut().loan = Loan::default();
            idle.keep(instance);
        }
        evaluation
    }

    fn instantiate(&self, store: &mut Store<Guest>) -> wasmtime::Result<Calls> {
        let instance = self.linked.pre.instantiate(&mut *store)?;
        Ok(Calls {
            restore: instance.get_typed_func(&mut *store, self.restore)?,
            run: instance.get_typed_func(&mut *store, self.run).map_err(abi::mistyped)?,
            state: instance.get_typed_func(&mut *store, self.state)?,
        })
    }

    #[allow(unsafe_code, reason = "see `Rewinder`")]
    fn rewinder(&self, store: &mut Store<Guest>, calls: Calls) -> wasmtime::Result<Option<Rewinder>> {
        if self.idle.is_none() {
            return Ok(None);
        }
        let bytes = store.data().memory;
        let state = calls.state.call(&mut *store, ())?.0.as_le_slice(&*store);
        // SAFETY: only a built-in engine keeps instances, and only in the pool, where memories never move.
        // `evaluate` keeps the rewinder with its store, drops it first, and uses it only between calls.
        Ok(unsafe { Rewinder::new(state, bytes) })
    }

    /// Makes the instance's present state the one that it is rewound to.
    #[allow(unsafe_code, reason = "see `Rewinder`")]
    fn settle(&self, rewinder: &mut Rewinder, store: &mut Store<Guest>, calls: Calls) -> wasmtime::Result<bool> {
        let state = calls.state.call(&mut *store, ())?.0.as_le_slice(&*store).into();
        // SAFETY: the state and the size are those of the rewinder's own instance, which is not running.
        Ok(unsafe { rewinder.settle(state, &self.pristine, store.data().memory) })
    }

    fn with_source<T>(
        &self,
        source: &Source,
        limits: &Limits,
        work: impl FnOnce(&mut Store<Guest>, &Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let mut guest = Guest::new(limits.compile_budget(Some(source)));
        // The host checks each scope before the engine is called, and once is enough.
        let unchecked = source.scope.as_ref().map(|_| source.clone().with_scope(None));
        guest.program = unchecked.as_ref().unwrap_or(source).to_json()?;
        let mut fuel = 0;
        let granted = guest.budget.fuel.amount;
        let evaluation = self.linked.run(guest, |store, instance| {
            let done = work(store, instance);
            fuel = granted.saturating_sub(store.get_fuel()?);
            // An analysis that runs out proves nothing, and takes nothing from the rule.
            if done.is_ok() {
                store.set_fuel(1)?;
            }
            done
        });
        room::spend(fuel + FUEL_PER_COMPILE)?;
        evaluation.outcome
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

fn lookup(mut store: StoreContextMut<'_, Guest>, path: &str) -> wasmtime::Result<Result<String, String>> {
    guest::charge(&mut store, LOOKUP_FUEL + LOOKUP_FUEL_PER_PATH_BYTE * path.len() as u64)?;
    match store.data().context.as_ref().map(|context| context.get(path)) {
        Some(Lookup::Found { json, steps }) => {
            guest::charge(&mut store, steps.saturating_mul(LOOKUP_FUEL_PER_STEP).saturating_add(json.len() as u64))?;
            Ok(Ok(json))
        }
        Some(Lookup::BadPath(why)) => Ok(Err(why)),
        Some(Lookup::TooCostly(why)) => {
            store.set_fuel(store.get_fuel()?.saturating_sub(REFUSED_LOOKUP_FUEL))?;
            Err(Error::of(ErrorKind::Limit, why).into())
        }
        None => Ok(Err(abi::NO_CONTEXT.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use wasmparser::{Operator, Parser, Payload};

    use super::*;
    use crate::compiler::Compiler;
    use crate::engines::Engines;
    use crate::rewind::STATE_AT;
    use crate::{Language, Options, built_in};

    #[test]
    fn each_engines_stack_ends_where_rewinding_takes_its_state_to_start() {
        for language in Language::ALL {
            let mut mutable = Vec::new();
            for payload in Parser::new(0).parse_all(built_in::component(language).unwrap()) {
                let Payload::GlobalSection(globals) = payload.unwrap() else { continue };
                let globals = globals.into_iter().map(Result::unwrap).filter(|global| global.ty.mutable);
                mutable.extend(globals.map(|global| global.init_expr.get_operators_reader().read().unwrap()));
            }
            assert_eq!(mutable, [Operator::I32Const { value: STATE_AT as i32 }]);
        }
    }

    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    #[test]
    fn one_instance_serves_each_call_and_soon_sheds_the_pages_of_a_large_one() {
        let options = Options::default();
        let engines = Engines::shared(options.limits.stack, true).unwrap();
        let compiler = Compiler::new(&engines.runtime.engine, &options);
        let engine = engines.built_in(Language::JavaScript, &compiler).unwrap();
        let source = "globalThis.calls = (globalThis.calls ?? 0) + 1; new Uint8Array(input).fill(1); `${calls}`";
        let rule = engine.compile(&Source::javascript(source), &options.limits).unwrap();
        let idle = engine.idle.as_ref().unwrap();
        let pages_after = |calls: usize, scope: &str| {
            for _ in 0..calls {
                let request =
                    abi::Request { scope, data: "{}", want: abi::Want::Tags, instant: 0, seed: 0, coverage: false };
                let report = engine.evaluate(&rule, Guest::new(options.limits.budget(0)), request).outcome.unwrap();
                assert!(matches!(report.outcome, Ok(abi::Answer::Tags(tags)) if tags == ["1"]));
            }
            let kept = idle.take(&rule.residence, u64::MAX).unwrap();
            assert!(idle.take(&rule.residence, u64::MAX).is_none());
            let (pages, is_resident) = (kept.rewinder.as_ref().unwrap().own_pages(), kept.owner.is_some());
            idle.keep(kept);
            (pages, is_resident)
        };
        let (usual, _) = pages_after(100, "1");
        assert!(pages_after(1, "400000").0 > usual + 90);
        assert_eq!(pages_after(50, "1"), (usual, false));

        let mut kept = idle.take(&rule.residence, u64::MAX).unwrap();
        let state = kept.calls.unwrap().state.call(&mut kept.store, ()).unwrap().0.as_le_slice(&kept.store);
        assert_eq!(state, engine.pristine);
        drop(kept);
        assert!(pages_after(2_100, "1").1, "a rule that is called often gets an instance of its own");
    }
}
