//! Flows that run in the command, with mocks or against services and plugins.

mod canvases;
mod deciders;
mod explain;
mod failures;
mod nats_accounts;
mod operators;
mod plugins;
mod replay;
mod retries;
mod run;
mod services;
mod sources_in_flows;
mod unfinished_nodes;
mod waits_without_a_host;
