//! A wait as a flow writes it: an extrinsic that the host answers itself.

use pointsman_base::json::excerpt;
use pointsman_base::{Error, nearest};
use serde_json::{Map, Value};

use crate::spans::{read_duration, read_instant, read_stored_duration};
use crate::template::has_placeholder;
use crate::{Body, Node, subject};

/// The subject of every wait.
pub const SUBJECT: &str = "pointsman.wait";
/// The tag that a wait for a signal gives when its deadline comes first.
pub const TIMEOUT: &str = "_timeout";
const KEYS: [&str; 3] = ["for", "until", "signal"];
const LONGEST_NAME: usize = 128;

/// A wait's `op`. Each value may be a placeholder.
#[derive(Debug, Clone, Copy)]
pub struct Outline<'a> {
    /// The name of the signal that ends it.
    pub signal: Option<&'a Value>,
    /// Its `for`.
    pub span: Option<&'a Value>,
    /// Its `until`.
    pub until: Option<&'a Value>,
}

/// In milliseconds.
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

impl<'a> Outline<'a> {
    /// `None` if the node is no wait.
    pub fn of(node: &'a Node) -> Option<Self> {
        let Body::Extrinsic(call) = node.body() else { return None };
        (call.subject == SUBJECT).then(|| Self::of_op(&call.op))
    }

    /// Forms save a field that nobody filled in.
    pub fn of_op(op: &'a Map<String, Value>) -> Self {
        let [span, until, signal] = KEYS.map(|key| op.get(key).filter(|value| !value.is_null() && *value != ""));
        Self { signal, span, until }
    }

    /// Whether it has a `for` or an `until`.
    pub fn has_deadline(self) -> bool {
        self.span.or(self.until).is_some()
    }

    /// With what its placeholders gave. One that gave nothing is a mistake, and does not make it another kind of wait.
    pub(crate) fn filled(self, op: &'a Value) -> Self {
        let [signal, span, until] = [(self.signal, "signal"), (self.span, "for"), (self.until, "until")]
            .map(|(written, key)| written.map(|_| &op[key]));
        Self { signal, span, until }
    }

    pub(crate) fn name(self) -> Result<Option<String>, Error> {
        read("signal", self.signal, read_name)
    }

    /// `written` is the same wait before its placeholders were filled in.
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
}

/// The code and message of what is wrong with a wait's `op`, whatever its placeholders give.
pub(crate) fn problem(op: &Map<String, Value>) -> Option<(&'static str, String)> {
    let outline = Outline::of_op(op);
    let bad_wait = |why: &str| Some(("bad-wait", why.to_owned()));
    // Passed over, a misspelt `signal` would leave a timer, which takes all its edges.
    if let Some(key) = op.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return bad_wait(&format!("`op.{key}` is none of `for`, `until` and `signal`{}", nearest(key, KEYS)));
    } else if outline.span.is_some() && outline.until.is_some() {
        return bad_wait("a wait has `for` or `until`, but not both");
    } else if outline.signal.is_none() && !outline.has_deadline() {
        return bad_wait("a wait needs `for`, `until` or `signal` in its `op`");
    }
    let [signal, span, until] = [outline.signal, outline.span, outline.until]
        .map(|value| value.filter(|value| !value.as_str().is_some_and(has_placeholder)));
    let fixed = Outline { signal, span, until };
    let bad_duration = fixed.deadline(fixed).err().map(|why| ("bad-duration", why.message));
    bad_duration.or_else(|| bad_wait(&fixed.name().err()?.message))
}
