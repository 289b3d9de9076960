//! A host that serves rules and flows: its doors, its registry and its records.

mod authored;
mod backend;
mod batches;
mod call_records;
mod connections;
mod drafts;
mod http_api;
mod inflowenger;
mod nats_permissions;
mod refused_mistakes;
mod registry;
mod releases;
mod run_records;
mod serve;
mod trust;
