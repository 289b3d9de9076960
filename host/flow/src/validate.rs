//! What can be checked of one node on its own.

use pointsman_base::Error;
use pointsman_base::json::{self, boolean_or_text};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Body, Node, NodeType, RuleLimits, subject};

const LANGUAGES: [&str; 4] = ["js", "opa", "rego", "wasm"];

/// The members of a node's `meta` or a flow's `info` that mean something to us.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Meta {
    #[serde(deserialize_with = "boolean_or_text")]
    pub(crate) must_route: bool,
    #[serde(deserialize_with = "boolean_or_text")]
    pub(crate) continue_on_error: bool,
    #[serde(deserialize_with = "json::or_default")]
    pub(crate) limits: RuleLimits,
}

impl Meta {
    pub(crate) fn read(members: &Map<String, Value>) -> Result<Self, Error> {
        let names = ["must_route", "continue_on_error", "limits"];
        let ours = names.into_iter().filter_map(|name| Some((name, members.get(name)?.clone())));
        json::from_value(&ours.collect())
    }
}

/// The code and message of each problem with the node's body.
pub(crate) fn body(node: &Node) -> Vec<(&'static str, String)> {
    if crate::broken::defect(node).is_some() {
        return Vec::new();
    }
    let bad_subject = |checked: Result<(), subject::SubjectError>| checked.err().map(|error| ("bad-subject", error.0));
    let bad_span = |name: &str, span: f64| {
        (!(0.0..=1e9).contains(&span)).then(|| ("bad-node", format!("`{name}` is {span}, which is no length of time")))
    };
    let problems = match node.body() {
        Body::None => vec![misfit(node).map(|why| ("bad-node", why))],
        Body::Rule(rule) => vec![
            (!LANGUAGES.contains(&rule.lang.as_str()))
                .then(|| ("bad-node", format!("`lang` is `{}`, but must be `js`, `opa`, `rego` or `wasm`", rule.lang))),
            rule.logic_rule.trim().is_empty().then(|| ("bad-node", "`logic_rule` is empty".to_owned())),
        ],
        Body::Wait(wait) => vec![wait.problem()],
        Body::Extrinsic(call) => {
            vec![
                bad_subject(subject::check_extrinsic(&call.subject)),
                bad_span("request_timeout_sec", call.request_timeout_sec),
            ]
        }
        Body::Plugin(job) => vec![
            bad_subject(subject::plugin_id(&job.subject_prefix).map(drop)),
            bad_subject(subject::check_unreserved(&job.request)),
            bad_span("idle_min", job.idle_min),
        ],
        Body::Goto(_) => Vec::new(),
    };
    let switch = node.next.iter().find(|edge| edge.active < -1);
    let switch = switch.map(|edge| ("bad-node", format!("an edge's `active` is {}, but must be 0 or -1", edge.active)));
    problems.into_iter().chain([switch]).flatten().collect()
}

/// What is wrong with a node that lacks the body of its type. Go writes unused bodies out with every field empty.
fn misfit(node: &Node) -> Option<String> {
    let filled = [
        ("code", node.code.as_ref().is_some_and(|body| !body.logic_rule.is_empty())),
        ("contract", node.contract.as_ref().is_some_and(|body| !body.logic_rule.is_empty())),
        ("extrinsic", node.extrinsic.as_ref().is_some_and(|body| !body.subject.is_empty())),
        ("plugin", node.plugin.as_ref().is_some_and(|body| !body.request.is_empty())),
        ("goto", node.goto.as_ref().is_some_and(|body| !body.from.node_id.is_empty())),
    ];
    let stray = filled.iter().find(|(_, is_filled)| *is_filled).map(|(name, _)| format!(", but it has `{name}`"));
    let wanted = match node.kind {
        NodeType::Void => return stray.map(|stray| format!("a `{}` takes no body{stray}", node.kind)),
        NodeType::Code => "code",
        NodeType::Contract => "contract",
        NodeType::Extrinsic => "extrinsic",
        NodeType::Plugin => "plugin",
        NodeType::Goto => "goto",
    };
    Some(format!("a `{}` needs the body `{wanted}`{}", node.kind, stray.unwrap_or_default()))
}
