use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_nats::Client;
use pointsman_base::{Error, json};
use pointsman_flow::subject;
use serde_json::{Value, json};

/// One job, with a method for each command. If the handler returns without ending it, it is ended for it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Job {
    /// Its id.
    pub id: String,
    /// The node's `body`.
    pub body: Value,
    /// The `jobId` and `doneAt` of this node's previous job, or `{}`.
    pub registry: Value,
    client: Client,
    prefix: String,
    is_over: Arc<AtomicBool>,
}

impl Job {
    pub(super) fn new(client: Client, prefix: String, mut handshake: serde_json::Map<String, Value>) -> Self {
        let [body, registry] = ["body", "_registry"].map(|name| handshake.remove(name).unwrap_or_default());
        Self { id: pointsman_base::unique_id(), body, registry, client, prefix, is_over: Arc::default() }
    }

    /// Reports how far it is. A percentage above 99 counts as 99, since 100 would end the job.
    pub async fn progress(&self, percent: u8, title: &str, content: &str) -> Result<(), Error> {
        self.order(
            "progress",
            json!({"progress": percent.min(99), "frame": {"title": title, "content": content}}).to_string(),
        )
        .await
    }

    /// Names the node's tags; the last call wins. A tag cannot be empty or hold a comma.
    pub async fn next_tags(&self, tags: &[&str]) -> Result<(), Error> {
        match tags.iter().find(|tag| tag.is_empty() || tag.contains(',')) {
            Some(tag) => Err(Error::input(format!("the tag `{tag}` cannot be sent: it is empty or holds a comma"))),
            None => self.order("next_tags", tags.join(",")).await,
        }
    }

    /// The node's scoped value.
    pub async fn scope(&self) -> Result<Value, Error> {
        self.get("$this").await
    }

    /// The context's value at a JSONPath; `$this` is the scope.
    pub async fn get(&self, path: &str) -> Result<Value, Error> {
        pointsman_flow::JsonPath::parse(path).map_err(Error::input)?;
        json::parse(&self.send("context/path", path.to_owned()).await?).map_err(Error::input)
    }

    /// Sets the context's value at a JSONPath.
    pub async fn commit(&self, path: &str, value: Value) -> Result<(), Error> {
        self.order("commit", json!({"commit_on": path, "details": value}).to_string()).await
    }

    /// Has the host call a service, and returns its reply: JSON if it is that, else its text.
    pub async fn call_service(&self, action: &str, data: Value, op: Value) -> Result<Value, Error> {
        subject::check_unreserved(action)?;
        let reply = self.send(&format!("request/svc.{action}"), json!({"data": data, "op": op}).to_string()).await?;
        Ok(json::parse(&reply).unwrap_or_else(|_| reply.into()))
    }

    /// Ends the job with its output.
    pub async fn done(&self, output: Value) -> Result<(), Error> {
        self.done_at("", output).await
    }

    /// Ends the job, and writes its output at a JSONPath or at `a.b` under the scope.
    pub async fn done_at(&self, place: &str, output: Value) -> Result<(), Error> {
        self.end("progress", json!({"progress": 100, "details": output, "commit_on": place})).await
    }

    /// Fails the node. Tags that were named before still choose its edges.
    pub async fn fail(&self, message: &str, output: Value) -> Result<(), Error> {
        self.end("progress", json!({"progress": 100, "details": output, "error": {"code": 0, "message": message}}))
            .await
    }

    /// Stops the whole run.
    pub async fn stop_run(&self) -> Result<(), Error> {
        self.end("stop", json!({})).await
    }

    pub(super) async fn conclude(&self, outcome: Result<(), Error>) -> Result<(), Error> {
        match outcome {
            _ if self.is_over.load(Ordering::Relaxed) => Ok(()),
            Ok(()) => self.done(Value::Null).await,
            Err(why) => {
                // A handler that broke after naming "approve" must not fire it.
                self.next_tags(&[]).await?;
                self.fail(&why.message, Value::Null).await
            }
        }
    }

    async fn end(&self, command: &str, payload: Value) -> Result<(), Error> {
        self.order(command, payload.to_string()).await?;
        self.is_over.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn order(&self, command: &str, payload: String) -> Result<(), Error> {
        let reply: Value = json::parse(&self.send(command, payload).await?).unwrap_or_default();
        reply["error"].as_str().map_or(Ok(()), |why| Err(Error::input(why)))
    }

    async fn send(&self, command: &str, payload: String) -> Result<String, Error> {
        let reply = self.client.request(format!("{}.{}.{command}", self.prefix, self.id), payload.into()).await;
        let reply = reply.map_err(|why| Error::unavailable(format!("the host does not answer `{command}`: {why}")))?;
        String::from_utf8(reply.payload.into()).map_err(Error::input)
    }
}
