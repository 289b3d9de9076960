//! A backend's request for a run.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use pointsman_base::json::{self, boolean_or_text, number_or_text, or_default};
use pointsman_base::{Error, Setting};
use pointsman_flow::run::Settings;
use pointsman_flow::subject;
use serde::Deserialize;
use serde_json::Value;

use super::sources::{Backend, ContextSource, FlowSource, check};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    #[serde(deserialize_with = "or_default")]
    pid: String,
    #[serde(deserialize_with = "or_default")]
    start_node_ids: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    start_node_id: String,
    #[serde(deserialize_with = "or_default")]
    meta: BTreeMap<String, Value>,
    resume: Option<Value>,
    #[serde(deserialize_with = "or_default")]
    flow: FlowSource,
    #[serde(deserialize_with = "or_default")]
    context: ContextSource,
    #[serde(deserialize_with = "or_default")]
    settings: Asked,
}

/// 0 leaves a setting to the operator.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Asked {
    #[serde(deserialize_with = "number_or_text")]
    svc_req_timeout: f64,
    #[serde(deserialize_with = "number_or_text")]
    proc_timeout: f64,
    #[serde(deserialize_with = "number_or_text")]
    proc_node_limit: u64,
    #[serde(deserialize_with = "boolean_or_text")]
    stop_on_error: bool,
}

impl Asked {
    /// A request can only lower the operator's limits, and its run says so where it asked for more.
    fn apply(&self, settings: &mut Settings) {
        let span = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|span| !span.is_zero());
        let mut warn = |name: &str, asked: &dyn Debug, given: &dyn Debug, setting: &str| {
            settings.warnings.push(format!("`{name}` asks for {asked:?}, but this run gets {given:?} ({setting})"));
        };
        match span(self.proc_timeout) {
            Some(asked) if asked > settings.timeout => {
                warn("proc_timeout", &asked, &settings.timeout, Setting::RunTimeout.flag())
            }
            asked => settings.timeout = asked.unwrap_or(settings.timeout),
        }
        match self.proc_node_limit {
            0 => {}
            asked if asked > settings.node_limit => {
                warn("proc_node_limit", &asked, &settings.node_limit, Setting::NodeLimit.flag())
            }
            asked => settings.node_limit = asked,
        }
        settings.request_timeout =
            span(self.svc_req_timeout).map_or(settings.request_timeout, |asked| asked.min(settings.timeout));
        settings.stop_on_error = self.stop_on_error;
    }
}

impl Backend {
    /// Reads the body of `POST /engine`, and adds what it says to the settings of a new run.
    pub(crate) fn read(body: &str, mut settings: Settings) -> Result<(Self, Settings), Error> {
        let request: Request =
            json::parse(body).map_err(|why| Error::input(format!("the request is malformed: {why}")))?;
        let backend = Self { flow: request.flow, context: request.context };
        backend.flow_subject(&backend.flow.id)?;
        check("context.get", &backend.context.get).and(check("context.update", &backend.context.update))?;
        if !request.pid.is_empty() {
            subject::check_plain(&request.pid).map_err(|why| Error::input(format!("`pid`: {why}")))?;
            settings.pid = request.pid;
        }
        settings.starts =
            if request.start_node_ids.is_empty() { vec![request.start_node_id] } else { request.start_node_ids };
        settings.starts.retain(|start| !start.is_empty());
        settings.meta = request
            .meta
            .into_iter()
            .map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
            .collect();
        settings.context_id = backend.context.id.clone();
        settings.resume = request.resume;
        settings.skip_lone_start = true;
        settings.tolerates_failures = true;
        settings
            .headers(&backend.flow.id)
            .iter()
            .try_for_each(|(name, value)| subject::check_header(name, value))
            .map_err(Error::input)?;

        request.settings.apply(&mut settings);
        Ok((backend, settings))
    }
}
