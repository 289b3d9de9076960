//! The serving host: rules and flows on NATS and HTTP, tenants, releases, durable runs, and Inflowenger's backend API.
//!
//! Hosts keep no state that matters. Queue groups share the load, and JetStream holds the rest.
//!
//! | Folder | Its job |
//! |---|---|
//! | `host` | starting and draining, the configuration, and the connections to NATS |
//! | `doors` | reading a request from NATS or HTTP, and writing the answer |
//! | `access` | who a token says its bearer is, and what they may do |
//! | `operations` | all that a client can ask for, whichever door it came by |
//! | `tenants` | whose a name is, and what the operator allows each tenant |
//! | `account` | the memory and the storage that each tenant uses |
//! | `cores` | sharing the machine's cores among tenants |
//! | `registry` | the versions and releases that are stored, with their authors' files and the audit trail |
//! | `artifacts` | the bytes of rules and flows, by their digests |
//! | `catalog` | what each name stands for right now, loaded and ready |
//! | `driver` | taking one run through its steps on this host |
//! | `durable` | queueing, resuming and finishing the runs that outlive a host |
//! | `notices` | telling the application of each durable run's end |
//! | `after_calls` | what follows an evaluation: charging, shadows and records |
//! | `history` | keeping past calls and runs, and finding and explaining them |
//! | `erasure` | removing a run, a reference or a tenant from every stream |
//! | `folder` | the files that `pointsman studio` shows and saves |
//! | `backup` | copying the store into a folder, and putting it back |
//! | `backend` | talking to Inflowenger's backend |
//! | `jetstream` | the streams, and the calls that reach them |
//! | `monitoring` | metrics and alarms |
//! | `traces` | spans for requests, runs, nodes and outside calls |
//!
//! Programs use the crate `pointsman`. What that one does not export from here may change in any release.

mod access;
mod account;
mod after_calls;
mod approvals;
mod artifacts;
mod backend;
mod backup;
mod catalog;
mod cores;
mod doors;
mod driver;
mod durable;
mod erasure;
mod folder;
mod history;
mod host;
mod jetstream;
mod monitoring;
mod notices;
mod operations;
pub mod registry;
mod tenants;
mod traces;

pub use access::{Grant, Provider, Role, http_agent, id_of_token, issue_token, new_secret};
pub use account::{data_addresses, fit_allocator_to_limits};
pub use backup::{Backup, back_up, restore};
pub use durable::{ListedRun, RunPage, RunQuery, RunStatus, list_stored_runs};
pub use erasure::Erased;
pub use history::{HistoryEntry, HistoryPage, HistoryQuery};
pub use host::Host;
pub use host::config::{Config, room_to_compile};

pub use driver::Awaited;
