use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Error, Place, abi};

/// What a rule is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// A sloppy-mode script.
    #[serde(rename = "js")]
    JavaScript,
    /// Rego v1.
    #[serde(rename = "rego")]
    Rego,
}

impl Language {
    /// By the name that flows use: `js`, and `opa` or `rego`.
    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "js" => Some(Self::JavaScript),
            "opa" | "rego" => Some(Self::Rego),
            _ => None,
        }
    }

    /// By a file's extension: `.js` or `.rego`.
    #[doc(hidden)]
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "js" => Some(Self::JavaScript),
            "rego" => Some(Self::Rego),
            _ => None,
        }
    }
}

impl std::fmt::Display for Language {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// A rule's source, not yet parsed: that happens only inside the sandbox.
///
/// Its JSON is what an engine reads and a package stores, so fields may only be added.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub(crate) language: Language,
    pub(crate) modules: Vec<Module>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tags: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Module {
    pub(crate) name: String,
    pub(crate) source: String,
}

impl Source {
    /// `name` is what error messages call the text.
    pub fn new(language: Language, name: &str, text: &str) -> Self {
        Self { language, modules: Vec::new(), result: None, strict: false, tags: None }.module(name, text)
    }

    /// A script named `rule.js`.
    pub fn javascript(text: &str) -> Self {
        Self::new(Language::JavaScript, "rule.js", text)
    }

    /// A module named `rule.rego`.
    pub fn rego(text: &str) -> Self {
        Self::new(Language::Rego, "rule.rego", text)
    }

    /// Adds a further Rego module.
    #[must_use]
    pub fn module(mut self, name: &str, text: &str) -> Self {
        // However the file was saved, the rule and its package are the same.
        let source = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        self.modules.push(Module { name: name.to_owned(), source });
        self
    }

    /// The Rego rule that gives the result, as `next` or `data.pkg.next`. The default is `tags`.
    #[must_use]
    pub fn result(mut self, name: &str) -> Self {
        self.result = Some(name.to_owned()).filter(|name| !name.is_empty());
        self
    }

    /// Makes a failing Rego builtin an error, where it would be undefined.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Names each module by its file alone, so that where it lay changes no digest.
    #[must_use]
    #[doc(hidden)]
    pub fn without_folders(mut self) -> Self {
        for module in &mut self.modules {
            module.name = module.name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        }
        self
    }

    /// Its language.
    pub fn language(&self) -> Language {
        self.language
    }

    /// Each module's name and text.
    pub fn modules(&self) -> impl Iterator<Item = (&str, &str)> {
        self.modules.iter().map(|module| (module.name.as_str(), module.source.as_str()))
    }

    pub(crate) fn size(&self) -> usize {
        self.modules.iter().map(|module| module.source.len()).sum()
    }

    pub(crate) fn to_json(&self) -> Result<String, Error> {
        serde_json::to_string(self).map_err(|error| Error::input(error.to_string()))
    }

    pub(crate) fn place(&self, place: &abi::Place) -> Option<Place> {
        let module = self.modules.get(place.module as usize)?;
        let (line, column) = (place.line as usize, place.column as usize);
        let excerpt = module.source.lines().nth(line.checked_sub(1)?).unwrap_or_default().to_owned();
        Some(Place { file: module.name.clone(), line, column, excerpt })
    }
}
