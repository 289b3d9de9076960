//! The host's own connection, one for each other account, and what the operator lets flows use.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use async_nats::ConnectOptions;
use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_flow::Account;
use pointsman_flow::run::{Cause, Input};
use pointsman_flow::subject::{self, url_without_credentials};
use tokio::sync::OnceCell;

use crate::bridge::Link;
use crate::{Error, Server};

const CACHED_ACCOUNTS: usize = 256;

/// What flows may reach, within what is never reserved. `None` narrows nothing.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AllowLists {
    /// Patterns for the subjects of extrinsics and of plugins' jobs.
    pub subjects: Option<Vec<String>>,
    /// Accounts other than the host's own.
    pub accounts: Option<Vec<String>>,
    /// Patterns for the services that a plugin may call through the host.
    pub plugin_actions: Option<Vec<String>>,
    /// With no `plugin_actions`, lets a plugin on the host's own connection call nothing.
    pub guards_own_account: bool,
    /// The only other servers that a flow may name.
    pub urls: Vec<String>,
}

/// The connections that runs make their calls on. Cloning it is cheap.
#[derive(Clone)]
pub struct Connections(Arc<Shared>);

struct Shared {
    server: Server,
    own: Arc<Link>,
    accounts: BTreeMap<String, Server>,
    allowed: AllowLists,
    /// By all of a node's account, credentials too, so that a name alone never borrows a connection.
    others: Mutex<HashMap<Account, Arc<OnceCell<Arc<Link>>>>>,
}

async fn link(server: &Server) -> Result<Arc<Link>, Error> {
    // Without echo, our own listening for a job's commands never passes for a plugin being there.
    server.connect_with(ConnectOptions::new().no_echo()).await.map(Link::new)
}

fn allow(list: Option<&Vec<String>>, subject: &str, flag: &str) -> Result<(), Input> {
    if list.is_none_or(|patterns| patterns.iter().any(|pattern| subject::matches(pattern, subject))) {
        return Ok(());
    }
    Err(Input::Failed(Cause::Refused, format!("`{subject}` is not on the operator's list ({flag})")))
}

impl Connections {
    /// Connects to one server, with no other accounts and no lists.
    pub async fn open(server: Server) -> Result<Self, Error> {
        Self::with_accounts(server, BTreeMap::new(), AllowLists::default()).await
    }

    /// Connects to the host's own server now, and to each account's when a node first needs it.
    pub async fn with_accounts(
        server: Server,
        accounts: BTreeMap<String, Server>,
        allowed: AllowLists,
    ) -> Result<Self, Error> {
        let own = link(&server).await?;
        Ok(Self(Arc::new(Shared { server, own, accounts, allowed, others: Mutex::default() })))
    }

    pub(crate) fn allow_subject(&self, subject: &str) -> Result<(), Input> {
        allow(self.0.allowed.subjects.as_ref(), subject, "--allow-subject")
    }

    pub(crate) fn allow_plugin_action(&self, subject: &str, account: &Account) -> Result<(), Input> {
        let nothing = (self.0.allowed.guards_own_account && account.is_hosts_own()).then(Vec::new);
        allow(self.0.allowed.plugin_actions.as_ref().or(nothing.as_ref()), subject, "--allow-action")
    }

    pub(crate) async fn link(&self, account: &Account) -> Result<Arc<Link>, Input> {
        if account.is_hosts_own() {
            return Ok(Arc::clone(&self.0.own));
        }
        let about = |why: &dyn std::fmt::Display| format!("the account `{}`: {why}", account.account);
        let server = self.server_for(account).map_err(|why| Input::Failed(Cause::Refused, about(&why)))?;
        let cell = {
            let mut others = self.0.others.lock().unwrap_or_else(PoisonError::into_inner);
            if others.len() >= CACHED_ACCOUNTS {
                others.retain(|_, cell| cell.get().is_some_and(|link| Arc::strong_count(link) > 1));
            }
            Arc::clone(others.entry(account.clone()).or_default())
        };
        let opened = cell.get_or_try_init(|| link(&server)).await;
        opened.cloned().map_err(|why| Input::Failed(Cause::Connection, about(&why)))
    }

    fn server_for(&self, account: &Account) -> Result<Server, String> {
        let Shared { server: own, allowed, accounts, .. } = &*self.0;
        if allowed.accounts.as_ref().is_some_and(|names| !names.contains(&account.account)) {
            return Err("it is not on the operator's list (--allow-account)".to_owned());
        }
        let url = url_without_credentials(&account.url);
        if !url.is_empty() && !allowed.urls.contains(&url) && url != url_without_credentials(&own.url) {
            return Err(format!("its server `{url}` is not on the operator's list (--allow-url)"));
        }
        let mut server = match accounts.get(&account.account) {
            // The host's credentials go only where the host's configuration says.
            Some(configured) => configured.clone(),
            None if account.cred.is_empty() && account.seed.is_empty() => {
                return Err("it has no credentials, in the node or in the host's configuration (--account)".to_owned());
            }
            None => {
                let encoded: String = account.cred.split_whitespace().collect();
                let creds = BASE64_STANDARD.decode(encoded).ok().and_then(|creds| String::from_utf8(creds).ok());
                let creds =
                    Some(creds.ok_or("its `cred` is not a creds file in base64")?).filter(|creds| !creds.is_empty());
                Server { url, creds, nkey: Some(account.seed.clone()), ..Server::default() }
            }
        };
        if server.url.is_empty() {
            let urls: Vec<_> = own.url.split(',').map(url_without_credentials).collect();
            server.url = urls.join(",");
        }
        server.tls_ca = server.tls_ca.or_else(|| own.tls_ca.clone());
        Ok(server)
    }
}
