//! A version as it travels to and from the registry.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::{Flow, Node, Problems, mistakes};
use pointsman_hooks::{Canvas, Compiler, Palette};
use pointsman_sandbox::hosting::{digest_of, is_package, names_a_file, read_source, sign_flow, stored_source};
use pointsman_sandbox::{Package, Sandbox, SecretKey, Source};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use super::entries::{Kind, Version};
use super::handle::Registry;
use super::ledger::not_stored;
use super::parcel::{Parcel, version_or_default};
use crate::artifacts::{Artifact, FlowsFile, Imports, read_rule};
use crate::blocking::blocking;

/// One version of a rule or a flow. It has exactly one of `js`, `rego`, `source`, `package` and `flow`.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// By default a package's own, or else made from the digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(pattern = r"^[A-Za-z0-9_.+-]{1,128}$", example = "1.0.0")]
    pub version: Option<String>,
    /// Stores it without making it live.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hold: bool,
    /// A rule in JavaScript.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "input.total > 500 ? 'review' : 'ship'")]
    js: Option<String>,
    /// A rule in Rego, whose result is `tags`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    rego: Option<String>,
    /// A rule's modules, data and options, as `pointsman push` sends them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Object, required = false)]
    source: Option<Source>,
    /// A `.wasm` rule, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    package: Option<String>,
    /// A flow, or a canvas that uses the built-in palette.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Object, required = false)]
    flow: Option<Box<RawValue>>,
    /// The packages that come with the flow, in base64, by the path or digest that its nodes give.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    packages: BTreeMap<String, String>,
    /// What `pointsman push` makes when it signs a flow. It holds for the flow's very text, and its version.
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<String>,
}

fn decode(what: &str, base64: &str) -> Result<Vec<u8>, Error> {
    // `base64` breaks its lines unless it is told not to.
    let joined: Vec<_> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    BASE64_STANDARD.decode(joined).map_err(|why| Error::input(format!("`{what}` is not base64: {why}")))
}

fn decode_package(what: &str, base64: &str) -> Result<Vec<u8>, Error> {
    let bytes = decode(what, base64)?;
    Package::read(&bytes).map(drop).map_err(|why| Error::from(why).about(format!("`{what}`")))?;
    Ok(bytes)
}

/// A package, or a source exactly as it would be stored, so that it keeps its digest.
fn decode_rule(what: &str, base64: &str) -> Result<Vec<u8>, Error> {
    let bytes = decode(what, base64)?;
    let is_source = read_source(&bytes).and_then(stored_source).is_ok_and(|stored| stored == bytes);
    if is_source { Ok(bytes) } else { decode_package(what, base64) }
}

fn rename_rules(flow: &mut Flow, mut rename: impl FnMut(&str) -> Result<Option<String>, Error>) -> Result<(), Error> {
    for body in flow.nodes.iter_mut().filter_map(Node::rule_mut).filter(|body| body.names_package()) {
        if let Some(name) = rename(&body.logic_rule)? {
            body.logic_rule = name;
        }
    }
    Ok(())
}

fn read_flow(name: &str, text: &str) -> Result<Flow, Error> {
    let mut flow = match Canvas::is_one(text) {
        true => Compiler::new(Palette::built_in()?).compile(&Canvas::parse(text)?.or_id(name)).map_err(Error::input)?,
        false => Flow::parse(text).map_err(|why| Error::from(why).about("`flow`"))?,
    };
    if flow.uuid.is_empty() {
        name.clone_into(&mut flow.uuid);
    }
    flow.check_ids()?;
    let problems = mistakes(&flow);
    if problems.is_empty() { Ok(flow) } else { Err(Problems(problems).into()) }
}

impl Upload {
    /// Of a rule's source.
    pub fn of_source(source: Source) -> Self {
        Self { source: Some(source), ..Self::default() }
    }

    /// Of a `.wasm` rule.
    pub fn of_package(bytes: &[u8]) -> Self {
        Self { package: Some(BASE64_STANDARD.encode(bytes)), ..Self::default() }
    }

    /// Of a flow, with the packages and sources that it names by their paths from `file`.
    pub fn of_flow(
        mut flow: Flow,
        version: Option<&str>,
        file: &Path,
        sandbox: &Sandbox,
        key: Option<&SecretKey>,
    ) -> Result<Self, Error> {
        let mut packages = BTreeMap::new();
        rename_rules(&mut flow, |name| {
            if !names_a_file(name, file) {
                return Ok(None);
            }
            let bytes = read_rule(sandbox, &file.with_file_name(name), Imports::Follow)?;
            let digest = digest_of(&bytes);
            packages.insert(digest.clone(), BASE64_STANDARD.encode(bytes));
            Ok(Some(digest))
        })?;
        let flow = to_raw_value(&flow).map_err(Error::input)?;
        let stored = FlowsFile::new(vec![&flow]).encode()?;
        let signed = version_or_default(version, &digest_of(&stored));
        let signature = key.map(|key| BASE64_STANDARD.encode(sign_flow(key, &signed, &stored)));
        Ok(Self { version: version.map(str::to_owned), flow: Some(flow), packages, signature, ..Self::default() })
    }

    /// Its rule, as a package or as source in JSON.
    pub fn rule(&self) -> Result<Vec<u8>, Error> {
        match (&self.js, &self.rego, &self.source, &self.package, &self.flow) {
            // It would compile, go live, and fail every call.
            (Some(text), ..) | (_, Some(text), ..) if text.trim().is_empty() => {
                Err(Error::of(ErrorKind::Compile, "the rule is empty"))
            }
            (Some(text), None, None, None, None) => Ok(stored_source(Source::javascript(text))?),
            (None, Some(text), None, None, None) => Ok(stored_source(Source::rego(text))?),
            (None, None, Some(source), None, None) => Ok(stored_source(source.clone())?),
            (None, None, None, Some(package), None) => decode_package("package", package),
            _ => Err(Error::input("give exactly one of `js`, `rego`, `source`, `package` and `flow`")),
        }
    }

    /// Its flow, as JSON.
    pub fn flow(&self) -> Option<&str> {
        let has_rule = self.js.is_some() || self.rego.is_some() || self.source.is_some() || self.package.is_some();
        self.flow.as_deref().filter(|_| !has_rule).map(RawValue::get)
    }

    /// The packages that come with its flow, each after the name that the flow has for it.
    pub fn packages(&self) -> impl Iterator<Item = Result<(&str, Vec<u8>), Error>> {
        self.packages.iter().map(|(name, base64)| Ok((name.as_str(), decode_rule(&json::excerpt(name), base64)?)))
    }

    /// Blocks.
    pub(crate) fn open(&self, name: &str) -> Result<Parcel, Error> {
        let mut parcel = self.flow().map_or_else(|| self.open_rule(name), |text| self.open_flow(name, text))?;
        parcel.entry.is_held = self.hold;
        Ok(parcel)
    }

    fn open_rule(&self, name: &str) -> Result<Parcel, Error> {
        let stored = self.rule()?;
        if !self.packages.is_empty() || self.signature.is_some() {
            return Err(Error::input("`packages` and `signature` go with `flow`; a package holds its own signature"));
        }
        let own = || Some(Package::read(&stored).ok()?.manifest()?.version.clone());
        Parcel::of_rule(name, self.version.clone().or_else(own).as_deref(), stored)
    }

    fn open_flow(&self, name: &str, text: &str) -> Result<Parcel, Error> {
        let mut packages = BTreeMap::new();
        for package in self.packages() {
            let (name, bytes) = package?;
            packages.insert(name, Artifact::new(bytes)?);
        }
        let signature = self.signature.as_deref().map(|base64| decode("signature", base64)).transpose()?;
        let mut flow = read_flow(name, text)?;
        let stored = if signature.is_some() {
            FlowsFile::new(vec![&self.flow]).encode()?
        } else {
            rename_rules(&mut flow, |name| Ok(packages.get(name).map(|package| package.digest.clone())))?;
            FlowsFile::new(vec![flow]).encode()?
        };
        Parcel::of_flow(name, self.version.as_deref(), stored, packages.into_values().collect(), signature.as_deref())
    }
}

impl Registry {
    /// A stored version, by default the live one, as it would be pushed. `make_room` is told how large that is.
    pub(crate) async fn download(
        &self,
        name: &str,
        kind: Option<Kind>,
        version: Option<&str>,
        make_room: impl FnOnce(usize) -> Result<(), Error>,
    ) -> Result<Upload, Error> {
        self.catch_up().await?;
        let (_, named) = self.ledger().find(name, kind)?;
        let entry: &Version = match version {
            Some(version) => named.stored_as(name, version)?,
            None => named.live().ok_or_else(|| not_stored(name).about("no version is live"))?,
        };
        let mut packages = Vec::new();
        for digest in self.uses_of(entry).await?.packages {
            packages.push(self.artifact(&digest).await?);
        }
        let (artifact, kind) = (self.artifact(&entry.digest).await?, entry.kind);
        make_room(packages.iter().chain([&artifact]).map(|artifact| artifact.whole_size()).sum())?;
        let mut upload =
            Upload { version: Some(entry.version.clone()), signature: entry.signature.clone(), ..Upload::default() };
        blocking(move || {
            let stored = artifact.bytes()?;
            match kind {
                Kind::Flow => {
                    upload.flow = serde_json::from_slice::<FlowsFile<_>>(&stored).map_err(Error::input)?.flows.pop()
                }
                Kind::Rule if is_package(&stored) => upload.package = Some(BASE64_STANDARD.encode(stored)),
                Kind::Rule => upload.source = Some(read_source(&stored)?),
            }
            for package in packages {
                upload.packages.insert(package.digest.clone(), BASE64_STANDARD.encode(package.bytes()?));
            }
            Ok(upload)
        })
        .await
    }
}
