use std::path::PathBuf;

use pointsman_base::{Hit, Setting, Spelling, files};
use pointsman_contract::fields::{Field, FieldType};
use pointsman_contract::shape::Shape;
use pointsman_contract::source::{Linked, line_and_column};
use pointsman_table_lang::book::Spot;
use serde::{Deserialize, Serialize};

use crate::{Error, Place};

/// What a rule is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// A sloppy-mode script, or a module, which may be TypeScript.
    #[serde(rename = "js")]
    JavaScript,
    /// Rego, as OPA 1.17 has it.
    #[serde(rename = "rego")]
    Rego,
    /// A decision table, in the JSON that a spreadsheet is read into.
    #[serde(rename = "table")]
    Table,
}

impl Language {
    pub(crate) const ALL: [Self; 3] = [Self::JavaScript, Self::Rego, Self::Table];
    /// The language that flows call by this name, which is `js`, or `opa` or `rego`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "js" => Some(Self::JavaScript),
            "opa" | "rego" => Some(Self::Rego),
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
    #[serde(rename = "language")]
    format: Format,
    pub(crate) modules: Vec<Module>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tags: Option<Vec<String>>,
    /// The fields that the engine applies to a call's data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) fields: Vec<Field>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<Project>,
    /// Whether the engine is to run the modules' own tests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    tests: bool,
    /// What each scope must fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) scope: Option<Box<Shape>>,
    /// Whether JavaScript's modules are to note the lines that they reach, or a table is to say which rows decide.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    coverage: bool,
    /// A hit policy in place of a table's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    hit: Option<Hit>,
    /// The names of a table's sheets, for the places of its errors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sheets: Vec<String>,
    /// The first of its files that was read from outside its project.
    #[serde(skip)]
    outsider: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Format {
    #[serde(rename = "js")]
    JavaScript,
    /// JavaScript that has `linked` modules or a `scope`.
    #[serde(rename = "js/2")]
    JavaScript2,
    #[serde(rename = "rego")]
    Rego,
    /// Rego that has `project`, `v0` or a `scope`. A release that does not know those must refuse the rule, not run it
    /// without its data.
    #[serde(rename = "rego/2")]
    Rego2,
    /// Its one module states the version of its own format.
    #[serde(rename = "table")]
    Table,
}

/// What a folder or bundle has besides its modules.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Project {
    /// Its data files, as one JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// The files that could not be read as data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unusable: Vec<UnusableData>,
}

/// A file that may or may not be meant as data, and cannot be read as such. Reading its path is an error.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct UnusableData {
    /// The path below `data` that the file would have filled.
    pub path: Vec<String>,
    /// The message for a rule that reads that path.
    pub why: String,
}

/// One file of a rule's source.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    /// What messages call it.
    pub name: String,
    /// The text that runs.
    pub source: String,
    /// Whether it is in Rego's older syntax, if anything has said so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub v0: Option<bool>,
    /// Where its imports lead, if it is JavaScript whose imports have been followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linked: Option<Box<Linked>>,
}

impl Module {
    /// A module with this text. However its file was saved, the module and any package of it are the same.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), source: Self::normalized(text), v0: None, linked: None }
    }

    /// The text without a byte-order mark, and with Unix line endings.
    pub fn normalized(text: &str) -> String {
        files::without_mark(text).replace("\r\n", "\n")
    }

    /// Its text as its author wrote it.
    pub fn written(&self) -> &str {
        self.origin(0).0
    }

    fn origin(&self, offset: usize) -> (&str, usize) {
        self.linked.as_ref().map_or((&self.source, offset), |linked| linked.origin(&self.source, offset))
    }
}

/// The folder in a module's name, with its last separator.
pub(crate) fn folder_of(name: &str) -> &str {
    &name[..name.rfind(['/', '\\']).map_or(0, |at| at + 1)]
}

impl Source {
    /// A rule of one file. `name` is what error messages call the text.
    pub fn new(language: Language, name: &str, text: &str) -> Self {
        let format = match language {
            Language::JavaScript => Format::JavaScript,
            Language::Rego => Format::Rego,
            Language::Table => Format::Table,
        };
        Self { format, project: None, ..Self::of_project(vec![Module::new(name, text)], Project::default()) }
    }

    /// The Rego modules and the data of a folder or a bundle.
    pub fn of_project(modules: Vec<Module>, project: Project) -> Self {
        Self {
            format: Format::Rego2,
            modules,
            result: None,
            strict: false,
            tags: None,
            fields: Vec::new(),
            project: Some(project),
            tests: false,
            scope: None,
            coverage: false,
            hit: None,
            sheets: Vec::new(),
            outsider: None,
        }
    }

    /// JavaScript modules whose imports lead to each other. The first is the rule.
    pub fn of_linked(modules: Vec<Module>) -> Self {
        Self { format: Format::JavaScript2, project: None, ..Self::of_project(modules, Project::default()) }
    }

    /// The same name and options, for a table that is stored as this text and has these sheets.
    #[must_use]
    pub fn with_table(mut self, stored: String, sheets: &[String]) -> Self {
        let name = self.modules.drain(..).next().map(|first| first.name).unwrap_or_default();
        let modules = vec![Module { name, source: stored, v0: None, linked: None }];
        Self { format: Format::Table, modules, sheets: sheets.to_vec(), project: None, ..self }
    }

    /// The same rule, for scopes of this shape only.
    #[must_use]
    pub fn with_scope(mut self, shape: Option<Shape>) -> Self {
        self.format = match self.language() {
            Language::JavaScript => Format::JavaScript2,
            Language::Rego => Format::Rego2,
            Language::Table => Format::Table,
        };
        self.scope = shape.map(Box::new);
        self
    }

    /// A script, or a module with no imports, named `rule.js`.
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
        self.modules.push(Module::new(name, text));
        self
    }

    /// The Rego rule that gives the result, as `next` or `data.pkg.next`. The default is `tags`, and `.` is an
    /// object of all the rules in the first module's package.
    #[must_use]
    pub fn result(mut self, name: &str) -> Self {
        self.result = Some(name.to_owned()).filter(|name| !name.is_empty());
        self
    }

    /// Gives each call the defaults of these fields, and asks nothing else of its data.
    #[must_use]
    pub fn defaults(mut self, fields: &[Field]) -> Self {
        let only_default = |field: &Field| {
            let mut lenient = Field::new(&field.name, FieldType::Any);
            lenient.default = Some(field.value(None).ok()??.parse().ok()?);
            Some(lenient)
        };
        self.fields = fields.iter().filter_map(only_default).collect();
        self
    }

    /// Makes a failing Rego builtin an error, where it would be undefined.
    #[must_use]
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Reads the Rego modules that it has so far in the older syntax, unless their bundle's manifest says otherwise.
    #[must_use]
    pub fn v0_compatible(mut self, is_v0: bool) -> Self {
        if is_v0 && self.language() == Language::Rego {
            self.format = Format::Rego2;
            self.modules.iter_mut().for_each(|module| module.v0 = module.v0.or(Some(true)));
        }
        self
    }

    /// The same decision table, whose last sheet has this hit policy. It is an error for any other rule.
    pub fn hit(self, hit: Hit) -> Result<Self, Error> {
        match self.language() {
            Language::Table => Ok(Self { hit: Some(hit), ..self }),
            _ => Err(Error::input("only a table has a hit policy")),
        }
    }

    /// The hit policy that it was given in place of its table's own.
    pub fn stated_hit(&self) -> Option<Hit> {
        self.hit
    }

    /// Names each module by its file alone, or by its path within its project, so that where it lay changes no digest.
    #[must_use]
    pub fn without_folders(mut self) -> Self {
        let folder = |name: &str| folder_of(name).to_owned();
        let is_one_whole = self.is_project();
        let mut shared = self.modules.first().map(|first| folder(&first.name)).unwrap_or_default();
        while !self.modules.iter().all(|module| module.name.starts_with(&shared)) {
            shared = folder(&shared[..shared.len() - 1]);
        }
        for module in &mut self.modules {
            let cut = if is_one_whole { shared.len() } else { folder(&module.name).len() };
            module.name.drain(..cut);
        }
        self
    }

    /// Its language.
    pub fn language(&self) -> Language {
        match self.format {
            Format::JavaScript | Format::JavaScript2 => Language::JavaScript,
            Format::Rego | Format::Rego2 => Language::Rego,
            Format::Table => Language::Table,
        }
    }

    /// Each module's name and text. That of TypeScript is the JavaScript that runs for it.
    pub fn modules(&self) -> impl Iterator<Item = (&str, &str)> {
        self.modules.iter().map(|module| (module.name.as_str(), module.source.as_str()))
    }

    /// Its modules, with all that is known of each.
    pub fn parts(&self) -> &[Module] {
        &self.modules
    }

    /// What each scope must fit, if the rule was given a schema.
    pub fn shape(&self) -> Option<&Shape> {
        self.scope.as_deref()
    }

    /// The same modules, made to list and run their own tests in place of deciding.
    #[must_use]
    pub fn for_tests(self) -> Self {
        Self { tests: true, ..self }
    }

    /// The same modules, made to note the lines that they reach. The engine then applies these fields too.
    #[must_use]
    pub fn for_coverage(mut self, fields: &[Field]) -> Self {
        self.fields.extend_from_slice(fields);
        Self { coverage: true, ..self }
    }

    /// Notes a file of it that was read from outside its project.
    #[must_use]
    pub fn with_outsider(self, outsider: Option<PathBuf>) -> Self {
        Self { outsider, ..self }
    }

    /// Fails if it has a file from outside its project. That may be a secret, and must not leave the machine.
    pub fn check_within_project(&self, spelling: Spelling) -> Result<(), Error> {
        let Some(file) = &self.outsider else { return Ok(()) };
        Err(Error::input(format!(
            "the rule would take `{}` with it, which lies outside its project; if it is meant to, allow that folder ({})",
            file.display(),
            Setting::ReadableFolders.name(spelling)
        )))
    }

    /// The Rego rule that it names as its result, if it names one.
    pub fn named_result(&self) -> Option<&str> {
        self.result.as_deref()
    }

    /// Whether it is JavaScript whose imports have been followed.
    pub fn is_linked(&self) -> bool {
        self.modules.first().is_some_and(|first| first.linked.is_some())
    }

    /// Whether it was made of a Rego folder or bundle, of modules with their imports, or of a spreadsheet, and so is
    /// not one file's text.
    pub fn is_project(&self) -> bool {
        self.project.is_some() || self.is_linked() || self.format == Format::Table
    }

    /// Whether it is JavaScript that may have `import` or `export`. A plain script is spared the reader of modules,
    /// which takes seconds to compile on its first use.
    pub fn may_be_a_module(&self) -> bool {
        let is_like_one = |Module { name, source: text, .. }: &Module| {
            let is_statement = |(at, word): (usize, &str)| {
                let before = text[..at].trim_end_matches([' ', '\t']);
                (before.is_empty() || before.ends_with(['\n', ';', '}', '/']))
                    && text[at + word.len()..].starts_with(|next: char| next.is_whitespace() || "{*\"'".contains(next))
            };
            files::has_extension(name.as_ref(), &["ts", "mts", "mjs"])
                || ["import", "export"].iter().any(|word| text.match_indices(word).any(is_statement))
        };
        self.language() == Language::JavaScript && (self.is_linked() || self.modules.first().is_some_and(is_like_one))
    }

    /// The bytes of its modules and its data.
    pub fn size(&self) -> usize {
        let size = |module: &Module| module.source.len().max(module.written().len());
        self.modules.iter().map(size).sum::<usize>() + self.data().len()
    }

    /// Its data files as JSON, or nothing.
    pub fn data(&self) -> &str {
        self.project.as_ref().and_then(|project| project.data.as_deref()).unwrap_or_default()
    }

    /// The JSON that an engine reads, and that a registry or a record stores.
    pub fn to_json(&self) -> Result<String, Error> {
        serde_json::to_string(self).map_err(|error| Error::input(error.to_string()))
    }

    /// Where the author wrote what lies at this offset of a module's text.
    pub fn place_at(&self, module: usize, offset: usize) -> Option<Place> {
        let (written, offset) = self.modules.get(module)?.origin(offset);
        let (line, column) = line_and_column(written, offset);
        self.place(u32::try_from(module).ok()?, line, column)
    }

    /// The place in a table's file that its engine names. That gives a sheet for a module, and a row for a line.
    pub(crate) fn place_in_table(&self, cell: Option<(u32, u32, u32)>) -> Place {
        let mut place = Place::in_file(self.modules.first().map_or("", |first| &first.name));
        if let Some((sheet, row, column)) = cell {
            let spot = Spot { sheet: sheet as usize, row, column: column.saturating_sub(1) };
            (place.sheet, place.cell, place.row) =
                (self.sheets.get(spot.sheet).cloned(), Some(spot.to_string()), Some(row));
        }
        place
    }

    pub(crate) fn place(&self, module: u32, line: u32, column: u32) -> Option<Place> {
        let module = self.modules.get(module as usize)?;
        let line = line as usize;
        let column = column as usize;
        let excerpt = module.written().lines().nth(line.checked_sub(1)?).unwrap_or_default();
        Some(Place::in_source(&module.name, line, column, excerpt))
    }
}
