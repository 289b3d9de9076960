//! What stands for NATS on a standalone host: every call fails.

use std::future::poll_fn;
use std::sync::Arc;

use pointsman_flow::peers::{Carrier, Order, Transport};
use pointsman_flow::run::{Cause, Input};

use crate::host::shared::standalone;

pub(super) struct Offline;

impl Transport for Offline {
    fn carrier(&self) -> Carrier {
        Arc::new(|call, mut run| {
            run.tell(Input::Failed(Cause::Connection, format!("`{}`: {}", call.subject, standalone())));
            Box::pin(async move { while let Some(Order::Respond(_)) = poll_fn(|task| run.poll_order(task)).await {} })
        })
    }
}
