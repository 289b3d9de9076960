use std::fmt;

use serde::{Deserialize, Serialize};

/// Where something stands in what an author wrote: a line of source, a cell of a table, or a node of a flow.
///
/// Only the members that apply are filled in. The file of a node is that of its flow.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Place {
    /// The name of the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line of source, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The character in that line, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The text of that line. It is not serialised, since whoever may call a rule may not be allowed to read it.
    #[serde(skip)]
    pub excerpt: Option<String>,
    /// The name of a workbook's sheet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// A table's cell, such as `C4`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cell: Option<String>,
    /// A table's row, numbered as a spreadsheet shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<u32>,
    /// The id of the flow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<String>,
    /// The id of the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The start of the node's title, if that says more than its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

impl Place {
    /// A whole file.
    pub fn in_file(file: impl fmt::Display) -> Self {
        Self { file: Some(file.to_string()), ..Self::default() }
    }

    /// A position in a file's source. `excerpt` is the text of the line.
    pub fn in_source(file: &str, line: usize, column: usize, excerpt: &str) -> Self {
        Self { line: Some(line), column: Some(column), excerpt: Some(excerpt.to_owned()), ..Self::in_file(file) }
    }

    /// The same place, within a node of a flow. An empty `node` stands for the whole flow.
    #[must_use]
    pub fn in_node(self, flow: &str, node: &str, title: &str) -> Self {
        let filled = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        Self { flow: filled(flow), node: filled(node), title: filled(title).filter(|title| title != node), ..self }
    }
}

/// It shows as `gate.js:3:7`, as `` `rates.csv`, cell C4 ``, or as `` `order.json`: node `gate` (Large order?) ``.
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let file = self.file.as_deref().map(|file| match (self.line.zip(self.column), &self.cell) {
            (Some((line, column)), _) => format!("{file}:{line}:{column}"),
            (None, Some(cell)) => {
                let sheet = self.sheet.as_ref().map(|sheet| format!(", sheet `{sheet}`")).unwrap_or_default();
                format!("{}{sheet}, cell {cell}", crate::files::name(file.as_ref()))
            }
            (None, None) => crate::files::name(file.as_ref()),
        });
        let node = self.node.as_deref().map(|node| match &self.title {
            Some(title) => format!("node `{node}` ({title})"),
            None => format!("node `{node}`"),
        });
        formatter.write_str(&Vec::from_iter([file, node].into_iter().flatten()).join(": "))
    }
}
