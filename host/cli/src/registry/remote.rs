//! The registry's commands, whichever way they go.

use anyhow::{Context, Result, ensure};
use pointsman::canvas::Compiler;
use pointsman::nats::Client;
use pointsman::server::registry::{
    AuditPage, AuditQuery, Changed, Form, Kind, Listing, Operator, Pushed, Release, Revocation, Upload,
};
use pointsman::{Error, Sandbox};
use tokio::runtime::Runtime;

use super::http::{Http, Route};
use crate::options::ServerArgs;
use crate::terminal::{PLAIN, paint, print, say};

/// The flags that choose a registry, besides those for NATS.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Registry")]
pub(crate) struct WayArgs {
    /// A host's HTTP address, to go through it in place of NATS
    #[arg(long, value_name = "URL")]
    pub(crate) url: Option<String>,
    /// The token for --url, from `pointsman token`
    #[arg(long, value_name = "TOKEN", env = "POINTSMAN_BEARER", hide_env_values = true)]
    bearer: Option<String>,
    /// JetStream's domain, if it is not that of the server
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    pub(super) js_domain: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct RegistryArgs {
    #[command(flatten)]
    pub(super) way: WayArgs,
    #[command(flatten)]
    pub(super) server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct NameArgs {
    /// Needed only if a rule and a flow have this name
    #[arg(long, value_name = "rule|flow", value_parser = kind)]
    pub(crate) kind: Option<Kind>,
    /// Why, for the audit trail
    #[arg(long, short = 'm', value_name = "TEXT")]
    pub(crate) comment: Option<String>,
    #[command(flatten)]
    pub(crate) registry: RegistryArgs,
}

pub(crate) enum Registry {
    Nats(Box<Operator>, Runtime),
    Http(Http),
}

fn kind(text: &str) -> Result<Kind, &'static str> {
    serde_json::from_value(text.into()).map_err(|_| "it must be `rule` or `flow`")
}

pub(crate) fn connect(server: &ServerArgs) -> Result<(Client, Runtime)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok((runtime.block_on(server.server()?.connect())?, runtime))
}

pub(super) fn client_for(url: &str, bearer: Option<&str>) -> Result<Http> {
    Ok(Http::new(url, bearer.context("--url needs a token, in --bearer or POINTSMAN_BEARER")?))
}

impl WayArgs {
    /// Whether the user has said where a registry is.
    pub(super) fn is_given(&self, server: &ServerArgs) -> bool {
        self.url.is_some() || server.nats.is_some()
    }

    /// The client for a host's HTTP API, unless the registry is reached over NATS.
    pub(super) fn http(&self, replicas: Option<usize>) -> Result<Option<Http>> {
        let Some(url) = &self.url else { return Ok(None) };
        ensure!(replicas.is_none() && self.js_domain.is_none(), "--replicas and --js-domain go with --nats, not --url");
        client_for(url, self.bearer.as_deref()).map(Some)
    }

    /// `replicas` is for the registry's streams, if they do not exist yet.
    pub(super) fn open(&self, server: &ServerArgs, replicas: Option<usize>) -> Result<Registry> {
        if let Some(http) = self.http(replicas)? {
            return Ok(Registry::Http(http));
        }
        let (client, runtime) = connect(server)?;
        let operator = Operator::new(&client, replicas, self.js_domain.as_deref())?.acting_as(&server.person());
        Ok(Registry::Nats(Box::new(operator), runtime))
    }
}

impl RegistryArgs {
    pub(crate) fn open(&self, replicas: Option<usize>) -> Result<Registry> {
        self.way.open(&self.server, replicas)
    }
}

fn query(kind: Option<Kind>, version: Option<&str>) -> [(&'static str, Option<String>); 2] {
    [("kind", kind.map(|kind| kind.to_string())), ("version", version.map(str::to_owned))]
}

impl Registry {
    pub(crate) fn push(
        &self,
        name: &str,
        upload: &Upload,
        sandbox: &Sandbox,
        compiler: &Compiler,
    ) -> Result<Pushed, Error> {
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.push(name, upload, sandbox, compiler)),
            Self::Http(http) => http.post(&Route { name: Some(name), ..Route::below("registry") }, Some(upload)),
        }
    }

    pub(crate) fn list(&self, name: Option<&str>) -> Result<Listing, Error> {
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.list(name)),
            Self::Http(http) => http.get(&Route { name, ..Route::below("registry") }),
        }
    }

    pub(crate) fn release(&self, name: &str, kind: Option<Kind>, release: &Release) -> Result<Changed, Error> {
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.release(name, kind, release)),
            Self::Http(http) => http.post(
                &Route { name: Some(name), action: "/release", query: &query(kind, None), ..Route::below("registry") },
                Some(release),
            ),
        }
    }

    pub(crate) fn rollback(&self, name: &str, kind: Option<Kind>, comment: Option<&str>) -> Result<Changed, Error> {
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.rollback(name, kind, comment)),
            Self::Http(http) => http.post(
                &Route { name: Some(name), action: "/rollback", query: &query(kind, None), ..Route::below("registry") },
                comment.map(|comment| serde_json::json!({"comment": comment})).as_ref(),
            ),
        }
    }

    pub(crate) fn remove(
        &self,
        name: &str,
        kind: Option<Kind>,
        version: Option<&str>,
        comment: Option<&str>,
    ) -> Result<Changed, Error> {
        let query = [&query(kind, version)[..], &[("comment", comment.map(str::to_owned))]].concat();
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.remove(name, kind, version, comment)),
            Self::Http(http) => http.delete(&Route { name: Some(name), query: &query, ..Route::below("registry") }),
        }
    }

    pub(crate) fn revoke(&self, revocation: &Revocation) -> Result<(), Error> {
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.revoke(revocation)),
            Self::Http(http) => http.post::<Revocation>(&Route::below("revocations"), Some(revocation)).map(drop),
        }
    }

    pub(crate) fn audit(&self, query: &AuditQuery) -> Result<AuditPage, Error> {
        let pairs = [
            ("name", query.name.clone()),
            ("after", query.after.clone()),
            ("limit", query.limit.map(|limit| limit.to_string())),
        ];
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.audit(query)),
            Self::Http(http) => http.get(&Route { query: &pairs, ..Route::below("audit") }),
        }
    }

    pub(crate) fn download(
        &self,
        name: &str,
        kind: Option<Kind>,
        version: Option<&str>,
        form: Form,
    ) -> Result<Upload, Error> {
        match self {
            Self::Nats(operator, runtime) => runtime.block_on(operator.download(name, kind, version, form)),
            Self::Http(http) => http.get(&Route {
                name: Some(name),
                action: if form == Form::Built { "/content" } else { "/files" },
                query: &query(kind, version),
                ..Route::below("registry")
            }),
        }
    }
}

/// Prints how a name stands after a change.
pub(crate) fn tell(Changed { changed, notes, now }: &Changed) -> Result<()> {
    notes.iter().for_each(|note| say(paint(PLAIN, note)));
    if !changed {
        say("it was so already, so nothing has changed");
    }
    let name = &now.name;
    let live = now.live.as_ref().map_or_else(|| format!("no version of {name}"), |version| format!("{name}@{version}"));
    let trial = now.trial.as_ref().map(|trial| match trial.share {
        Some(share) => format!(", and {name}@{} has {share}% of the calls", trial.version),
        None => format!(", and {name}@{} is its shadow", trial.version),
    });
    Ok(print(format!("{live} is live{}", trial.unwrap_or_default()))?)
}
