//! A Rego project as OPA's users keep it: modules and data files, in folders or bundles.

mod data;
mod files;
mod tree;

use std::collections::BTreeMap;
use std::path::Path;

use pointsman_base::Setting;
use serde::Deserialize;
use serde::de::IgnoredAny;
use wildmatch::WildMatch;

pub(crate) use files::{is_bundle, modules_in};

use crate::limits::check_size;
use crate::source::Module;
use crate::{Error, Language, Limits, Source};
use data::Data;
use files::{File, Kind};

/// A bundle's `.manifest`, as far as it changes what the modules mean.
#[derive(Default, Deserialize)]
struct Manifest {
    rego_version: Option<u8>,
    #[serde(default)]
    file_rego_versions: BTreeMap<String, u8>,
    /// Rules that `opa build -t wasm` has compiled, and cut out of the modules.
    #[serde(default)]
    wasm: Vec<IgnoredAny>,
}

impl Manifest {
    fn is_v0(&self, file: &File) -> Option<bool> {
        let path = file.path.join("/");
        let mut versions = self.file_rego_versions.iter();
        let own = versions.find(|(pattern, _)| WildMatch::new(pattern.trim_start_matches('/')).matches(&path));
        own.map(|(_, version)| *version).or(self.rego_version).map(|version| version == 0)
    }
}

pub(crate) fn is_project(paths: &[&Path]) -> bool {
    let has_data = paths.iter().any(|path| matches!(Kind::of(path), Some(Kind::Json | Kind::Yaml)));
    let has_modules = paths.iter().any(|path| Language::of_path(path) == Some(Language::Rego));
    has_data && has_modules || paths.iter().any(|path| path.is_dir() || is_bundle(path))
}

pub(crate) fn read(paths: &[&Path], limits: &Limits) -> Result<Source, Error> {
    let mut modules = BTreeMap::new();
    let mut data_files = Vec::new();
    let mut room = limits.project;
    for path in paths {
        let files = files::read(path, &mut room, limits)?;
        let manifest = files.iter().find(|file| file.kind == Kind::Manifest).map(read_manifest).transpose()?;
        // A bundle has only the data that is named so. OPA reads a plain folder's other files too.
        let takes_any_name = manifest.is_none() && !is_bundle(path);
        for file in files {
            match file.kind {
                Kind::Manifest => {}
                Kind::Module => {
                    check_size(&format!("`{}`", file.name), file.bytes.len(), limits.source, Setting::SourceSize)?;
                    let v0 = manifest.as_ref().and_then(|manifest| manifest.is_v0(&file));
                    modules.insert(file.name.clone(), Module { v0, ..Module::new(&file.name, file.text()?) });
                }
                _ if file.is_named_data() || path.is_file() && !is_bundle(path) => data_files.push((false, file)),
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
    Ok(Source::of_project(modules.into_values().collect(), data.finish()?))
}

fn read_manifest(file: &File) -> Result<Manifest, Error> {
    let text = file.text()?;
    if text.trim().is_empty() {
        return Ok(Manifest::default());
    }
    let refuse = |why: &dyn std::fmt::Display| Error::input(format!("`{}`: {why}", file.name));
    let manifest: Manifest = serde_json::from_str(text).map_err(|why| refuse(&why))?;
    if !manifest.wasm.is_empty() {
        return Err(refuse(&"this bundle has lost the source of its rules; build it without `-t wasm`"));
    }
    Ok(manifest)
}
