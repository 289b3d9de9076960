//! Putting a backup into an empty store.

use std::path::Path;

use async_nats::Client;
use pointsman_base::{Error, ErrorKind, files};

use super::manifest::{Backup, file_of};
use crate::jetstream::Api;

/// Restores all of a backup or none, before any host is started. `replicas` replaces the number that its streams had.
pub async fn restore(
    client: &Client,
    domain: Option<&str>,
    folder: &Path,
    replicas: Option<usize>,
) -> Result<Backup, Error> {
    let api = Api::of_client(client, domain)?;
    let own_folder = folder.to_owned();
    let backup = crate::cores::blocking::blocking(move || Backup::read(&own_folder)).await?;
    let present = api.present_streams().await?;
    if !present.is_empty() {
        let why = format!(
            "a restore overwrites nothing, and this account has `{}`; stop all hosts, and use a new server or delete those streams",
            present.join("`, `")
        );
        return Err(Error::of(ErrorKind::Conflict, why));
    }
    for (done, copy) in backup.streams.iter().enumerate() {
        let mut description = copy.description.clone();
        if let Some((replicas, config)) =
            replicas.zip(description.get_mut("config").and_then(|config| config.as_object_mut()))
        {
            config.insert("num_replicas".to_owned(), replicas.into());
        }
        let restored = async { api.restore(&copy.name, description, files::open(&file_of(folder, &copy.name))?).await };
        if let Err(why) = restored.await {
            // With the runs but not their results, hosts would run again what had finished.
            let mut outcome = "so nothing was restored";
            for earlier in &backup.streams[..done] {
                if api.delete_restored(&earlier.name).await.is_err() {
                    outcome = "so delete the streams that were restored before it";
                }
            }
            return Err(why.about(format!("`{}` was refused, {outcome}", copy.name)));
        }
    }
    Ok(backup)
}
