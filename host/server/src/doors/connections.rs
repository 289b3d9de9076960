//! HTTP's connections. Opening one needs no token, so one that does nothing must cost others nothing.
//!
//! A connection is *in use* from when its request's token is checked until the reply is handed over. Any other is closed after a
//! while, or at once if its place is needed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use pointsman_base::{Error, ErrorKind};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::spans::Routes;
use crate::account::most_connections;
use crate::host::shared::Shared;
use crate::tenants::Tenant;
use pointsman_base::lock;

/// How long a connection may take to send the whole head of a request, be it the first or the next.
const IDLE_FOR: Duration = Duration::from_secs(30);
/// A large reply must be read within that time, and a second more for each so many bytes.
const SLOWEST_READING: u32 = 256 << 10;
const LARGEST_HEAD: usize = 64 << 10;
const LOOK_EVERY: Duration = Duration::from_secs(1);
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(10);
/// A tenant may use this many times the connections that it leaves for others.
const USED_PER_FREE: usize = 3;

struct Connections {
    open: Mutex<HashMap<u64, Arc<Line>>>,
    most: AtomicUsize,
    in_use: AtomicUsize,
}

/// One connection, as its requests see it.
struct Line {
    state: Mutex<State>,
    close: CancellationToken,
}

struct State {
    uses: usize,
    /// When the connection will be closed. There is no deadline while the host is at work on its request.
    deadline: Option<Instant>,
}

/// Each request carries this in its extensions, so that it can reach its connection.
#[derive(Clone)]
pub(super) struct Connection(Arc<Connections>, Arc<Line>);

/// Keeps a connection from being closed for another.
pub(super) struct InUse(Connection, Arc<Tenant>);

impl Connection {
    pub(super) fn use_for(&self, tenant: &Arc<Tenant>) -> Result<InUse, Error> {
        let Self(all, line) = self;
        let own = tenant.requests.fetch_add(1, Ordering::Relaxed);
        let free = all.most.load(Ordering::Relaxed).saturating_sub(all.in_use.fetch_add(1, Ordering::Relaxed));
        let mut state = lock(&line.state);
        *state = State { uses: state.uses + 1, deadline: None };
        drop(state);
        let in_use = InUse(self.clone(), Arc::clone(tenant));
        if tenant.name().is_some() && own > USED_PER_FREE * free {
            return Err(Error::of(ErrorKind::Busy, "the host has too many requests open for this tenant"));
        }
        Ok(in_use)
    }
}

impl InUse {
    /// The host's part is done, and the client has a reply of so many bytes to read.
    pub(super) fn await_reading(&self, bytes: usize) {
        let time = IDLE_FOR + Duration::from_secs(bytes as u64) / SLOWEST_READING;
        lock(&self.0.1.state).deadline = Some(Instant::now() + time);
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let Self(Connection(all, line), tenant) = self;
        tenant.requests.fetch_sub(1, Ordering::Relaxed);
        all.in_use.fetch_sub(1, Ordering::Relaxed);
        let mut state = lock(&line.state);
        state.uses -= 1;
        if state.uses == 0 {
            state.deadline = Some(Instant::now() + IDLE_FOR);
        }
    }
}

impl Connections {
    /// Closes the connection that has been idle for longest. It returns false if all are in use.
    fn close_an_idle_one(&self) -> bool {
        let mut open = lock(&self.open);
        let idle = open.iter().filter_map(|(number, line)| {
            let state = lock(&line.state);
            (state.uses == 0).then_some((state.deadline, *number))
        });
        let oldest = idle.min().and_then(|(_, number)| open.remove(&number));
        oldest.inspect(|line| line.close.cancel()).is_some()
    }

    async fn close_overdue(self: Arc<Self>) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let now = Instant::now();
            let is_overdue = |line: &&Arc<Line>| lock(&line.state).deadline.is_some_and(|deadline| deadline < now);
            lock(&self.open).values().filter(is_overdue).for_each(|line| line.close.cancel());
        }
    }

    async fn converse(
        self: &Arc<Self>,
        line: &Arc<Line>,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        (routes, closing): (Routes, CancellationToken),
    ) {
        let connection = Connection(Arc::clone(self), Arc::clone(line));
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            // A request that needs no token keeps its connection open for the next, as a probe's does.
            lock(&connection.1.state)
                .deadline
                .iter_mut()
                .for_each(|deadline| *deadline = (*deadline).max(Instant::now() + IDLE_FOR));
            request.extensions_mut().insert(connection.clone());
            routes.call(request)
        });
        let served = http1::Builder::new().max_buf_size(LARGEST_HEAD).serve_connection(TokioIo::new(stream), service);
        let mut served = std::pin::pin!(served);
        if closing.run_until_cancelled(&mut served).await.is_none() {
            served.as_mut().graceful_shutdown();
            _ = served.await;
        }
    }

    /// A handshake counts as idle time, so one that never ends is closed like any other connection.
    async fn attend(
        self: Arc<Self>,
        (number, line): (u64, Arc<Line>),
        (stream, tls): (TcpStream, Option<TlsAcceptor>),
        serving: (Routes, CancellationToken),
    ) {
        let until_closed = async {
            let Some(tls) = tls else { return self.converse(&line, stream, serving).await };
            // TLS sends a reply in several writes, of which the last would wait for an acknowledgement.
            _ = stream.set_nodelay(true);
            // Boxed, or each plain connection's task would be as large as this.
            let secured = Box::pin(async {
                if let Ok(stream) = tls.accept(stream).await {
                    self.converse(&line, stream, serving).await;
                }
            });
            secured.await;
        };
        line.close.run_until_cancelled(until_closed).await;
        lock(&self.open).remove(&number);
    }
}

/// Answers on the listener until the host closes.
pub(super) fn serve(host: &Shared, (listener, tls): (TcpListener, Option<TlsAcceptor>), routes: Routes) {
    let (closing, metrics) = (host.closing.clone(), Arc::clone(&host.metrics));
    let budget = host.tenants.operator.purse.memory().budget();
    let all = Arc::new(Connections { open: Mutex::default(), most: AtomicUsize::new(0), in_use: AtomicUsize::new(0) });
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(Arc::clone(&all).close_overdue()));
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        for number in 0.. {
            let Ok((stream, _)) = listener.accept().await else {
                // Most likely the process has no file left.
                all.close_an_idle_one();
                tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
                continue;
            };
            let most = most_connections(budget);
            all.most.store(most, Ordering::Relaxed);
            if lock(&all.open).len() >= most {
                metrics.count_error("connections");
                if !all.close_an_idle_one() {
                    continue;
                }
                // Its file is closed only once its task has run.
                tokio::task::yield_now().await;
            }
            let state = State { uses: 0, deadline: Some(Instant::now() + IDLE_FOR) };
            let line = Arc::new(Line { state: Mutex::new(state), close: CancellationToken::new() });
            lock(&all.open).insert(number, Arc::clone(&line));
            tokio::spawn(Arc::clone(&all).attend(
                (number, line),
                (stream, tls.clone()),
                (routes.clone(), closing.child_token()),
            ));
        }
    }));
}
