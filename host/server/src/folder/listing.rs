//! What a folder has that the studio can open.

use std::collections::BTreeMap;
use std::path::Path;

use pointsman_base::{Error, files, json};
use pointsman_rules::{Files, RuleKind, table};
use serde::Serialize;
use serde::de::IgnoredAny;
use utoipa::ToSchema;

use super::place::Folder;

const MOST_ENTRIES: usize = 2_000;

/// The rules, flows and past decisions in a folder.
#[derive(Serialize, ToSchema)]
pub(crate) struct FolderListing {
    /// The first 2,000, in the order of their paths.
    entries: Vec<FolderEntry>,
    /// This is false if there are more.
    complete: bool,
}

/// One file.
#[derive(Serialize, ToSchema)]
struct FolderEntry {
    /// Its path from the folder.
    path: String,
    kind: Holding,
    /// When it was last written, in RFC 3339.
    changed_at: Option<String>,
}

/// What a file holds. `data` is a spreadsheet that is no table, or lines of JSON such as records.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Holding {
    Rule,
    Flow,
    Data,
}

fn holding(path: &Path) -> Option<Holding> {
    let (files, name) = (Files::on_disk(), path.file_name()?.to_str()?);
    let is_a_flow = || {
        let outline: BTreeMap<String, IgnoredAny> = json::parse(&files.read_text(path, files::DOCUMENT).ok()?).ok()?;
        ["nodes", "view_flow"].iter().any(|key| outline.contains_key(*key)).then_some(Holding::Flow)
    };
    match RuleKind::of(path) {
        // Excel keeps a file with `~$` before its name beside each workbook that is open.
        _ if name.starts_with(['.', '~']) || name.ends_with("_test.rego") || name.ends_with(".d.ts") => None,
        Some(RuleKind::Table) if !table::is_meant_as_one(&files, path) => Some(Holding::Data),
        Some(_) => Some(Holding::Rule),
        None if files::has_extension(path, &["jsonl", "ndjson"]) => Some(Holding::Data),
        None => files::has_extension(path, &["json"]).then(is_a_flow)?,
    }
}

impl Folder {
    pub(crate) fn list(&self) -> Result<FolderListing, Error> {
        self.path.read_dir().map_err(|why| files::cannot_read("the studio's folder", why))?;
        let entry = |path: &Path| {
            let name = path.strip_prefix(&self.path).ok().filter(|name| self.place_of(name).is_ok())?;
            let changed = path.metadata().and_then(|facts| facts.modified()).ok();
            let changed = changed.filter(|at| *at >= std::time::UNIX_EPOCH);
            Some(FolderEntry {
                path: name.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"),
                kind: holding(path)?,
                changed_at: changed.map(|at| humantime::format_rfc3339_seconds(at).to_string()),
            })
        };
        let mut all = Files::on_disk().walk(&self.path, false, |_| true).filter_map(|path| entry(&path.ok()?));
        Ok(FolderListing { entries: all.by_ref().take(MOST_ENTRIES).collect(), complete: all.next().is_none() })
    }
}
