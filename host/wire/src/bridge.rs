//! Carries one call out. What the bytes mean is the scheduler's affair.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use pointsman_base::Setting;
use pointsman_flow::peers::{Carrier, Conversation, Listener, Order, Outgoing, Postbox, Transport};
use pointsman_flow::run::{Cause, Conclusion, Input, JobTerms, PeerCall, Response};
use pointsman_flow::subject::PLUGIN_PREFIX;
use serde_json::json;

use crate::Connections;
use crate::link::{Link, text_of};
use crate::reach::Reach;
use crate::signals::{FORWARDED, SIGNAL, listen};

/// How long a job's conclusion may wait for a connection that is down.
const FAREWELL: Duration = Duration::from_secs(2);

impl Transport for Connections {
    fn carrier(&self) -> Carrier {
        Reach::new(self).carrier()
    }

    fn listener(&self, pid: &str, postbox: Postbox) -> Option<Listener> {
        // There may be no host to forward them.
        Some(listen(self, &[SIGNAL, FORWARDED], pid, postbox))
    }
}

impl Transport for Reach {
    fn carrier(&self) -> Carrier {
        let reach = self.clone();
        Arc::new(move |call, run| Box::pin(carry_out(call, reach.clone(), run)))
    }

    fn listener(&self, pid: &str, postbox: Postbox) -> Option<Listener> {
        self.connections()?.listener(pid, postbox)
    }
}

async fn carry_out(mut call: PeerCall, reach: Reach, run: Box<dyn Conversation>) {
    let payload = std::mem::take(&mut call.payload);
    let mut bridge = Bridge { reach, run, payload, link: None, job_id: String::new() };
    let conclusion = match bridge.converse(&call).await {
        Err(Halt::Ended(conclusion)) => conclusion,
        Err(Halt::Failed(failure)) => {
            bridge.run.tell(failure);
            bridge.await_end().await
        }
    };
    if let (Some(terms), Some(link)) = (&call.job, &bridge.link) {
        let signal = json!({"conclusion": conclusion, "jobId": bridge.job_id}).to_string();
        let farewell = async {
            _ = link.client.publish(format!("inflow.plugin.{}.proc", terms.plugin), signal.into()).await;
            _ = link.client.flush().await;
        };
        _ = tokio::time::timeout(FAREWELL, farewell).await;
    }
}

struct Bridge {
    reach: Reach,
    run: Box<dyn Conversation>,
    /// The job's first request, which is kept until it is sent.
    payload: String,
    link: Option<Arc<Link>>,
    job_id: String,
}

/// Every conversation ends in one of these.
enum Halt {
    Ended(Conclusion),
    /// The run has not been told yet.
    Failed(Input),
}

impl From<Input> for Halt {
    fn from(failure: Input) -> Self {
        Self::Failed(failure)
    }
}

impl Bridge {
    async fn converse(&mut self, call: &PeerCall) -> Result<Infallible, Halt> {
        let reach = self.reach.clone();
        reach.check_call(call)?;
        if let Some(services) = reach.http_for(&call.subject, &call.account) {
            let request = services.request(Outgoing::of(call, std::mem::take(&mut self.payload)));
            let heard = self.unless_ended(async { Ok(request.await) }).await?;
            self.tell(heard).await?;
            return Err(Halt::Ended(self.await_end().await));
        }
        let link = self.unless_ended(reach.link_for(&call.subject, &call.account)).await?;
        self.link = Some(Arc::clone(&link));
        match &call.job {
            Some(terms) => self.follow_job(&link, call, terms).await,
            None => {
                self.ask(&link, call).await?;
                Err(Halt::Ended(self.await_end().await))
            }
        }
    }

    async fn ask(&mut self, link: &Link, call: &PeerCall) -> Result<Response, Halt> {
        let payload = std::mem::take(&mut self.payload);
        let reply = self.unless_ended(link.request(Outgoing::of(call, payload))).await?;
        self.tell(Input::Reply(text_of(&reply, &format!("the reply of `{}`", call.subject))?)).await
    }

    async fn follow_job(&mut self, link: &Link, call: &PeerCall, terms: &JobTerms) -> Result<Infallible, Halt> {
        // Listen before asking: a job's first command can overtake the answer that names the job.
        let prefix = format!("{PLUGIN_PREFIX}{}", terms.plugin);
        let mut line = self.unless_ended(link.switchboards.open_line(&link.client, &prefix)).await?;
        let Response::Follow(job_id) = self.ask(link, call).await? else {
            return Err(Halt::Ended(self.await_end().await));
        };
        line.claim(&job_id)?;
        self.job_id = job_id;
        let connections = self.reach.connections_for(&call.subject)?.clone();
        loop {
            let idle = || {
                Input::Failed(
                    Cause::Idle,
                    format!("the job of `{}` sent nothing for {:?} (`idle_min`)", call.subject, terms.idle),
                )
            };
            let next = async { tokio::time::timeout(terms.idle, line.next()).await.map_err(|_| idle())? };
            let (name, message) = self.unless_ended(next).await?;
            if message.reply.as_ref().is_some_and(|inbox| !connections.inboxes().includes(inbox)) {
                let why = format!(
                    "the job's command `{name}` wants its answer on a subject that is no inbox ({})",
                    connections.name_of(Setting::AllowedReplies)
                );
                return Err(Input::Failed(Cause::Refused, why).into());
            }
            let payload = text_of(&message, &format!("the job's command `{name}`"))?;
            let answer = match self.tell(Input::Command(name, payload)).await? {
                Response::Reply(answer) => Ok(answer.into_bytes()),
                Response::Relay(relayed) => self.relay(link, &relayed).await,
                _ => continue,
            };
            let answer = answer.and_then(|answer| match answer.len() {
                bytes if bytes > link.client.max_payload() => {
                    Err(Input::Failed(Cause::Refused, link.too_large("the answer to the job", bytes)).into())
                }
                _ => Ok(answer),
            });
            let (bytes, outcome) = match answer {
                Ok(answer) => (answer, Ok(())),
                Err(halt) => {
                    let why = if let Halt::Failed(Input::Failed(_, why)) = &halt { why } else { "the run is over" };
                    (json!({"error": why}).to_string().into_bytes(), Err(halt))
                }
            };
            if let Some(inbox) = message.reply {
                _ = tokio::time::timeout(FAREWELL, link.client.publish(inbox, bytes.into())).await;
            }
            outcome?;
        }
    }

    async fn relay(&mut self, link: &Link, call: &PeerCall) -> Result<Vec<u8>, Halt> {
        let (reach, request) = (self.reach.clone(), Outgoing::of(call, call.payload.clone()));
        reach.check_action(call)?;
        let reply = async {
            let Some(services) = reach.http_for(&call.subject, &call.account) else {
                return link.request(request).await.map(|reply| reply.payload.into());
            };
            match services.request(request).await {
                Input::Http(reply) => reply.into_body(&call.subject).map(String::into_bytes),
                failure => Err(failure),
            }
        };
        self.unless_ended(reply).await
    }

    async fn tell(&mut self, input: Input) -> Result<Response, Halt> {
        self.run.tell(input);
        match self.next_order().await {
            Some(Order::Respond(response)) => Ok(response),
            Some(Order::End(conclusion)) => Err(Halt::Ended(conclusion)),
            None => Err(Halt::Ended(Conclusion::InternalError)),
        }
    }

    async fn unless_ended<T>(&mut self, work: impl Future<Output = Result<T, Input>>) -> Result<T, Halt> {
        tokio::select! {
            biased;
            conclusion = self.await_end() => Err(Halt::Ended(conclusion)),
            done = work => Ok(done?),
        }
    }

    async fn next_order(&mut self) -> Option<Order> {
        std::future::poll_fn(|task| self.run.poll_order(task)).await
    }

    async fn await_end(&mut self) -> Conclusion {
        loop {
            match self.next_order().await {
                Some(Order::Respond(_)) => {}
                Some(Order::End(conclusion)) => return conclusion,
                None => return Conclusion::InternalError,
            }
        }
    }
}
