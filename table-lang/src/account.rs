//! How a call was decided, as the engine tells it to a host that explains the call.

use serde::{Deserialize, Serialize};

/// What one table did in a call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SheetAccount {
    /// The name of its sheet, if it is of a workbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// The numbers of the rows that decided.
    pub rows: Vec<u32>,
    /// The cells of the first of those rows that test or give something.
    pub cells: Vec<CellAccount>,
}

/// One cell of a row that decided.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellAccount {
    /// The number of its row.
    pub row: u32,
    /// The heading above it.
    pub heading: String,
    /// The test or the formula in it. A plain output has neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<String>,
    /// The JSON of the value that it tested, or that it gave. A field that is missing has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The JSON of what the formula in a test came to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<String>,
}
