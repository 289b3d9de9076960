//! JSON Schemas of scopes: held against what a rule's source reads, and cut down to that for its calls.

mod document;
mod facts;
mod fields;
mod further;
mod reads;
mod view;
mod work;

use std::path::Path;

use serde_json::Value;

use crate::{Error, Files, Limits, documents};
use document::Documents;
pub use facts::{Fact, FactKind};
pub use fields::{Binding, Fitted, shape_for, steps_to};
pub use pointsman_contract::shape::Shape;
pub(crate) use reads::shape_of;
pub use reads::{UNKNOWN_MEMBER, lack_at, unknown_members};
use view::View;

/// A JSON Schema of a scope, in any draft from 4 to 2020-12.
#[derive(Debug, Clone)]
pub struct Schema(Documents);

impl Schema {
    /// Reads JSON or YAML files. The first is the scope's schema, and a `$ref` may lead to the others, but nowhere else.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self, Error> {
        Self::read_from(&Files::on_disk(), paths)
    }

    /// Reads a schema as [`Schema::read`] does, from any files.
    pub fn read_from(files: &Files, paths: &[impl AsRef<Path>]) -> Result<Self, Error> {
        let limit = pointsman_base::files::SizeLimit { bytes: Limits::default().project, setting: None };
        let read = |path: &Path| Ok((path.to_owned(), documents::parse(path, &files.read_text(path, limit)?)?));
        Documents::new(paths.iter().map(|path| read(path.as_ref())).collect::<Result<_, Error>>()?).map(Self)
    }

    /// A schema that refers to nothing but itself. `name` is what messages call it.
    pub fn new(name: &str, schema: Value) -> Result<Self, Error> {
        Documents::new(vec![(name.into(), schema)]).map(Self)
    }

    fn view(&self) -> View<'_> {
        View::of(&self.0)
    }
}
