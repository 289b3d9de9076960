//! A record as a case of a test file.

use std::collections::HashSet;

use pointsman_base::{Error, json};
use pointsman_flow::peers::crash;
use pointsman_flow::run::{HttpReply, Input, Settings, Woke};
use pointsman_flow::spans::{duration_text, instant_text};
use pointsman_flow::wait;
use serde_json::{Map, Value, json};

use super::call::NEEDS_BLANKED;
use super::format::{Kept, Record, What};
use super::route::Decision;

fn crash_mock(inputs: &[&Input]) -> Option<Value> {
    Some(json!({"crash": crash::words_in(inputs.first()?)?}))
}

fn service_mock(inputs: &[&Input]) -> Value {
    match inputs.first() {
        Some(Input::Reply(text)) => reply_mock(text),
        Some(Input::Http(reply)) => http_mock(reply),
        Some(Input::Woke(Woke { signal: Some(body), after, .. })) => {
            let mut mock = reply_mock(body);
            mock["after"] = duration_text(*after).into();
            mock
        }
        _ => json!({"silent": true}),
    }
}

fn http_mock(HttpReply { status, body, retry_after }: &HttpReply) -> Value {
    let mut mock = json!({"status": status});
    match json::parse::<Value>(body) {
        Ok(output) => mock["json"] = output,
        Err(_) if body.is_empty() => {}
        Err(_) => mock["text"] = body.as_str().into(),
    }
    retry_after.inspect(|pause| mock["retry_after"] = duration_text(*pause).into());
    mock
}

fn reply_mock(text: &str) -> Value {
    let Ok(mut reply) = json::parse::<Value>(text) else { return json!({"text": text}) };
    let tags = json::from_value::<Vec<String>>(&reply["_next_filter"]).ok().filter(|_| reply["_cmd"] == "next_tags");
    let (Some(tags), Some(members)) = (tags, reply.as_object_mut()) else { return json!({"json": reply}) };
    members.retain(|name, _| name != "_cmd" && name != "_next_filter");
    json!({"tags": tags, "json": reply})
}

/// A script that never ends its job fails the node, as the job did.
fn plugin_mock(inputs: &[&Input]) -> Value {
    let before_failure = inputs.iter().take_while(|input| !matches!(input, Input::Failed(..)));
    let commands = before_failure.filter_map(|input| match input {
        // What a job reads or asks leaves no mark on the run.
        Input::Command(name, payload) if !name.starts_with("context/") && !name.starts_with("request/") => {
            let object = json::parse::<Value>(payload).ok().filter(|value| value.is_object() && name != "next_tags");
            Some(json!([name, object.unwrap_or_else(|| payload.as_str().into())]))
        }
        _ => None,
    });
    commands.collect()
}

impl Record {
    /// A case that gives what the run was given, and expects what it did. That of a call is for a rule's test file.
    pub fn to_case(&self, name: &str) -> Result<Value, Error> {
        if self.was_stopped_from_outside() {
            return Err(Error::input("the run was stopped from outside, which a test cannot repeat"));
        } else if self.is_under_way() {
            return Err(Error::input("the run is still under way, so it is not known what a test should expect"));
        }
        let now = humantime::format_rfc3339(self.instant).to_string();
        let mut case = json!({"name": name, "now": now, "seed": self.seed});
        match &self.call {
            Some(call) if call.kept == Kept::TooLittle => return Err(Error::input(NEEDS_BLANKED)),
            Some(call) => return Ok(self.complete_case(call, case)),
            None => case["context"] = self.context.clone(),
        }
        let terms = &self.terms;
        let visited = |wanted: fn(&Decision) -> bool| {
            let mut seen = HashSet::new();
            let nodes = self.course.route.iter().filter(|decision| wanted(decision)).map(|decision| &decision.node);
            json!(nodes.filter(|node| seen.insert(*node)).collect::<Vec<_>>())
        };
        let values = self.course.changes.iter().filter_map(|change| Some((change.path.clone(), change.new.clone()?)));
        let has_own_limit = terms.node_limit != Settings::default().node_limit;
        let optional = [
            ("start", json!(terms.starts)),
            ("resume", json!(terms.resume)),
            ("stop_on_error", json!(terms.stop_on_error)),
            ("skip_lone_start", json!(terms.skip_lone_start)),
            ("node_limit", json!(has_own_limit.then_some(terms.node_limit))),
            ("mocks", self.mocks()),
            ("status", json!(self.course.status)),
            ("visited", visited(|_| true)),
            ("failed", visited(|decision| decision.failed)),
            ("values", values.collect::<Map<_, _>>().into()),
        ];
        let blanks = [json!(null), json!(false), json!([]), json!({})];
        optional.into_iter().filter(|(_, value)| !blanks.contains(value)).for_each(|(key, value)| case[key] = value);
        Ok(case)
    }

    fn mocks(&self) -> Value {
        let mut inputs = vec![Vec::new(); self.calls.len()];
        let mut clock = Vec::new();
        for heard in &self.answers {
            if let What::Answer { call, input, .. } = &heard.what {
                // After a takeover, a job began again.
                if self.calls[*call].is_job && matches!(input, Input::Reply(_)) {
                    inputs[*call].clear();
                }
                if let Input::Woke(woke) = input {
                    clock.push(instant_text(woke.at));
                }
                inputs[*call].push(input);
            }
        }
        let mut mocks = if clock.is_empty() { json!({}) } else { json!({"clock": clock}) };
        for (call, inputs) in self.calls.iter().zip(inputs) {
            let subject = match &call.signal {
                Some(name) => format!("{}.{name}", call.subject),
                None if call.subject == wait::SUBJECT => continue,
                None => call.subject.clone(),
            };
            let (list, mock) = match call.is_job {
                true => (&mut mocks["plugins"][subject]["jobs"], plugin_mock(&inputs)),
                false => (&mut mocks["services"][subject], service_mock(&inputs)),
            };
            let mock = crash_mock(&inputs).unwrap_or(mock);
            match list {
                Value::Array(earlier) => earlier.push(mock),
                _ => *list = json!([mock]),
            }
        }
        mocks
    }
}
