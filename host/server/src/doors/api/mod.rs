//! The HTTP API below `/v1`. Each route is declared once, for the router and for the OpenAPI document.

mod batch;
mod body;
mod calls;
mod door;
mod drafts;
mod effect;
mod events;
mod folder;
mod history;
mod me;
mod openapi;
mod peers;
mod people;
mod refusal;
mod registry;
mod roles;
mod routes;
mod trail;

pub(super) use body::{Largest, read_body};
pub(super) use routes::routes;
