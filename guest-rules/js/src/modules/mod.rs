//! A rule that is a module, with all that it imports. Its top level runs as it is compiled, and so is in its image.

mod coverage;
mod early;
mod files;
mod linking;
mod marks;
mod setting_up;

use std::rc::Rc;

use guest_runtime::{Failure, FailureKind, Line, Module, Outcome};
use javy::quickjs::{Ctx, Function, Object, Persistent, Result as Fallible, Value};
use oxc_allocator::Allocator;

use crate::helpers::{Helpers, Thrown};
use crate::{function, outcomes, quickjs};
use coverage::Coverage;
use files::Files;
pub use linking::install_loader;

/// Deep enough to reach the author's own call from within most packages.
const TRACED_CALLS: u32 = 32;

pub struct Modules {
    files: Rc<Files>,
    function: Persistent<Function<'static>>,
    /// The text of the exported function.
    text: String,
    uses_exact: bool,
    coverage: Rc<Coverage>,
}

impl Modules {
    pub fn load(ctx: &Ctx<'_>, helpers: &Helpers, modules: Vec<Module>, has_coverage: bool) -> Result<Self, Failure> {
        let mut coverage = Coverage::default();
        let files = Rc::new(Files::new(modules, has_coverage.then_some(&mut coverage)));
        let coverage = Rc::new(coverage);
        let uses_exact = files.iter().any(|file| file.script.source().contains("_exact"));
        let caught = |kind| files.failure(kind, &helpers.catch(ctx));
        prepare(ctx, uses_exact).map_err(|_| caught(FailureKind::Compile))?;
        if has_coverage {
            coverage.install(ctx).map_err(|_| caught(FailureKind::Compile))?;
        }
        linking::serve(ctx, &files).map_err(|_| caught(FailureKind::Compile))?;

        let exports = early::watching(ctx, &files, || {
            for index in files.get(0).into_iter().flat_map(|first| &first.linked.runs_first) {
                linking::run(ctx, *index).map_err(|_| caught(FailureKind::Compile))?;
            }
            let declared = linking::declare_importer(ctx, 0).map_err(|_| caught(FailureKind::Compile))?;
            linking::run_importer(ctx, declared).map_err(|_| caught(FailureKind::Exception))
        });
        let exported: Value = exports?.get("default").map_err(|_| caught(FailureKind::Exception))?;
        let Some(function) = exported.as_function().cloned() else {
            let message =
                "a module is a rule only if it exports a function: `export default function (input, data) {…}`";
            return Err(Failure::new(FailureKind::Compile, message).at(files.place(0, 0)));
        };
        let finish = || {
            // Or a call could give every object a getter, and see through that what projection has left out.
            quickjs::close_object_prototype(ctx)?;
            let text = helpers.call(ctx, "sourceOf", exported.clone())?;
            Fallible::Ok((text, if uses_exact { helpers.call(ctx, "withExact", exported)? } else { function }))
        };
        let (text, function) = finish().map_err(|_| caught(FailureKind::Exception))?;
        Ok(Self { function: Persistent::save(ctx, function), files, text, uses_exact, coverage })
    }

    pub fn function<'js>(&self, ctx: &Ctx<'js>) -> Fallible<Function<'js>> {
        self.function.clone().restore(ctx)
    }

    pub fn failure(&self, kind: FailureKind, thrown: &Thrown) -> Failure {
        self.files.failure(kind, thrown)
    }

    pub fn reads(&self, ctx: &Ctx<'_>) -> Option<Vec<Vec<String>>> {
        let plain = Object::new(ctx.clone()).ok().filter(|_| !self.uses_exact)?;
        function::reads(&function::parse(&Allocator::default(), &self.text)?, |name| {
            plain.contains_key(name).unwrap_or(true)
        })
    }

    pub fn outcomes(&self) -> Option<Vec<Outcome>> {
        outcomes::of_function(&function::parse(&Allocator::default(), &self.text)?)
    }

    pub fn coverage(&self) -> Vec<Line> {
        self.coverage.lines(|file, offsets| self.files.lines(file, offsets))
    }
}

fn prepare(ctx: &Ctx<'_>, uses_exact: bool) -> Fallible<()> {
    let globals = ctx.globals();
    globals.get::<_, Object>("Error")?.set("stackTraceLimit", TRACED_CALLS)?;
    // zod's own switch. It would generate a parser on first use, which here is in every call, for four times the fuel.
    let settings = Object::new(ctx.clone())?;
    settings.set("jitless", true)?;
    globals.set("__zod_globalConfig", settings)?;
    // It gives the whole scope to any code that finds it.
    if uses_exact { Ok(()) } else { globals.remove("_exact") }
}
