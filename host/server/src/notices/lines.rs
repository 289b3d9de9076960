//! The line of each tenant that has one on this host.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use super::line::Line;

/// Each is under its tenant's prefix, with what wakes its task. A line lasts for as long as that task does.
#[derive(Default)]
pub(crate) struct Lines(pub(super) Mutex<HashMap<String, (Line, Arc<Notify>)>>);
