//! The functions that `prelude.js` returns.

use javy::quickjs::{Ctx, FromJs, Function, Object, Persistent, Result, Value};

pub struct Helpers(pub Persistent<Object<'static>>);

/// What was thrown.
pub struct Thrown {
    pub message: String,
    /// The stack, which is empty unless an `Error` was thrown.
    pub stack: String,
}

impl Helpers {
    pub fn call<'js, T: FromJs<'js>>(&self, ctx: &Ctx<'js>, helper: &str, value: Value<'js>) -> Result<T> {
        self.0.clone().restore(ctx)?.get::<_, Function>(helper)?.call((value,))
    }

    pub fn describe<'js>(&self, ctx: &Ctx<'js>, helper: &str, value: Value<'js>) -> String {
        let described = self.call::<Option<String>>(ctx, helper, value).ok().flatten();
        described.unwrap_or_else(|| "[value that cannot be shown]".to_owned())
    }

    /// Takes the pending exception.
    pub fn catch(&self, ctx: &Ctx<'_>) -> Thrown {
        let thrown = ctx.catch();
        let stack = thrown.as_object().and_then(|error| error.get("stack").ok()).unwrap_or_default();
        Thrown { message: self.describe(ctx, "text", thrown), stack }
    }
}
