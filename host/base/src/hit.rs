use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Which of a table's rows decide.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Hit {
    /// The first row that fits decides.
    #[default]
    First,
    /// Every row that fits decides.
    All,
}

impl FromStr for Hit {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}
