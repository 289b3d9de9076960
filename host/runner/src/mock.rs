//! Canned services and plugins.

use std::collections::BTreeMap;
use std::path::Path;

use pointsman_base::{Error, files, json, nearest};
use pointsman_flow::peers::Reply;
use pointsman_flow::run::{HttpReply, Input};
use pointsman_flow::spans::{read_duration, read_instant};
use pointsman_flow::wait;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const FORMAT: u64 = 1;
const ANSWER_KEYS: [&str; 7] = ["json", "text", "tags", "stop", "error", "crash", "silent"];
const HTTP_KEYS: [&str; 4] = ["status", "json", "text", "retry_after"];

/// Answers for a flow's services, plugins and waits, by subject, so that it runs with no NATS and never sleeps.
///
/// The default is no mocks at all, and then waits take real time.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Mocks {
    /// Each call gets the next reply, and the last repeats.
    pub(crate) services: BTreeMap<String, Vec<ServiceMock>>,
    /// Each job gets the next list of commands, and the last repeats.
    pub(crate) plugins: BTreeMap<String, Vec<JobMock>>,
    /// The instants at which waits end, in turn, in Unix milliseconds.
    pub(crate) clock: Vec<u64>,
    pub(crate) skips_time: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum ServiceMock {
    Reply(String),
    /// A signal that comes so many milliseconds into its wait.
    Later(u64, String),
    Http(HttpReply),
    Crash(String),
    Silence,
}

#[derive(Debug, Clone)]
pub(crate) enum JobMock {
    Commands(Vec<Input>),
    /// It fails before it takes the job.
    Crash(String),
}

fn check_keys(members: &Map<String, Value>, known: &[&str]) -> Result<(), Error> {
    members.keys().find(|key| !known.contains(&key.as_str())).map_or(Ok(()), |key| {
        let hint = nearest(key, known.iter().copied());
        Err(Error::input(format!("the key `{key}` is none of `{}`{hint}", known.join("`, `"))))
    })
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Canned {
    text: Option<String>,
    tags: Option<Vec<String>>,
    #[serde(deserialize_with = "json::boolean_or_text")]
    stop: bool,
    error: Option<String>,
    crash: Option<String>,
    #[serde(deserialize_with = "json::boolean_or_text")]
    silent: bool,
}

impl Canned {
    fn read(given: &Value) -> Result<Self, Error> {
        let Some(members) = given.as_object() else {
            return Err(Error::input("an answer is an object, such as `{\"tags\": [\"a\"]}`"));
        };
        check_keys(members, &ANSWER_KEYS)?;
        if members.contains_key("crash") && members.len() > 1 {
            return Err(Error::input("`crash` is a whole answer, and goes with no other key"));
        }
        let mut canned: Self = json::from_value(given)?;
        canned.tags = canned.tags.or_else(|| given.get("tags").map(|_| Vec::new()));
        Ok(canned)
    }
}

/// An answer with a `status` is read as an endpoint's is.
fn http_reply(given: &Value) -> Result<ServiceMock, Error> {
    let Some(members) = given.as_object().filter(|members| members.contains_key("status")) else {
        return service_reply(given);
    };
    check_keys(members, &HTTP_KEYS)?;
    let status =
        json::number_or_text(&given["status"]).ok().flatten().filter(|status: &u16| (200..600).contains(status));
    let status = status.ok_or_else(|| Error::input("`status` is a number from 200 to 599"))?;
    let body = match (given.get("json"), given.get("text")) {
        (None, None) => String::new(),
        (Some(output), None) => output.to_string(),
        (None, Some(Value::String(text))) => text.clone(),
        _ => return Err(Error::input("with `status`, the body is either `json` or a `text`")),
    };
    let retry_after =
        given.get("retry_after").map(read_duration).transpose().map_err(|why| why.about("`retry_after`"))?;
    Ok(ServiceMock::Http(HttpReply { status, body, retry_after }))
}

fn service_reply(given: &Value) -> Result<ServiceMock, Error> {
    let Canned { text, tags, stop, error, crash, silent } = Canned::read(given)?;
    if let Some(why) = crash {
        return Ok(ServiceMock::Crash(why));
    }
    let output = given.get("json").cloned();
    let with_output = |reply: Reply| match output.clone() {
        Some(Value::Object(members)) => Ok(ServiceMock::Reply(reply.with(members.into()).into_text())),
        Some(_) => Err(Error::input("with `tags` or `stop`, `json` must be an object")),
        None => Ok(ServiceMock::Reply(reply.into_text())),
    };
    match (text, tags, stop, error, silent) {
        (None, None, false, None, false) => {
            Ok(ServiceMock::Reply(output.map(|output| output.to_string()).unwrap_or_default()))
        }
        (None, Some(tags), false, None, false) => with_output(Reply::route(tags)),
        (None, None, true, None, false) => with_output(Reply::stop()),
        (Some(text), None, false, None, false) if output.is_none() => Ok(ServiceMock::Reply(text)),
        (None, None, false, Some(error), false) if output.is_none() => {
            Ok(ServiceMock::Reply(Reply::error(error).into_text()))
        }
        (None, None, false, None, true) => Ok(ServiceMock::Silence),
        _ => Err(Error::input(
            "an answer has one of `tags`, `stop`, `text`, `error` and `silent`; only the first two go with `json`",
        )),
    }
}

/// The same, but for a wait, whose deadline is what gives `_timeout`.
fn signal(given: &Value) -> Result<ServiceMock, Error> {
    let mut answer = given.clone();
    let after = answer.as_object_mut().and_then(|members| json::take_member(members, "after"));
    let after = after.as_ref().map(read_duration).transpose().map_err(|why| why.about("`after`"))?;
    match (service_reply(&answer)?, after) {
        (_, None) if answer == json!({"tags": [wait::TIMEOUT]}) => Ok(ServiceMock::Silence),
        (ServiceMock::Reply(body), Some(after)) => Ok(ServiceMock::Later(after, body)),
        (_, Some(_)) => Err(Error::input("`after` says when a signal comes, so it goes with no `silent` or `crash`")),
        (mock, None) => Ok(mock),
    }
}

fn job_commands(given: &Value) -> Result<JobMock, Error> {
    let command = |name: &str, payload: &Value| {
        Input::Command(name.to_owned(), payload.as_str().map_or_else(|| payload.to_string(), str::to_owned))
    };
    if given.is_array() {
        let script: Vec<(String, Value)> = json::from_value(given)
            .map_err(|error| Error::input(error).about("a script is a list of `[command, payload]`"))?;
        return Ok(JobMock::Commands(script.iter().map(|(name, payload)| command(name, payload)).collect()));
    }
    let canned = Canned::read(given)?;
    if let Some(why) = canned.crash {
        return Ok(JobMock::Crash(why));
    }
    let mut commands = Vec::from_iter(canned.tags.map(|tags| command("next_tags", &tags.join(",").into())));
    let error = canned.error.map(|message| json!({"code": 0, "message": message}));
    let output = canned.text.map_or_else(|| given["json"].clone(), Value::from);
    commands.extend(canned.stop.then(|| command("stop", &"".into())));
    commands.extend(
        (!canned.silent).then(|| command("progress", &json!({"progress": 100, "details": output, "error": error}))),
    );
    Ok(JobMock::Commands(commands))
}

fn jobs(given: &Value) -> Result<Vec<JobMock>, Error> {
    let Some(members) = given.as_object().filter(|members| members.contains_key("jobs")) else {
        return Ok(vec![job_commands(given)?]);
    };
    check_keys(members, &["jobs"])?;
    let jobs = given["jobs"].as_array().ok_or_else(|| Error::input("`jobs` is a list, with an answer for each job"))?;
    jobs.iter().map(job_commands).collect()
}

fn one_or_many(given: &Value) -> &[Value] {
    given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice)
}

fn section<T>(
    file: &Value,
    name: &str,
    read: impl Fn(&str, &Value) -> Result<T, Error>,
) -> Result<BTreeMap<String, T>, Error> {
    let members: Option<Map<_, _>> =
        json::from_value(&file[name]).map_err(|error| Error::input(error).about(format!("`{name}`")))?;
    let entry = |(subject, given): (String, Value)| {
        Ok((subject.clone(), read(&subject, &given).map_err(|why| why.about(format!("`{name}`, `{subject}`")))?))
    };
    members.into_iter().flatten().map(entry).collect()
}

impl TryFrom<Value> for Mocks {
    type Error = String;

    fn try_from(file: Value) -> Result<Self, String> {
        Self::from_json(&file).map_err(|error| error.message)
    }
}

impl Mocks {
    /// Reads a mock file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::from_json(&json::parse(text)?)
    }

    fn from_json(file: &Value) -> Result<Self, Error> {
        let members =
            file.as_object().ok_or_else(|| Error::input("mocks are an object with `services` and `plugins`"))?;
        check_keys(members, &["version", "services", "plugins", "clock"])?;
        if !matches!(json::number_or_text(&file["version"]), Ok(None | Some(FORMAT))) {
            return Err(Error::input(format!("version {} needs a newer Pointsman", file["version"])));
        }
        let replies = |subject: &str, given: &Value| {
            let read = if subject.starts_with(wait::SUBJECT) { signal } else { http_reply };
            one_or_many(given).iter().map(read).collect()
        };
        let instants = file.get("clock").filter(|clock| !clock.is_null()).map(one_or_many).unwrap_or_default();
        Ok(Self {
            services: section(file, "services", replies)?,
            plugins: section(file, "plugins", |_, given| jobs(given))?,
            clock: instants.iter().map(read_instant).collect::<Result<_, _>>().map_err(|why| why.about("`clock`"))?,
            skips_time: true,
        })
    }

    /// Reads the mock file at this path.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&files::read(path)?).map_err(|error| error.about(files::name(path)))
    }

    /// Adds the other's answers, in place of any for the same subject.
    pub(crate) fn extend(&mut self, other: &Self) {
        self.services.extend(other.services.clone());
        self.plugins.extend(other.plugins.clone());
        if !other.clock.is_empty() {
            self.clock.clone_from(&other.clock);
        }
    }
}
