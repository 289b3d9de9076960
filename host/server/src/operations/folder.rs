//! Reading and saving the files of a studio's folder.

use std::path::PathBuf;
use std::sync::Arc;

use pointsman_author::Draft;
use pointsman_base::{Error, ErrorKind, files, json};

use super::request::Payload;
use crate::access::Bearer;
use crate::folder::{Folder, FolderListing, Saved};
use crate::host::shared::Shared;
use crate::registry::Upload;

/// The folder is the operator's own, so only an admin who is good for all names may use it.
async fn in_folder<T: Send + 'static>(
    host: &Arc<Shared>,
    bearer: &Bearer,
    work: impl FnOnce(&Shared, &Folder) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let folder = host.folder.clone().filter(|_| bearer.tenant.is_none() && bearer.names.are_all());
    let folder =
        folder.ok_or_else(|| Error::of(ErrorKind::NotFound, "only a studio that was started on a folder has one"))?;
    let own = Arc::clone(host);
    host.cores.run(host.tenants.operator.lane("reading the folder"), move || work(&own, &folder)).await
}

pub(crate) async fn list_folder(host: &Arc<Shared>, bearer: &Bearer) -> Result<FolderListing, Error> {
    in_folder(host, bearer, |_, folder| folder.list()).await
}

pub(crate) async fn read_from_folder(host: &Arc<Shared>, bearer: &Bearer, name: PathBuf) -> Result<Upload, Error> {
    let read = move |host: &Shared, folder: &Folder| {
        if !folder.place_of(&name)?.is_file() {
            return Err(Error::of(ErrorKind::NotFound, format!("the folder has no {}", files::name(&name))));
        }
        let sources = &host.catalog.sources;
        Draft::in_folder(&folder.path, &name, &sources.shelf.unguarded, &sources.compiler).map(Upload::of_draft)
    };
    in_folder(host, bearer, read).await
}

pub(crate) async fn save_to_folder(host: &Arc<Shared>, bearer: &Bearer, body: impl Payload) -> Result<Saved, Error> {
    in_folder(host, bearer, move |_, folder| folder.save(&json::parse(files::text(body.as_ref(), "the body")?)?)).await
}
