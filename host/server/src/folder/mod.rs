//! The folder that a studio was started on. Nothing outside it is shown or written. It all blocks.

mod listing;
mod place;
mod saving;

pub(crate) use listing::FolderListing;
pub(crate) use place::Folder;
pub(crate) use saving::{Save, Saved};
