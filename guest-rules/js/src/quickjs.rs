//! The few things that we need of QuickJS below Javy's API.

use std::ffi::CStr;

use javy::quickjs::promise::PromiseState;
use javy::quickjs::{Ctx, Exception, Function, Object, Promise, Result, Value, qjs};

use crate::integers;

/// What stack traces call the user's script.
pub const SCRIPT_NAME: &CStr = c"<rule>";

pub fn run_prelude<'js>(
    ctx: &Ctx<'js>,
    source: &str,
    quoted: impl Fn(usize) -> Option<String> + 'js,
    decode: impl Fn(Ctx<'js>, String) -> Result<Value<'js>> + 'js,
) -> Result<Object<'js>> {
    let log = Function::new(ctx.clone(), |line: String| guest_runtime::log(&line))?;
    let lookup = Function::new(ctx.clone(), |ctx: Ctx<'js>, path: String| {
        guest_runtime::lookup(&path).map_err(|why| Exception::throw_message(&ctx, &why))
    })?;
    let random = Function::new(ctx.clone(), guest_runtime::random)?;
    let may_hold_long = Function::new(ctx.clone(), |json: String| integers::may_hold_long(&json))?;
    let long = Function::new(ctx.clone(), |number: String| integers::long(&number).map(str::to_owned))?;
    let (quoted, decode) = (Function::new(ctx.clone(), quoted)?, Function::new(ctx.clone(), decode)?);
    ctx.eval::<Function, _>(source)?.call((log, lookup, random, quoted, may_hold_long, long, decode))
}

/// Compiles a sloppy-mode script without running it. `None` leaves an exception pending.
pub fn compile<'js>(ctx: &Ctx<'js>, name: &CStr, source: &str) -> Option<Value<'js>> {
    let terminated = [source.as_bytes(), b"\0"].concat();
    let flags = qjs::JS_EVAL_TYPE_GLOBAL | qjs::JS_EVAL_FLAG_COMPILE_ONLY;
    // SAFETY: the context is live, the text has the zero after its end that QuickJS asks for, and the
    // returned reference is ours.
    unsafe {
        let text = terminated.as_ptr().cast();
        let length = source.len() as _;
        own(ctx, qjs::JS_Eval(ctx.as_raw().as_ptr(), text, length, name.as_ptr(), flags as i32))
    }
}

/// Borrows the text, where rquickjs would consume it. `None` leaves an exception pending.
pub fn parse_json<'js>(ctx: &Ctx<'js>, json: &mut String) -> Option<Value<'js>> {
    let length = json.len();
    json.reserve_exact(1);
    json.push('\0');
    // SAFETY: as in `compile`.
    let parsed = unsafe {
        own(ctx, qjs::JS_ParseJSON(ctx.as_raw().as_ptr(), json.as_ptr().cast(), length as _, c"<input>".as_ptr()))
    };
    json.pop();
    parsed
}

/// Runs what `compile` made. `None` leaves an exception pending.
pub fn run<'js>(ctx: &Ctx<'js>, compiled: &Value<'js>) -> Option<Value<'js>> {
    let context = ctx.as_raw().as_ptr();
    // SAFETY: `JS_EvalFunction` consumes a reference, so it gets a new one; the returned one is ours.
    unsafe { own(ctx, qjs::JS_EvalFunction(context, qjs::JS_DupValue(context, compiled.as_raw()))) }
}

/// Runs jobs until the promise is settled. It gives `None` if the jobs run out first.
pub fn settle<'js>(ctx: &Ctx<'js>, promise: &Promise<'js>) -> Option<Result<Value<'js>>> {
    while promise.state() == PromiseState::Pending && ctx.execute_pending_job() {}
    promise.result()
}

/// From now on, nothing can be added to `Object.prototype`.
pub fn close_object_prototype(ctx: &Ctx<'_>) -> Result<()> {
    if let Some(prototype) = Object::new(ctx.clone())?.get_prototype() {
        // SAFETY: both are live, and it only borrows the object.
        unsafe { qjs::JS_PreventExtensions(ctx.as_raw().as_ptr(), prototype.as_raw()) };
    }
    Ok(())
}

/// # Safety
/// The caller holds a reference to `value` in this context, and gives it up.
pub unsafe fn own<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Option<Value<'js>> {
    // SAFETY: as the caller promised.
    unsafe { (!qjs::JS_IsException(value)).then(|| Value::from_raw(ctx.clone(), value)) }
}

/// One call in a stack trace.
pub struct Frame<'a> {
    /// The function's name, which is empty at a file's top level.
    pub function: &'a str,
    /// The file's name, with its angle brackets.
    pub file: &'a str,
    pub line: usize,
    /// The column, counted in bytes.
    pub column: usize,
}

/// The calls in files whose names are in angle brackets, with the innermost first.
pub fn frames(stack: &str) -> impl Iterator<Item = Frame<'_>> {
    stack.lines().filter_map(|frame| {
        let call = frame.trim_start().strip_prefix("at ")?;
        let (named, position) = call.split_at(call.rfind(">:")? + 1);
        let (function, file) = named.split_at(named.rfind('<')?);
        let mut numbers = position[1..].split([':', ')']).map(str::parse);
        let line = numbers.next()?.ok()?;
        let column = numbers.next().and_then(|column| column.ok()).unwrap_or(1);
        Some(Frame { function: function.trim_end_matches(" ("), file, line, column })
    })
}
