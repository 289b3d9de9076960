//! What every route does first: it checks the token and its role, then the name, then the body's size, and only then reads the body.

use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, FromRequestParts, MatchedPath, Path, Query, Request};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::future::OptionFuture;
use pointsman_base::room::Loan;
use pointsman_base::{Error, ErrorKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::body::{BYTES_PER_REQUEST, Largest, read_body};
use super::refusal::{Refusal, Reply, json_text, reply};
use super::roles::Roles;
use crate::access::{Bearer, Tokens};
use crate::cores::shares::{Share, Shares};
use crate::doors::connections::{Connection, InUse};
use crate::host::shared::Shared;
use crate::operations::Headers;
use crate::tenants::Tenant;

const ROOM: usize = 256 << 20;

pub(super) struct Door {
    host: Arc<Shared>,
    tokens: Arc<Tokens>,
    roles: Roles,
    room: Arc<Shares>,
}

/// A request whose token is good.
pub(super) struct Asked {
    door: Arc<Door>,
    pub(super) caller: Arc<Tenant>,
    pub(super) bearer: Arc<Bearer>,
    /// The rule, flow or run that the URL names, if it names one.
    pub(super) name: String,
    /// A second name in the URL, such as that of a signal.
    pub(super) second_name: String,
    pub(super) parts: Parts,
    body: Body,
    /// The request's share of the room for waiting requests, which it holds until it is answered.
    room: Option<Share>,
    /// The memory of the request, which it also holds until it is answered.
    loan: Loan,
    in_use: Option<InUse>,
}

impl Door {
    pub(super) fn new(host: &Arc<Shared>, tokens: Arc<Tokens>, roles: Roles) -> Self {
        let room = Shares::new(ROOM.max(Largest::call(host).0.max(Largest::upload(host).0).saturating_mul(4)));
        Self { host: Arc::clone(host), tokens, roles, room }
    }

    async fn caller(&self, request: &Parts) -> Result<(Arc<Tenant>, Arc<Bearer>), Error> {
        if self.host.draining.is_cancelled() {
            return Err(Error::unavailable("the host is draining"));
        }
        let bearer = self.tokens.bearer_of(request.headers.get(AUTHORIZATION).map(HeaderValue::as_bytes)).await?;
        let caller = match &bearer.tenant {
            Some(name) => self.host.tenants.named(name).map_err(|why| Error::of(ErrorKind::Forbidden, why))?,
            None => Arc::clone(&self.host.tenants.operator),
        };
        let roles =
            request.extensions.get::<MatchedPath>().and_then(|path| self.roles.of(path.as_str(), &request.method));
        bearer.check_has_any(roles.ok_or_else(|| Error::of(ErrorKind::Forbidden, "the route states no role"))?)?;
        Ok((caller, bearer))
    }
}

impl Headers for HeaderMap {
    fn value(&self, name: &str) -> Option<&[u8]> {
        self.iter().find(|(other, _)| other.as_str() == name).map(|(_, value)| value.as_bytes())
    }
}

impl FromRequest<Arc<Door>> for Asked {
    type Rejection = Refusal;

    async fn from_request(request: Request, door: &Arc<Door>) -> Result<Self, Refusal> {
        let (mut parts, body) = request.into_parts();
        let refused = |why: &Error| door.host.metrics.count_error(why.kind);
        let (caller, bearer) = door.caller(&parts).await.inspect_err(refused)?;
        let in_use = parts.extensions.get::<Connection>().map(|connection| connection.use_for(&caller)).transpose();
        let in_use = in_use.inspect_err(|why| door.host.metrics.count_refusal(&caller, why.kind))?;
        let names = <Option<Path<Vec<String>>> as FromRequestParts<()>>::from_request_parts(&mut parts, &()).await;
        let names = names.map_err(|why| Error::input(why.body_text())).inspect_err(refused)?;
        let mut names = names.into_iter().flat_map(|names| names.0);
        Ok(Self {
            door: Arc::clone(door),
            caller,
            bearer,
            name: names.next().unwrap_or_default(),
            second_name: names.next().unwrap_or_default(),
            parts,
            body,
            room: None,
            loan: Loan::default(),
            in_use,
        })
    }
}

impl Asked {
    pub(super) fn host(&self) -> Arc<Shared> {
        Arc::clone(&self.door.host)
    }

    /// The host and who asks it, for work that may outlast the request.
    pub(super) fn askers(&self) -> (Arc<Shared>, Arc<Tenant>, Arc<Bearer>) {
        (self.host(), Arc::clone(&self.caller), Arc::clone(&self.bearer))
    }

    /// Fails once its token has ended or the host is draining, for a reply that goes on for long.
    pub(super) fn check_still_admitted(&self) -> impl Future<Output = Result<(), Error>> + Send + use<> {
        let (door, parts) = (Arc::clone(&self.door), self.parts.clone());
        async move { door.caller(&parts).await.map(drop) }
    }

    pub(super) fn query<T: DeserializeOwned>(&self) -> Result<T, Error> {
        Query::try_from_uri(&self.parts.uri).map(|query| query.0).map_err(|why| Error::input(why.body_text()))
    }

    /// The tenant that pays for the request's work.
    fn tenant(&self) -> Arc<Tenant> {
        match self.caller.name() {
            Some(_) => Arc::clone(&self.caller),
            None => self.door.host.tenants.owner_or_operator(&self.name),
        }
    }

    fn take_room(&mut self, bytes: usize) -> Result<(), Error> {
        if self.room.is_none() {
            self.room = self.door.room.take(self.tenant().sharer(&self.name), bytes.saturating_add(BYTES_PER_REQUEST));
        }
        let busy = || Error::of(ErrorKind::Busy, "the host has too many requests waiting for this tenant or name");
        self.room.as_ref().map(drop).ok_or_else(busy)
    }

    pub(super) async fn body(&mut self, largest: Largest) -> Result<Vec<u8>, Error> {
        let stated = largest.stated(&self.body)?;
        let tenant = self.tenant();
        // A tenant's share is the nearer bound, and names its setting.
        if let Some(stated @ BYTES_PER_REQUEST..) = stated {
            tenant.purse.admit(stated)?;
        }
        self.take_room(stated.unwrap_or(largest.0))?;
        let body;
        (body, self.loan) = read_body(std::mem::take(&mut self.body), &largest, &tenant.purse).await?;
        Ok(body)
    }

    /// Does work of which a tenant may have only so much under way. It goes on if the client hangs up.
    pub(super) async fn in_turn<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        self.take_room(0)?;
        let room = self.room.take();
        self.see_through(async move {
            let _turn = OptionFuture::from(room.as_ref().map(Share::turn)).await;
            work.await
        })
        .await
    }

    /// Writes out a reply that may be large, as its tenant's work.
    pub(super) async fn write_out(&mut self, body: impl Serialize + Send + 'static) -> Result<Reply, Error> {
        let tenant = self.tenant();
        let written =
            self.door.host.cores.run(tenant.lane("writing a reply"), move || Ok(reply(StatusCode::OK, &body)));
        self.unless_too_large(written.await?)
    }

    /// Refuses a reply that is too large. Use it only where the request has changed nothing, and so can still be
    /// refused.
    pub(super) fn unless_too_large(&mut self, reply: Reply) -> Result<Reply, Error> {
        if reply.1.len() > BYTES_PER_REQUEST {
            self.loan = self.tenant().purse.lend(reply.1.len())?;
        }
        Ok(reply)
    }

    /// A large reply holds room until its client has read it, or as much as is left: it is too late to refuse.
    fn send(&mut self, Reply(status, text): Reply) -> Response {
        if text.len() <= BYTES_PER_REQUEST {
            return json_text(status, text);
        }
        let tenant = self.tenant();
        let mut amounts =
            std::iter::successors(Some(text.len()), |bytes| (*bytes > BYTES_PER_REQUEST).then_some(bytes / 2));
        let room = amounts.find_map(|bytes| self.door.room.take(tenant.sharer(&self.name), bytes));
        let in_use = self.in_use.take().inspect(|in_use| in_use.await_reading(text.len()));
        self.loan.shrink_to(0);
        let loan = tenant.purse.note(text.len());
        json_text(status, Bytes::from_owner(Unsent { text, _held: (room, loan, in_use) }))
    }

    /// Does work that must not be broken off if the client hangs up.
    pub(super) async fn see_through<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        self.set_going(work).await.map_err(Error::unavailable)?
    }

    /// Starts work that holds the request's room until it ends.
    pub(super) fn set_going<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        let held = (self.room.take(), std::mem::take(&mut self.loan));
        self.door.host.work.spawn(async move { (work.await, held).0 })
    }

    /// Counts the request, and any refusal.
    pub(super) async fn answer(mut self, route: impl AsyncFnOnce(&mut Self) -> Result<Reply, Error>) -> Response {
        let host = self.host();
        let _under_way = UnderWay::new(&host);
        match route(&mut self).await {
            Ok(reply) => self.send(reply),
            Err(why) => {
                host.metrics.count_refusal(&self.tenant(), why.kind);
                Refusal(why).into_response()
            }
        }
    }
}

struct Unsent {
    text: Vec<u8>,
    _held: (Option<Share>, Loan, Option<InUse>),
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

/// A request counts until it is answered, or its client hangs up. A drain waits for it.
struct UnderWay<'a> {
    host: &'a Shared,
    since: Instant,
    _work: TaskTrackerToken,
}

impl<'a> UnderWay<'a> {
    fn new(host: &'a Shared) -> Self {
        host.metrics.queue_depth.inc();
        Self { host, since: Instant::now(), _work: host.work.token() }
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.host.metrics.queue_depth.dec();
        self.host.metrics.request_seconds.observe(self.since.elapsed().as_secs_f64());
    }
}
