//! The one way out for the calls of runs. It checks that a subject is allowed, and then sends over NATS or over HTTP.

use std::sync::Arc;

use pointsman_base::{Error, Setting};
use pointsman_flow::Account;
use pointsman_flow::peers::{HttpServices, Outgoing};
use pointsman_flow::run::{Cause, Input, PeerCall};

use crate::allow_lists::{AllowLists, allow};
use crate::connections::Connections;
use crate::fence::Fence;
use crate::link::{Link, text_of};

/// What runs make their calls through. Cloning it is cheap.
#[derive(Clone)]
#[must_use]
pub struct Reach {
    nats: Nats,
    http: Option<Arc<dyn HttpServices>>,
    fence: Option<Arc<dyn Fence>>,
}

#[derive(Clone)]
enum Nats {
    Connected(Connections),
    Absent(Arc<AllowLists>),
}

fn refused(why: Error) -> Input {
    Input::Failed(Cause::Refused, why.message)
}

impl Reach {
    /// All that these connections allow.
    pub fn new(connections: &Connections) -> Self {
        Self { nats: Nats::Connected(connections.clone()), http: None, fence: None }
    }

    /// Nothing, until it is given services over HTTP. The list of subjects holds for those.
    pub fn without_nats(allowed: AllowLists) -> Self {
        Self { nats: Nats::Absent(Arc::new(allowed)), http: None, fence: None }
    }

    /// Has these subjects called over HTTP.
    pub fn with_http(self, services: Arc<dyn HttpServices>) -> Self {
        Self { http: Some(services), ..self }
    }

    /// Makes only the calls that this fence lets through.
    pub fn fenced(self, fence: Arc<dyn Fence>) -> Self {
        Self { fence: Some(fence), ..self }
    }

    pub(crate) fn connections(&self) -> Option<&Connections> {
        if let Nats::Connected(connections) = &self.nats { Some(connections) } else { None }
    }

    /// The connections for a subject that has no endpoint.
    pub(crate) fn connections_for(&self, subject: &str) -> Result<&Connections, Input> {
        let setting = Setting::Endpoints.name(self.allowed().spelling);
        self.connections().ok_or_else(|| {
            Input::Failed(Cause::Connection, format!("`{subject}` has no endpoint ({setting}), and there is no NATS"))
        })
    }

    /// The lists that it goes by, besides its fence.
    pub fn allowed(&self) -> &AllowLists {
        match &self.nats {
            Nats::Connected(connections) => connections.allowed(),
            Nats::Absent(allowed) => allowed,
        }
    }

    /// Fails unless a node may make this request or start this job.
    pub(crate) fn check_call(&self, call: &PeerCall) -> Result<(), Input> {
        self.fence.iter().try_for_each(|fence| fence.check_call(call)).map_err(refused)?;
        let allowed = self.allowed();
        allow(allowed.subjects.as_ref(), &call.subject, Setting::AllowedSubjects.name(allowed.spelling))
    }

    /// Fails unless a plugin may have the host make this request.
    pub(crate) fn check_action(&self, call: &PeerCall) -> Result<(), Input> {
        self.fence.iter().try_for_each(|fence| fence.check_action(call)).map_err(refused)?;
        self.connections_for(&call.subject)?.allow_plugin_action(&call.subject, &call.account)
    }

    /// In another account the same subject is another service, which the operator has not mapped.
    pub(crate) fn http_for(&self, subject: &str, account: &Account) -> Option<&dyn HttpServices> {
        self.http.as_deref().filter(|services| account.is_hosts_own() && services.has(subject))
    }

    pub(crate) async fn link_for(&self, subject: &str, account: &Account) -> Result<Arc<Link>, Input> {
        self.connections_for(subject)?.link(account).await
    }

    /// The most bytes that a request to this subject may have, if there is a limit.
    pub fn largest_request(&self, subject: &str) -> Option<usize> {
        let connections = self.connections().filter(|_| self.http_for(subject, &Account::default()).is_none());
        connections.map(|connections| connections.own_client().max_payload())
    }

    /// Makes a request of the operator's own, for which no list holds.
    pub async fn request(&self, call: Outgoing) -> Input {
        let account = Account::default();
        if let Some(services) = self.http_for(&call.subject, &account) {
            return services.request(call).await;
        }
        let over_nats = async {
            let reply = self.link_for(&call.subject, &account).await?.request(call).await?;
            text_of(&reply, "the reply").map(Input::Reply)
        };
        over_nats.await.unwrap_or_else(|failure| failure)
    }
}
