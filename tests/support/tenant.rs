use std::io::Write;
use std::net::TcpStream;

use jsonwebtoken::Algorithm;
use serde_json::{Value, json};

use super::{Host, Nats, Output, SECRET, Scratch, eventually, token};

/// Someone who has a host's address and a token.
pub(crate) struct Tenant<'a> {
    host: &'a Host,
    pub(crate) token: String,
}

/// Starts a host with the API, for these tenants.
pub(crate) fn host_for(nats: &Nats, scratch: &Scratch, tenants: &str, arguments: &str) -> Host {
    scratch.write("tenants.toml", format!("version = 1\n{tenants}"));
    Host::start(
        scratch,
        &format!(
            "--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests --tenants tenants.toml {arguments}",
            nats.url
        ),
    )
}

impl Host {
    /// The empty name is an admin.
    pub(crate) fn tenant(&self, name: &str) -> Tenant<'_> {
        let claims = if name.is_empty() { json!({"admin": true}) } else { json!({"tenant": name}) };
        self.holder(claims)
    }

    /// Whoever has a token with these claims.
    pub(crate) fn holder(&self, claims: Value) -> Tenant<'_> {
        self.with_token(&token(Algorithm::HS256, SECRET, claims))
    }

    pub(crate) fn with_token(&self, token: &str) -> Tenant<'_> {
        Tenant { host: self, token: token.trim().to_owned() }
    }

    /// Someone of the tenant `acme`, with every role.
    pub(crate) fn person(&self, sub: &str) -> Tenant<'_> {
        self.holder(json!({"tenant": "acme", "sub": sub}))
    }
}

impl Tenant<'_> {
    /// The status and body of a request such as `GET registry`, which is below `/v1`. `null` is no body.
    pub(crate) fn ask_with(&self, line: &str, headers: &[&str], body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, text) = self.host.request_with(&line.replacen(' ', " /v1/", 1), &self.token, headers, &body);
        (status, text.parse().unwrap_or_else(|_| panic!("{line}: {status} {text}")))
    }

    pub(crate) fn ask(&self, line: &str, body: Value) -> (u16, Value) {
        self.ask_with(line, &[], body)
    }

    /// The body of a request that must succeed.
    #[track_caller]
    pub(crate) fn must(&self, line: &str, body: Value) -> Value {
        let (status, body) = self.ask(line, body);
        assert!(status < 300, "{line}: {status} {body}");
        body
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> Value {
        self.must(&format!("GET {path}"), Value::Null)
    }

    /// The body of a request that has the caller's own reference, and must succeed.
    #[track_caller]
    pub(crate) fn must_under(&self, reference: &str, line: &str, body: Value) -> Value {
        let (status, body) = self.ask_with(line, &[&format!("Pointsman-Ref: {reference}")], body);
        assert!(status < 300, "{line}: {status} {body}");
        body
    }

    /// The entries on all pages of a listing, whose path has a query.
    #[track_caller]
    pub(crate) fn entries(&self, path: &str) -> Vec<Value> {
        let (mut page, mut entries) = (self.get(path), Vec::new());
        loop {
            entries.extend(page["entries"].as_array().unwrap().clone());
            let Some(next) = page["next"].as_str() else { return entries };
            page = self.get(&format!("{path}&after={next}"));
        }
    }

    /// Waits until a submitted run only waits, and gives its pid.
    pub(crate) async fn waiting(&self, submitted: &Value) -> String {
        let pid = submitted["pid"].as_str().unwrap();
        eventually(&format!("the run {pid} waits"), async || {
            let status = self.get(&format!("runs/{pid}"));
            assert!(status.get("errors").is_none(), "it has ended: {status}");
            status["status"] == "waiting"
        })
        .await;
        pid.to_owned()
    }

    /// The message of a request that must be refused in this way.
    #[track_caller]
    pub(crate) fn cannot(&self, line: &str, body: Value, (status, kind): (u16, &str)) -> String {
        let (given, body) = self.ask(line, body);
        assert_eq!((given, body["error"]["kind"].as_str()), (status, Some(kind)), "{line}: {body}");
        body["error"]["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn push_js(&self, name: &str, version: &str, source: &str) -> Value {
        self.must(&format!("POST registry/{name}"), json!({"version": version, "js": source}))
    }

    #[track_caller]
    pub(crate) fn push_flow(&self, id: &str, nodes: impl serde::Serialize) -> Value {
        self.must(&format!("POST registry/{id}"), json!({"flow": {"nodes": nodes}}))
    }

    /// A rule's first tag on an empty scope, or the kind of its refusal.
    pub(crate) fn tag(&self, rule: &str) -> Value {
        let (status, reply) = self.ask(&format!("POST rules/{rule}"), json!({"scope": {}}));
        if status == 200 { reply["tags"][0].clone() } else { reply["error"]["kind"].clone() }
    }

    /// Waits for a submitted run to end.
    pub(crate) async fn result_of(&self, submitted: &Value) -> Value {
        let mut status = Value::Null;
        eventually(&format!("the run {submitted} ends"), async || {
            status = self.must(&format!("GET runs/{}", submitted["pid"].as_str().unwrap()), Value::Null);
            status.get("errors").is_some()
        })
        .await;
        status
    }

    /// Its own statement of what it uses.
    pub(crate) fn usage(&self) -> Value {
        self.must("GET usage", Value::Null)["tenants"][0].take()
    }

    /// Sends a request, and reads none of the reply.
    pub(crate) fn send(&self, line: &str, body: &str) -> TcpStream {
        self.send_with(line, "", body)
    }

    /// Each of the `headers` ends with its line break.
    pub(crate) fn send_with(&self, line: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host.http).unwrap();
        let (line, token, length) = (line.replacen(' ', " /v1/", 1), &self.token, body.len());
        let head =
            format!("{line} HTTP/1.1\r\nHost: x\r\n{headers}Authorization: Bearer {token}\r\nContent-Length: {length}");
        // The host may refuse a large body before it has all of it.
        _ = write!(stream, "{head}\r\n\r\n{body}");
        stream
    }

    /// The status and body of a request whose own body is this text.
    pub(crate) fn ask_with_text(&self, line: &str, body: &str) -> (u16, String) {
        self.host.request(&line.replacen(' ', " /v1/", 1), &self.token, body)
    }

    /// Runs a command of the registry through the host.
    pub(crate) fn run(&self, scratch: &Scratch, arguments: &str) -> Output {
        scratch.run(&format!("{arguments} --url http://{} --bearer {}", self.host.http, self.token))
    }
}
