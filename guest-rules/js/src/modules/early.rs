//! A top level runs once, so a time or a random number that it read would be the same in every call.
//!
//! That refuses the rule. But packages such as lodash call `Date.now()` or `Math.random()` as they set themselves up, to
//! no effect on their answers. Where no code of the author's has a part in that, they get NaN, and the log says so.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use guest_runtime::{Failure, FailureKind};
use javy::quickjs::{Ctx, Exception, Function};

use super::files::Files;
use crate::helpers::Thrown;

struct Watch {
    files: Rc<Files>,
    refusal: OnceCell<Failure>,
    has_warned: Cell<bool>,
}

pub fn watching<'js, T>(
    ctx: &Ctx<'js>,
    files: &Rc<Files>,
    load: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let watch = Rc::new(Watch { files: Rc::clone(files), refusal: OnceCell::new(), has_warned: Cell::new(false) });
    let [of_functions, of_the_rest] = [Rc::clone(&watch), Rc::clone(&watch)];
    let wrap = || {
        let note = Function::new(ctx.clone(), move |ctx: Ctx<'js>, what: String| of_functions.note(ctx, &what))?;
        ctx.eval::<Function, _>(include_str!("early.js"))?.call::<_, Function>((note,))
    };
    let broken = |why: javy::quickjs::Error| Failure::new(FailureKind::Compile, why.to_string());
    let end_loading = wrap().map_err(broken)?;

    let context = ctx.as_raw();
    // SAFETY: the context is never freed, and this runs only within `load`, whose caller holds its lock.
    let refuse = move |what: &str| of_the_rest.refuse(what, stack(unsafe { Ctx::from_raw(context) }));
    let loaded = guest_runtime::while_loading(refuse, load);
    end_loading.call::<_, ()>(()).map_err(broken)?;
    watch.refusal.get().cloned().map_or(loaded, Err)
}

fn stack(ctx: Ctx<'_>) -> String {
    Exception::from_message(ctx, "").ok().and_then(|error| error.stack()).unwrap_or_default()
}

impl Watch {
    fn note(&self, ctx: Ctx<'_>, what: &str) -> f64 {
        let stack = stack(ctx);
        // Whoever required the module that is running has no part in what that does.
        let within_module = stack.split("at require (native)").next().unwrap_or_default();
        let mut frames = self.files.frames(within_module).peekable();
        let first = frames.peek().map(|(file, frame)| (&file.name, frame.line));
        let is_whole = within_module.lines().count() < super::TRACED_CALLS as usize;
        match first.filter(|_| is_whole && frames.all(|(file, _)| file.linked.vendored)) {
            None => self.refuse(what, stack.clone()),
            Some((file, line)) if !self.has_warned.replace(true) => guest_runtime::log(&format!(
                "warning: {file}:{line} reads {what} as it is loaded, which is once for all calls, so it gets NaN"
            )),
            Some(_) => {}
        }
        f64::NAN
    }

    fn refuse(&self, what: &str, stack: String) {
        let message = format!("the top level runs only once, so it cannot read {what}: do that in the rule's function");
        self.refusal.get_or_init(|| self.files.failure(FailureKind::Compile, &Thrown { message, stack }));
    }
}
