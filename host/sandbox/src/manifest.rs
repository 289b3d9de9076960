use std::borrow::Cow;

use pointsman_contract::fields::Field;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Ceilings, Error, ErrorKind};

const FORMAT: u32 = 1;

/// What a package says of its rule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    format: u32,
    /// Letters, digits, `_` and `-`, with single dots between, so that it fits in a subject.
    pub name: String,
    /// The author's own version.
    pub version: String,
    /// `js`, `rego`, or `wasm` for a component from another toolchain. Packaging sets it.
    pub language: String,
    /// The tags that it declares, if it does. Returning any other is then an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    /// What the rule's `data` takes. Each call gets their defaults, and is refused if it does not fit them.
    #[serde(default)]
    pub fields: Vec<Field>,
    /// Lowers the limits for this rule.
    #[serde(default)]
    pub limits: Ceilings,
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
        pointsman_base::json::make_room_for(json)?;
        let manifest: Value = serde_json::from_slice(json).map_err(|error| malformed(error.to_string()))?;
        pointsman_base::json::check_exact(&String::from_utf8_lossy(json))
            .map_err(|why| Error::component(format!("in the package's manifest, {why}")))?;
        if manifest["format"] != FORMAT {
            let format = &manifest["format"];
            return Err(Error::component(format!("the package has format {format}, which needs a newer Pointsman")));
        }
        let manifest: Self = serde_json::from_value(manifest).map_err(|error| malformed(error.to_string()))?;
        manifest.check().map_err(|error| malformed(error.message))?;
        Ok(manifest)
    }

    /// Fails unless its name, version and fields are well formed.
    pub fn check(&self) -> Result<(), Error> {
        for (what, text, signs) in [("name", &self.name, "_-."), ("version", &self.version, "_-.+")] {
            if !(1..=128).contains(&text.len()) || !text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
            {
                return Err(Error::input(format!(
                    "the {what} `{text}` must be 1 to 128 letters, digits and any of `{signs}`"
                )));
            }
        }
        if self.name.split('.').any(str::is_empty) {
            return Err(Error::input(format!("the name `{}` has a dot with nothing before or after it", self.name)));
        }
        let mut names = std::collections::HashSet::new();
        match self.fields.iter().find(|field| field.name.is_empty() || !names.insert(&field.name)) {
            Some(field) => Err(Error::input(format!("the field name `{}` is empty or given twice", field.name))),
            None => Ok(()),
        }
    }

    /// The JSON that its rule gets as `data` when a call gives this.
    pub fn data_for<'a>(&self, given: &'a str) -> Result<Cow<'a, str>, Error> {
        pointsman_contract::fields::apply(&self.fields, given).map_err(|why| Error::input(why.to_string()))
    }

    /// Not a part of `check`, as a package that has such a default must still open.
    pub(crate) fn check_defaults(&self) -> Result<(), Error> {
        let checked = self.fields.iter().try_for_each(Field::check_default);
        checked.map_err(|why| Error::input(format!("in a default, {why}")))
    }

    pub(crate) fn check_declared(&self, tags: &[String]) -> Result<(), Error> {
        let Some(declared) = &self.tags else { return Ok(()) };
        tags.iter().find(|tag| !declared.contains(tag)).map_or(Ok(()), |tag| {
            let message = format!("the rule returned `{tag}`, but declares only `{}`", declared.join("`, `"));
            Err(Error::of(ErrorKind::Result, message))
        })
    }
}
