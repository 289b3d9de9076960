use std::sync::Arc;

use async_nats::{Client, Message};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::subject::{self, PLUGIN_PREFIX};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Job;
use super::asking::plugin_page;
use super::listening::{Listening, guarded, respond};
use crate::server::round_trip;

type Handler = Arc<dyn Fn(Job) -> BoxFuture<'static, Result<(), Error>> + Send + Sync>;

/// A plugin: actions that run as jobs, and the subjects by which editors discover them.
///
/// ```no_run
/// # use pointsman_wire::{Action, Job, Plugin, Server};
/// # async fn example() -> Result<(), pointsman_wire::Error> {
/// let client = Server::new("nats://127.0.0.1:4222").connect().await?;
/// let action = Action::new("check").outbound("In stock", &["in_stock"]).outbound("Sold out", &["sold_out"]);
/// let plugin = Plugin::new("stock").action(action, async |job: Job| {
///     let wanted = job.scope().await?["quantity"].as_u64();
///     job.next_tags(&[if wanted <= Some(10) { "in_stock" } else { "sold_out" }]).await?;
///     job.done(serde_json::json!({"available": 10})).await
/// });
/// plugin.start(&client).await?.forever().await;
/// # Ok(()) }
/// ```
#[must_use]
pub struct Plugin {
    id: String,
    intro: Value,
    settings: Value,
    actions: Vec<(Action, Handler)>,
}

/// What a plugin says of one of its actions.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[must_use]
pub struct Action {
    method: String,
    #[serde(skip_deserializing)]
    title: String,
    #[serde(skip_deserializing)]
    description: String,
    #[serde(skip_deserializing)]
    form: Value,
    #[serde(deserialize_with = "json::or_default")]
    outbound: Vec<Port>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Port {
    #[serde(skip_deserializing)]
    title: String,
    #[serde(deserialize_with = "json::or_default")]
    tags: Vec<String>,
}

/// Upstream's editors take a form's schema as JSON inside a string.
fn form(schema: &Value) -> Value {
    json!({"submit_to": "", "jsonui": "", "jsonschema": schema.to_string()})
}

impl Action {
    /// An action; its name may hold dots.
    pub fn new(name: &str) -> Self {
        Self { method: name.to_owned(), title: name.to_owned(), form: form(&json!({})), ..Self::default() }
    }

    /// What people call it, and what it does.
    pub fn describe(self, title: &str, description: &str) -> Self {
        Self { title: title.to_owned(), description: description.to_owned(), ..self }
    }

    /// The JSON Schema of a node's `body`.
    pub fn form(self, schema: &Value) -> Self {
        Self { form: form(schema), ..self }
    }

    /// Declares an output port and its tags.
    pub fn outbound(mut self, title: &str, tags: &[&str]) -> Self {
        self.outbound.push(Port { title: title.to_owned(), tags: tags.iter().map(|tag| (*tag).to_owned()).collect() });
        self
    }
}

impl Plugin {
    /// A plugin with this id, and no actions yet.
    pub fn new(id: &str) -> Self {
        Self { id: id.to_owned(), intro: Value::Null, settings: json!({}), actions: Vec::new() }.intro(id, "", "")
    }

    /// What `@intro` answers.
    pub fn intro(self, name: &str, author: &str, version: &str) -> Self {
        Self { intro: json!({"name": name, "author": author, "version": version}), ..self }
    }

    /// The JSON Schema that `@settings` answers with.
    pub fn settings(self, schema: &Value) -> Self {
        Self { settings: form(schema), ..self }
    }

    /// Adds an action. A handler that returns an error or panics fails the node, and its tags are dropped.
    pub fn action<F: Future<Output = Result<(), Error>> + Send + 'static>(
        mut self,
        action: Action,
        handler: impl Fn(Job) -> F + Send + Sync + 'static,
    ) -> Self {
        self.actions.push((action, Arc::new(move |job| handler(job).boxed())));
        self
    }

    /// Starts answering. When this returns, the server knows of the plugin. Instances share the jobs.
    pub async fn start(self, client: &Client) -> Result<Listening, Error> {
        subject::check_token(&self.id)?;
        let mut listening = Listening::default();
        let described: Vec<_> = self.actions.iter().map(|(action, _)| action).collect();
        let mut pages = vec![
            ("@intro".to_owned(), self.intro),
            ("@settings".to_owned(), self.settings),
            ("@actions".to_owned(), json!(described)),
        ];
        for (action, handler) in self.actions {
            subject::check_unreserved(&action.method)?;
            pages.push((format!("{}.@form", action.method), action.form));
            let prefix = format!("{PLUGIN_PREFIX}{}", self.id);
            let replier = client.clone();
            let subject = (format!("{prefix}.{}", action.method), Some(self.id.as_str()));
            let handle = move |message| work(replier.clone(), prefix.clone(), message, Arc::clone(&handler)).map(drop);
            listening.on(client, subject, handle).await?;
        }
        for (name, page) in pages {
            let replier = client.clone();
            let handle = move |message: Message| {
                let client = replier.clone();
                let page = page.to_string();
                async move { _ = respond(&client, &message, page).await }
            };
            listening.on(client, (format!("inflow.v1.{}.{name}", self.id), Some(&self.id)), handle).await?;
        }
        round_trip(client).await;
        Ok(listening)
    }
}

async fn work(client: Client, prefix: String, message: Message, handler: Handler) -> Result<(), Error> {
    let job = match json::parse(&String::from_utf8_lossy(&message.payload)) {
        Ok(handshake) => Job::new(client.clone(), prefix, handshake),
        Err(why) => return respond(&client, &message, json!({"error": why.to_string()}).to_string()).await,
    };
    respond(&client, &message, json!({"jobId": job.id}).to_string()).await?;
    job.conclude(guarded(async { handler(job.clone()).await }).await.flatten()).await
}

/// Asks a running plugin for the tags on one action's ports. It gives `None` if the plugin declares no ports there.
pub async fn declared_tags(client: &Client, plugin: &str, action: &str) -> Result<Option<Vec<String>>, Error> {
    let actions: Vec<Action> = plugin_page((client, client.new_inbox()), plugin, "@actions").await?;
    let lacking =
        || Error::of(ErrorKind::NotFound, format!("`inflow.v1.{plugin}.@actions`: it lists no action `{action}`"));
    let found = actions.into_iter().find(|known| known.method == action).ok_or_else(lacking)?;
    Ok((!found.outbound.is_empty()).then(|| found.outbound.into_iter().flat_map(|port| port.tags).collect()))
}
