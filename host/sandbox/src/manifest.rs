use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Ceilings, Error, ErrorKind};

const FORMAT: u32 = 1;

/// What a package says of its rule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    format: u32,
    /// Letters, digits, `_` and `-`, so that it fits in a subject.
    pub name: String,
    /// The author's own version.
    pub version: String,
    /// `js`, `rego`, or `wasm` for a component from another toolchain. Packaging sets it.
    pub language: String,
    /// If given, returning any other tag is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    /// What the rule's `data` takes.
    #[serde(default)]
    pub fields: Vec<Field>,
    /// Lowers the limits for this rule.
    #[serde(default)]
    pub limits: Ceilings,
}

/// One member of a rule's `data`, as a form would ask for it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Field {
    /// The member's name.
    pub name: String,
    /// What it holds.
    #[serde(rename = "type", default)]
    pub kind: FieldType,
    /// What a form calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Whether a node must fill it in.
    #[serde(default)]
    pub required: bool,
    /// Its value where a node gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// If given, the only values that it may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<Value>>,
}

/// The types of a [`Field`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FieldType {
    /// Any JSON.
    #[default]
    Any,
    /// Text.
    String,
    /// A number.
    Number,
    /// A whole number.
    Integer,
    /// True or false.
    Boolean,
    /// A list.
    Array,
    /// An object.
    Object,
}

impl Field {
    /// An optional field with no default.
    pub fn new(name: &str, kind: FieldType) -> Self {
        Self { name: name.to_owned(), kind, ..Self::default() }
    }
}

impl Manifest {
    /// A manifest that declares nothing else.
    pub fn new(name: &str, version: &str) -> Self {
        Self {
            format: FORMAT,
            name: name.to_owned(),
            version: version.to_owned(),
            language: "wasm".to_owned(),
            tags: None,
            fields: Vec::new(),
            limits: Ceilings::default(),
        }
    }

    pub(crate) fn read(json: &[u8]) -> Result<Self, Error> {
        let malformed = |why: String| Error::component(format!("the package's manifest is malformed: {why}"));
        let manifest: Value = serde_json::from_slice(json).map_err(|error| malformed(error.to_string()))?;
        if manifest["format"] != FORMAT {
            let format = &manifest["format"];
            return Err(Error::component(format!("the package has format {format}, which needs a newer Pointsman")));
        }
        let manifest: Self = serde_json::from_value(manifest).map_err(|error| malformed(error.to_string()))?;
        manifest.check().map_err(|error| malformed(error.message))?;
        Ok(manifest)
    }

    /// Whether its name, version and fields are well formed.
    pub fn check(&self) -> Result<(), Error> {
        for (what, text, signs) in [("name", &self.name, "_-"), ("version", &self.version, "_-.+")] {
            if !(1..=128).contains(&text.len()) || !text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
            {
                return Err(Error::input(format!(
                    "the {what} `{text}` must be 1 to 128 letters, digits and any of `{signs}`"
                )));
            }
        }
        let mut names = std::collections::HashSet::new();
        match self.fields.iter().find(|field| field.name.is_empty() || !names.insert(&field.name)) {
            Some(field) => Err(Error::input(format!("the field name `{}` is empty or given twice", field.name))),
            None => Ok(()),
        }
    }

    pub(crate) fn check_declared(&self, tags: &[String]) -> Result<(), Error> {
        let Some(declared) = &self.tags else { return Ok(()) };
        tags.iter().find(|tag| !declared.contains(tag)).map_or(Ok(()), |tag| {
            let message = format!("the rule returned `{tag}`, but declares only `{}`", declared.join("`, `"));
            Err(Error::new(ErrorKind::Result, message))
        })
    }
}
