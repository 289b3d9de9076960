//! The engines inside packages. Each is kept once, here and in the object store, where it is compressed.
//!
//! Only those of our releases are taken out, so there are few, they cost no tenant anything, and they are never removed.

use std::sync::{Arc, Mutex};

use pointsman_base::Error;
use pointsman_rules::digest_of;
use pointsman_store::Fault;

use super::content::{Content, LARGEST_OBJECT};
use crate::cores::blocking::blocking;
use crate::jetstream::{Objects, error_of};
use pointsman_base::lock;

const COMPRESSION: i32 = 3;

static ENGINES: Mutex<Vec<Arc<Engine>>> = Mutex::new(Vec::new());

pub(super) struct Engine {
    pub(super) digest: String,
    pub(super) content: Content,
}

fn object_name(digest: &str) -> String {
    format!("{digest}.zst")
}

impl Engine {
    /// Keeps an engine's bytes once, for all the packages that have it. This blocks.
    pub(super) fn keep(bytes: &[u8]) -> Result<Arc<Self>, Error> {
        let digest = digest_of(bytes);
        let mut engines = lock(&ENGINES);
        if let Some(known) = engines.iter().find(|known| known.digest == digest) {
            return Ok(Arc::clone(known));
        }
        let engine = Arc::new(Self { digest, content: Content::new(bytes.to_vec())? });
        engines.push(Arc::clone(&engine));
        Ok(engine)
    }

    pub(super) async fn fetch(objects: &Objects, digest: &str) -> Result<Option<Arc<Self>>, Error> {
        if let Some(known) = lock(&ENGINES).iter().find(|known| known.digest == digest) {
            return Ok(Some(Arc::clone(known)));
        }
        let Some(packed) = objects.get(&object_name(digest), LARGEST_OBJECT).await.map_err(error_of)? else {
            return Ok(None);
        };
        blocking(move || Self::keep(&zstd::decode_all(&packed[..]).map_err(Error::input)?).map(Some)).await
    }

    pub(super) async fn upload(self: &Arc<Self>, objects: &Objects) -> Result<(), Fault> {
        let name = object_name(&self.digest);
        if objects.has(&name).await? {
            return Ok(());
        }
        let engine = Arc::clone(self);
        let pack = move || zstd::encode_all(&engine.content.read()?[..], COMPRESSION).map_err(Error::unavailable);
        objects.put(&name, &blocking(pack).await.map_err(|why| Fault::Away(why.message))?, None).await
    }
}
