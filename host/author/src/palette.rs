use pointsman_base::Error;
use pointsman_hooks::Entry;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Operation, Workbench};

/// List the kinds of node that a canvas can have, with their fields and ports
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ListPalette {}

/// The entries of a palette.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = PaletteEntries))]
#[non_exhaustive]
pub struct Listed {
    /// Each has its `type`, `title`, `description`, `fields` and `ports`, and the JSON `schema` of its form.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Object>))]
    pub entries: Vec<Value>,
}

impl Operation for ListPalette {
    const NAME: &str = "palette";
    type Output = Listed;

    fn run(&self, bench: &Workbench) -> Result<Listed, Error> {
        Ok(Listed { entries: bench.compiler.palette().entries().map(Entry::describe).collect() })
    }
}
