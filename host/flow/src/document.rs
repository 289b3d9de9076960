//! The flow document, as Inflowenger stores it.

use std::collections::BTreeSet;
use std::fmt;

use pointsman_base::Error;
use pointsman_base::json::{self, number_or_text, object_or_pairs, or_default};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::wait::{self, WaitFor};

/// A graph of nodes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Flow {
    /// Its id.
    #[serde(deserialize_with = "or_default")]
    pub uuid: String,
    /// Free for the author, but for `limits`, which lowers the limits on all its rules.
    #[serde(deserialize_with = "or_default")]
    pub info: Map<String, Value>,
    /// Its nodes.
    #[serde(deserialize_with = "or_default")]
    pub nodes: Vec<Node>,
}

/// One step of a flow. Of the five bodies, it has the one that its type names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Node {
    /// Its id.
    pub uuid: String,
    /// What it does.
    #[serde(rename = "type")]
    pub kind: NodeType,
    /// What people call it.
    #[serde(default, deserialize_with = "or_default")]
    pub title: String,
    /// The member of the scoped object that takes its output.
    #[serde(default, deserialize_with = "or_default")]
    pub key: String,
    /// A JSONPath to what it sees; empty means `$`.
    #[serde(default, deserialize_with = "or_default")]
    pub scope: String,
    /// Free for the author, but for `must_route`, `continue_on_error`, `write_outputs` and `limits`.
    #[serde(default, deserialize_with = "or_default")]
    pub meta: Map<String, Value>,
    /// The format has this member, and nothing reads it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub tags: Value,
    /// Its edges.
    #[serde(default, deserialize_with = "or_default")]
    pub next: Vec<Edge>,
    /// The nodes that it waits for.
    #[serde(default, deserialize_with = "names")]
    pub depends: Vec<String>,
    /// A code node's body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<RuleBody>,
    /// A contract's body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract: Option<RuleBody>,
    /// An extrinsic's body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extrinsic: Option<Extrinsic>,
    /// A plugin node's body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<Plugin>,
    /// A GoTo's body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goto: Option<Goto>,
}

/// The six kinds of node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NodeType {
    /// Does nothing: a start, join or end.
    #[serde(rename = "voidNodeType")]
    Void,
    /// Computes a value, and never routes.
    #[serde(rename = "codeNodeType")]
    Code,
    /// Computes tags, and routes.
    #[serde(rename = "ruleNodeType")]
    Contract,
    /// Makes one NATS request, and may route.
    #[serde(rename = "extrinsicNodeType")]
    Extrinsic,
    /// Runs one plugin job, and may route.
    #[serde(rename = "pluginNodeType")]
    Plugin,
    /// Calls part of a flow.
    #[serde(rename = "gotoNodeType")]
    Goto,
}

/// What a node does. Code that treats kinds of node differently matches on this, and not on the document's type.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Body<'a> {
    /// A void node, or one whose body is missing.
    None,
    /// It evaluates a rule, as a code node or a contract.
    Rule(&'a RuleBody),
    /// It makes a request to a service.
    Extrinsic(&'a Extrinsic),
    /// It waits for a signal or a time. A flow writes that as an extrinsic with the subject `pointsman.wait`.
    Wait(WaitFor<'a>),
    /// It gives a plugin a job.
    Plugin(&'a Plugin),
    /// It calls a part of a flow.
    Goto(&'a Goto),
}

/// A way out of a node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Edge {
    /// The target's flow; empty means this one.
    #[serde(deserialize_with = "or_default")]
    pub flow_id: String,
    /// The target.
    #[serde(deserialize_with = "or_default")]
    pub node_id: String,
    /// The tags that take it; with none, it is the else.
    #[serde(deserialize_with = "names")]
    pub tags: Vec<String>,
    /// -1 switches it off.
    #[serde(deserialize_with = "number_or_text")]
    pub active: i64,
    /// Free for the author; `edgeId` appears in events.
    #[serde(deserialize_with = "or_default")]
    pub meta: Map<String, Value>,
}

/// The rule of a code node or a contract.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RuleBody {
    /// `js`, `opa` (or `rego`), or `wasm`.
    #[serde(deserialize_with = "or_default")]
    pub lang: String,
    /// The source, or for `wasm` the package's name.
    #[serde(deserialize_with = "or_default")]
    pub logic_rule: String,
    /// A contract's `data`.
    #[serde(deserialize_with = "object_or_pairs", skip_serializing_if = "Map::is_empty")]
    pub conditions: Map<String, Value>,
    /// A code node's `data`.
    #[serde(deserialize_with = "object_or_pairs", skip_serializing_if = "Map::is_empty")]
    pub opa_data: Map<String, Value>,
    /// The Rego rule that gives the result.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub opa_result: String,
}

/// A request to a service.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Extrinsic {
    /// The subject that the request goes to.
    #[serde(deserialize_with = "or_default")]
    pub subject: String,
    /// Sent with it, once the placeholders in its top-level strings are resolved.
    #[serde(deserialize_with = "object_or_pairs")]
    pub op: Map<String, Value>,
    /// 0 means the run's own setting.
    #[serde(deserialize_with = "number_or_text", serialize_with = "whole_if_possible")]
    pub request_timeout_sec: f64,
    /// The NATS account to use.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Account::is_blank")]
    pub infra_isolated: Account,
}

/// A job for a plugin.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Plugin {
    /// The plugin's subjects start with this, which is `inflow.cpu.<plugin id>`.
    #[serde(deserialize_with = "or_default")]
    pub subject_prefix: String,
    /// The action that the plugin is asked for.
    #[serde(deserialize_with = "or_default")]
    pub request: String,
    /// Sent as it is.
    pub body: Value,
    /// How long the job may stay silent; 0 means 15.
    #[serde(deserialize_with = "number_or_text", serialize_with = "whole_if_possible")]
    pub idle_min: f64,
    /// The NATS account to use.
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Account::is_blank")]
    pub infra_isolated: Account,
}

/// A NATS account. `Debug` shows only its name.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Account {
    /// The account's name. The empty name, `inflow` and `inflow_infra` mean the host's own connection.
    #[serde(deserialize_with = "or_default")]
    pub account: String,
    /// An NKey seed.
    #[serde(deserialize_with = "or_default")]
    pub seed: String,
    /// A creds file, in base64.
    #[serde(deserialize_with = "or_default")]
    pub cred: String,
    /// Another server, which the operator must have listed.
    #[serde(deserialize_with = "or_default")]
    pub url: String,
}

/// A call of part of a flow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Goto {
    /// Where control moves to.
    #[serde(deserialize_with = "or_default")]
    pub from: Target,
    /// The node whose outcome routes the GoTo's edges; if empty, control never comes back.
    #[serde(deserialize_with = "or_default")]
    pub end: Target,
}

/// A node of some flow.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Target {
    /// The flow's id. An empty one means this flow, or in an `end` the flow of `from`.
    #[serde(deserialize_with = "or_default")]
    pub flow_id: String,
    /// The node.
    #[serde(deserialize_with = "or_default")]
    pub node_id: String,
}

/// `limits` in a node's `meta` or a flow's `info`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RuleLimits {
    /// The most fuel for one call.
    #[serde(deserialize_with = "number_or_text")]
    pub fuel: Option<u64>,
    /// The most memory for one call, in bytes.
    #[serde(deserialize_with = "number_or_text")]
    pub memory: Option<u64>,
    /// The most time for one call, in milliseconds.
    #[serde(deserialize_with = "number_or_text")]
    pub timeout_ms: Option<u64>,
}

/// A list of names, in which an empty one stands for none.
fn names<'de, D: serde::Deserializer<'de>>(parser: D) -> Result<Vec<String>, D::Error> {
    or_default::<_, Vec<String>>(parser).map(|names| names.into_iter().filter(|name| !name.is_empty()).collect())
}

/// Go reads these into integers, and refuses `5.0`.
fn whole_if_possible<S: serde::Serializer>(number: &f64, writer: S) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 { writer.serialize_i64(*number as i64) } else { writer.serialize_f64(*number) }
}

const LONGEST_ID: usize = 256;
/// The member of a node's `meta` in which a host notes where its rule came from.
const RULE_ORIGIN: &str = "rule_origin";

impl Flow {
    /// Reads a flow document. Unknown members are passed over, unless they are near misses of its own.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let flow: Self = json::parse(text)?;
        flow.check_ids()?;
        crate::spelling::mistake(&json::parse(text)?).map_or(Ok(flow), |why| Err(Error::input(why)))
    }

    /// Fails on an id that is too long. An id is copied into each event, problem and edge that names it.
    pub fn check_ids(&self) -> Result<(), Error> {
        let nodes = self.nodes.iter().map(|node| node.uuid.as_str());
        let edges = self.nodes.iter().flat_map(|node| &node.next).map(|edge| edge.node_id.as_str());
        let mut ids = [self.uuid.as_str()].into_iter().chain(self.references()).chain(nodes).chain(edges);
        ids.find(|id| id.len() > LONGEST_ID).map_or(Ok(()), |id| {
            Err(Error::input(format!("the id `{}` is longer than the limit of {LONGEST_ID} bytes", json::excerpt(id))))
        })
    }

    /// The ids of the other flows that its edges and GoTos lead to.
    pub fn references(&self) -> BTreeSet<&str> {
        let edges = self.nodes.iter().flat_map(|node| &node.next).map(|edge| &edge.flow_id);
        let gotos = self.nodes.iter().filter(|node| node.kind == NodeType::Goto).flat_map(|node| &node.goto);
        let all = edges.chain(gotos.flat_map(|goto| [&goto.from.flow_id, &goto.end.flow_id]));
        all.map(String::as_str).filter(|id| !id.is_empty() && *id != self.uuid).collect()
    }

    /// The rule of each code node and contract, after the node's id.
    pub fn rules(&self) -> impl Iterator<Item = (&str, &RuleBody)> {
        self.nodes.iter().filter_map(|node| match node.body() {
            Body::Rule(body) => Some((node.uuid.as_str(), body)),
            _ => None,
        })
    }

    /// What its `wasm` nodes name: paths, names in a registry, or digests.
    pub fn named_rules(&self) -> impl Iterator<Item = &str> {
        self.rules().filter(|(_, body)| body.names_package()).map(|(_, body)| body.logic_rule.as_str())
    }

    /// A copy that holds no credentials.
    #[must_use]
    pub fn without_credentials(&self) -> Self {
        Self {
            uuid: self.uuid.clone(),
            info: self.info.clone(),
            nodes: self.nodes.iter().map(Node::without_credentials).collect(),
        }
    }
}

impl Node {
    /// The body that its type names.
    pub fn body(&self) -> Body<'_> {
        let body = match self.kind {
            NodeType::Void => None,
            NodeType::Code => self.code.as_ref().map(Body::Rule),
            NodeType::Contract => self.contract.as_ref().map(Body::Rule),
            NodeType::Extrinsic => self.extrinsic.as_ref().map(|call| match call.subject.as_str() {
                wait::SUBJECT => Body::Wait(WaitFor::of_op(&call.op)),
                _ => Body::Extrinsic(call),
            }),
            NodeType::Plugin => self.plugin.as_ref().map(Body::Plugin),
            NodeType::Goto => self.goto.as_ref().map(Body::Goto),
        };
        body.unwrap_or(Body::None)
    }

    /// What it waits for, if it is a wait.
    pub fn wait(&self) -> Option<WaitFor<'_>> {
        if let Body::Wait(wait) = self.body() { Some(wait) } else { None }
    }

    /// Whether it is a service's node or a plugin's. One that is set aside has no body, and still counts.
    pub fn calls_a_peer(&self) -> bool {
        matches!(self.kind, NodeType::Extrinsic | NodeType::Plugin) && self.wait().is_none()
    }

    /// Its title, or else its id.
    pub fn label(&self) -> &str {
        if self.title.is_empty() { &self.uuid } else { &self.title }
    }

    /// The rule of a code node or a contract, to change.
    pub fn rule_mut(&mut self) -> Option<&mut RuleBody> {
        match self.kind {
            NodeType::Code => self.code.as_mut(),
            NodeType::Contract => self.contract.as_mut(),
            _ => None,
        }
    }

    /// Whether an edge has a tag other than `_exception`. One that is switched off counts.
    pub fn has_tagged_edges(&self) -> bool {
        self.next.iter().flat_map(|edge| &edge.tags).any(|tag| tag != crate::EXCEPTION)
    }

    /// The name under which a host found this node's rule, with its version if it has one.
    pub fn rule_origin(&self) -> Option<(&str, Option<&str>)> {
        let origin = self.meta.get(RULE_ORIGIN)?;
        Some((origin["name"].as_str()?, origin["version"].as_str()))
    }

    /// Notes that, in place of whatever the flow's author wrote there.
    pub fn set_rule_origin(&mut self, origin: Option<(&str, Option<&str>)>) {
        match origin {
            Some((name, version)) => {
                self.meta.insert(RULE_ORIGIN.to_owned(), serde_json::json!({"name": name, "version": version}))
            }
            None => pointsman_base::json::take_member(&mut self.meta, RULE_ORIGIN),
        };
    }

    pub(crate) fn without_credentials(&self) -> Self {
        let mut node = self.clone();
        let extrinsic = node.extrinsic.as_mut().map(|body| &mut body.infra_isolated);
        for account in extrinsic.into_iter().chain(node.plugin.as_mut().map(|body| &mut body.infra_isolated)) {
            account.seed = String::new();
            account.cred = String::new();
            account.url = crate::subject::url_without_credentials(&account.url);
        }
        node
    }
}

impl Edge {
    /// Whether the edge is switched on.
    pub fn is_active(&self) -> bool {
        self.active != -1
    }
}

impl RuleBody {
    /// What the rule gets as `data`: `opa_data` and `conditions` together.
    pub fn data(&self) -> Map<String, Value> {
        self.opa_data.clone().into_iter().chain(self.conditions.clone()).collect()
    }
}

impl Account {
    /// Whether this means the host's own connection.
    pub fn is_hosts_own(&self) -> bool {
        matches!(self.account.as_str(), "" | "inflow" | "inflow_infra")
    }

    fn is_blank(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Debug for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Account").field("account", &self.account).finish_non_exhaustive()
    }
}

impl fmt::Display for NodeType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl RuleBody {
    /// Whether `logic_rule` is the name of a package, and not source.
    pub fn names_package(&self) -> bool {
        self.lang == "wasm"
    }
}
