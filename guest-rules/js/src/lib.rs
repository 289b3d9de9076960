//! The JavaScript engine: a rule is a sloppy-mode script whose last expression is its result.

mod exact;
mod outcomes;
mod quickjs;
mod reads;
mod script;

use std::cell::RefCell;
use std::rc::Rc;

use guest_runtime::{Answer, Failure, FailureKind, Language, Outcome, Program, Want, not_tags};
use javy::quickjs::promise::PromiseState;
use javy::quickjs::{Ctx, Function, Object, Persistent, Value};
use javy::{Config, Runtime};

use script::Script;

/// Cycles are collected only past this: most calls end, and are wiped, long before.
const COLLECT_AFTER_BYTES: usize = 16 << 20;

struct JavaScript {
    runtime: Runtime,
    helpers: Persistent<Object<'static>>,
    /// Scope and data as they came.
    inputs: Rc<RefCell<[String; 2]>>,
    script: Script,
    compiled: Option<Persistent<Value<'static>>>,
}

#[unsafe(no_mangle)]
extern "C" fn initialize() {
    guest_runtime::install(|| start().unwrap_or_else(|| std::process::abort()));
}

fn start() -> Option<JavaScript> {
    let mut config = Config::default();
    config.text_encoding(true).gc_threshold(COLLECT_AFTER_BYTES);
    let runtime = Runtime::new(config).ok()?;
    let inputs: Rc<RefCell<[String; 2]>> = Rc::default();
    let kept = Rc::clone(&inputs);
    let with_long_numbers_quoted = move |which: usize| exact::quote_long_numbers(kept.borrow().get(which)?);
    let helpers = runtime.context().with(|ctx| {
        let helpers = quickjs::run_prelude(&ctx, include_str!("prelude.js"), with_long_numbers_quoted).ok()?;
        Some(Persistent::save(&ctx, helpers))
    })?;
    Some(JavaScript { runtime, helpers, inputs, script: Script::default(), compiled: None })
}

impl Language for JavaScript {
    fn compile(&mut self, program: Program) -> Result<(), Failure> {
        let Ok([module]) = <[_; 1]>::try_from(program.modules) else {
            return Err(Failure::new(FailureKind::Compile, "a JavaScript rule is one file"));
        };
        self.script = Script::new(module.source);
        self.runtime.context().clone().with(|ctx| {
            let compiled = match quickjs::compile(&ctx, &self.script.text()) {
                Some(compiled) => compiled,
                // Only a script that QuickJS refuses as it stands pays for a second parser.
                None => {
                    ctx.catch();
                    self.script.allow_top_level_return()?;
                    quickjs::compile(&ctx, &self.script.text())
                        .ok_or_else(|| self.caught(&ctx, FailureKind::Compile))?
                }
            };
            self.compiled = Some(Persistent::save(&ctx, compiled));
            Ok(())
        })
    }

    fn evaluate(&mut self, scope: String, data: String, want: Want) -> Result<Answer, Failure> {
        self.runtime.context().with(|ctx| {
            let value = self.run(&ctx, scope, data);
            let value = value.ok_or_else(|| self.caught(&ctx, FailureKind::Exception))?;
            let value = self.settle(&ctx, value)?;
            if value.is_undefined() {
                let message = "the rule has no result: end it with an expression, or `return` one";
                return Err(Failure::new(FailureKind::Result, message));
            }
            match want {
                Want::Tags => self.tags(&ctx, value).map(Answer::Tags),
                Want::Value => self.json(&ctx, value).map(|json| Answer::Value(Some(json))),
            }
        })
    }

    fn reads(&mut self) -> Option<Vec<Vec<String>>> {
        self.runtime.context().with(|ctx| {
            let globals = ctx.globals();
            reads::of(self.script.source(), |name| globals.contains_key(name).unwrap_or(true))
        })
    }

    fn outcomes(&mut self) -> Option<Vec<Outcome>> {
        outcomes::of(self.script.source())
    }
}

impl JavaScript {
    /// `None` leaves an exception pending.
    fn run<'js>(&self, ctx: &Ctx<'js>, mut scope: String, mut data: String) -> Option<Value<'js>> {
        let globals = ctx.globals();
        globals.set("input", quickjs::parse_json(ctx, &mut scope)?).ok()?;
        globals.set("data", quickjs::parse_json(ctx, &mut data)?).ok()?;
        self.inputs.replace([scope, data]);
        quickjs::run(ctx, &self.compiled.clone()?.restore(ctx).ok()?)
    }

    fn settle<'js>(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Value<'js>, Failure> {
        let Some(promise) = value.as_promise() else { return Ok(value) };
        while promise.state() == PromiseState::Pending && ctx.execute_pending_job() {}
        match promise.result() {
            Some(settled) => settled.map_err(|_| self.caught(ctx, FailureKind::Exception)),
            None => Err(Failure::new(FailureKind::Result, "the rule's promise never settles")),
        }
    }

    fn tags<'js>(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<Vec<String>, Failure> {
        let tag = |item: &Value| item.as_string()?.to_string().ok();
        let tags = match (value.as_array(), value.as_bool()) {
            (Some(array), _) => {
                let length = array.as_object().get::<_, f64>("length").unwrap_or(f64::MAX);
                (0..length as usize).map(|index| tag(&array.get(index).ok()?)).collect()
            }
            (_, Some(boolean)) => Some(vec![boolean.to_string()]),
            _ => tag(&value).map(|tag| vec![tag]),
        };
        tags.ok_or_else(|| not_tags(&self.describe(ctx, "show", value)))
    }

    fn json<'js>(&self, ctx: &Ctx<'js>, value: Value<'js>) -> Result<String, Failure> {
        let cause = match self.call(ctx, "toJson", value.clone()) {
            Ok(Some(json)) => return Ok(json),
            Ok(None) => format!("it is `{}`", self.describe(ctx, "show", value)),
            Err(_) => self.describe(ctx, "text", ctx.catch()),
        };
        let cause = cause.trim_start_matches("TypeError: ");
        Err(Failure::new(FailureKind::Result, format!("the result is not JSON: {cause}")))
    }

    /// Takes the pending exception.
    fn caught(&self, ctx: &Ctx<'_>, kind: FailureKind) -> Failure {
        let thrown = ctx.catch();
        let stack = thrown.as_object().and_then(|error| error.get::<_, String>("stack").ok());
        let message = self.describe(ctx, "text", thrown);
        let place = match stack.and_then(|stack| quickjs::innermost_position(&stack)) {
            Some((line, column)) => Some(self.script.place(line, column)),
            None => self.script.place_of_throw(&message),
        };
        Failure::new(kind, message).at(place)
    }

    fn describe<'js>(&self, ctx: &Ctx<'js>, helper: &str, value: Value<'js>) -> String {
        let described = self.call(ctx, helper, value).ok().flatten();
        described.unwrap_or_else(|| "[value that cannot be shown]".to_owned())
    }

    fn call<'js>(&self, ctx: &Ctx<'js>, helper: &str, value: Value<'js>) -> javy::quickjs::Result<Option<String>> {
        self.helpers.clone().restore(ctx)?.get::<_, Function>(helper)?.call((value,))
    }
}
