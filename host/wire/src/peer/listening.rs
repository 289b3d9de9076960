use async_nats::{Client, Message};
use futures_util::{FutureExt, StreamExt};
use pointsman_base::Error;
use tokio::task::JoinSet;

/// Past this many at once on one subject, messages wait their turn.
const CONCURRENT_HANDLERS: usize = 1024;

/// A service or plugin that is answering. Dropping it stops that.
#[derive(Debug, Default)]
#[must_use = "dropping this stops the answering"]
pub struct Listening(JoinSet<()>);

impl Listening {
    /// Answers until the connection is closed for good.
    pub async fn forever(self) {
        self.0.join_all().await;
    }

    pub(super) async fn on<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        client: &Client,
        (subject, queue_group): (String, Option<&str>),
        handle: impl Fn(Message) -> F + Send + 'static,
    ) -> Result<(), Error> {
        let subscribed = match queue_group {
            Some(group) => client.queue_subscribe(subject, group.to_owned()).await,
            None => client.subscribe(subject).await,
        };
        let mut messages = subscribed.map_err(Error::unavailable)?;
        self.0.spawn(async move {
            let mut handlers = JoinSet::new();
            while let Some(message) = messages.next().await {
                while handlers.try_join_next().is_some() {}
                if handlers.len() >= CONCURRENT_HANDLERS {
                    handlers.join_next().await;
                }
                handlers.spawn(handle(message));
            }
        });
        Ok(())
    }
}

pub(super) async fn respond(client: &Client, request: &Message, text: String) -> Result<(), Error> {
    match request.reply.clone() {
        Some(inbox) => client.publish(inbox, text.into()).await.map_err(Error::unavailable),
        None => Ok(()),
    }
}

/// A handler that panics is still answered for, so that its caller does not wait out a timeout.
pub(super) async fn guarded<T>(handler: impl Future<Output = T>) -> Result<T, Error> {
    std::panic::AssertUnwindSafe(handler).catch_unwind().await.map_err(|_| Error::new("the handler panicked"))
}
