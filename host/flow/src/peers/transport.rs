//! The seam between what drives a run and what carries its calls. Neither side knows the other's crate.

use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use crate::run::{Conclusion, Input, PeerCall, Response};

/// A way to reach services and plugins, such as a set of NATS connections.
pub trait Transport {
    /// A handle that a run can keep.
    fn carrier(&self) -> Carrier;
}

/// Carries one call out. Its future ends once the run has ended the call and the peer has been told.
pub type Carrier =
    Arc<dyn Fn(PeerCall, Box<dyn Conversation>) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

/// The run's end of one call.
pub trait Conversation: Send {
    /// Gives the run something that came from the peer. It answers each with an order.
    fn tell(&mut self, input: Input);

    /// The run's next order, or `None` if the run is gone.
    fn poll_order(&mut self, task: &mut Context<'_>) -> Poll<Option<Order>>;
}

/// What a run wants done about a call.
#[derive(Debug)]
pub enum Order {
    /// This is what it made of the last input.
    Respond(Response),
    /// The call is over.
    End(Conclusion),
}

impl<Pointer: Deref<Target: Transport>> Transport for Pointer {
    fn carrier(&self) -> Carrier {
        (**self).carrier()
    }
}
