//! What a run and its peers, the services and the plugins, say to each other, whatever carries it.

pub mod crash;
mod outgoing;
mod reply;
mod request;
mod sender;
mod signal;
mod transport;

pub use outgoing::{HttpServices, IDEMPOTENCY_KEY, Outgoing, Pending, TENANT};
pub use reply::Reply;
pub use request::Request;
pub use sender::Sender;
pub use signal::Signal;
pub(crate) use signal::take_tags;
pub use transport::{Carrier, Conversation, Listener, Listening, Order, Postbox, Transport};
