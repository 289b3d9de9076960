use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::subject::{self, url_without_credentials};

use crate::inboxes;

/// This holds for each address, since one that hangs must leave time for the others.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// The client gives a server up at the third ping that is due with none answered.
const PING_EVERY: Duration = Duration::from_secs(3);
const RECONNECT_STEP: Duration = Duration::from_millis(100);
const LONGEST_RECONNECT_STEPS: usize = 10;
const LOOK_FOR_CONNECTION_EVERY: Duration = Duration::from_millis(20);

/// Where a NATS server is, and how to sign in. `Debug` shows no credential.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Server {
    /// One or more URLs, with commas between. A URL may hold `user:password@` or `token@`.
    pub url: String,
    /// The text of a creds file.
    pub creds: Option<String>,
    /// An NKey seed.
    pub nkey: Option<String>,
    /// The user's name. Without a password it is sent as a token, as the `nats` command does.
    pub user: Option<String>,
    /// The user's password.
    pub password: Option<String>,
    /// A token.
    pub token: Option<String>,
    /// A PEM file of authorities to trust. It makes TLS required.
    pub tls_ca: Option<PathBuf>,
    /// PEM files of the client's certificate and key. They make TLS required.
    pub tls_identity: Option<(PathBuf, PathBuf)>,
    /// What the subjects that it gets replies on start with. By default `_INBOX.pointsman` for a host or a run, and
    /// else `_INBOX`.
    pub inbox_prefix: Option<String>,
}

impl Server {
    /// A server that asks for no credentials beyond those in its URL.
    pub fn new(url: &str) -> Self {
        Self { url: url.to_owned(), ..Self::default() }
    }

    /// Connects, or says why not within seconds. The client then reconnects by itself, for ever.
    pub async fn connect(&self) -> Result<Client, Error> {
        self.connect_with(ConnectOptions::new().custom_inbox_prefix(self.inbox_prefix.as_deref().unwrap_or("_INBOX")))
            .await
    }

    /// Connects as a host does to hear JetStream and backends. No host ever replies to this client's inboxes.
    pub async fn connect_as_host(&self, options: ConnectOptions) -> Result<Client, Error> {
        self.connect_with(options.custom_inbox_prefix(self.inboxes(inboxes::HOST_ONLY))).await
    }

    /// The prefix of one kind of inbox of a host or a run.
    pub(crate) fn inboxes(&self, kind: &str) -> String {
        format!("{}.{kind}", self.inbox_prefix.as_deref().unwrap_or(inboxes::DEFAULT_PREFIX))
    }

    pub(crate) async fn connect_with(&self, options: ConnectOptions) -> Result<Client, Error> {
        let place = format!("cannot connect to NATS at `{}`", url_without_credentials(&self.url));
        self.dial(options).await.map_err(|error| error.about(place))
    }

    async fn dial(&self, options: ConnectOptions) -> Result<Client, Error> {
        self.inbox_prefix.iter().try_for_each(|prefix| subject::check_plain(prefix))?;
        let addresses: Result<Vec<ServerAddr>, _> = self.url.split(',').map(|url| url.trim().parse()).collect();
        let addresses = addresses.map_err(|_| Error::input("it is no URL like `nats://127.0.0.1:4222`"))?;
        let options = self.sign_in(options.name("pointsman"), &addresses)?;
        let delay = |attempt: usize| RECONNECT_STEP * attempt.saturating_sub(1).min(LONGEST_RECONNECT_STEPS) as u32;
        let options =
            options.connection_timeout(CONNECT_TIMEOUT).ping_interval(PING_EVERY).reconnect_delay_callback(delay);
        // The client's own timeout does not cover looking a name up.
        let patience = (CONNECT_TIMEOUT + Duration::from_secs(1)) * addresses.len() as u32;
        let connected = tokio::time::timeout(patience, options.connect(addresses)).await;
        let connected = connected.map_err(|_| Error::unavailable(format!("no answer in {patience:?}")))?;
        connected.map_err(|why| match why.kind() {
            ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                Error::of(ErrorKind::Unauthorized, why)
            }
            ConnectErrorKind::ServerParse | ConnectErrorKind::Tls => Error::input(why),
            ConnectErrorKind::TimedOut => Error::unavailable(format!("no answer in {CONNECT_TIMEOUT:?}")),
            _ => Error::unavailable(why),
        })
    }

    fn sign_in(&self, mut options: ConnectOptions, addresses: &[ServerAddr]) -> Result<ConnectOptions, Error> {
        let decoded = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = self.user.clone().or_else(|| addresses.iter().find_map(ServerAddr::username).map(decoded));
        let password = self.password.clone().or_else(|| addresses.iter().find_map(ServerAddr::password).map(decoded));
        options = match (user, password, self.token.clone()) {
            (Some(user), Some(password), _) => options.user_and_password(user, password),
            (_, _, Some(token)) | (Some(token), None, None) => options.token(token),
            _ => options,
        };
        if let Some(creds) = &self.creds {
            options =
                options.credentials(creds).map_err(|_| Error::input("the credentials are not a NATS creds file"))?;
        } else if let Some(seed) = &self.nkey {
            options = options.nkey(seed.trim().to_owned());
        }
        if let Some(authorities) = &self.tls_ca {
            options = options.add_root_certificates(authorities.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = self.tls_identity.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        Ok(options)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Server").field("url", &url_without_credentials(&self.url)).finish_non_exhaustive()
    }
}

/// Returns once the client has a server. Wait for this before a request that may be given up: what the client is handed
/// meanwhile, it sends on reconnecting, however late that is.
pub async fn connected(client: &Client) {
    while client.connection_state() != State::Connected {
        tokio::time::sleep(LOOK_FOR_CONNECTION_EVERY).await;
    }
}

/// Returns once the server has seen all that the client sent before. Neither `subscribe` nor `flush`
/// waits for that; a request that nobody answers does, as the server itself turns it down.
pub async fn round_trip(client: &Client) {
    let nobody = async_nats::Request::new().inbox(client.new_inbox()).timeout(Some(Duration::from_secs(1)));
    _ = client.send_request(client.new_inbox(), nobody).await;
}
