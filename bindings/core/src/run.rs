//! A run, as a dialogue: the language gives the answers that it has, and gets the next questions or the result.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pointsman::record::Recorder;
use pointsman::{Error, Event, EventKind, Level, LocalRun, QuestionId, Reply, Status, Value, json};
use serde::Deserialize;

use crate::Failure;

/// A run that is under way.
pub struct Run {
    /// The run itself. It is taken out once its result has been given.
    local: Option<LocalRun>,
    flow_id: String,
    recorder: Option<Arc<Recorder>>,
    wants_events: bool,
    open: HashMap<u64, QuestionId>,
    questions_asked: u64,
    visited: Vec<String>,
    warnings: Vec<String>,
}

/// What a function made of one question.
#[derive(Deserialize)]
struct Answer {
    id: u64,
    took_ms: f64,
    /// It threw, or gave something that is not JSON.
    crash: Option<String>,
    error: Option<String>,
    tags: Option<Vec<String>>,
    #[serde(default)]
    stop: bool,
    /// The service's output, as JSON.
    output: Option<String>,
}

impl Answer {
    fn into_reply(self) -> Result<Reply, Error> {
        let reply = match (self.crash, self.error, self.tags) {
            (Some(why), ..) => return Err(Error::new(why)),
            (_, Some(why), _) => return Ok(Reply::error(why)),
            (.., Some(tags)) => Reply::route(tags),
            _ if self.stop => Reply::stop(),
            _ => Reply::empty(),
        };
        let Some(output) = self.output else { return Ok(reply) };
        let output: Value = serde_json::from_str(&output).map_err(|why| Error::new(format!("its output: {why}")))?;
        // The library drops these two, and a node that is then left with no tags takes every edge.
        if reply == Reply::empty() && (output.get("_cmd").is_some() || output.get("_next_filter").is_some()) {
            return Err(Error::new("an output cannot choose the route with `_cmd`; return `Reply.route(…)`"));
        }
        Ok(reply.with(output))
    }
}

impl Run {
    pub(crate) fn new(local: LocalRun, flow_id: String, recorder: Option<Arc<Recorder>>, wants_events: bool) -> Self {
        Self {
            local: Some(local),
            flow_id,
            recorder,
            wants_events,
            open: HashMap::new(),
            questions_asked: 0,
            visited: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Takes a JSON list of answers, and goes on until the run must wait. Gives a JSON object with the new `questions`,
    /// `logs` and `events`, and at the end the `result`. With `wake_ms`, call it again by then, answers or none.
    pub fn advance(&mut self, answers: &str) -> Result<String, Failure> {
        let mut local = self.local.take().ok_or_else(|| Failure::input("the run is over"))?;
        for answer in serde_json::from_str::<Vec<Answer>>(answers).map_err(Failure::input)? {
            let question = self.open.remove(&answer.id).ok_or_else(|| Failure::input("no such question is open"))?;
            let took = Duration::try_from_secs_f64(answer.took_ms / 1000.0).unwrap_or_default();
            local.answer(question, answer.into_reply(), took);
        }
        let mut logs = Vec::new();
        let mut events = Vec::new();
        let asked = local.advance_now(|event| {
            logs.extend(self.note(&event));
            events.extend(self.wants_events.then_some(event));
        });
        let time_left = local.time_left().unwrap_or(Duration::MAX);
        let mut questions = Vec::new();
        for question in asked {
            self.questions_asked += 1;
            let wait_ms = question.id.timeout().min(time_left).as_secs_f64() * 1000.0;
            let id = self.questions_asked;
            questions
                .push(json!({"id": id, "service": question.service, "wait_ms": wait_ms, "request": question.request}));
            self.open.insert(id, question.id);
        }
        let wake_ms = local.wakes_in().map(|time| time.as_secs_f64() * 1000.0);
        let result = if local.is_over() {
            self.finish(local)
        } else {
            self.local = Some(local);
            Value::Null
        };
        Ok(json!({"questions": questions, "logs": logs, "events": events, "wake_ms": wake_ms, "result": result})
            .to_string())
    }

    /// Returns the line, if the event is a rule's log or a warning.
    fn note(&mut self, event: &Event) -> Option<String> {
        let is_elsewhere = !event.flow.is_empty() && event.flow != self.flow_id;
        let node = if is_elsewhere { format!("{}:{}", event.flow, event.node) } else { event.node.clone() };
        if event.kind == EventKind::Enter {
            self.visited.push(node);
            return None;
        }
        let is_rules_own = event.level == Level::Info && event.detail.get("category").is_none();
        if event.kind != EventKind::Log || event.level != Level::Warn && !is_rules_own {
            return None;
        }
        let message = event.detail["msg"].as_str()?;
        let line = if node.is_empty() { message.to_owned() } else { format!("{node}: {message}") };
        self.warnings.extend((event.level == Level::Warn).then(|| line.clone()));
        Some(line)
    }

    fn finish(&mut self, local: LocalRun) -> Value {
        let (run, record) = local.finish();
        // The run has happened, so a full disk must not take its result with it.
        if let (Some(recorder), Some(record)) = (&self.recorder, record)
            && let Err(why) = recorder.append(&record)
        {
            self.warnings.push(why.message);
        }
        json!({
            "ok": run.status() == Some(Status::Completed) && run.errors().is_empty(),
            "status": run.status(),
            "context": run.context(),
            "visited": self.visited,
            "errors": run.errors(),
            "warnings": self.warnings,
            "fuel": run.fuel(),
            "seed": run.settings().seed,
            "pid": run.settings().pid,
            "header": run.header(),
        })
    }
}
