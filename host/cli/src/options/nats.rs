use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pointsman::nats::{AllowLists, Connections, Server};

use crate::files;

const DEFAULT_URL: &str = "nats://127.0.0.1:4222";

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "NATS")]
pub(crate) struct ServerArgs {
    /// The server, or several with commas between [default: nats://127.0.0.1:4222]
    #[arg(long, visible_alias = "server", value_name = "URL", env = "NATS_URL", hide_env_values = true)]
    pub(crate) nats: Option<String>,
    /// A creds file
    #[arg(long, value_name = "FILE", env = "NATS_CREDS")]
    creds: Option<PathBuf>,
    /// A file that holds an NKey seed
    #[arg(long, value_name = "FILE", env = "NATS_NKEY", hide_short_help = true)]
    nkey: Option<PathBuf>,
    /// A user
    #[arg(long, env = "NATS_USER", hide_env_values = true, hide_short_help = true)]
    user: Option<String>,
    /// The user's password
    #[arg(long, env = "NATS_PASSWORD", hide_env_values = true, hide_short_help = true)]
    password: Option<String>,
    /// A token
    #[arg(long, env = "NATS_TOKEN", hide_env_values = true, hide_short_help = true)]
    token: Option<String>,
    /// Authorities to trust, in PEM
    #[arg(long, value_name = "FILE", env = "NATS_CA", hide_short_help = true)]
    tlsca: Option<PathBuf>,
    /// The client's certificate, in PEM
    #[arg(long, value_name = "FILE", env = "NATS_CERT", requires = "tlskey", hide_short_help = true)]
    tlscert: Option<PathBuf>,
    /// The client's key, in PEM
    #[arg(long, value_name = "FILE", env = "NATS_KEY", requires = "tlscert", hide_short_help = true)]
    tlskey: Option<PathBuf>,
    /// What the subjects that it gets replies on start with [default: _INBOX.pointsman for `serve` and `run`, else _INBOX]
    #[arg(long, value_name = "PREFIX", hide_short_help = true)]
    inbox_prefix: Option<String>,
}

// For a command that works on JetStream itself, and never through a host.
#[derive(clap::Args)]
pub(crate) struct StoreArgs {
    /// JetStream's domain, if it is not that of the server
    #[arg(long, value_name = "NAME")]
    pub(crate) js_domain: Option<String>,
    #[command(flatten)]
    pub(crate) server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct NatsArgs {
    #[command(flatten)]
    pub(crate) server: ServerArgs,
    /// Credentials for an `infra_isolated` account: a creds file, or a URL with user and password
    #[arg(long, value_name = "NAME=FILE|URL")]
    account: Vec<String>,
    /// Let nodes call only subjects that match, such as `svc.>`. May be repeated, as may the next three
    #[arg(long, value_name = "PATTERN", hide_short_help = true)]
    allow_subject: Vec<String>,
    /// Let nodes use only these accounts
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    allow_account: Vec<String>,
    /// Let plugins call only services that match
    #[arg(long, value_name = "PATTERN", hide_short_help = true)]
    allow_action: Vec<String>,
    /// Let a node's account name this other server
    #[arg(long, value_name = "URL", hide_short_help = true)]
    allow_url: Vec<String>,
    /// Also reply to subjects that match, though they are no client library's inboxes. May be repeated
    #[arg(long, value_name = "PATTERN", hide_short_help = true)]
    allow_reply: Vec<String>,
}

impl ServerArgs {
    /// Whom the audit trail is to name. A URL's user is not asked, as it may be a token.
    pub(crate) fn person(&self) -> String {
        let of_system = || ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        self.user.clone().or_else(of_system).unwrap_or_else(|| "unknown".to_owned())
    }
    pub(crate) fn server(&self) -> Result<Server> {
        let mut server = Server::new(self.nats.as_deref().filter(|url| !url.is_empty()).unwrap_or(DEFAULT_URL));
        server.creds = self.creds.as_deref().map(files::read).transpose()?;
        server.nkey = self.nkey.as_deref().map(files::read).transpose()?;
        server.user = self.user.clone();
        server.password = self.password.clone();
        server.token = self.token.clone();
        server.tls_ca = self.tlsca.clone();
        server.tls_identity = self.tlscert.clone().zip(self.tlskey.clone());
        server.inbox_prefix.clone_from(&self.inbox_prefix);
        Ok(server)
    }
}

impl NatsArgs {
    pub(crate) async fn connect(&self) -> Result<Connections> {
        // Parsed here and not by clap, whose error would repeat the password.
        let account = |given: &String| {
            let (name, place) = given.split_once('=').context("--account takes `NAME=FILE` or `NAME=URL`")?;
            let mut server = Server::new(if place.contains("://") { place } else { "" });
            server.creds = server.url.is_empty().then(|| files::read(Path::new(place))).transpose()?;
            Ok((name.to_owned(), server))
        };
        let accounts = self.account.iter().map(account).collect::<Result<_>>()?;
        Ok(Connections::with_accounts(self.server.server()?, accounts, self.allowed()).await?)
    }

    pub(crate) fn allowed(&self) -> AllowLists {
        let narrowed = |list: &Vec<String>| Some(list.clone()).filter(|list| !list.is_empty());
        let mut allowed = AllowLists::default();
        allowed.subjects = narrowed(&self.allow_subject);
        allowed.accounts = narrowed(&self.allow_account);
        allowed.plugin_actions = narrowed(&self.allow_action);
        allowed.spelling = pointsman::Spelling::Flags;
        allowed.urls = self.allow_url.clone();
        allowed.replies.clone_from(&self.allow_reply);
        allowed
    }
}
