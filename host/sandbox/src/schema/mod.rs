//! JSON Schemas of scopes: held against what a rule's source reads, and cut down to that for its calls.

mod document;
mod further;
mod reads;
mod view;
mod work;

use std::path::Path;

use pointsman_base::Setting;
use serde_json::Value;

use crate::{Error, Limits, disk, test_file};
use document::Documents;
pub use reads::{lack_at, unknown_members};
pub(crate) use reads::{lack_in_scope, shape_of};
use view::View;

/// A JSON Schema of a scope, in any draft from 4 to 2020-12.
#[derive(Debug, Clone)]
pub struct Schema(Documents);

impl Schema {
    /// Reads JSON or YAML files. The first is the scope's schema, and a `$ref` may lead to the others, but nowhere else.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self, Error> {
        let read = |path: &Path| {
            let text = disk::read_text(path, Limits::default().project, Setting::ProjectSize)?;
            Ok((path.to_owned(), test_file::parse(path, &text)?))
        };
        Documents::new(paths.iter().map(|path| read(path.as_ref())).collect::<Result<_, Error>>()?).map(Self)
    }

    /// One that refers to nothing but itself. `name` is what messages call it.
    pub fn new(name: &str, schema: Value) -> Result<Self, Error> {
        Documents::new(vec![(name.into(), schema)]).map(Self)
    }

    fn view(&self) -> View<'_> {
        View::of(&self.0)
    }
}
