//! regorus's own builtins, with our values converted on the way in and out.

use std::cell::RefCell;
use std::collections::BTreeMap;

use regorus::Value as Theirs;
use regorus::unstable::{BUILTINS as THEIRS, Expr, Ref, Source, Span};

use super::arguments::wrong;
use super::{Answer, Builtin, Fault, in_calls, invalid, pure};
use crate::value::{self, FALSE, Node, Value, array, int, json, text};

pub static BUILTINS: &[Builtin] = &[
    in_calls("rand.intn", 2, |given| drawn("rand.intn", &[given[0], int(given[1].int()?.saturating_abs())])),
    pure("semver.compare", 2, |given| call("semver.compare", &[version(given[0])?, version(given[1])?])),
    pure("semver.is_valid", 1, |given| version(given[0]).map_or(Ok(FALSE), |own| call("semver.is_valid", &[own]))),
    pure("uuid.parse", 1, |given| call("uuid.parse", given)),
    in_calls("uuid.rfc4122", 1, |given| drawn("uuid.rfc4122", given)),
];

thread_local! {
    /// Within one call, the same arguments draw the same value.
    static DRAWN: RefCell<BTreeMap<(&'static str, Vec<Value>), Value>> = const { RefCell::new(BTreeMap::new()) };
}

pub(super) fn initialize() {
    THEIRS.len();
}

pub fn start_call() {
    if DRAWN.with_borrow(|drawn| !drawn.is_empty()) {
        DRAWN.take();
    }
}

fn drawn(name: &'static str, given: &[Value]) -> Answer {
    let key = (name, given.to_vec());
    if let Some(value) = DRAWN.with_borrow(|drawn| drawn.get(&key).copied()) {
        return Ok(value);
    }
    call(name, given).inspect(|value| _ = DRAWN.with_borrow_mut(|drawn| drawn.insert(key, value)))
}

fn version(given: Value) -> Answer {
    Ok(given.text()?.strip_prefix('v').map_or(given, text))
}

fn call(name: &str, given: &[Value]) -> Answer {
    // They want syntax to blame their errors on.
    let source = Source::from_contents(String::new(), " ".to_owned()).map_err(invalid)?;
    let span = Span { source, line: 1, col: 1, start: 0, end: 0 };
    let blamed = Ref::new(Expr::Null { span: span.clone(), value: Theirs::Null, eidx: 0 });
    let arguments = given.iter().map(|value| theirs(value)).collect::<Answer<Vec<_>>>()?;
    let (run, _) = THEIRS.get(name).ok_or_else(|| Fault::Fatal("regorus lacks it".to_owned()))?;
    let result = run(&span, &vec![blamed; given.len()], &arguments, true);
    ours(&result.map_err(|error| invalid(error.to_string().rsplit("error: ").next().unwrap_or_default()))?)
}

/// Converts a value for regorus, whose builtins take only its own kind of value.
fn theirs(value: Value) -> Answer<Theirs> {
    match value {
        Node::Int(number) => Ok((*number).into()),
        Node::String(text) => Ok((*text).into()),
        Node::Array(items) => Ok(items.iter().map(|item| theirs(item)).collect::<Answer<Vec<_>>>()?.into()),
        _ => Err(wrong("a string or an integer", value)),
    }
}

fn ours(value: &Theirs) -> Answer {
    Ok(match value {
        Theirs::Undefined => return Err(Fault::Undefined),
        Theirs::Null => value::NULL,
        Theirs::Bool(holds) => value::boolean(*holds),
        Theirs::Number(number) => json::read(number.format_decimal().leak()).map_err(invalid)?,
        Theirs::String(text) => value::string(&**text),
        Theirs::Array(items) => array(items.iter().map(ours).collect::<Answer<Vec<_>>>()?),
        Theirs::Set(items) => value::set(items.iter().map(ours).collect::<Answer<Vec<_>>>()?),
        Theirs::Object(members) => {
            let members = members.iter().map(|(key, member)| Ok((ours(key)?, ours(member)?)));
            value::object(members.collect::<Answer<Vec<_>>>()?)
        }
    })
}
