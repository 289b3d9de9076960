//! Flows written in Rust.

use serde_json::Value;

use crate::{Account, Edge, Extrinsic, Flow, Goto, Node, NodeType, Plugin, RuleBody, Target};

/// The rule for [`Node::code`] or [`Node::contract`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Logic(RuleBody);

impl Logic {
    fn new(lang: &str, logic_rule: &str) -> Self {
        Self(RuleBody { lang: lang.to_owned(), logic_rule: logic_rule.to_owned(), ..RuleBody::default() })
    }

    /// Inline JavaScript.
    pub fn javascript(source: &str) -> Self {
        Self::new("js", source)
    }

    /// Inline Rego.
    pub fn rego(source: &str) -> Self {
        Self::new("opa", source)
    }

    /// A package, by path, `name@version` or `sha256:<hex>`.
    pub fn package(name: &str) -> Self {
        Self::new("wasm", name)
    }

    /// The Rego rule that gives the result.
    pub fn result(mut self, name: &str) -> Self {
        name.clone_into(&mut self.0.opa_result);
        self
    }

    /// Sets one member of the rule's `data`.
    pub fn data(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.conditions.insert(name.to_owned(), value.into());
        self
    }
}

impl Flow {
    /// A flow with no nodes yet.
    pub fn new(id: &str) -> Self {
        Self { uuid: id.to_owned(), ..Self::default() }
    }

    /// Adds a node.
    #[must_use]
    pub fn node(mut self, node: Node) -> Self {
        self.nodes.push(node);
        self
    }
}

impl Node {
    /// A node that does nothing.
    pub fn void(id: &str) -> Self {
        Self {
            uuid: id.to_owned(),
            kind: NodeType::Void,
            title: String::new(),
            key: String::new(),
            scope: String::new(),
            meta: serde_json::Map::new(),
            tags: Value::Null,
            next: Vec::new(),
            depends: Vec::new(),
            code: None,
            contract: None,
            extrinsic: None,
            plugin: None,
            goto: None,
        }
    }

    /// A node that computes a value.
    pub fn code(id: &str, Logic(mut body): Logic) -> Self {
        body.opa_data = std::mem::take(&mut body.conditions);
        Self { kind: NodeType::Code, code: Some(body), ..Self::void(id) }
    }

    /// A node that computes tags.
    pub fn contract(id: &str, Logic(body): Logic) -> Self {
        Self { kind: NodeType::Contract, contract: Some(body), ..Self::void(id) }
    }

    /// A node that asks a service.
    pub fn extrinsic(id: &str, body: Extrinsic) -> Self {
        Self { kind: NodeType::Extrinsic, extrinsic: Some(body), ..Self::void(id) }
    }

    /// A node that gives a plugin a job.
    pub fn plugin(id: &str, body: Plugin) -> Self {
        Self { kind: NodeType::Plugin, plugin: Some(body), ..Self::void(id) }
    }

    /// A node that calls a flow from one of its nodes to another.
    pub fn goto(id: &str, flow: &str, from: &str, end: &str) -> Self {
        let target = |node: &str| Target { flow_id: flow.to_owned(), node_id: node.to_owned() };
        Self { kind: NodeType::Goto, goto: Some(Goto { from: target(from), end: target(end) }), ..Self::void(id) }
    }

    /// Sets its title.
    #[must_use]
    pub fn title(self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self }
    }

    /// Sets its scope.
    #[must_use]
    pub fn scope(self, path: &str) -> Self {
        Self { scope: path.to_owned(), ..self }
    }

    /// Sets its key.
    #[must_use]
    pub fn key(self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self }
    }

    /// Makes it wait for these nodes.
    #[must_use]
    pub fn depends<'a>(mut self, nodes: impl IntoIterator<Item = &'a str>) -> Self {
        self.depends.extend(nodes.into_iter().map(str::to_owned));
        self
    }

    /// Makes it fail, where it would fire every branch, if its service or plugin names no tags.
    #[must_use]
    pub fn must_route(mut self) -> Self {
        self.meta.insert("must_route".to_owned(), true.into());
        self
    }

    /// Adds an untagged edge.
    #[must_use]
    pub fn to(self, node: &str) -> Self {
        self.edge(Edge::to(node))
    }

    /// Adds an edge with one tag.
    #[must_use]
    pub fn on(self, tag: &str, node: &str) -> Self {
        self.edge(Edge::to(node).tag(tag))
    }

    /// Adds any edge.
    #[must_use]
    pub fn edge(mut self, edge: Edge) -> Self {
        self.next.push(edge);
        self
    }
}

impl Edge {
    /// An untagged edge to a node of the same flow.
    pub fn to(node: &str) -> Self {
        Self { node_id: node.to_owned(), ..Self::default() }
    }

    /// Adds a tag.
    #[must_use]
    pub fn tag(mut self, tag: &str) -> Self {
        self.tags.push(tag.to_owned());
        self
    }

    /// Makes it lead into another flow.
    #[must_use]
    pub fn in_flow(self, flow: &str) -> Self {
        Self { flow_id: flow.to_owned(), ..self }
    }

    /// Switches it off.
    #[must_use]
    pub fn off(self) -> Self {
        Self { active: -1, ..self }
    }
}

impl Extrinsic {
    /// A request to this subject.
    pub fn new(subject: &str) -> Self {
        Self { subject: subject.to_owned(), ..Self::default() }
    }

    /// Sets one member of `op`.
    #[must_use]
    pub fn op(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.op.insert(name.to_owned(), value.into());
        self
    }

    /// How long to wait for the reply.
    #[must_use]
    pub fn timeout(self, timeout: std::time::Duration) -> Self {
        Self { request_timeout_sec: timeout.as_secs_f64(), ..self }
    }

    /// Sends it through an account of the host's configuration.
    #[must_use]
    pub fn account(self, name: &str) -> Self {
        Self { infra_isolated: Account::named(name), ..self }
    }
}

impl Plugin {
    /// A job for one action of the plugin with this id.
    pub fn new(plugin: &str, action: &str) -> Self {
        let subject_prefix = format!("{}{plugin}", crate::subject::PLUGIN_PREFIX);
        Self { subject_prefix, request: action.to_owned(), ..Self::default() }
    }

    /// What the plugin is sent.
    #[must_use]
    pub fn body(self, body: Value) -> Self {
        Self { body, ..self }
    }

    /// How long the job may stay silent.
    #[must_use]
    pub fn idle(self, limit: std::time::Duration) -> Self {
        Self { idle_min: limit.as_secs_f64() / 60.0, ..self }
    }

    /// Reaches the plugin through an account of the host's configuration.
    #[must_use]
    pub fn account(self, name: &str) -> Self {
        Self { infra_isolated: Account::named(name), ..self }
    }
}

impl Account {
    /// An account whose credentials the host has.
    pub fn named(name: &str) -> Self {
        Self { account: name.to_owned(), ..Self::default() }
    }
}
