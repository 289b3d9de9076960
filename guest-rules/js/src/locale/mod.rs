//! `Intl` and the `toLocale…` methods, for `en-US` and `en-GB`. Whatever they lack is refused, and never ignored.

mod collation;
mod date_options;
mod dates;
mod numbers;
mod options;
mod zone;

use javy::quickjs::{Ctx, Exception, Function, Result, Value};

use collation::Collator;
use dates::DateFormat;
use numbers::NumberFormat;
use options::{Locale, Options};

pub fn install<'js>(ctx: &Ctx<'js>) -> Result<()> {
    let dates = |ctx: Ctx<'js>, locales: Value<'js>, options: Value<'js>, parts: String| {
        let format = DateFormat::new(&Locale::read(&locales)?, &Options::new(options)?, &parts)?;
        Function::new(ctx, move |ctx: Ctx<'js>, wanted: String, instant: f64| format.answer(&ctx, &wanted, instant))
    };
    let numbers = |ctx: Ctx<'js>, locales: Value<'js>, options: Value<'js>| {
        Locale::read(&locales)?;
        let format = NumberFormat::new(&Options::new(options)?)?;
        Function::new(ctx, move |number: String| format.show(&number))
    };
    let collator = |ctx: Ctx<'js>, locales: Value<'js>, options: Value<'js>| {
        Locale::read(&locales)?;
        let is_asked_for = !locales.is_undefined() || !options.is_undefined();
        let collator = Collator::new(&Options::new(options)?, is_asked_for)?;
        Function::new(ctx, move |ctx: Ctx<'js>, left: String, right: String| {
            let unknown =
                |character| Exception::throw_range(&ctx, &format!("the order of `{character}` is not known here"));
            collator.compare(&left, &right).map(|order| order as i32).map_err(unknown)
        })
    };
    let check_locales = |locales: Value<'js>| Locale::read(&locales).map(|locale| locale.tag);
    ctx.eval::<Function, _>(include_str!("intl.js"))?.call((
        Function::new(ctx.clone(), dates)?,
        Function::new(ctx.clone(), numbers)?,
        Function::new(ctx.clone(), collator)?,
        Function::new(ctx.clone(), check_locales)?,
    ))
}
