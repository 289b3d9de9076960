//! Compiled code, and what every call of it goes through.

use std::borrow::Cow;
use std::sync::Arc;

use pointsman_base::json;
use pointsman_base::room::{self, Loan, Purpose};
use wasmtime::Store;
use wasmtime::component::types::{ComponentItem, Type};
use wasmtime::component::{Component, ComponentExportIndex, Instance};

use crate::abi::{self, Answer, Report, Request, Want};
use crate::compiler::native_bytes;
use crate::engine::{Compiled, Engine};
use crate::guest::{self, Guest, Linked};
use crate::projection::Projection;
use crate::runtime::Runtime;
use crate::{
    Call, CoveredLine, Error, ErrorKind, Evaluation, Language, Limits, Manifest, Package, Source, TagSet, footprint,
    skim, wasi,
};

/// Code that is ready to be called, from any number of threads. Calls block.
pub struct Program {
    code: Code,
    manifest: Option<Manifest>,
    is_packaged: bool,
    limits: Arc<Limits>,
    /// The memory that it takes counts to whoever loaded it, until it is dropped.
    loan: Loan,
}

impl Drop for Program {
    fn drop(&mut self) {
        if let Code::Shared { engine, compiled, .. } = &self.code {
            engine.forget(compiled);
        }
    }
}

#[allow(clippy::large_enum_variant, reason = "nearly every rule is of the larger kind, and each is behind a pointer")]
pub(crate) enum Code {
    Shared { engine: Arc<Engine>, compiled: Compiled, source: Source },
    Own { linked: Linked, evaluate: ComponentExportIndex, run: Option<ComponentExportIndex> },
}

impl Code {
    pub(crate) fn shared(engine: Arc<Engine>, source: Source, limits: &Limits) -> Result<Self, Error> {
        Ok(Self::Shared { compiled: engine.compile(&source, limits)?, engine, source })
    }

    pub(crate) fn own(runtime: &Arc<Runtime>, component: &Component) -> Result<Self, Error> {
        let evaluate = match component.get_export(None, "evaluate") {
            Some((ComponentItem::ComponentFunc(function), index))
                if function.params().map(|(_, kind)| kind).eq([Type::String, Type::String])
                    && matches!(&function.results().collect::<Vec<_>>()[..], [Type::List(list)] if list.ty() == Type::String) =>
            {
                index
            }
            _ => {
                let wanted = "evaluate: func(scope: string, data: string) -> list<string>";
                return Err(Error::component(format!("the component does not export `{wanted}`")));
            }
        };
        let pre = wasi::linker(&runtime.engine, component).and_then(|linker| linker.instantiate_pre(component));
        let pre = pre.map_err(|error| Error::component(format!("the component cannot be linked: {error:#}")))?;
        let linked = Linked { runtime: Arc::clone(runtime), pre, is_engine: false };
        Ok(Self::Own { linked, evaluate, run: abi::export(component, abi::DETAILS, "run") })
    }

    fn call(&self, guest: Guest, request: Request<'_>) -> Evaluation<Report> {
        let (linked, evaluate, run) = match self {
            Self::Shared { engine, compiled, .. } => return engine.evaluate(compiled, guest, request),
            Self::Own { linked, evaluate, run } => (linked, evaluate, run),
        };
        let work = |store: &mut Store<Guest>, instance: &Instance| {
            if let Some(run) = run.and_then(|run| instance.get_func(&mut *store, run)) {
                let run = run.typed(&*store).map_err(abi::mistyped)?;
                return guest::call_run(store, run, request);
            }
            let evaluate = instance.get_typed_func::<(&str, &str), (Vec<String>,)>(&mut *store, evaluate)?;
            let (tags,) = evaluate.call(store, (request.scope, request.data))?;
            Ok(Report { outcome: Ok(Answer::Tags(tags)), logs: Vec::new(), coverage: Vec::new() })
        };
        linked.run(guest, work)
    }

    /// Gives the rule its whole scope, unless `proven` is the same source and shows what it reads.
    pub(crate) fn project_only_as(&mut self, proven: impl FnOnce() -> Option<Self>) {
        if let Self::Shared { compiled, .. } = self
            && !compiled.projection.is_whole()
        {
            compiled.projection = match proven() {
                Some(Self::Shared { compiled, .. }) => compiled.projection,
                _ => Projection::whole(),
            };
        }
    }

    fn project(&self, scope: &str, limits: &Limits) -> Option<String> {
        let Self::Shared { compiled, .. } = self else { return None };
        (scope.len() <= limits.input).then(|| compiled.projection.apply(scope, limits.depth)).flatten()
    }

    fn check_scope(&self, whole: &str, projected: Option<&str>) -> Result<(), Error> {
        let Self::Shared { compiled, source: Source { scope: Some(shape), .. }, .. } = self else { return Ok(()) };
        let json =
            projected.filter(|_| !shape.needs_whole_scope() && compiled.projection.covers(shape)).unwrap_or(whole);
        if shape.further.is_some() {
            json::make_room_for(json.as_bytes())?;
        }
        shape.check(json).map_err(|why| Error::input(why.to_string()))
    }
}

impl Program {
    pub(crate) fn new(code: Code, package: Option<&Package>, limits: &Arc<Limits>) -> Result<Self, Error> {
        let manifest = package.and_then(Package::manifest).cloned();
        let bytes = match &code {
            Code::Shared { compiled, source, .. } => compiled.bytes() + footprint::of_source(source)?,
            Code::Own { linked, .. } => native_bytes(linked.pre.component()),
        };
        let loan = room::borrow(bytes + footprint::beside_code(manifest.as_ref()), Purpose::Loaded)?;
        Ok(Self { code, manifest, is_packaged: package.is_some(), limits: Arc::clone(limits), loan })
    }

    /// Evaluates it for the tags to follow.
    pub fn tags(&self, call: &Call) -> Evaluation<Vec<String>> {
        self.evaluate(call, Want::Tags).and_then(|answer| {
            let Answer::Tags(tags) = answer else {
                return Err(Error::of(ErrorKind::Result, "the rule gave a value where tags were asked for"));
            };
            self.check_tags(call, &tags).map(|()| tags)
        })
    }

    /// Fails if these tags are past the call's limits, or are not among those that the manifest declares.
    pub fn check_tags(&self, call: &Call, tags: &[String]) -> Result<(), Error> {
        self.limits_of(call).check_tags(tags)?;
        self.manifest().map_or(Ok(()), |manifest| manifest.check_declared(tags))
    }

    /// Evaluates it for its value as JSON, or `None` if that is undefined.
    ///
    /// The value of a component that exports only `evaluate` is its list of tags.
    pub fn value(&self, call: &Call) -> Evaluation<Option<String>> {
        self.evaluate(call, Want::Value).and_then(|answer| {
            let json = match answer {
                Answer::Value(json) => json,
                Answer::Tags(tags) => Some(serde_json::Value::from(tags).to_string()),
            };
            json.iter().try_for_each(|json| self.limits_of(call).check_value(json))?;
            Ok(json)
        })
    }

    /// Which tags can come together, if its source shows that. Every result is within one of these sets.
    pub fn tag_sets(&self) -> Option<Vec<TagSet>> {
        match &self.code {
            Code::Shared { engine, source, .. } => engine.tag_sets(source, &self.limits),
            Code::Own { .. } => None,
        }
    }

    /// The members of its scope that it can read, each as a list of names, if its source shows that.
    pub fn reads(&self) -> Option<Vec<Vec<String>>> {
        let Code::Shared { compiled, .. } = &self.code else { return None };
        Some(compiled.projection.paths()).filter(|paths| paths.iter().all(|path| !path.is_empty()))
    }

    /// What a module's top level logged as it was loaded, with a warning if a package read the clock or a random number.
    pub fn load_logs(&self) -> &[String] {
        if let Code::Shared { compiled, .. } = &self.code { &compiled.logs } else { &[] }
    }

    /// What its package says of it.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    /// Its source, unless another toolchain made it.
    pub fn source(&self) -> Option<&Source> {
        match &self.code {
            Code::Shared { source, .. } => Some(source),
            Code::Own { .. } => None,
        }
    }

    /// The JSON that the rule gets as `data` when a call gives this: its manifest's fields are applied.
    pub fn data_for<'a>(&self, given: &'a str) -> Result<Cow<'a, str>, Error> {
        self.manifest().map_or(Ok(given.into()), |manifest| manifest.data_for(given))
    }

    /// A mistake that its engine found in it, which does not keep it from running.
    pub fn objection(&self) -> Option<&Error> {
        if let Code::Shared { compiled, .. } = &self.code { compiled.objection.as_deref() } else { None }
    }

    /// About how many bytes of memory it takes.
    pub fn footprint(&self) -> usize {
        self.loan.bytes()
    }

    /// Whether an integer that it gives has the digits that it means, however long that is.
    pub fn keeps_long_integers(&self) -> bool {
        match &self.code {
            Code::Shared { engine, source, .. } if source.language() == Language::JavaScript => {
                engine.has_long_integers() && self.objection().is_none()
            }
            Code::Shared { .. } => true,
            Code::Own { .. } => self.manifest().is_none_or(|manifest| manifest.language != "js"),
        }
    }

    /// The limits that it was loaded under.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    fn limits_of<'a>(&'a self, call: &Call<'a>) -> &'a Limits {
        call.limits.unwrap_or(&self.limits)
    }

    fn evaluate(&self, call: &Call, want: Want) -> Evaluation<Answer> {
        let code = &self.code;
        let ((guest, projected), data) = match self.admit(call).and_then(|ready| Ok((ready, self.data_for(call.data)?)))
        {
            Ok(admitted) => admitted,
            Err(error) => return Evaluation::refused(error),
        };
        let Call { scope, seed, coverage, .. } = *call;
        let request = Request {
            scope: projected.as_deref().unwrap_or(scope),
            data: &data,
            want,
            instant: guest.instant,
            seed,
            coverage,
        };
        let mut lines = Vec::new();
        let mut evaluation = code.call(guest, request).and_then(|report| {
            lines = report.coverage;
            report.outcome.map_err(|failure| failure.into_error(self.source()))
        });
        evaluation.seed = seed;
        evaluation.coverage.extend(lines.iter().map(|line| CoveredLine {
            module: line.module as usize,
            line: line.number as usize,
            reached: line.reached,
        }));
        evaluation
    }

    fn admit(&self, call: &Call) -> Result<(Guest, Option<String>), Error> {
        let limits = self.limits_of(call);
        // Projecting reads all of the text, and so checks it.
        let projected = self.code.project(call.scope, limits);
        let check = |what, json: &str| {
            if json.len() <= limits.input && skim::is_json(json, limits.depth) {
                Ok(())
            } else {
                limits.check_input(what, json)
            }
        };
        projected.as_ref().map_or_else(|| check("the scope", call.scope), |_| Ok(()))?;
        self.code.check_scope(call.scope, projected.as_deref())?;
        check("the data", call.data)?;
        if self.manifest().is_some_and(|manifest| !manifest.fields.is_empty()) {
            json::make_room_for(call.data.as_bytes())?;
        }
        let packaged_data = self.source().map_or(0, |source| source.data().len());
        let mut budget = limits.budget(call.scope.len() + call.data.len() + packaged_data);
        // What the rule holds before the call is the same for every call, and has passed the limits of compiling.
        // An engine sets half as much again aside when it takes such an image up.
        if let (Code::Shared { compiled, .. }, None) = (&self.code, limits.memory) {
            budget.memory.amount += compiled.large_image_bytes() as u64 * 3 / 2;
        }
        budget.lower(&call.ceilings);
        self.manifest().inspect(|manifest| budget.lower(&manifest.limits));
        let mut guest = Guest::new(budget);
        guest.instant = call.nanoseconds()?;
        guest.random.seed(call.seed);
        guest.context = call.context.clone().filter(|_| !self.is_packaged);
        Ok((guest, projected))
    }
}
