//! Bytes that are known by their digest: a package, a rule's source, or flows.
//!
//! Its object has that digest for a name. It holds the bytes, or for a package with one of our engines: `THIN`, a line of
//! JSON that says which engine and where, and the bytes around it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::{Error, room};
use pointsman_rules::{Package, RuleCode, digest_of};
use pointsman_store::Fault;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::content::{Content, LARGEST_OBJECT};
use super::engines::Engine;
use crate::cores::blocking::blocking;
use crate::jetstream::{Objects, error_of};

const THIN: &[u8] = b"\0thin 1\n";
/// An object that was seen is taken to be there for this long. The collector waits longer.
const UPLOAD_HOLDS_FOR: Duration = Duration::from_secs(3);

pub(crate) struct Artifact {
    pub(crate) digest: String,
    pub(crate) is_package: bool,
    /// Its size, without any engine.
    pub(crate) size: u64,
    content: Content,
    /// The engine that was taken out of it, and the place where that belongs.
    engine: Option<(Arc<Engine>, usize)>,
    /// When it was last seen in the object store, and in which era of that.
    uploaded: Mutex<Option<(Instant, String)>>,
}

#[derive(Serialize, Deserialize)]
struct Gap {
    engine: String,
    at: usize,
}

fn read_gap(object: &[u8]) -> Option<(Gap, &[u8])> {
    let rest = object.strip_prefix(THIN)?;
    let end = rest.iter().position(|byte| *byte == b'\n')?;
    let (gap, around): (Gap, _) = (serde_json::from_slice(&rest[..end]).ok()?, &rest[end + 1..]);
    (gap.at <= around.len()).then_some((gap, around))
}

impl Artifact {
    /// Makes an artifact of these bytes. This blocks.
    pub(crate) fn new(bytes: Vec<u8>) -> Result<Arc<Self>, Error> {
        let digest = digest_of(&bytes);
        let Some(span) = Package::read(&bytes).ok().and_then(|package| package.engine_range()) else {
            return Self::of(digest, bytes, None);
        };
        let engine = Engine::keep(&bytes[span.clone()])?;
        Self::of(digest, [&bytes[..span.start], &bytes[span.end..]].concat(), Some((engine, span.start)))
    }

    fn of(digest: String, bytes: Vec<u8>, engine: Option<(Arc<Engine>, usize)>) -> Result<Arc<Self>, Error> {
        let (is_package, size) = (RuleCode::is_package(&bytes), bytes.len() as u64);
        Ok(Arc::new(Self {
            digest,
            is_package,
            size,
            content: Content::new(bytes)?,
            engine,
            uploaded: Mutex::default(),
        }))
    }

    /// Its size, with any engine.
    pub(crate) fn whole_size(&self) -> usize {
        self.content.len() + self.engine.as_ref().map_or(0, |(engine, _)| engine.content.len())
    }

    /// All of its bytes, with any engine put back. This blocks.
    pub(crate) fn bytes(&self) -> Result<Vec<u8>, Error> {
        room::need(|| 2 * self.whole_size())?;
        let around = self.content.read()?;
        let Some((engine, at)) = &self.engine else { return Ok(around) };
        Ok([&around[..*at], &engine.content.read()?, &around[*at..]].concat())
    }

    fn object(&self) -> Result<Vec<u8>, Error> {
        let around = self.content.read()?;
        let Some((engine, at)) = &self.engine else { return Ok(around) };
        let gap = serde_json::to_vec(&Gap { engine: engine.digest.clone(), at: *at }).map_err(Error::input)?;
        Ok([THIN, &gap, b"\n", &around].concat())
    }

    /// Fetches an artifact by its digest, if the object store has it.
    pub(crate) async fn fetch(objects: &Objects, digest: &str) -> Result<Option<Arc<Self>>, Error> {
        let Some(object) = objects.get(digest, LARGEST_OBJECT).await.map_err(error_of)? else { return Ok(None) };
        let artifact = match read_gap(&object) {
            Some((gap, around)) => {
                let Some(engine) = Engine::fetch(objects, &gap.engine).await? else { return Ok(None) };
                let (digest, around) = (digest.to_owned(), around.to_vec());
                blocking(move || {
                    let artifact = Self::of(digest, around, Some((engine, gap.at)))?;
                    Ok((digest_of(&artifact.bytes()?) == artifact.digest).then_some(artifact))
                })
                .await?
            }
            None => Some(blocking(|| Self::new(object)).await?).filter(|artifact| artifact.digest == digest),
        };
        artifact.map(Some).ok_or_else(|| Error::input(format!("the object `{digest}` holds something else")))
    }

    /// Returns whether the object store lacked it. With a `label`, it stays only for as long as runs need it.
    pub(crate) async fn upload(self: &Arc<Self>, objects: &Objects, label: Option<&str>) -> Result<bool, Fault> {
        if let Some((engine, _)) = &self.engine {
            engine.upload(objects).await?;
        }
        if objects.renew(&self.digest, label).await? {
            return Ok(false);
        }
        let artifact = Arc::clone(self);
        let object = blocking(move || artifact.object()).await.map_err(|why| Fault::Away(why.message))?;
        objects.put(&self.digest, &object, label).await.map(|()| true)
    }

    fn was_just_seen(uploaded: Option<&(Instant, String)>, era: &str) -> bool {
        uploaded.is_some_and(|(at, then)| then == era && at.elapsed() < UPLOAD_HOLDS_FOR)
    }

    /// Whether `keep_uploaded` would store it.
    pub(crate) async fn is_lacking(&self, objects: &Objects, era: &str) -> Result<bool, Fault> {
        let was_seen = Self::was_just_seen(self.uploaded.lock().await.as_ref(), era);
        Ok(!was_seen && !objects.has(&self.digest).await?)
    }

    /// Like `upload`, for each of many runs, with few looks at the store.
    pub(crate) async fn keep_uploaded(
        self: &Arc<Self>,
        objects: &Objects,
        era: &str,
        label: &str,
    ) -> Result<bool, Fault> {
        let mut uploaded = self.uploaded.lock().await;
        if Self::was_just_seen(uploaded.as_ref(), era) {
            return Ok(false);
        }
        let now = Instant::now();
        self.upload(objects, Some(label)).await.inspect(|_| *uploaded = Some((now, era.to_owned())))
    }
}
