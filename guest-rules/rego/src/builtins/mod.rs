//! OPA's builtins that regorus lacks or answers differently. These take precedence over its own.

mod go;
mod hashes;
mod jwt;
mod net;
mod signatures;
mod values;

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, bail};
use regorus::{Engine, Value};

/// A name, a number of arguments, and a function that is only ever given that many.
type Builtin = (&'static str, u8, fn(&[Value]) -> Result<Value>);

/// A failure where OPA would have an answer. It is an error even when builtins are lenient.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unsupported(String);

static STRICT: AtomicBool = AtomicBool::new(false);

fn all() -> impl Iterator<Item = &'static Builtin> {
    [go::BUILTINS, hashes::BUILTINS, jwt::BUILTINS, net::BUILTINS, values::BUILTINS].into_iter().flatten()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|builtin| builtin.0)
}

pub fn arity(name: &str) -> Option<usize> {
    all().find(|builtin| builtin.0 == name).map(|builtin| builtin.1.into())
}

pub fn set_strict(strict: bool) {
    STRICT.store(strict, Ordering::Relaxed);
}

pub fn add_to(engine: &mut Engine) {
    for &(name, arity, function) in all() {
        let extension = move |arguments: Vec<Value>| match function(&arguments) {
            Err(error) if STRICT.load(Ordering::Relaxed) || error.is::<Unsupported>() => {
                Err(anyhow!("`{name}`: {}", error.to_string().rsplit("error: ").next().unwrap_or_default()))
            }
            answer => Ok(answer.unwrap_or(Value::Undefined)),
        };
        if engine.add_extension(name.to_owned(), arity, Box::new(extension)).is_err() {
            std::process::abort();
        }
    }
}

fn text(value: &Value) -> Result<&str> {
    match value {
        Value::String(text) => Ok(text),
        _ => bail!("expected a string, but got `{}`", crate::json::write(value)),
    }
}

fn items(value: &Value) -> Result<Vec<&Value>> {
    match value {
        Value::Array(items) => Ok(items.iter().collect()),
        Value::Set(items) => Ok(items.iter_sorted().collect()),
        _ => bail!("expected an array or a set, but got `{}`", crate::json::write(value)),
    }
}
