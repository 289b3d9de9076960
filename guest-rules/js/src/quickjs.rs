//! The few things that we need of QuickJS below Javy's API.

use std::ffi::CStr;

use javy::quickjs::{Ctx, Exception, Function, Object, Result, Value, qjs};

/// What stack traces call the user's script.
const SCRIPT_NAME: &CStr = c"<rule>";

pub fn run_prelude<'js>(
    ctx: &Ctx<'js>,
    source: &str,
    quoted: impl Fn(usize) -> Option<String> + 'js,
) -> Result<Object<'js>> {
    let log = Function::new(ctx.clone(), |line: String| guest_runtime::log(&line))?;
    let lookup = Function::new(ctx.clone(), |ctx: Ctx<'js>, path: String| {
        guest_runtime::lookup(&path).map_err(|why| Exception::throw_message(&ctx, &why))
    })?;
    let random = Function::new(ctx.clone(), guest_runtime::random)?;
    ctx.eval::<Function, _>(source)?.call((log, lookup, random, Function::new(ctx.clone(), quoted)?))
}

/// Compiles a sloppy-mode script without running it. `None` leaves an exception pending.
pub fn compile<'js>(ctx: &Ctx<'js>, source: &str) -> Option<Value<'js>> {
    let terminated = [source.as_bytes(), b"\0"].concat();
    let flags = qjs::JS_EVAL_TYPE_GLOBAL | qjs::JS_EVAL_FLAG_COMPILE_ONLY;
    // SAFETY: the context is live, the text has the zero after its end that QuickJS asks for, and the
    // returned reference is ours.
    unsafe {
        let text = terminated.as_ptr().cast();
        let length = source.len() as _;
        let name = SCRIPT_NAME.as_ptr();
        own(ctx, qjs::JS_Eval(ctx.as_raw().as_ptr(), text, length, name, flags as i32))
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

/// # Safety
/// The caller holds a reference to `value` in this context, and gives it up.
unsafe fn own<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Option<Value<'js>> {
    // SAFETY: as the caller promised.
    unsafe { (!qjs::JS_IsException(value)).then(|| Value::from_raw(ctx.clone(), value)) }
}

/// The line, and the column in bytes, of a stack trace's first frame in the user's script.
pub fn innermost_position(stack: &str) -> Option<(usize, usize)> {
    let (_, after) = stack.split_once(SCRIPT_NAME.to_str().ok()?)?;
    let mut numbers = after.strip_prefix(':')?.split([':', ')', '\n']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next().and_then(|column| column.ok()).unwrap_or(1)))
}
