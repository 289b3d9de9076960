use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a JavaScript module has besides its text, once its imports have been followed. Packages store this, so members
/// may only be added.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Linked {
    /// How it is run.
    pub kind: ModuleKind,
    /// Whether it came from `node_modules`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub vendored: bool,
    /// For CommonJS and JSON: whether any module imports more of it than its default. Only then are its members made
    /// exports, which takes QuickJS the square of their number.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub by_name: bool,
    /// For TypeScript that Node would run as an ES module: the default of CommonJS is then always its `module.exports`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub imports_as_node: bool,
    /// Of the first module: the modules to run before it is compiled, so that CommonJS runs in its turn.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs_first: Vec<usize>,
    /// Where each import leads, by the text that names it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub imports: BTreeMap<String, Import>,
    /// The TypeScript that its text was made from. It is only shown in errors, and never run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written: Option<String>,
    /// Byte offsets in its text, rising, each with the one in `written` that it came from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub origins: Vec<(u32, u32)>,
}

/// How a module is run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModuleKind {
    /// A module with `import` and `export`.
    #[default]
    Es,
    /// A module with `require` and `module.exports`.
    CommonJs,
    /// It is one value.
    Json,
}

/// Where an import leads.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Import {
    /// It leads to the rule's module with this index.
    Module(usize),
    /// Nowhere: asking for it throws this.
    Refused(String),
}

impl Linked {
    /// What the author wrote for a module with this text, and where in that an offset of the text came from.
    pub fn origin<'a>(&'a self, text: &'a str, offset: usize) -> (&'a str, usize) {
        let Some(written) = &self.written else { return (text, offset) };
        let before = self.origins.partition_point(|(own, _)| *own as usize <= offset);
        (written, self.origins.get(before.saturating_sub(1)).map_or(0, |(_, origin)| *origin as usize))
    }
}
