//! The host's own connection, one for each other account, and what the operator lets flows use.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use async_nats::{Client, ConnectOptions, ServerAddr};
use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_base::{Error, Setting};
use pointsman_flow::Account;
use pointsman_flow::run::{Cause, Input};
use pointsman_flow::subject::url_without_credentials;
use tokio::sync::OnceCell;

use crate::allow_lists::allow;
use crate::inboxes::Inboxes;
use crate::link::Link;
use crate::{AllowLists, Server};

const CACHED_ACCOUNTS: usize = 256;

/// The connections that runs make their calls on. Cloning it is cheap.
#[derive(Clone)]
pub struct Connections {
    shared: Arc<Shared>,
    guards_own_account: bool,
}

struct Shared {
    server: Server,
    own: Arc<Link>,
    accounts: BTreeMap<String, Server>,
    allowed: AllowLists,
    inboxes: Inboxes,
    /// The other connections, by all of a node's account with its credentials, so that a name alone never borrows a
    /// connection.
    others: Mutex<HashMap<Account, Arc<OnceCell<Arc<Link>>>>>,
}

/// Why a node cannot have its account.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("it is not on the operator's list ({0})")]
    AccountNotListed(&'static str),
    #[error("its server `{0}` is not on the operator's list ({1})")]
    ServerNotListed(String, &'static str),
    #[error("it has no credentials, in the node or in the host's configuration ({0})")]
    NoCredentials(&'static str),
    #[error("its `cred` is not a creds file in base64")]
    MalformedCredentials,
}

async fn link(server: &Server) -> Result<Arc<Link>, Error> {
    // Without echo, our own listening for a job's commands never passes for a plugin being there.
    let client = server.connect_with(ConnectOptions::new().no_echo()).await?;
    Ok(Link::new(client, server.inboxes("calls")))
}

/// The servers that a node names, as the operator wrote them, so that a node cannot choose how they are dialled. It
/// gives `None` if one of them is not listed.
fn listed_spelling<'a>(given: &str, listed: impl Iterator<Item = &'a String>) -> Option<String> {
    let parse = |url: &str| url_without_credentials(url.trim()).parse::<ServerAddr>().ok();
    let place = |address: &ServerAddr| {
        let host = address.host().trim_end_matches('.').to_ascii_lowercase();
        (if matches!(&*host, "localhost" | "::1") { "127.0.0.1".to_owned() } else { host }, address.port())
    };
    let listed: Vec<_> = listed.flat_map(|urls| urls.split(',')).filter_map(parse).collect();
    let spell = |url: &str| {
        let wanted = parse(url)?;
        let known = listed.iter().find(|known| place(known) == place(&wanted))?.as_url_str();
        Some(if wanted.tls_required() { known.replacen("nats://", "tls://", 1) } else { known.to_owned() })
    };
    let urls: Option<Vec<_>> = given.split(',').filter(|url| !url.trim().is_empty()).map(spell).collect();
    Some(urls?.join(","))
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
        let guards_own_account = allowed.guards_own_account;
        let inboxes = Inboxes::new(&allowed, &server.inboxes("calls"));
        let shared = Arc::new(Shared { server, own, accounts, allowed, inboxes, others: Mutex::default() });
        Ok(Self { shared, guards_own_account })
    }

    /// A host runs flows that others wrote, so it never leaves a plugin's actions open.
    #[must_use]
    pub fn guarding_own_account(self) -> Self {
        Self { guards_own_account: true, ..self }
    }

    /// What tells the subjects that a reply may go to.
    pub fn inboxes(&self) -> &Inboxes {
        &self.shared.inboxes
    }

    /// An inbox that any host will answer to.
    pub fn new_inbox(&self) -> String {
        self.shared.own.new_inbox()
    }

    pub(crate) fn own_client(&self) -> &Client {
        &self.shared.own.client
    }

    pub(crate) fn name_of(&self, setting: Setting) -> &'static str {
        setting.name(self.shared.allowed.spelling)
    }

    pub(crate) fn allowed(&self) -> &AllowLists {
        &self.shared.allowed
    }

    pub(crate) fn allow_plugin_action(&self, subject: &str, account: &Account) -> Result<(), Input> {
        let nothing = (self.guards_own_account && account.is_hosts_own()).then(Vec::new);
        allow(
            self.shared.allowed.plugin_actions.as_ref().or(nothing.as_ref()),
            subject,
            self.name_of(Setting::AllowedActions),
        )
    }

    pub(crate) async fn link(&self, account: &Account) -> Result<Arc<Link>, Input> {
        if account.is_hosts_own() {
            return Ok(Arc::clone(&self.shared.own));
        }
        let about = |why: &dyn std::fmt::Display| format!("the account `{}`: {why}", account.account);
        let server = self.server_for(account).map_err(|why| Input::Failed(Cause::Refused, about(&why)))?;
        let cell = {
            let mut others = self.shared.others.lock().unwrap_or_else(PoisonError::into_inner);
            if others.len() >= CACHED_ACCOUNTS {
                others.retain(|_, cell| cell.get().is_some_and(|link| Arc::strong_count(link) > 1));
            }
            Arc::clone(others.entry(account.clone()).or_default())
        };
        let opened = cell.get_or_try_init(|| link(&server)).await;
        opened.cloned().map_err(|why| Input::Failed(Cause::Connection, about(&why)))
    }

    fn server_for(&self, account: &Account) -> Result<Server, Unusable> {
        let Shared { server: own, allowed, accounts, .. } = &*self.shared;
        if allowed.accounts.as_ref().is_some_and(|names| !names.contains(&account.account)) {
            return Err(Unusable::AccountNotListed(self.name_of(Setting::AllowedAccounts)));
        }
        let url = listed_spelling(&account.url, allowed.urls.iter().chain([&own.url])).ok_or_else(|| {
            Unusable::ServerNotListed(url_without_credentials(&account.url), self.name_of(Setting::AllowedUrls))
        })?;
        let mut server = match accounts.get(&account.account) {
            // The host's credentials go only where the host's configuration says.
            Some(configured) => configured.clone(),
            None if account.cred.is_empty() && account.seed.is_empty() => {
                return Err(Unusable::NoCredentials(self.name_of(Setting::Accounts)));
            }
            None => {
                let encoded: String = account.cred.split_whitespace().collect();
                let creds = BASE64_STANDARD.decode(encoded).ok().and_then(|creds| String::from_utf8(creds).ok());
                let creds = Some(creds.ok_or(Unusable::MalformedCredentials)?).filter(|creds| !creds.is_empty());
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
