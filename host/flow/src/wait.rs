//! A wait as a flow writes it: an extrinsic that the host answers itself.

use pointsman_base::json::excerpt;
use pointsman_base::{Error, nearest};
use serde_json::{Map, Value};

use crate::spans::{read_duration, read_instant, read_stored_duration};
use crate::subject;
use crate::template::has_placeholder;

/// The subject of every wait.
pub const SUBJECT: &str = "pointsman.wait";
/// The tag that a wait for a signal gives when its deadline comes first.
pub const TIMEOUT: &str = "_timeout";
const KEYS: [&str; 4] = ["for", "until", "signal", "from"];
const LONGEST_NAME: usize = 128;

/// A wait's `op`. Each value may be a placeholder.
#[derive(Debug, Clone, Copy)]
pub struct WaitFor<'a> {
    /// All of the `op`, as the flow has it.
    pub op: &'a Map<String, Value>,
    /// The name of the signal that ends it.
    pub signal: Option<&'a Value>,
    /// Its `for`.
    pub span: Option<&'a Value>,
    /// Its `until`.
    pub until: Option<&'a Value>,
    /// Its `from`, which says who may send the signal.
    pub from: Option<&'a Value>,
}

/// When a wait ends at the latest, in milliseconds.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Deadline {
    After(u64),
    At(u64),
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Accepts what can name a signal.
pub fn check_name(name: &str) -> Result<(), Error> {
    let is_fit = name.len() <= LONGEST_NAME && subject::check_token(name).is_ok();
    let why = format_args!("it must be 1 to {LONGEST_NAME} bytes, with no space, dot, `*` or `>`");
    let refusal = || Error::input(format!("`{}` cannot name a signal: {why}", excerpt(name).escape_debug()));
    is_fit.then_some(()).ok_or_else(refusal)
}

fn read_name(value: &Value) -> Result<String, Error> {
    let name = text_of(value);
    if value.is_string() || value.is_number() {
        return check_name(&name).map(|()| name);
    }
    Err(Error::input(format!("`{}` cannot name a signal", excerpt(&name))))
}

/// A placeholder in the list may give a list of its own.
fn read_senders(value: &Value) -> Result<Vec<String>, Error> {
    match value {
        Value::String(name) if !name.trim().is_empty() => Ok(vec![name.trim().to_owned()]),
        Value::Number(id) => Ok(vec![id.to_string()]),
        Value::Array(items) if !items.is_empty() => {
            Ok(items.iter().map(read_senders).collect::<Result<Vec<_>, _>>()?.concat())
        }
        _ => Err(Error::input(format!(
            "`{}` names nobody; give a person or a group, or a list",
            excerpt(&value.to_string())
        ))),
    }
}

fn is_fixed(value: &Value) -> bool {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    !items.iter().filter_map(Value::as_str).any(has_placeholder)
}

fn read<T>(key: &str, value: Option<&Value>, reader: fn(&Value) -> Result<T, Error>) -> Result<Option<T>, Error> {
    value.map(reader).transpose().map_err(|why| Error::input(format!("in `op.{key}`, {why}")))
}

impl<'a> WaitFor<'a> {
    /// Reads a wait's `op`. An empty value counts as absent, since forms save a field that nobody filled in.
    pub fn of_op(op: &'a Map<String, Value>) -> Self {
        let [span, until, signal, from] = KEYS.map(|key| op.get(key).filter(|value| !value.is_null() && *value != ""));
        Self { op, signal, span, until, from }
    }

    /// Whether it has a `for` or an `until`.
    pub fn has_deadline(self) -> bool {
        self.span.or(self.until).is_some()
    }

    /// Reads an `op` whose placeholders are filled in. One that gave nothing is a mistake, and does not make it another
    /// kind of wait.
    pub(crate) fn filled(self, op: &'a Value) -> Self {
        let [signal, span, until, from] =
            [(self.signal, "signal"), (self.span, "for"), (self.until, "until"), (self.from, "from")]
                .map(|(written, key)| written.map(|_| &op[key]));
        Self { signal, span, until, from, ..self }
    }

    /// Who may answer it, unless anyone may.
    pub(crate) fn senders(self) -> Result<Option<Vec<String>>, Error> {
        read("from", self.from, read_senders)
    }

    /// Whether only a run can tell who may answer it.
    pub(crate) fn takes_senders_from_the_context(self) -> bool {
        self.from.is_some_and(|from| !is_fixed(from))
    }

    pub(crate) fn name(self) -> Result<Option<String>, Error> {
        read("signal", self.signal, read_name)
    }

    /// The wait's deadline, if it has one. `written` is the same wait before its placeholders were filled in.
    pub(crate) fn deadline(self, written: Self) -> Result<Option<Deadline>, Error> {
        let reader = if self.span == written.span { read_stored_duration } else { read_duration };
        let after = read("for", self.span, reader)?.map(Deadline::After);
        Ok(read("until", self.until, read_instant)?.map(Deadline::At).or(after))
    }

    /// Such as ``for `decision`, at most 48h``.
    pub fn describe(self) -> String {
        let senders = self.senders().ok().flatten().map(|names| format!(" from {}", names.join(" or ")));
        let from = senders.unwrap_or_default();
        match [self.signal, self.span, self.until].map(|value| value.map(text_of)) {
            [Some(name), Some(span), _] => format!("for `{name}`{from}, at most {span}"),
            [Some(name), _, Some(until)] => format!("for `{name}`{from}, at most until {until}"),
            [Some(name), ..] => format!("for `{name}`{from}"),
            [_, Some(span), _] => format!("for {span}"),
            [.., until] => format!("until {}", until.unwrap_or_default()),
        }
    }

    /// The code and the message of what is wrong with its `op`, whatever its placeholders give.
    pub(crate) fn problem(self) -> Option<(&'static str, String)> {
        let bad_wait = |why: &str| Some(("bad-wait", why.to_owned()));
        // Passed over, a misspelt `signal` would leave a timer, which takes all its edges.
        if let Some(key) = self.op.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return bad_wait(&format!(
                "`op.{key}` is none of `for`, `until`, `signal` and `from`{}",
                nearest(key, KEYS)
            ));
        } else if self.span.is_some() && self.until.is_some() {
            return bad_wait("a wait has `for` or `until`, but not both");
        } else if self.signal.is_none() && !self.has_deadline() {
            return bad_wait("a wait needs `for`, `until` or `signal` in its `op`");
        } else if self.signal.is_none() && self.from.is_some() {
            return bad_wait("`from` says who may send a signal, so it needs `signal`");
        }
        let [signal, span, until, from] =
            [self.signal, self.span, self.until, self.from].map(|value| value.filter(|value| is_fixed(value)));
        let fixed = Self { signal, span, until, from, ..self };
        let bad_duration = fixed.deadline(fixed).err().map(|why| ("bad-duration", why.message));
        bad_duration.or_else(|| bad_wait(&fixed.name().and(fixed.senders()).err()?.message))
    }
}
