//! The `$SRV` subjects, by which NATS's tools find the service `pointsman` and read its counts.
//!
//! async-nats has these too, but it answers to any reply subject, and counts only errors that have no body.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use async_nats::service::{endpoint, error};
use futures_util::StreamExt;
use pointsman_base::{Error, unique_id};
use pointsman_wire::signals::QUEUE_GROUP;
use serde_json::{Value, json};

use super::status::status_of;
use crate::host::shared::Shared;
use pointsman_base::lock;

const NAME: &str = "pointsman";

/// What one endpoint has answered.
pub(crate) struct Counts(Mutex<endpoint::Stats>);

impl Counts {
    pub(crate) fn new(name: &str, subject: &str) -> Arc<Self> {
        Arc::new(Self(Mutex::new(endpoint::Stats {
            name: name.to_owned(),
            subject: subject.to_owned(),
            queue_group: QUEUE_GROUP.to_owned(),
            ..endpoint::Stats::default()
        })))
    }

    fn lock(&self) -> MutexGuard<'_, endpoint::Stats> {
        lock(&self.0)
    }

    pub(crate) fn add(&self, time: Duration, refusal: Option<&Error>) {
        let mut stats = self.lock();
        stats.requests += 1;
        stats.processing_time += time;
        if let Some(why) = refusal {
            stats.errors += 1;
            // Only the kind: a message can hold one client's data, and others read these.
            stats.last_error =
                Some(error::Error { status: why.kind.to_string(), code: status_of(why).as_u16().into() });
        }
    }

    fn stats(&self) -> Value {
        let mut stats = self.lock().clone();
        stats.average_processing_time = stats.processing_time.div_f64(stats.requests.max(1) as f64);
        json!(stats)
    }

    fn info(&self) -> Value {
        let stats = self.lock();
        json!({"name": stats.name, "subject": stats.subject, "queue_group": stats.queue_group, "metadata": {}})
    }
}

pub(crate) async fn serve(host: &Arc<Shared>, endpoints: Vec<Arc<Counts>>) -> Result<(), Error> {
    let (id, bus) = (unique_id(), host.bus()?.clone());
    let mut subscriptions = Vec::new();
    for verb in ["PING", "INFO", "STATS"] {
        for subject in [format!("$SRV.{verb}"), format!("$SRV.{verb}.{NAME}"), format!("$SRV.{verb}.{NAME}.{id}")] {
            let requests = bus.front.subscribe(subject).await.map_err(Error::unavailable)?;
            subscriptions.push(requests.map(move |request| (verb, request)));
        }
    }
    let mut requests = futures_util::stream::select_all(subscriptions);
    let started = humantime::format_rfc3339(SystemTime::now()).to_string();
    tokio::spawn(host.draining.clone().run_until_cancelled_owned(async move {
        while let Some((verb, request)) = requests.next().await {
            let Some(inbox) = request.reply.filter(|inbox| bus.may_reply_to(inbox)) else { continue };
            let kind = format!("io.nats.micro.v1.{}_response", verb.to_lowercase());
            let mut reply =
                json!({"type": kind, "name": NAME, "id": id, "version": env!("CARGO_PKG_VERSION"), "metadata": {}});
            if verb == "INFO" {
                reply["description"] = "Sandboxed rules, and the flows that they route".into();
                reply["endpoints"] = endpoints.iter().map(|counts| counts.info()).collect();
            } else if verb == "STATS" {
                reply["started"] = started.as_str().into();
                reply["endpoints"] = endpoints.iter().map(|counts| counts.stats()).collect();
            }
            _ = bus.front.publish(inbox, reply.to_string().into()).await;
        }
    }));
    Ok(())
}
