//! Making a backup.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use async_nats::Client;
use pointsman_base::{Error, ErrorKind, files};
use sha2::{Digest, Sha256};

use super::holding::while_held;
use super::manifest::{Backup, Copy, NAME, file_of};
use crate::jetstream::{Api, BACKED_UP, Layout};

fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |why| Error::input(format!("cannot write {}: {why}", files::name(path)))
}

/// It holds every context, so only its owner may read it.
fn create(path: &Path) -> Result<File, Error> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).map_err(cannot_write(path))
}

async fn copy(api: &Api, stream: &str, folder: &Path) -> Result<Option<Copy>, Error> {
    let Some(mut snapshot) = api.snapshot(stream).await? else { return Ok(None) };
    let path = file_of(folder, &snapshot.name);
    let (mut file, mut digest, mut bytes) = (create(&path)?, Sha256::new(), 0);
    while let Some(chunk) = snapshot.next().await? {
        file.write_all(&chunk).map_err(cannot_write(&path))?;
        digest.update(&chunk);
        bytes += chunk.len() as u64;
    }
    // Hosts must go on hearing of the backup, however long the disk takes.
    crate::cores::blocking::blocking(move || file.sync_all().map_err(cannot_write(&path))).await?;
    let sha256 = format!("{:x}", digest.finalize());
    Ok(Some(Copy { name: snapshot.name, description: snapshot.description, bytes, sha256 }))
}

/// Copies the store into a folder that is new or empty. Hosts may go on working. `domain` is JetStream's.
pub async fn back_up(client: &Client, domain: Option<&str>, folder: &Path) -> Result<Backup, Error> {
    let api = Api::of_client(client, domain)?;
    if !Layout::of_client(api.clone(), None).has_registry().await? {
        return Err(Error::of(ErrorKind::NotFound, "this account has no store, so there is nothing to back up"));
    }
    std::fs::create_dir_all(folder).map_err(cannot_write(folder))?;
    if folder.read_dir().map_err(cannot_write(folder))?.next().is_some() {
        return Err(Error::input(format!(
            "{} is not empty; give each backup a folder of its own",
            files::name(folder)
        )));
    }
    let mut backup = Backup::begin(client.server_info().version);
    let copy_all = async {
        for stream in BACKED_UP {
            backup.streams.extend(copy(&api, stream.name, folder).await.map_err(|why| why.about(stream.name))?);
        }
        Ok(())
    };
    while_held(client, copy_all).await?;
    let (path, text) = (folder.join(NAME), serde_json::to_vec_pretty(&backup).map_err(Error::input)?);
    let mut file = create(&path)?;
    file.write_all(&text).and_then(|()| file.sync_all()).map_err(cannot_write(&path))?;
    Ok(backup)
}
