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
const KEYS: [&str; 3] = ["for", "until", "signal"];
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

fn read<T>(key: &str, value: Option<&Value>, reader: fn(&Value) -> Result<T, Error>) -> Result<Option<T>, Error> {
    value.map(reader).transpose().map_err(|why| Error::input(format!("in `op.{key}`, {why}")))
}

impl<'a> WaitFor<'a> {
    /// Reads a wait's `op`. An empty value counts as absent, since forms save a field that nobody filled in.
    pub fn of_op(op: &'a Map<String, Value>) -> Self {
        let [span, until, signal] = KEYS.map(|key| op.get(key).filter(|value| !value.is_null() && *value != ""));
        Self { op, signal, span, until }
    }

    /// Whether it has a `for` or an `until`.
    pub fn has_deadline(self) -> bool {
        self.span.or(self.until).is_some()
    }

    /// Reads an `op` whose placeholders are filled in. One that gave nothing is a mistake, and does not make it another
    /// kind of wait.
    pub(crate) fn filled(self, op: &'a Value) -> Self {
        let [signal, span, until] = [(self.signal, "signal"), (self.span, "for"), (self.until, "until")]
            .map(|(written, key)| written.map(|_| &op[key]));
        Self { signal, span, until, ..self }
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
        match [self.signal, self.span, self.until].map(|value| value.map(text_of)) {
            [Some(name), Some(span), _] => format!("for `{name}`, at most {span}"),
            [Some(name), _, Some(until)] => format!("for `{name}`, at most until {until}"),
            [Some(name), ..] => format!("for `{name}`"),
            [_, Some(span), _] => format!("for {span}"),
            [.., until] => format!("until {}", until.unwrap_or_default()),
        }
    }

    /// The code and the message of what is wrong with its `op`, whatever its placeholders give.
    pub(crate) fn problem(self) -> Option<(&'static str, String)> {
        let bad_wait = |why: &str| Some(("bad-wait", why.to_owned()));
        // Passed over, a misspelt `signal` would leave a timer, which takes all its edges.
        if let Some(key) = self.op.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return bad_wait(&format!("`op.{key}` is none of `for`, `until` and `signal`{}", nearest(key, KEYS)));
        } else if self.span.is_some() && self.until.is_some() {
            return bad_wait("a wait has `for` or `until`, but not both");
        } else if self.signal.is_none() && !self.has_deadline() {
            return bad_wait("a wait needs `for`, `until` or `signal` in its `op`");
        }
        let [signal, span, until] = [self.signal, self.span, self.until]
            .map(|value| value.filter(|value| !value.as_str().is_some_and(has_placeholder)));
        let fixed = Self { signal, span, until, ..self };
        let bad_duration = fixed.deadline(fixed).err().map(|why| ("bad-duration", why.message));
        bad_duration.or_else(|| bad_wait(&fixed.name().err()?.message))
    }
}
