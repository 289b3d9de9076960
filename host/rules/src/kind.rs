use std::path::Path;

use pointsman_base::files::{self, SizeLimit, has_extension};
use pointsman_sandbox::Limits;

/// What a rule's file holds. Every door asks this type, so a kind that is added here is taken everywhere.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum RuleKind {
    /// A script, or a module with its imports.
    JavaScript,
    /// A module whose types are removed as it is read.
    TypeScript,
    /// A module of a Rego policy.
    Rego,
    /// A decision table, as delimited text or as a workbook.
    Table,
    /// A WebAssembly component, from `pointsman build` or from another toolchain.
    Package,
    /// An OPA bundle, with its Rego modules and its data.
    Bundle,
}

/// Where several files have the same stem, the one that comes first here is meant.
const EXTENSIONS: [(&str, RuleKind); 11] = [
    ("js", RuleKind::JavaScript),
    ("rego", RuleKind::Rego),
    ("ts", RuleKind::TypeScript),
    ("mts", RuleKind::TypeScript),
    ("mjs", RuleKind::JavaScript),
    ("csv", RuleKind::Table),
    ("tsv", RuleKind::Table),
    ("xlsx", RuleKind::Table),
    ("wasm", RuleKind::Package),
    ("tar.gz", RuleKind::Bundle),
    ("tgz", RuleKind::Bundle),
];

impl RuleKind {
    /// The kind that a file's name says, in upper or lower case, or `None` if it is not named like a rule.
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        let name = path.as_ref().file_name()?.to_string_lossy().to_ascii_lowercase();
        let named = |(extension, kind): &(&str, Self)| Some((name.strip_suffix(extension)?.strip_suffix('.')?, *kind));
        match EXTENSIONS.iter().find_map(named)? {
            // A file like `types.d.ts` holds only types.
            (stem, Self::TypeScript) if stem.ends_with(".d") => None,
            // A spreadsheet program keeps a file like `~$rates.xlsx` beside one that is open.
            (stem, Self::Table) if stem.starts_with("~$") => None,
            (stem, kind) => (!stem.is_empty()).then_some(kind),
        }
    }

    /// The extension of every kind, without the dot before it.
    pub fn extensions() -> impl Iterator<Item = &'static str> {
        EXTENSIONS.iter().map(|(extension, _)| *extension)
    }

    /// The extensions as a list for a message.
    pub(crate) fn extensions_in_words() -> String {
        Vec::from_iter(Self::extensions().map(|extension| format!("`.{extension}`"))).join(", ")
    }

    /// Whether a file is named like one of this kind.
    pub fn names(self, path: impl AsRef<Path>) -> bool {
        Self::of(path) == Some(self)
    }

    /// Whether a file is of a form that others are built into, as `gate.ts` is into `gate.js` or `gate.wasm`.
    pub fn may_be_built(path: &Path) -> bool {
        has_extension(path, &["js", "rego", "wasm"])
    }

    /// The limit on the size of one file of this kind.
    pub fn size_limit(self, limits: &Limits) -> SizeLimit {
        match self {
            Self::JavaScript | Self::TypeScript | Self::Rego => limits.on_source(),
            Self::Table => limits.on_project(),
            Self::Package => limits.on_component(),
            Self::Bundle => files::DOCUMENT,
        }
    }
}
