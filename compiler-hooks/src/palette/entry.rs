use std::borrow::Cow;
use std::collections::HashSet;

use std::path::{Path, PathBuf};

use pointsman_base::json::{self, boolean_or_text, number_or_text, or_default};
use pointsman_base::{Spelling, files};
use pointsman_flow::subject::{ServiceRegistry, Topic};
use pointsman_flow::{Account, JsonPath, Logic, Node};
use pointsman_rules::{
    Field, FieldType, Files, Language, Limits, Manifest, Package, ReadOptions, Rule, RuleCode, RuleKind, Sandbox,
    Source, documents, operator_of, table,
};
use pointsman_tables::Table;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::fields;
use super::peers::{self, Job};
use crate::canvas::{self, as_text};
use crate::form::{COMMON_FIELDS, Complaints};
use crate::{CanvasNode, Error};

const FORMAT: u64 = 1;

/// One kind of node: a form, output ports, and a rule, a service or a plugin behind them.
#[derive(Debug, Clone)]
pub struct Entry {
    files: Files,
    path: PathBuf,
    kind: String,
    title: String,
    description: String,
    fields: Vec<Field>,
    ports: Vec<Port>,
    ports_from: Option<JsonPath>,
    exclusive: bool,
    /// Whether it is a table that gives more than tags.
    has_outputs: bool,
    body: Body,
}

#[derive(Debug, Clone)]
enum Body {
    Source {
        language: Language,
        text: String,
        result: String,
    },
    /// A rule in a file of its own, such as a package or a table, which a node names by its path.
    Package(PathBuf),
    Service(String),
    Plugin(Job),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Port {
    #[serde(deserialize_with = "canvas::text")]
    pub(crate) id: String,
    #[serde(deserialize_with = "canvas::text")]
    title: String,
    #[serde(deserialize_with = "canvas::tags")]
    pub(crate) tags: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(deserialize_with = "number_or_text")]
    version: Option<u64>,
    #[serde(rename = "type")]
    kind: Option<String>,
    title: Option<String>,
    description: Option<String>,
    fields: Option<Vec<Field>>,
    ports: Option<Vec<Value>>,
    ports_from: Option<String>,
    #[serde(deserialize_with = "boolean_or_text")]
    exclusive: bool,
    lang: Option<String>,
    #[serde(deserialize_with = "or_default")]
    files: Vec<PathBuf>,
    source: Option<String>,
    result: Option<String>,
    service: Option<String>,
    plugin: Option<Topic>,
    action: Option<Topic>,
    body_from: Option<String>,
    #[serde(deserialize_with = "number_or_text")]
    idle_min: Option<f64>,
    account: Option<String>,
}

impl Port {
    fn named(tag: String) -> Self {
        Self { id: tag.clone(), title: tag.clone(), tags: vec![tag] }
    }

    /// A tag, or `{id, title, tags}`.
    fn read(given: &Value) -> Result<Self, Error> {
        let port = as_text(given).map_or_else(|| json::from_value(given), |tag| Ok(Self::named(tag)));
        let Self { id, title, tags } = port.map_err(|why| Error::input(format!("in `ports`, {why}")))?;
        if id.is_empty() {
            return Err(Error::input("a port needs an `id`"));
        }
        Ok(Self {
            title: if title.is_empty() { id.clone() } else { title },
            tags: if tags.is_empty() { vec![id.clone()] } else { tags },
            id,
        })
    }
}

/// What a package or a table says of itself. Any other rule says nothing, and its entry must list its ports.
fn facts_of(files: &Files, file: &Path) -> Result<(Option<Manifest>, Option<Table>), Error> {
    let limits = Limits::default();
    match RuleKind::of(file) {
        Some(RuleKind::Table) => Ok((None, Some(table::read(files, file, &limits)?))),
        Some(RuleKind::Package) | None => {
            let bytes = files.read(file, files::DOCUMENT)?;
            let package = Package::read(&bytes)?;
            Ok((package.manifest().cloned(), package.source().as_ref().and_then(table::in_source)))
        }
        Some(_) => files.open(file).map(|_| (None, None)),
    }
}

impl File {
    fn body(&self, given: &Files, path: &Path) -> Result<Body, Error> {
        if let Some(job) = self.job()? {
            return Ok(Body::Plugin(job));
        }
        let files: Vec<_> = self.files.iter().map(|name| path.with_file_name(name)).collect();
        match (self.lang.as_deref().map(|lang| (lang, Language::named(lang))), &self.service, &files[..], &self.source)
        {
            (None, Some(service), [], None) => Ok(Body::Service(service.clone())),
            (Some(("wasm" | "table", _)), None, [package], None) => Ok(Body::Package(package.clone())),
            (Some((_, Some(language))), None, _, source) if source.is_some() || !files.is_empty() => {
                let read = |file: &PathBuf| given.read_text(file, files::DOCUMENT);
                let mut parts = files.iter().map(read).collect::<Result<Vec<_>, _>>()?;
                parts.extend(source.clone());

                let text =
                    parts.join(if language == Language::JavaScript { "\n;" } else { "\n" }).replace("\r\n", "\n");
                Ok(Body::Source { language, text, result: self.result.clone().unwrap_or_default() })
            }
            _ => Err(Error::input(
                "an entry has `lang: js` or `rego` with `source` or `files`, or `lang: wasm` or `table` with one of `files`, or only `service`, or `plugin` and `action`",
            )),
        }
    }

    fn job(&self) -> Result<Option<Job>, Error> {
        let has_options = self.body_from.is_some() || self.idle_min.is_some() || self.account.is_some();
        let has_other_body =
            self.lang.is_some() || self.source.is_some() || !self.files.is_empty() || self.service.is_some();
        match (self.plugin.clone(), self.action.clone()) {
            (None, None) if !has_options => Ok(None),
            (Some(plugin), Some(action)) if !has_other_body => Ok(Some(Job {
                plugin,
                action,
                body_from: self.body_from.clone(),
                idle_min: self.idle_min.unwrap_or_default(),
                account: Account::named(self.account.as_deref().unwrap_or_default()),
            })),
            _ => Err(Error::input("a plugin's entry has both `plugin` and `action`, and no rule or `service`")),
        }
    }

    fn into_entry(self, files: &Files, path: &Path, body: Body) -> Result<Entry, Error> {
        if let Some(version) = self.version.filter(|version| *version != FORMAT) {
            return Err(Error::input(format!("version {version} needs a newer Pointsman")));
        }
        let (manifest, table) = if let Body::Package(file) = &body { facts_of(files, file)? } else { (None, None) };
        let (name, fields, tags) =
            manifest.map(|manifest| (Some(manifest.name), manifest.fields, manifest.tags)).unwrap_or_default();
        let kind = self.kind.or(name.filter(|_| RuleKind::Package.names(path))).unwrap_or_else(|| files::stem(path));
        let tags = tags.or_else(|| table.as_ref().map(Table::tags));
        let ports = self.ports.unwrap_or_else(|| tags.into_iter().flatten().map(Value::from).collect());
        let entry = Entry {
            files: files.clone(),
            path: path.to_owned(),
            title: self.title.unwrap_or_else(|| kind.clone()),
            kind,
            description: self.description.unwrap_or_default(),
            fields: self.fields.unwrap_or(fields),
            ports: ports.iter().map(Port::read).collect::<Result<_, _>>()?,
            ports_from: self.ports_from.as_deref().map(JsonPath::parse).transpose().map_err(Error::input)?,
            exclusive: self.exclusive,
            has_outputs: table.is_some_and(|table| table.has_outputs()),
            body,
        };
        entry.check().map(|()| entry)
    }
}

impl Entry {
    /// Reads an entry file, or makes an entry of a table or of a package's manifest.
    pub fn read(files: &Files, path: &Path) -> Result<Self, Error> {
        let in_file = |why: Error| why.about(files::name(path));
        let of_rule = || File::default().into_entry(files, path, Body::Package(path.to_owned()));
        match RuleKind::of(path) {
            // A table's errors name its file already.
            Some(RuleKind::Table) => of_rule(),
            Some(_) => of_rule().map_err(in_file),
            None => {
                let file: File = documents::read(files, path)?;
                file.body(files, path).and_then(|body| file.into_entry(files, path, body)).map_err(in_file)
            }
        }
    }

    fn check(&self) -> Result<(), Error> {
        let mut names: HashSet<&str> = COMMON_FIELDS.into();
        if let Some(field) = self.fields.iter().find(|field| !names.insert(&field.name)) {
            return Err(Error::input(format!(
                "the field `{}` is given twice, or is one that every node has",
                field.name
            )));
        }
        let mut ids = HashSet::new();
        if let Some(port) = self.ports.iter().find(|port| !ids.insert(&port.id)) {
            return Err(Error::input(format!("the port `{}` is given twice", port.id)));
        }
        if self.ports.is_empty() && self.ports_from.is_none() && !self.is_peer() {
            return Err(Error::input("it has no `ports`; a package gets them from the tags that it declares"));
        }
        if let Body::Plugin(Job { body_from: Some(name), .. }) = &self.body
            && !self.fields.iter().any(|field| field.name == *name && field.kind == FieldType::Object)
        {
            return Err(Error::input(format!("`body_from` is `{name}`, which is no field of type `object`")));
        }
        self.fields
            .iter()
            .try_for_each(Field::check_default)
            .map_err(|why| Error::input(format!("in a default, {why}")))
    }

    fn is_peer(&self) -> bool {
        matches!(self.body, Body::Service(_) | Body::Plugin(_))
    }

    /// The `type` of its nodes on a canvas.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// What people call it.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Describes the entry for an editor, with its `type`, `title`, `description`, `fields` and `ports`, and the JSON
    /// `schema` of its form.
    pub fn describe(&self) -> Value {
        let Self { kind, title, description, fields, ports, .. } = self;
        let mut described =
            json!({"type": kind, "title": title, "description": description, "fields": fields, "ports": ports});
        if let Some(path) = &self.ports_from {
            described["ports_from"] = path.to_string().into();
        }
        described["schema"] = fields::form_schema(title, fields);
        described
    }

    /// Loads the entry's rule for a test to call. It also gives the tags of the entry's fixed ports.
    pub fn load(&self, sandbox: &Sandbox) -> Result<(Rule, Vec<String>), Error> {
        let rule = match &self.body {
            Body::Source { language, text, result } => {
                sandbox.load(&Source::new(*language, &self.kind, text).result(result).defaults(&self.fields))
            }
            _ => self.read_rule(sandbox).and_then(|code| sandbox.load_code(&code)),
        };
        Ok((rule?, self.ports.iter().flat_map(|port| port.tags.clone()).collect()))
    }

    /// Reads the rule that its nodes name, if that lies in a file of its own.
    pub fn read_rule(&self, sandbox: &Sandbox) -> Result<RuleCode, Error> {
        let path = self.package().ok_or_else(|| Error::input("the entry of a service or a plugin has no rule"))?;
        sandbox.read(&self.files, &[path], &ReadOptions::default())
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn package(&self) -> Option<&Path> {
        if let Body::Package(path) = &self.body { Some(path) } else { None }
    }

    pub(crate) fn compile(
        &self,
        given: &CanvasNode,
        services: (&ServiceRegistry, Spelling),
        folder: Option<&Path>,
    ) -> Result<(Node, Vec<Port>), Complaints> {
        let values = fields::fill(&self.fields_for(&given.data), &given.data)?;
        let ports = self.ports_in(&values.clone().into());
        let rows = values.get("rows").and_then(Value::as_array).filter(|_| self.kind == "decision_table");
        let has_outputs = self.has_outputs || rows.into_iter().flatten().any(|row| row["outputs"].is_object());
        let mut node =
            self.node(&given.id, values, services, folder).map_err(|why| vec![("bad-field", why.message)])?;
        if self.is_peer() && !ports.is_empty() {
            node = node.must_route();
        }
        if has_outputs {
            node.meta.insert("write_outputs".to_owned(), true.into());
        }
        // `check` reads these, and the host keeps `_get` from a node that has them.
        let tags: Vec<_> = ports.iter().map(|port| &port.tags).collect();
        node.meta.insert("palette".to_owned(), json!({"type": self.kind, "ports": tags, "exclusive": self.exclusive}));
        Ok((node, ports))
    }

    /// Its own ports, and then those that a form adds.
    fn ports_in(&self, form: &Value) -> Vec<Port> {
        let found = self.ports_from.iter().flat_map(|path| path.find_all(form)).filter_map(as_text);
        self.ports.iter().cloned().chain(found.filter(|tag| !tag.is_empty()).map(Port::named)).collect()
    }

    /// The ports of a node, even if its form is only half filled in. Each is there once.
    pub(crate) fn ports_of(&self, given: &CanvasNode) -> Vec<Port> {
        let values = fields::fill(&self.fields_for(&given.data), &given.data).map(Value::from);
        let (mut ports, mut seen) = (self.ports_in(values.as_ref().unwrap_or(&given.data)), HashSet::new());
        ports.retain(|port| seen.insert(port.id.clone()));
        ports
    }

    /// An operator that compares `as` text takes text where it would take a number.
    fn fields_for(&self, form: &Value) -> Cow<'_, [Field]> {
        let is_built_in = || match &self.body {
            Body::Source { language, text, .. } => operator_of(&Source::new(*language, &self.kind, text)).is_some(),
            _ => false,
        };
        let mut fields = Cow::Borrowed(&self.fields[..]);
        if form["as"] == "text" && is_built_in() {
            let numbers = fields.to_mut().iter_mut().filter(|field| field.kind == FieldType::Number);
            numbers.for_each(|field| field.kind = FieldType::String);
        }
        fields
    }

    /// The form's values go into `data`, `op` or `body`, never into source.
    fn node(
        &self,
        id: &str,
        values: Map<String, Value>,
        services: (&ServiceRegistry, Spelling),
        folder: Option<&Path>,
    ) -> Result<Node, Error> {
        let logic = match &self.body {
            Body::Source { language: Language::JavaScript, text, .. } => Logic::javascript(text),
            Body::Source { text, result, .. } => Logic::rego(text).result(result),
            Body::Package(path) => {
                let relative = folder.and_then(|folder| pathdiff::diff_paths(path, folder));
                Logic::package(&relative.as_ref().unwrap_or(path).to_string_lossy())
            }
            Body::Service(name) => return peers::service_node(id, name, values, services),
            Body::Plugin(job) => return job.node(id, values),
        };
        Ok(Node::contract(id, values.into_iter().fold(logic, |logic, (name, value)| logic.data(&name, value))))
    }
}
