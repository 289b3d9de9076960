//! Canned services and plugins.

use std::collections::{BTreeMap, HashMap, VecDeque};

use pointsman_flow::run::{Call, Cause, Conclusion, Input, Response, Ticket};
use pointsman_flow::{Event, Run, json, nearest, subject};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::stepper::{Arrival, Moment, Outside, Progress};
use crate::{Error, ReadyRun, Reply, crash};

const FORMAT: u64 = 1;
const ANSWER_KEYS: [&str; 7] = ["json", "text", "tags", "stop", "error", "crash", "silent"];

/// Answers for a flow's services and plugins, by subject, so that it runs with no NATS.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Mocks {
    /// Each call gets the next reply, and the last repeats.
    services: BTreeMap<String, Vec<ServiceMock>>,
    /// Each job gets the next list of commands, and the last repeats.
    plugins: BTreeMap<String, Vec<JobMock>>,
}

#[derive(Debug, Clone)]
enum ServiceMock {
    Reply(String),
    Crash(String),
    Silence,
}

#[derive(Debug, Clone)]
enum JobMock {
    Commands(Vec<Input>),
    /// It fails before it takes the job.
    Crash(String),
}

fn check_keys(members: &Map<String, Value>, known: &[&str]) -> Result<(), String> {
    members.keys().find(|key| !known.contains(&key.as_str())).map_or(Ok(()), |key| {
        Err(format!("the key `{key}` is none of `{}`{}", known.join("`, `"), nearest(key, known.iter().copied())))
    })
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Canned {
    text: Option<String>,
    tags: Option<Vec<String>>,
    #[serde(deserialize_with = "json::typed_or_text")]
    stop: bool,
    error: Option<String>,
    crash: Option<String>,
    #[serde(deserialize_with = "json::typed_or_text")]
    silent: bool,
}

impl Canned {
    fn read(given: &Value) -> Result<Self, String> {
        check_keys(given.as_object().ok_or("an answer is an object, such as `{\"tags\": [\"a\"]}`")?, &ANSWER_KEYS)?;
        if given.get("crash").is_some() && given.as_object().is_some_and(|members| members.len() > 1) {
            return Err("`crash` is a whole answer, and goes with no other key".to_owned());
        }
        let mut canned: Self = json::from_value(given).map_err(|error| error.to_string())?;
        canned.tags = canned.tags.or_else(|| given.get("tags").map(|_| Vec::new()));
        Ok(canned)
    }
}

fn service_reply(given: &Value) -> Result<ServiceMock, String> {
    let Canned { text, tags, stop, error, crash, silent } = Canned::read(given)?;
    if let Some(why) = crash {
        return Ok(ServiceMock::Crash(why));
    }
    let output = given.get("json").cloned();
    let with_output = |reply: Reply| match output.clone() {
        Some(Value::Object(members)) => Ok(ServiceMock::Reply(reply.with(members.into()).into_text())),
        Some(_) => Err("with `tags` or `stop`, `json` must be an object".to_owned()),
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
        _ => {
            Err("an answer has one of `tags`, `stop`, `text`, `error` and `silent`; only the first two go with `json`"
                .to_owned())
        }
    }
}

fn job_commands(given: &Value) -> Result<JobMock, String> {
    let command = |name: &str, payload: &Value| {
        Input::Command(name.to_owned(), payload.as_str().map_or_else(|| payload.to_string(), str::to_owned))
    };
    if given.is_array() {
        let script: Vec<(String, Value)> =
            json::from_value(given).map_err(|error| format!("a script is a list of `[command, payload]`: {error}"))?;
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

fn jobs(given: &Value) -> Result<Vec<JobMock>, String> {
    let Some(members) = given.as_object().filter(|members| members.contains_key("jobs")) else {
        return Ok(vec![job_commands(given)?]);
    };
    check_keys(members, &["jobs"])?;
    given["jobs"].as_array().ok_or("`jobs` is a list, with an answer for each job")?.iter().map(job_commands).collect()
}

fn section<T>(
    file: &Value,
    name: &str,
    read: impl Fn(&Value) -> Result<T, String>,
) -> Result<BTreeMap<String, T>, String> {
    let members: Option<Map<_, _>> = json::from_value(&file[name]).map_err(|error| format!("`{name}`: {error}"))?;
    let entry = |(subject, given): (String, Value)| {
        Ok((subject.clone(), read(&given).map_err(|why| format!("`{name}`, `{subject}`: {why}"))?))
    };
    members.into_iter().flatten().map(entry).collect()
}

impl TryFrom<Value> for Mocks {
    type Error = String;

    fn try_from(file: Value) -> Result<Self, String> {
        check_keys(
            file.as_object().ok_or("mocks are an object with `services` and `plugins`")?,
            &["version", "services", "plugins"],
        )?;
        if !matches!(json::typed_or_text(&file["version"]), Ok(None | Some(FORMAT))) {
            return Err(format!("version {} needs a newer Pointsman", file["version"]));
        }
        let replies = |given: &Value| {
            given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice).iter().map(service_reply).collect()
        };
        Ok(Self { services: section(&file, "services", replies)?, plugins: section(&file, "plugins", jobs)? })
    }
}

impl Mocks {
    /// Reads a mock file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        json::parse::<Value>(text).map_err(Error::new)?.try_into().map_err(Error)
    }

    /// Adds the other's answers, in place of any for the same subject.
    pub(crate) fn extend(&mut self, other: &Self) {
        self.services.extend(other.services.clone());
        self.plugins.extend(other.plugins.clone());
    }
}

fn find<'a, T>(answers: &'a BTreeMap<String, T>, subject: &str) -> Result<(&'a String, &'a T), Input> {
    let found = answers
        .get_key_value(subject)
        .or_else(|| answers.iter().rfind(|(pattern, _)| subject::matches(pattern, subject)));
    found.ok_or_else(|| {
        Input::Failed(
            Cause::NoResponder,
            format!("no mock answers `{subject}`{}", nearest(subject, answers.keys().map(String::as_str))),
        )
    })
}

/// The answer whose turn it is.
fn next<'a, T>(
    answers: &'a BTreeMap<String, Vec<T>>,
    turns: &mut HashMap<String, usize>,
    subject: &str,
) -> Result<Option<&'a T>, Input> {
    let (pattern, answers) = find(answers, subject)?;
    let turn = *turns.entry(pattern.clone()).and_modify(|turn| *turn += 1).or_default();
    Ok(answers.get(turn).or(answers.last()))
}

#[derive(Default)]
pub(crate) struct Player {
    mocks: Mocks,
    service_turns: HashMap<String, usize>,
    plugin_turns: HashMap<String, usize>,
    inputs: VecDeque<(Ticket, Input)>,
    jobs: usize,
}

impl Player {
    fn new(mocks: &Mocks) -> Self {
        Self { mocks: mocks.clone(), ..Self::default() }
    }

    fn reply(&mut self, subject: &str) -> Result<String, Input> {
        match next(&self.mocks.services, &mut self.service_turns, subject)? {
            Some(ServiceMock::Reply(reply)) => Ok(reply.clone()),
            Some(ServiceMock::Crash(why)) => Err(crash::input(subject, why)),
            Some(ServiceMock::Silence) | None => {
                Err(Input::Failed(Cause::Timeout, format!("the mock for `{subject}` is silent")))
            }
        }
    }

    fn job(&mut self, subject: &str) -> Result<Vec<Input>, Input> {
        let commands = match next(&self.mocks.plugins, &mut self.plugin_turns, subject)? {
            Some(JobMock::Commands(commands)) => &commands[..],
            Some(JobMock::Crash(why)) => return Err(crash::input(subject, why)),
            None => &[],
        };
        self.jobs += 1;
        let accept = Input::Reply(json!({"jobId": format!("mock-{}", self.jobs)}).to_string());
        let idle = Input::Failed(Cause::Idle, format!("the mock for `{subject}` never ends its job"));
        Ok([&[accept][..], commands, &[idle]].concat())
    }
}

impl Outside for Player {
    fn begin(&mut self, call: Call) {
        let inputs = match call.job {
            None => self.reply(&call.subject).map(|reply| vec![Input::Reply(reply)]),
            Some(_) => self.job(&call.subject),
        };
        self.inputs
            .extend(inputs.unwrap_or_else(|failure| vec![failure]).into_iter().map(|input| (call.ticket, input)));
    }

    fn end(&mut self, _: Ticket, _: Conclusion) {}

    fn respond(&mut self, ticket: Ticket, response: Response) {
        if let Response::Relay(call) = response
            && let Err(failure) = self.reply(&call.subject)
        {
            self.inputs.push_front((ticket, failure));
        }
    }

    fn poll(&mut self, moment: Moment) -> Option<Arrival> {
        self.inputs.pop_front_if(|_| moment.idle).map(|(ticket, input)| Arrival::Input(ticket, input))
    }
}

impl ReadyRun {
    /// Runs it to its end on this thread. Mocks answer at once, in the order that they are asked.
    pub fn with_mocks(mut self, mocks: &Mocks, mut on_event: impl FnMut(Event)) -> Run {
        let mut player = Player::new(mocks);
        loop {
            match self.step(&mut player) {
                Progress::Event(event) => on_event(event),
                Progress::Idle => return self.run,
                Progress::AboutToEvaluate | Progress::Stepped => {}
            }
        }
    }

    /// Like [`ReadyRun::with_mocks`], but off this thread, within the run's timeout, and open to a stop.
    pub fn live_with_mocks(self, mocks: &Mocks) -> crate::LiveRun {
        crate::LiveRun::new(self, crate::live::Peers::Mocked(Player::new(mocks)))
    }
}
