//! The folder beside a file of records, which holds their flows and packages once, each named by its digest.

use std::io::Write;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, ErrorKind, files, json};
use pointsman_flow::{Flow, RuleBody};
use pointsman_rules::{Files, Limits, Rule, digest_of};
use serde::{Deserialize, Serialize};

use super::format::FORMAT;

/// The folder beside a file of records that has the rules which they ran with.
pub const RULES_FOLDER: &str = "pointsman-rules";
/// Stands for the engine of a run whose hosts had different ones. No replay could give its fuel.
#[cfg(feature = "live")]
pub(crate) const SEVERAL_ENGINES: &str = "several";

/// A function that gives a package, for a flow's id and the name in one of its `wasm` nodes.
pub type Packages<'a> = &'a mut dyn FnMut(&str, &str) -> Result<Vec<u8>, Error>;

/// What many runs have in common.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setup {
    format: u64,
    /// Runs on the same engine use the same fuel.
    pub engine: String,
    /// The limits on each rule.
    pub limits: Limits,
    /// The flow that ran, and then the others. They have no credentials, and name packages by digest.
    pub flows: Vec<Flow>,
}

impl Setup {
    /// The setup of runs of these flows.
    pub fn new(flows: &[Flow], limits: Limits, engine: String) -> Self {
        Self { format: FORMAT, engine, limits, flows: flows.iter().map(Flow::without_credentials).collect() }
    }

    /// Reads one as it is stored.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        match json::parse::<Self>(files::text(bytes, "it")?)? {
            Self { format, .. } if format != FORMAT => {
                Err(Error::input(format!("format {format} needs a newer Pointsman")))
            }
            setup => Ok(setup),
        }
    }

    /// The digests of the packages and sources that its flows name.
    pub fn named_rules(&self) -> impl Iterator<Item = &str> {
        self.flows.iter().flat_map(Flow::named_rules)
    }

    /// Each rule, after the ids of its flow and its node.
    pub fn rules(&mut self) -> impl Iterator<Item = (&str, String, &mut RuleBody)> {
        self.flows.iter_mut().flat_map(|flow| {
            let id = flow.uuid.as_str();
            flow.nodes.iter_mut().filter_map(move |node| Some((id, node.uuid.clone(), node.rule_mut()?)))
        })
    }
}

/// Flows and packages, by digest.
#[derive(Debug, Clone)]
pub struct Archive {
    files: Files,
    folder: PathBuf,
}

impl Archive {
    /// The archive that belongs to this file of records on the disk.
    pub fn beside(records: &Path) -> Self {
        Self::among(&Files::on_disk(), records)
    }

    /// The archive that belongs to a file of records among any files.
    pub fn among(files: &Files, records: &Path) -> Self {
        Self { files: files.clone(), folder: records.with_file_name(RULES_FOLDER) }
    }

    /// Where the setup with this digest lies, or else the package.
    pub fn place_of(&self, digest: &str, is_setup: bool) -> Result<PathBuf, Error> {
        let path = self.path(digest, if is_setup { "json" } else { "wasm" });
        path.ok_or_else(|| Error::input(format!("`{digest}` is no digest")))
    }

    /// The path of a file in the archive, if the digest is well formed. A record is not trusted to name a path.
    fn path(&self, digest: &str, extension: &str) -> Option<PathBuf> {
        let hex = digest.strip_prefix("sha256:");
        let hex = hex.filter(|hex| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        Some(self.folder.join(format!("{hex}.{extension}")))
    }

    /// Stores a setup and the packages that it lacks, and returns the setup's digest.
    /// `rule` is given a node's number.
    pub(crate) fn keep<'a>(
        &self,
        mut setup: Setup,
        rule: impl Fn(usize) -> Option<&'a Rule>,
        packages: Packages,
    ) -> Result<String, Error> {
        let nodes = setup.flows.iter_mut().flat_map(|flow| std::iter::repeat(&flow.uuid).zip(&mut flow.nodes));
        for (number, (flow, node)) in nodes.enumerate() {
            let Some(body) = node.rule_mut().filter(|body| body.names_package()) else { continue };
            let Some(digest) = rule(number).map(Rule::digest) else { continue };
            // A record must have the very bytes that run.
            if !self.path(digest, "wasm").is_some_and(|path| path.exists())
                && self.put(&packages(flow, &body.logic_rule)?, "wasm")? != digest
            {
                let why = format!("`{}` has changed since it was loaded, so it cannot be recorded", body.logic_rule);
                return Err(Error::of(ErrorKind::Conflict, why));
            }
            digest.clone_into(&mut body.logic_rule);
        }
        self.put(&serde_json::to_vec(&setup).map_err(Error::input)?, "json")
    }

    /// Stores a setup as `json` or a package as `wasm`, and returns its digest.
    pub fn put(&self, bytes: &[u8], extension: &str) -> Result<String, Error> {
        let digest = digest_of(bytes);
        let size = bytes.len() as u64;
        let write = |path: PathBuf| -> std::io::Result<()> {
            std::fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            // Every later record counts on it.
            file.write_all(bytes).and_then(|()| file.as_file().sync_all())?;
            Ok(file.persist(path).map(drop)?)
        };
        let lacking =
            self.path(&digest, extension).filter(|path| !path.metadata().is_ok_and(|kept| kept.len() == size));
        let written = lacking.map_or(Ok(()), write);
        written
            .map(|()| digest)
            .map_err(|why| Error::unavailable(format!("cannot keep rules in `{}`: {why}", self.folder.display())))
    }

    fn get(&self, digest: &str, extension: &str) -> Result<Vec<u8>, Error> {
        let path = self.place_of(digest, extension == "json")?;
        let bytes = self.files.read(&path, files::DOCUMENT);
        let bytes = bytes.map_err(|why| {
            Error::of(why.kind, format!("{why}; keep the folder `{RULES_FOLDER}` beside the records"))
        })?;
        // Being on one line, a setup can gain only these from an editor or from git.
        let bytes = match extension {
            "json" => files::bytes_without_mark(&bytes).trim_ascii_end().to_vec(),
            _ => bytes,
        };
        let altered =
            || Error::input(format!("`{}` was altered: it no longer has the digest in its name", path.display()));
        if digest_of(&bytes) == digest { Ok(bytes) } else { Err(altered()) }
    }

    /// The setup that a record names.
    pub fn setup(&self, digest: &str) -> Result<Setup, Error> {
        Setup::parse(&self.get(digest, "json")?).map_err(|why| why.about(format!("the rules `{digest}`")))
    }

    /// The package that a setup names. Source that was pushed to a registry is kept in its place, as JSON.
    pub fn package(&self, digest: &str) -> Result<Vec<u8>, Error> {
        self.get(digest, "wasm")
    }
}
