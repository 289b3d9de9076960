//! A top level runs once, so a time or a random number that it read would be the same in every call.
//!
//! That refuses the rule. But packages read them as they set themselves up, to no effect on their answers: lodash as it is
//! imported, and Day.js in `dayjs.extend(plugin);`. Where no code of the author's can get at the value, the package is
//! given a worthless one, and the log says so.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use guest_runtime::{Failure, FailureKind};
use javy::quickjs::{Ctx, Exception, Function};

use super::files::Files;
use super::setting_up;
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
        let note = Function::new(ctx.clone(), move |ctx: Ctx<'js>, what: String| {
            of_functions.judge(&what, stack(ctx), true);
            f64::NAN
        })?;
        ctx.eval::<Function, _>(include_str!("early.js"))?.call::<_, Function>((note,))
    };
    let broken = |why: javy::quickjs::Error| Failure::new(FailureKind::Compile, why.to_string());
    let end_loading = wrap().map_err(broken)?;

    let context = ctx.as_raw();
    // SAFETY: the context is never freed, and this runs only within `load`, whose caller holds its lock.
    let refuse = move |what: &str| of_the_rest.judge(what, stack(unsafe { Ctx::from_raw(context) }), false);
    let loaded = guest_runtime::while_loading(refuse, load);
    end_loading.call::<_, ()>(()).map_err(broken)?;
    watch.refusal.get().cloned().map_or(loaded, Err)
}

fn stack(ctx: Ctx<'_>) -> String {
    Exception::from_message(ctx, "").ok().and_then(|error| error.stack()).unwrap_or_default()
}

impl Watch {
    /// A package that is merely imported is given NaN, where that can stand for the value, and never a date in 1970.
    fn judge(&self, what: &str, stack: String, gets_nan: bool) {
        // Whoever required the module that is running has no part in what that does.
        let within_module = stack.split("at require (native)").next().unwrap_or_default();
        let frames: Vec<_> = self.files.frames(within_module).collect();
        let is_harmless = match frames.iter().find(|(file, _)| !file.linked.vendored) {
            Some((file, frame)) => setting_up::drops_its_results(file, frame),
            None => gets_nan && within_module.lines().count() < super::TRACED_CALLS as usize,
        };
        match frames.first().filter(|(file, _)| is_harmless && file.linked.vendored) {
            None => self.refuse(what, stack.clone()),
            Some((file, frame)) if !self.has_warned.replace(true) => guest_runtime::log(&format!(
                "warning: {}:{} reads {what} as it is loaded, which is once for all calls, so it gets {}",
                file.name,
                frame.line,
                if gets_nan { "NaN" } else { "1970" }
            )),
            Some(_) => {}
        }
    }

    fn refuse(&self, what: &str, stack: String) {
        let message = format!("the top level runs only once, so it cannot read {what}: do that in the rule's function");
        self.refusal.get_or_init(|| self.files.failure(FailureKind::Compile, &Thrown { message, stack }));
    }
}
