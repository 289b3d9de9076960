//! The JavaScript engine. A rule is a sloppy-mode script whose last expression is its result, or a module that exports
//! a function.

mod cold;
mod decode;
mod exact;
mod function;
mod helpers;
mod integers;
mod locale;
mod modules;
mod outcomes;
mod quickjs;
mod reads;
mod script;
mod shapes;
mod web;

use std::cell::RefCell;
use std::rc::Rc;

use guest_runtime::{Answer, Failure, FailureKind, Language, Line, Module, Outcome, Program, Want, not_tags, place_at};
use javy::quickjs::{Ctx, Persistent, Value};
use javy::{Config, Runtime};
use oxc_allocator::Allocator;
use pointsman_contract::source::{Linked, ModuleKind};

use helpers::Helpers;
use modules::Modules;
use quickjs::SCRIPT_NAME;
use script::Script;

/// Cycles are collected only past this: most calls end, and are wiped, long before.
const COLLECT_AFTER_BYTES: usize = 16 << 20;

struct JavaScript {
    runtime: Runtime,
    helpers: Helpers,
    /// Scope and data as they came.
    inputs: Rc<RefCell<[String; 2]>>,
    rule: Option<Rule>,
    objection: Option<Failure>,
}

enum Rule {
    Script(Script, Persistent<Value<'static>>),
    Modules(Modules),
}

#[unsafe(no_mangle)]
extern "C" fn initialize() {
    guest_runtime::install(|| start().unwrap_or_else(|| std::process::abort()));
}

fn start() -> Option<JavaScript> {
    let mut config = Config::default();
    config.text_encoding(true).gc_threshold(COLLECT_AFTER_BYTES);
    let runtime = Runtime::new(config).ok()?;
    modules::install_loader(runtime.context().runtime());
    let inputs: Rc<RefCell<[String; 2]>> = Rc::default();
    let kept = Rc::clone(&inputs);
    let with_long_numbers_quoted = move |which: usize| exact::quote_long_numbers(kept.borrow().get(which)?);
    let helpers = runtime.context().with(|ctx| {
        let decode = |ctx, mut text| decode::json(&ctx, &mut text).ok_or(javy::quickjs::Error::Exception);
        let helpers = quickjs::run_prelude(&ctx, include_str!("prelude.js"), with_long_numbers_quoted, decode).ok()?;
        locale::install(&ctx).ok()?;
        web::install(&ctx).ok()?;
        // SAFETY: the context is live.
        unsafe { shapes::is_as_expected(ctx.as_raw().as_ptr()) }.then_some(())?;
        Some(Helpers(Persistent::save(&ctx, helpers)))
    })?;
    Some(JavaScript { runtime, helpers, inputs, rule: None, objection: None })
}

fn objection_to(index: usize, module: &Module) -> Option<Failure> {
    let allocator = Allocator::default();
    let mut parsed = script::parse_as(
        module.linked.as_ref().map_or(ModuleKind::CommonJs, |linked| linked.kind),
        &allocator,
        &module.source,
    );
    if !parsed.diagnostics.is_empty() {
        parsed = script::parse_as(ModuleKind::Es, &allocator, &module.source);
    }
    let offset = integers::doubtful_literal(&parsed.program)?.start as usize;
    let (written, offset) =
        module.linked.as_ref().map_or((&*module.source, offset), |linked| linked.origin(&module.source, offset));
    let literal =
        written.get(offset..)?.split(|own: char| !own.is_ascii_alphanumeric() && !"._".contains(own)).next()?;
    Some(Failure::new(FailureKind::Compile, integers::objection(literal)).at(Some(place_at(
        index as u32,
        written,
        offset,
    ))))
}

impl Language for JavaScript {
    fn compile(&mut self, program: Program) -> Result<(), Failure> {
        let own = program.modules.iter().enumerate();
        let mut own = own.filter(|(_, module)| {
            module.linked.as_ref().is_none_or(|linked| !linked.vendored && linked.kind != ModuleKind::Json)
        });
        let is_a_table = program.modules.first().is_some_and(|first| first.source.contains(integers::OF_TABLES));
        self.objection = if is_a_table { None } else { own.find_map(|(index, module)| objection_to(index, module)) };
        if is_a_table || self.objection.is_some() {
            integers::use_doubles();
        }
        let rule = self.runtime.context().with(|ctx| {
            if program.modules.first().is_some_and(|first| first.linked.is_some()) {
                return Modules::load(&ctx, &self.helpers, program.modules, program.coverage).map(Rule::Modules);
            }
            let Ok([only]) = <[_; 1]>::try_from(program.modules) else {
                return Err(Failure::new(FailureKind::Compile, "a script is one file"));
            };
            self.compile_text(&ctx, only)
        })?;
        self.rule = Some(rule);
        Ok(())
    }

    fn evaluate(&mut self, scope: String, data: String, want: Want) -> Result<Answer, Failure> {
        self.runtime.context().with(|ctx| {
            let value = self.run(&ctx, scope, data).ok_or_else(|| self.caught(&ctx))?;
            let value = self.settle(&ctx, value)?;
            if value.is_undefined() {
                let message = match self.rule {
                    Some(Rule::Modules(_)) => "the rule has no result: its function must `return` one",
                    _ => "the rule has no result: end it with an expression, or `return` one",
                };
                return Err(Failure::new(FailureKind::Result, message));
            }
            match want {
                Want::Tags => self.tags(&ctx, value).map(Answer::Tags),
                Want::Value => self.json(&ctx, value).map(|json| Answer::Value(Some(json))),
            }
        })
    }

    fn objection(&self) -> Option<Failure> {
        self.objection.clone()
    }

    fn reads(&mut self) -> Option<Vec<Vec<String>>> {
        self.runtime.context().with(|ctx| match self.rule.as_ref()? {
            Rule::Script(script, _) => {
                reads::of(script.source(), |name| ctx.globals().contains_key(name).unwrap_or(true))
            }
            Rule::Modules(modules) => modules.reads(&ctx),
        })
    }

    fn outcomes(&mut self) -> Option<Vec<Outcome>> {
        match self.rule.as_ref()? {
            Rule::Script(script, _) => outcomes::of(script.source()),
            Rule::Modules(modules) => modules.outcomes(),
        }
    }

    fn coverage(&self) -> Vec<Line> {
        if let Some(Rule::Modules(modules)) = &self.rule { modules.coverage() } else { Vec::new() }
    }
}

impl JavaScript {
    /// Text that came with no file is a script, unless only a module could be written so.
    fn compile_text(&self, ctx: &Ctx<'_>, module: Module) -> Result<Rule, Failure> {
        let mut script = Script::new(module.source, Vec::new());
        if let Some(compiled) = quickjs::compile(ctx, SCRIPT_NAME, &script.text()) {
            return Ok(Rule::Script(script, Persistent::save(ctx, compiled)));
        }
        // Only what QuickJS refuses as it stands pays for a second parser.
        ctx.catch();
        if script.is_a_module()? {
            let module = Module { source: script.into_source(), linked: Some(Linked::default()), ..module };
            return Modules::load(ctx, &self.helpers, vec![module], false).map(Rule::Modules);
        }
        script.allow_top_level_return()?;
        let Some(compiled) = quickjs::compile(ctx, SCRIPT_NAME, &script.text()) else {
            return Err(script.failure(FailureKind::Compile, self.helpers.catch(ctx)));
        };
        Ok(Rule::Script(script, Persistent::save(ctx, compiled)))
    }

    /// Runs the rule. If it gives `None`, an exception is pending.
    fn run<'js>(&self, ctx: &Ctx<'js>, mut scope: String, mut data: String) -> Option<Value<'js>> {
        let arguments = (decode::json(ctx, &mut scope)?, decode::json(ctx, &mut data)?);
        self.inputs.replace([scope, data]);
        match self.rule.as_ref()? {
            Rule::Script(_, compiled) => {
                let globals = ctx.globals();
                globals.set("input", arguments.0).ok()?;
                globals.set("data", arguments.1).ok()?;
                quickjs::run(ctx, &compiled.clone().restore(ctx).ok()?)
            }
            Rule::Modules(modules) => {
                // The instance ends with the call, so freeing the scope would be work for nothing.
                std::mem::forget(arguments.clone());
                modules.function(ctx).ok()?.call(arguments).ok()
            }
        }
    }

    fn settle<'js>(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Value<'js>, Failure> {
        let Some(promise) = value.as_promise() else { return Ok(value) };
        match quickjs::settle(ctx, promise) {
            Some(settled) => settled.map_err(|_| self.caught(ctx)),
            None => Err(Failure::new(FailureKind::Result, "the rule's promise never settles")),
        }
    }

    fn tags<'js>(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Vec<String>, Failure> {
        let tag = |item: &Value| item.as_string()?.to_string().ok();
        let plain = |value: &Value<'js>| match (value.as_array(), value.as_bool()) {
            (Some(array), _) => {
                let length = array.as_object().get::<_, f64>("length").unwrap_or(f64::MAX);
                (0..length as usize).map(|index| tag(&array.get(index).ok()?)).collect()
            }
            (_, Some(boolean)) => Some(vec![boolean.to_string()]),
            _ => tag(value).map(|tag| vec![tag]),
        };
        let tags = plain(&value).or_else(|| plain(&value.as_object()?.get("tags").ok()?));
        tags.ok_or_else(|| not_tags(&self.helpers.describe(ctx, "show", value)))
    }

    fn json<'js>(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<String, Failure> {
        let cause = match self.helpers.call(ctx, "toJson", value.clone()) {
            Ok(Some(json)) => return Ok(json),
            Ok(None) => format!("it is `{}`", self.helpers.describe(ctx, "show", value)),
            Err(_) => self.helpers.catch(ctx).message,
        };
        let cause = cause.trim_start_matches("TypeError: ");
        Err(Failure::new(FailureKind::Result, format!("the result is not JSON: {cause}")))
    }

    /// Takes the pending exception.
    fn caught(&self, ctx: &Ctx<'_>) -> Failure {
        let thrown = self.helpers.catch(ctx);
        match &self.rule {
            Some(Rule::Script(script, _)) => script.failure(FailureKind::Exception, thrown),
            Some(Rule::Modules(modules)) => modules.failure(FailureKind::Exception, &thrown),
            None => Failure::new(FailureKind::Exception, thrown.message),
        }
    }
}
