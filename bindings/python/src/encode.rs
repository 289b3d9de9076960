//! Python values as JSON. `json.dumps` takes a third as long as a whole call, and cannot write a `Decimal` exactly.

use std::io::Write;

use pointsman_bindings::Failure;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};

/// Bounds on a value that holds itself, or one part many times over. The limits on a call are lower.
const MOST_LEVELS: usize = 160;
const MOST_BYTES: usize = 512 << 20;

enum Fault {
    TooDeep,
    TooLarge,
    /// The way to the value, from the inside out, and why it has no JSON.
    NotJson(Vec<String>, String),
}

impl Fault {
    fn not_json(why: impl ToString) -> Self {
        Self::NotJson(Vec::new(), why.to_string())
    }

    fn within(mut self, step: impl FnOnce() -> String) -> Self {
        if let Self::NotJson(steps, _) = &mut self {
            steps.push(step());
        }
        self
    }
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::not_json(error)
    }
}

/// A scope, data or context. `bytes` are JSON already.
pub(crate) fn encode_argument(value: &Bound<PyAny>, what: &str) -> Result<String, Failure> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        let text =
            str::from_utf8(bytes.as_bytes()).map_err(|why| Failure::input(format!("{what} is not UTF-8: {why}")))?;
        return Ok(text.trim_start_matches('\u{feff}').to_owned());
    }
    // A rule would find no member in a string, and quietly take its other route.
    let text = value.cast::<PyString>().ok().and_then(|text| text.to_str().ok());
    if text.is_some_and(|text| text.trim_start().starts_with('{')) {
        return Err(Failure::input(format!("{what} is a string that looks like JSON; parse it, or pass it as bytes")));
    }
    encode(value, what)
}

pub(crate) fn encode(value: &Bound<PyAny>, what: &str) -> Result<String, Failure> {
    let mut json = Vec::with_capacity(256);
    match write_value(&mut json, value, MOST_LEVELS) {
        Ok(()) => String::from_utf8(json).map_err(Failure::input),
        Err(Fault::TooDeep) => Err(Failure::limit(format!("{what} holds itself, or nests deeper than 128 levels"))),
        Err(Fault::TooLarge) => Err(Failure::limit(format!("{what} is larger than 512 MiB"))),
        Err(Fault::NotJson(steps, why)) => {
            let path: String = steps.into_iter().rev().collect();
            Err(Failure::input(format!("{what} is not JSON at `${path}`: {why}")))
        }
    }
}

fn write_value(json: &mut Vec<u8>, value: &Bound<PyAny>, room: usize) -> Result<(), Fault> {
    let room = room.checked_sub(1).ok_or(Fault::TooDeep)?;
    if json.len() > MOST_BYTES {
        return Err(Fault::TooLarge);
    }
    if let Ok(text) = value.cast::<PyString>() {
        serde_json::to_writer(json, text.to_str()?)?;
    } else if let Ok(boolean) = value.cast::<PyBool>() {
        serde_json::to_writer(json, &boolean.is_true())?;
    } else if value.is_instance_of::<PyInt>() {
        write_integer(json, value)?;
    } else if let Ok(members) = value.cast_exact::<PyDict>() {
        write_object(json, members.iter(), room)?;
    } else if let Ok(items) = value.cast::<PyList>() {
        write_array(json, items.iter(), room)?;
    } else if value.is_none() {
        json.extend(b"null");
    } else if let Ok(number) = value.cast::<PyFloat>() {
        let finite =
            serde_json::Number::from_f64(number.value()).ok_or_else(|| Fault::not_json(format!("it is {number}")))?;
        serde_json::to_writer(json, &finite)?;
    } else if let Ok(items) = value.cast::<PyTuple>() {
        write_array(json, items.iter(), room)?;
    } else {
        write_other(json, value, room)?;
    }
    Ok(())
}

fn write_integer(json: &mut Vec<u8>, integer: &Bound<PyAny>) -> Result<(), Fault> {
    match integer.extract::<i64>() {
        Ok(small) => serde_json::to_writer(json, &small)?,
        // Not `str`, which an enum overrides.
        Err(_) => write!(json, "{}", integer.py().get_type::<PyInt>().call_method1("__repr__", (integer,))?)?,
    }
    Ok(())
}

fn write_object<'py>(
    json: &mut Vec<u8>,
    members: impl Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    room: usize,
) -> Result<(), Fault> {
    json.push(b'{');
    for (position, (name, member)) in members.enumerate() {
        json.extend((position > 0).then_some(b','));
        if let Ok(name) = name.cast::<PyString>() {
            serde_json::to_writer(&mut *json, name.to_str()?)?;
        } else if name.is_instance_of::<PyInt>() && !name.is_instance_of::<PyBool>() {
            json.push(b'"');
            write_integer(json, &name)?;
            json.push(b'"');
        } else {
            return Err(Fault::not_json(format!("it has a key of the type `{}`", name.get_type().name()?)));
        }
        json.push(b':');
        write_value(json, &member, room).map_err(|fault| fault.within(|| format!(".{name}")))?;
    }
    json.push(b'}');
    Ok(())
}

fn write_array<'py>(
    json: &mut Vec<u8>,
    items: impl Iterator<Item = Bound<'py, PyAny>>,
    room: usize,
) -> Result<(), Fault> {
    json.push(b'[');
    for (position, item) in items.enumerate() {
        json.extend((position > 0).then_some(b','));
        write_value(json, &item, room).map_err(|fault| fault.within(|| format!("[{position}]")))?;
    }
    json.push(b']');
    Ok(())
}

/// What a row of a database holds besides JSON's own types.
fn write_other(json: &mut Vec<u8>, value: &Bound<PyAny>, room: usize) -> Result<(), Fault> {
    let is = |module: &str, class: &str| value.is_instance(&value.py().import(module)?.getattr(class)?);
    // A subclass of `dict`, such as Flask's `request.args`, may show other items than those that it stores.
    if let Ok(mapping) = value.cast::<PyMapping>() {
        write_object(json, mapping.items()?.extract::<Vec<(Bound<PyAny>, Bound<PyAny>)>>()?.into_iter(), room)
    } else if is("decimal", "Decimal")? {
        if !value.call_method0("is_finite")?.is_truthy()? {
            return Err(Fault::not_json(format!("it is {value}")));
        }
        Ok(write!(json, "{}", value.str()?.to_str()?)?)
    } else if is("datetime", "date")? {
        // pandas' `NaT` is a date that is missing, and like NaN it differs from itself.
        let text = if value.ne(value)? {
            value.py().None().into_bound(value.py())
        } else {
            value.call_method0("isoformat")?
        };
        write_value(json, &text, room)
    } else if is("uuid", "UUID")? {
        write_value(json, value.str()?.as_any(), room)
    } else {
        Err(Fault::not_json(format!("it has the type `{}`", value.get_type().name()?)))
    }
}
