//! A version as it travels to and from the registry.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_author::{Built, Draft, StoredFlow};
use pointsman_base::{Error, json};
use pointsman_flow::{Plan, mistakes};
use pointsman_hooks::{Canvas, Compiler};
use pointsman_rules::{Files, Manifest, Package, ReadOptions, RuleCode, Sandbox, SecretKey, Source, digest_of};
use pointsman_runner::FlowFiles;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use super::note::Note;
use super::parcel::{Contents, Parcel};
use crate::artifacts::{Artifact, FlowsFile};

const ONE_FORM: &str = "give `files`, or exactly one of `js`, `rego`, `source`, `package` and `flow`";

/// One version of a rule or a flow: its `files`, or one of `js`, `rego`, `source`, `package` and `flow`.
///
/// `files` may come with a signed `package` or `flow`, which must then be what they build.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    /// The default is a package's own version, or else one that is made from the content.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(pattern = r"^[A-Za-z0-9_.+-]{1,128}$", example = "1.0.0")]
    pub version: Option<String>,
    /// Stores it without making it live.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hold: bool,
    /// What has changed and why, for the audit trail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// A rule of any kind, a flow or a canvas, with its schema and its tests. The registry keeps these byte for byte.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Object, required = false)]
    files: Option<Files>,
    /// Which of the files is the rule or the flow. It may be left out if that is in no doubt.
    #[serde(default, deserialize_with = "json::one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    paths: Vec<PathBuf>,
    /// How the rule among the files is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    options: Option<ReadOptions>,
    /// Folders among the files whose entries compile the canvas, in place of the host's palette.
    #[serde(default, deserialize_with = "json::one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    palettes: Vec<PathBuf>,
    /// A JSON file among them that gives the topics of services, in place of the host's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = String, required = false)]
    services: Option<PathBuf>,
    /// A rule in JavaScript.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "input.total > 500 ? 'review' : 'ship'")]
    js: Option<String>,
    /// A rule in Rego, whose result is `tags`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    rego: Option<String>,
    /// A rule's modules, data and options, as the registry stores them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Object, required = false)]
    source: Option<Source>,
    /// A `.wasm` rule, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    package: Option<String>,
    /// A flow, or a canvas, which is compiled with the host's palette.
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

fn decode_package(what: &str, base64: &str) -> Result<Vec<u8>, Error> {
    let package = RuleCode::Package(Files::decode(what, base64)?);
    package.into_stored().map_err(|why| why.about(format!("`{}`", json::excerpt(what))))
}

/// A package, or a source exactly as it would be stored, so that it keeps its digest.
fn decode_rule(what: &str, base64: &str) -> Result<Vec<u8>, Error> {
    let bytes = Files::decode(what, base64)?;
    let is_stored =
        RuleCode::from_stored(bytes.clone()).and_then(RuleCode::into_stored).is_ok_and(|stored| stored == bytes);
    if is_stored { Ok(bytes) } else { decode_package(what, base64) }
}

/// Whether what was sent is what the files build. A package may have been given a manifest and a signature since.
fn is_built_from(sent: &Built, from_files: &Built, sandbox: &Sandbox) -> Result<bool, Error> {
    let (Built::Rule(sent), Built::Rule(own)) = (sent, from_files) else { return Ok(sent == from_files) };
    let Some(package) = Package::read(sent).ok().filter(|_| sent != own) else { return Ok(sent == own) };
    let Some(manifest) = package.manifest() else { return Ok(false) };
    let rebuilt = with_manifest(RuleCode::from_stored(own.clone())?, manifest, sandbox)?;
    // Another release of the command has another engine, so the sources are compared where both show one.
    let sources = Package::read(&rebuilt)?.source().zip(package.source());
    Ok(sources.map_or(rebuilt == package.with_manifest(manifest)?, |(own, sent)| own == sent))
}

fn with_manifest(code: RuleCode, manifest: &Manifest, sandbox: &Sandbox) -> Result<Vec<u8>, Error> {
    match code {
        RuleCode::Source(source) => sandbox.package(&source, manifest),
        RuleCode::Package(bytes) => Package::read(&bytes)?.with_manifest(manifest),
    }
}

/// Compiles the canvas in a stored upload, and gives an upload of the flow that it became. This blocks.
pub(crate) fn compile_stored(
    stored: &Artifact,
    name: &str,
    sandbox: &Sandbox,
    compiler: &Compiler,
) -> Result<Arc<Artifact>, Error> {
    let draft = Upload::of_artifact(stored)?.draft().ok_or_else(|| Error::input("it has no `files`"))?;
    Upload::of_built(draft.build(sandbox, compiler, Some(name))?)?.to_artifact()
}

impl Upload {
    /// An upload of an author's files.
    pub fn of_draft(Draft { files, paths, options, palettes, services }: Draft) -> Self {
        let options = Some(options).filter(|options| *options != ReadOptions::default());
        Self { files: Some(files), paths, options, palettes, services, ..Self::default() }
    }

    /// An upload of what runs, without the files that it was built from.
    pub fn of_built(built: Built) -> Result<Self, Error> {
        match built {
            Built::Rule(stored) => Ok(match RuleCode::from_stored(stored)? {
                RuleCode::Source(source) => Self { source: Some(source), ..Self::default() },
                RuleCode::Package(bytes) => Self { package: Some(BASE64_STANDARD.encode(bytes)), ..Self::default() },
            }),
            Built::Flow(flow, rules) => Ok(Self::of_flow(to_raw_value(&flow).map_err(Error::input)?, rules, None)),
        }
    }

    pub(super) fn of_flow(text: Box<RawValue>, rules: BTreeMap<String, Vec<u8>>, signature: Option<String>) -> Self {
        let packages = rules.into_iter().map(|(digest, bytes)| (digest, BASE64_STANDARD.encode(bytes))).collect();
        Self { flow: Some(text), packages, signature, ..Self::default() }
    }

    pub(super) fn of_artifact(stored: &Artifact) -> Result<Self, Error> {
        json::parse(pointsman_base::files::text(&stored.bytes()?, "the upload")?)
    }

    pub(super) fn to_artifact(&self) -> Result<Arc<Artifact>, Error> {
        Artifact::new(serde_json::to_vec(self).map_err(Error::input)?)
    }

    /// Its files and how they are read, if it has any.
    pub fn draft(&self) -> Option<Draft> {
        let Self { files, paths, options, palettes, services, .. } = self;
        let (paths, options, palettes, services) =
            (paths.clone(), options.clone().unwrap_or_default(), palettes.clone(), services.clone());
        Some(Draft { files: files.clone()?, paths, options, palettes, services })
    }

    /// The same upload, signed for this name. A rule's source is packaged for that, and a canvas compiled.
    pub fn signed(self, name: &str, key: &SecretKey, sandbox: &Sandbox, compiler: &Compiler) -> Result<Self, Error> {
        let contents = self.contents(name, self.build_files(name, sandbox, compiler)?, sandbox, compiler)?;
        let built = contents.built.clone();
        let version = Parcel::new(contents)?.entry.version;
        let mut signed = match built {
            Built::Rule(stored) => {
                let own = Package::read(&stored).ok().and_then(|package| package.manifest().cloned());
                let mut manifest = own.unwrap_or_else(|| Manifest::new(name, &version));
                // A host serves a package only under the name and the version that were signed.
                (manifest.name, manifest.version) = (name.to_owned(), version.clone());
                let package = with_manifest(RuleCode::from_stored(stored)?, &manifest, sandbox)?;
                Self::of_built(Built::Rule(Package::read(&package)?.signed(key)?))?
            }
            Built::Flow(flow, rules) => {
                let text = to_raw_value(&flow).map_err(Error::input)?;
                let signature = key.sign_flow(&version, &FlowsFile::new(vec![&text]).encode()?);
                Self::of_flow(text, rules, Some(BASE64_STANDARD.encode(signature)))
            }
        };
        (signed.version, signed.hold, signed.comment) = (Some(version), self.hold, self.comment);
        Ok(Self {
            files: self.files,
            paths: self.paths,
            options: self.options,
            palettes: self.palettes,
            services: self.services,
            ..signed
        })
    }

    /// Its rule as the registry stores it, if it was not sent as files.
    pub fn rule(&self, sandbox: &Sandbox) -> Result<Vec<u8>, Error> {
        let code = match (&self.js, &self.rego, &self.source, &self.package, &self.flow) {
            (Some(text), None, None, None, None) => RuleCode::Source(Source::javascript(text)),
            (None, Some(text), None, None, None) => RuleCode::Source(Source::rego(text)),
            (None, None, Some(source), None, None) => RuleCode::Source(source.clone()),
            (None, None, None, Some(package), None) => return decode_package("package", package),
            _ => return Err(Error::input(ONE_FORM)),
        };
        Built::stored_rule(code, sandbox)
    }

    /// Its flow with the packages that come with that, if it was not sent as files.
    pub fn stored_flow(&self) -> Result<StoredFlow, Error> {
        let text = self.flow.as_deref().filter(|_| !self.has_rule()).ok_or_else(|| Error::input(ONE_FORM))?;
        let rules = self.packages.iter().map(|(name, base64)| Ok((name.clone(), decode_rule(name, base64)?)));
        Ok(StoredFlow { text: text.get().to_owned(), rules: rules.collect::<Result<_, Error>>()? })
    }

    fn has_rule(&self) -> bool {
        self.js.is_some() || self.rego.is_some() || self.source.is_some() || self.package.is_some()
    }

    /// Whether it is the files of a canvas that only a host's palette can compile.
    pub(super) fn needs_a_palette(&self) -> bool {
        self.flow.is_none() && self.draft().is_some_and(|draft| draft.needs_a_palette())
    }

    /// Builds what its files hold. This blocks.
    pub(crate) fn build_files(
        &self,
        name: &str,
        sandbox: &Sandbox,
        compiler: &Compiler,
    ) -> Result<Option<Built>, Error> {
        self.draft().map(|draft| draft.build(sandbox, compiler, Some(name))).transpose()
    }

    /// Makes it ready to be stored by this person. `from_files` is what its files build. This blocks.
    pub(crate) fn open(
        &self,
        (name, who): (&str, Option<&str>),
        from_files: Option<Built>,
        sandbox: &Sandbox,
        compiler: &Compiler,
    ) -> Result<Parcel, Error> {
        let contents = self.contents(name, from_files, sandbox, compiler)?;
        let gaps = contents.built.vet_tables()?;
        let mut parcel = Parcel::new(contents)?;
        (parcel.entry.is_held, parcel.notes) = (self.hold, gaps.iter().map(ToString::to_string).collect());
        parcel.entry.pushed = Note::new(who, self.comment.as_deref())?;
        Ok(parcel)
    }

    fn contents<'a>(
        &'a self,
        name: &'a str,
        from_files: Option<Built>,
        sandbox: &Sandbox,
        compiler: &Compiler,
    ) -> Result<Contents<'a>, Error> {
        if self.flow.is_none() && (!self.packages.is_empty() || self.signature.is_some()) {
            return Err(Error::input("`packages` and `signature` go with `flow`; a package holds its own signature"));
        }
        let reads_files =
            !self.paths.is_empty() || self.options.is_some() || !self.palettes.is_empty() || self.services.is_some();
        if self.files.is_none() && reads_files {
            return Err(Error::input("`paths`, `options`, `palettes` and `services` go with `files`"));
        }
        let (built, draft) = match (self.sent(name, sandbox, compiler)?, from_files) {
            (Some(sent), None) => (sent, self.text_as_a_file(name)?),
            (None, Some(built)) => (built, self.draft()),
            // Whoever reads the files must be reading what runs.
            (Some(sent), Some(built)) if is_built_from(&sent, &built, sandbox)? => (sent, self.draft()),
            (Some(_), Some(_)) => {
                return Err(Error::input("its `files` do not build the rule or the flow that came with them"));
            }
            (None, None) => return Err(Error::input(ONE_FORM)),
        };
        let signature = self.signature.as_deref().map(|base64| Files::decode("signature", base64)).transpose()?;
        Ok(Contents {
            name,
            version: self.version.as_deref(),
            built,
            draft,
            signed: self.flow.as_deref().zip(signature),
        })
    }

    /// The rule or the flow that it has besides any files.
    pub(super) fn sent(&self, name: &str, sandbox: &Sandbox, compiler: &Compiler) -> Result<Option<Built>, Error> {
        if self.flow.is_none() {
            return self.has_rule().then(|| self.rule(sandbox).map(Built::Rule)).transpose();
        }
        let StoredFlow { text, rules } = self.stored_flow()?;
        let mut flows = FlowFiles::default();
        flows.add(&Files::default(), "flow".as_ref(), &text, compiler)?;
        for (named, bytes) in rules {
            if self.signature.is_some() && named != digest_of(&bytes) {
                return Err(Error::input("a signed flow must name the packages that come with it by their digests"));
            }
            flows.add_rule(&named, bytes);
        }
        // A host judges the rest of a flow as it loads it.
        let check = if Canvas::is_one(&text) { Plan::problems_within } else { mistakes };
        Built::of_flow(&flows, check, sandbox, Some(name)).map(Some)
    }

    /// A rule or a flow that was sent as text is kept as a file too, with the packages that it names by path.
    fn text_as_a_file(&self, name: &str) -> Result<Option<Draft>, Error> {
        let is_built = self.signature.is_some() || self.packages.keys().any(|named| named.starts_with("sha256:"));
        let (file, text) = match (&self.js, &self.rego, &self.flow) {
            (Some(text), ..) => ("rule.js".to_owned(), text.as_str()),
            (_, Some(text), _) => ("rule.rego".to_owned(), text.as_str()),
            (.., Some(flow)) if !is_built => (format!("{}.json", name.replace(['/', '\\'], "-")), flow.get()),
            _ => return Ok(None),
        };
        let mut files = Files::in_memory([(&file, text)])?;
        for (named, base64) in &self.packages {
            let bytes = Files::decode(named, base64)?;
            // A path that leads out of the flow's folder can name no file, and the package is stored by its digest anyway.
            if Files::can_name(named) {
                files = files.with(named, bytes)?;
            }
        }
        Ok(Some(Draft { files, paths: vec![file.into()], ..Draft::default() }))
    }
}
