//! A Rego project as OPA's users keep it: modules and data files, in folders or bundles.

mod data;
mod files;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;

use pointsman_sandbox::Module;
use serde::Deserialize;
use serde::de::IgnoredAny;
use wildmatch::WildMatch;

use crate::{Bounds, Error, Files, Limits, RuleKind, Source};
use data::Data;
use files::{File, Kind};

/// There is a limit because each pattern is held against every module's path.
const MOST_WILD_PATTERNS: usize = 256;
const LONGEST_WILD_PATTERN: usize = 256;

/// A bundle's `.manifest`, as far as it changes what the modules mean.
#[derive(Default, Deserialize)]
struct Manifest {
    rego_version: Option<u8>,
    #[serde(default)]
    file_rego_versions: BTreeMap<String, u8>,
    /// Rules that `opa build -t wasm` has compiled, and cut out of the modules.
    #[serde(default)]
    wasm: Vec<IgnoredAny>,
    /// The entries of `file_rego_versions` that have a wildcard.
    #[serde(skip)]
    wild: Vec<(WildMatch, u8)>,
}

impl Manifest {
    fn is_v0(&self, file: &File) -> Option<bool> {
        let path = file.path.join("/");
        let named =
            [format!("/{path}"), path.clone()].iter().find_map(|name| self.file_rego_versions.get(name).copied());
        let matched = || self.wild.iter().find(|(pattern, _)| pattern.matches(&path)).map(|(_, version)| *version);
        named.or_else(matched).or(self.rego_version).map(|version| version == 0)
    }
}

/// Whether these paths are more than Rego modules alone: a folder, a bundle, or modules with data files.
pub(crate) fn is_project(files: &Files, paths: &[&Path]) -> bool {
    let has_data = paths.iter().any(|path| matches!(Kind::of(path), Some(Kind::Json | Kind::Yaml)));
    let has_modules = paths.iter().any(|path| RuleKind::Rego.names(path));
    has_data && has_modules || paths.iter().any(|path| files.is_folder(path) || RuleKind::Bundle.names(path))
}

pub(crate) fn read(given: &Files, paths: &[&Path], bounds: &Bounds, limits: &Limits) -> Result<Source, Error> {
    let mut outsider = None;
    let mut modules = BTreeMap::new();
    let mut data_files = Vec::new();
    let mut room = limits.project;
    for path in paths {
        let files = files::read(given, path, bounds, &mut room, limits)?;
        let manifest = files.iter().find(|file| file.kind == Kind::Manifest).map(read_manifest).transpose()?;
        // A bundle has only the data that is named so. OPA reads a plain folder's other files too.
        let takes_any_name = manifest.is_none() && !RuleKind::Bundle.names(path);
        for file in files {
            match file.kind {
                Kind::Manifest => {}
                Kind::Module => {
                    limits.on_source().check(format_args!("`{}`", file.name), file.bytes.len())?;
                    let v0 = manifest.as_ref().and_then(|manifest| manifest.is_v0(&file));
                    modules.insert(file.name.clone(), Module { v0, ..Module::new(&file.name, file.text()?) });
                    outsider = outsider.or(file.outsider);
                }
                _ if file.is_named_data() || given.is_file(path) && !RuleKind::Bundle.names(path) => {
                    data_files.push((false, file))
                }
                _ if takes_any_name => data_files.push((true, file)),
                _ => {}
            }
        }
    }
    if modules.is_empty() {
        return Err(Error::input(format!("`{}` has no `.rego` file", paths[0].display())));
    }
    data_files.sort_by_key(|(is_in_doubt, _)| *is_in_doubt);
    let mut data = Data::default();
    for (is_in_doubt, file) in &data_files {
        if *is_in_doubt { data.offer(file, limits) } else { data.add(file, limits) }?;
    }
    let source = Source::of_project(modules.into_values().collect(), data.finish()?);
    Ok(source.with_outsider(outsider.or_else(|| data_files.into_iter().find_map(|(_, file)| file.outsider))))
}

fn read_manifest(file: &File) -> Result<Manifest, Error> {
    let text = file.text()?;
    if text.trim().is_empty() {
        return Ok(Manifest::default());
    }
    let refuse = |why: &dyn std::fmt::Display| Error::input(format!("`{}`: {why}", file.name));
    let mut manifest: Manifest = serde_json::from_str(text).map_err(|why| refuse(&why))?;
    if !manifest.wasm.is_empty() {
        return Err(refuse(&"this bundle has lost the source of its rules; build it without `-t wasm`"));
    }
    for (pattern, version) in manifest.file_rego_versions.iter().filter(|(pattern, _)| pattern.contains(['*', '?'])) {
        if pattern.len() > LONGEST_WILD_PATTERN || manifest.wild.len() == MOST_WILD_PATTERNS {
            return Err(refuse(&format_args!(
                "`file_rego_versions` may have {MOST_WILD_PATTERNS} patterns, of {LONGEST_WILD_PATTERN} bytes each"
            )));
        }
        manifest.wild.push((WildMatch::new(pattern.trim_start_matches('/')), *version));
    }
    Ok(manifest)
}
