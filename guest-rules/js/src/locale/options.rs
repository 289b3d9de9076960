//! The `locales` and `options` arguments.

use std::ops::RangeInclusive;

use javy::quickjs::convert::Coerced;
use javy::quickjs::{Ctx, Error, Exception, FromJs, Object, Result, Value};

pub const HOUR_CYCLES: [&str; 4] = ["h11", "h12", "h23", "h24"];

pub struct Locale {
    pub is_british: bool,
    /// The locale's tag, as `resolvedOptions` gives it.
    pub tag: &'static str,
    /// The hour cycle of its `-u-hc-`, as an index into `HOUR_CYCLES`.
    pub hour_cycle: Option<usize>,
}

impl Locale {
    /// Of a list, the first counts: that is the one that an engine with every locale would take.
    pub fn read(locales: &Value<'_>) -> Result<Self> {
        let first = locales.as_array().map_or_else(|| Ok(locales.clone()), |list| list.get::<Value>(0))?;
        let given = if first.is_undefined() { "en-US".to_owned() } else { first.get::<Coerced<String>>()?.0 };
        let lacking = || {
            let why = format!("the locale `{given}` is not available; there are `en-US` and `en-GB`");
            Exception::throw_range(locales.ctx(), &why)
        };
        Self::parse(&given.to_ascii_lowercase()).ok_or_else(lacking)
    }

    fn parse(text: &str) -> Option<Self> {
        let (base, extension) = text.split_once("-u-").unwrap_or((text, ""));
        let tag = ["en", "en-US", "en-GB"].into_iter().find(|tag| tag.eq_ignore_ascii_case(base))?;
        let mut locale = Self { is_british: tag == "en-GB", tag, hour_cycle: None };
        let mut words = extension.split_terminator('-');
        while let Some(key) = words.next() {
            match (key, words.next()?) {
                ("ca", "gregory") | ("nu", "latn") => {}
                ("hc", cycle) => locale.hour_cycle = Some(HOUR_CYCLES.iter().position(|own| *own == cycle)?),
                _ => return None,
            }
        }
        Some(locale)
    }
}

pub struct Options<'js> {
    ctx: Ctx<'js>,
    /// The options that are given, with the inherited ones. Most that could be asked for are not given.
    given: Vec<(String, Value<'js>)>,
}

impl<'js> Options<'js> {
    pub fn new(options: Value<'js>) -> Result<Self> {
        let ctx = options.ctx().clone();
        if !options.is_undefined() && !options.is_object() {
            return Err(Exception::throw_type(&ctx, "the options must be an object"));
        }
        let mut given = Vec::new();
        for holder in std::iter::successors(options.into_object(), Object::get_prototype) {
            given.extend(holder.props::<String, Value>().collect::<Result<Vec<_>>>()?);
        }
        Ok(Self { ctx, given })
    }

    pub fn refuse(&self, why: &str) -> Error {
        Exception::throw_range(&self.ctx, why)
    }

    pub fn clash(&self, why: &str) -> Error {
        Exception::throw_type(&self.ctx, why)
    }

    /// Refuses the options that we lack, and misspellings of those that we have. Any other name is no option at all:
    /// libraries pass their own settings along with the options.
    pub fn check_names(&self, known: &[&str], lacking: &[&str]) -> Result<()> {
        for (name, _) in
            self.given.iter().filter(|(name, value)| !value.is_undefined() && !known.contains(&name.as_str()))
        {
            if lacking.contains(&name.as_str()) {
                return Err(self.refuse(&format!("the option `{name}` is not available")));
            }
            let plain =
                if name == "tz" || name == "zone" { "timeZone".to_owned() } else { name.replace(['_', '-'], "") };
            let singular = plain.strip_suffix('s').unwrap_or(&plain);
            let is_meant = |own: &&&str| own.eq_ignore_ascii_case(&plain) || own.eq_ignore_ascii_case(singular);
            if let Some(meant) = known.iter().chain(lacking).find(is_meant) {
                return Err(self.refuse(&format!("there is no option `{name}`; did you mean `{meant}`?")));
            }
        }
        Ok(())
    }

    pub fn get<T>(&self, name: &str) -> Result<Option<T>>
    where
        Coerced<T>: FromJs<'js>,
    {
        let given = self.given.iter().find(|(own, _)| own == name).filter(|(_, value)| !value.is_undefined());
        given.map(|(_, value)| value.get::<Coerced<T>>().map(|value| value.0)).transpose()
    }

    /// Which of these choices an option has, if it is given.
    pub fn choice(&self, name: &str, choices: &[&str]) -> Result<Option<usize>> {
        let Some(given) = self.get::<String>(name)? else { return Ok(None) };
        let lacking = || self.refuse(&format!("`{name}` cannot be `{given}` here, only `{}`", choices.join("`, `")));
        choices.iter().position(|choice| *choice == given).map(Some).ok_or_else(lacking)
    }

    pub fn number(&self, name: &str, range: RangeInclusive<u8>) -> Result<Option<usize>> {
        let Some(given) = self.get::<f64>(name)? else { return Ok(None) };
        if !(f64::from(*range.start())..=f64::from(*range.end())).contains(&given) {
            return Err(self.refuse(&format!("`{name}` must lie between {} and {}", range.start(), range.end())));
        }
        Ok(Some(given as usize))
    }

    /// Those that every service takes, and that change nothing with the values that we allow.
    pub fn check_common(&self) -> Result<()> {
        self.choice("localeMatcher", &["lookup", "best fit"])?;
        self.choice("numberingSystem", &["latn"]).map(drop)
    }
}
