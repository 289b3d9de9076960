//! What a run and its peers, the services and the plugins, say to each other, whatever carries it.

pub mod crash;
mod reply;
mod request;
mod transport;

pub use reply::Reply;
pub use request::Request;
pub use transport::{Carrier, Conversation, Order, Transport};
