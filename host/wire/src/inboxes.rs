//! Where replies go.
//!
//! NATS lets a sender name any subject for its reply, and checks only the rights of whoever then answers. So a host
//! that answered anywhere would lend every client its own rights.

use std::collections::HashSet;
use std::sync::{PoisonError, RwLock};

use pointsman_flow::{Body, Plan, subject};

use crate::AllowLists;

/// The inboxes of hosts and runs are below this, unless the operator names another prefix.
pub(crate) const DEFAULT_PREFIX: &str = "_INBOX.pointsman";
/// The token of the inboxes in which a host hears JetStream and backends.
pub(crate) const HOST_ONLY: &str = "host-only";
/// What every client library starts its inboxes with by default, and a server those of another account.
const INBOX_STARTS: [&str; 2] = ["_INBOX", "_R_."];
/// A client library adds a token of at least this many random letters and digits to any prefix that it is given.
const RANDOM_TOKEN: usize = 22;

/// Tells inboxes from the subjects that something acts on.
pub struct Inboxes {
    listed: Vec<String>,
    /// The first token of each subject that flows call, or are allowed to.
    service_roots: RwLock<HashSet<String>>,
}

fn root(subject: &str) -> &str {
    subject.split('.').next().unwrap_or_default()
}

impl Inboxes {
    /// `own` is the prefix of the inboxes of calls, as a flow may call one of its host's rules.
    pub(crate) fn new(allowed: &AllowLists, own: &str) -> Self {
        let patterns = allowed.subjects.iter().chain(&allowed.plugin_actions).flatten();
        let service_roots = patterns.map(|pattern| root(pattern).to_owned()).collect();
        let listed = allowed.replies.iter().cloned().chain([format!("{own}.*")]).collect();
        Self { listed, service_roots: RwLock::new(service_roots) }
    }

    /// From now on, no reply goes to a subject that starts as one of the plan's services does.
    pub fn note_services(&self, plan: &Plan) {
        self.note_subjects(plan.nodes().filter_map(|(_, node)| match node.body() {
            Body::Extrinsic(call) => Some(call.subject.as_str()),
            _ => None,
        }));
    }

    /// Notes these subjects or patterns too, so that they never pass for an inbox.
    pub fn note_subjects<'a>(&self, subjects: impl Iterator<Item = &'a str>) {
        let roots = subjects.map(|subject| root(subject).to_owned());
        self.service_roots.write().unwrap_or_else(PoisonError::into_inner).extend(roots);
    }

    /// Whether a reply may go to this subject.
    pub fn includes(&self, reply: &str) -> bool {
        if reply.split('.').any(|token| token == HOST_ONLY) || subject::check_plain(reply).is_err() {
            return false;
        } else if INBOX_STARTS.iter().any(|start| reply.starts_with(start)) {
            return true;
        }
        let is_listed = self.listed.iter().any(|pattern| subject::matches(pattern, reply));
        subject::check_unreserved(reply).is_ok() && (is_listed || self.is_under_a_clients_prefix(reply))
    }

    fn is_under_a_clients_prefix(&self, reply: &str) -> bool {
        let is_random =
            |token: &str| token.len() >= RANDOM_TOKEN && token.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let services = self.service_roots.read().unwrap_or_else(PoisonError::into_inner);
        reply.split('.').any(is_random) && ![root(reply), "*", ">"].iter().any(|root| services.contains(*root))
    }
}
