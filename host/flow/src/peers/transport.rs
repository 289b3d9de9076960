//! The seam between what drives a run and what carries its calls. Neither side knows the other's crate.

use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pointsman_base::Error;

use super::signal::Signal;
use crate::run::{Conclusion, Input, PeerCall, Response};

/// A way to reach services and plugins, such as a set of NATS connections.
pub trait Transport {
    /// A handle that a run can keep.
    fn carrier(&self) -> Carrier;

    /// What passes on the signals that are sent to a run, if any can come this way.
    fn listener(&self, _pid: &str, _postbox: Postbox) -> Option<Listener> {
        None
    }
}

/// Takes a signal for one run, or refuses it.
pub type Postbox = Arc<dyn Fn(Signal) -> Pin<Box<dyn Future<Output = Result<(), Error>> + Send>> + Send + Sync>;

/// Ends once it is listening.
pub type Listener = Pin<Box<dyn Future<Output = Listening> + Send>>;

/// Drop it to stop listening.
pub struct Listening {
    /// Stops listening too, and sees the last answers off.
    pub close: Pin<Box<dyn Future<Output = ()> + Send + Sync>>,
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

    fn listener(&self, pid: &str, postbox: Postbox) -> Option<Listener> {
        (**self).listener(pid, postbox)
    }
}
