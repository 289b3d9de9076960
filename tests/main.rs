//! End to end: the real binary, a real nats-server and real third-party clients.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "test helpers")]

mod chaos;
mod durable;
mod editing;
mod endpoints;
mod flows;
mod history;
mod people;
mod production;
mod project;
mod rules;
mod serving;
mod support;
mod tenants;
mod upgrades;
