//! End to end: the real binary, a real nats-server and real third-party clients.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "test helpers")]

mod accounts;
mod backend;
mod bounds;
mod canvases;
mod cases;
mod chaos;
mod deciders;
mod docs;
mod drafts;
mod durable;
mod eval;
mod explain;
mod fairness;
mod fields;
mod full_store;
mod layout;
mod operators;
mod other_toolchains;
mod outages;
mod packages;
mod permissions;
mod plugins;
mod projects;
mod recording_host;
mod rego_tests;
mod replay;
mod run;
mod serve;
mod servers;
mod services;
mod support;
mod test_command;
mod trust;
mod upgrades;
mod upstream;
