//! Merges a project's data files into one document, each at the path of its folder.

use pointsman_base::json;

use super::files::{File, Kind};
use super::tree::{Members, Tree};
use crate::{Error, Limits};
use pointsman_sandbox::{Project, UnusableData};

const MOST_LEVELS: usize = 128;

#[derive(Default)]
pub(super) struct Data {
    merged: Members,
    unusable: Vec<UnusableData>,
    /// The size of the JSON so far, which YAML's aliases can make far more than that of the files.
    bytes: usize,
}

impl Data {
    pub(super) fn add(&mut self, file: &File, limits: &Limits) -> Result<(), Error> {
        let value = self.parse(file, limits)?;
        self.check_size(limits)?;
        self.merge(file, value).map_err(|why| Error::input(format!("`{}` {why}", file.name)))
    }

    /// Adds a file that may be a sample and not data at all. If it cannot be used, only reading its place is an error.
    pub(super) fn offer(&mut self, file: &File, limits: &Limits) -> Result<(), Error> {
        let folder = folder(file);
        let name = file.path.join("/");
        let (keys, why) = match self.parse(file, limits) {
            // No folder with such a file at its top has ever been read by OPA as plain data.
            Ok(value) if folder.is_empty() && value.members().is_none() => return Ok(()),
            Ok(value) => {
                let keys = value.members().map(|members| members.keys().cloned().collect::<Vec<_>>());
                match self.merge(file, value) {
                    Ok(()) => return self.check_size(limits),
                    Err(why) => (keys, format!("`{name}` {why}")),
                }
            }
            Err(why) => (None, why.message.replace(&file.name, &name)),
        };
        let why = format!("{why}. If that file is not data, move it, or add an empty `.manifest` to the folder");
        let paths = keys.map_or_else(
            || vec![folder.to_vec()],
            |keys| keys.into_iter().map(|key| [folder, &[key]].concat()).collect(),
        );
        self.unusable.extend(paths.into_iter().map(|path| UnusableData { path, why: why.clone() }));
        Ok(())
    }

    pub(super) fn finish(self) -> Result<Project, Error> {
        let data = (!self.merged.is_empty()).then(|| serde_json::to_string(&self.merged)).transpose();
        Ok(Project { data: data.map_err(|why| Error::input(why.to_string()))?, unusable: self.unusable })
    }

    fn check_size(&self, limits: &Limits) -> Result<(), Error> {
        limits.on_project().check("the project's data", self.bytes)
    }

    fn parse(&mut self, file: &File, limits: &Limits) -> Result<Tree, Error> {
        let json = match file.kind {
            Kind::Yaml => &pointsman_contract::yaml::only_to_json(file.text()?, limits.project)
                .map_err(|why| Error::input(format!("`{}`, {why}", file.name)))?,
            _ => file.text()?,
        };
        self.bytes += json.len();
        json::make_room_for(json.as_bytes())?;
        if json::nests_deeper_than(MOST_LEVELS, json) {
            return Err(Error::input(format!("`{}` nests deeper than {MOST_LEVELS} levels", file.name)));
        }
        Tree::parse(json).map_err(|why| Error::input(format!("`{}` is not JSON: {why}", file.name)))
    }

    /// Merges a file's value into the data. On a fault, nothing is changed.
    fn merge(&mut self, file: &File, value: Tree) -> Result<(), Fault> {
        let nested = |value, name: &String| Tree::Object(Members::from_iter([(name.clone(), value)]));
        let members = match folder(file).iter().rev().fold(value, nested) {
            Tree::Object(members) => members,
            // An empty YAML file.
            empty if empty.is_null() => return Ok(()),
            _ => return Err(Fault::NoObject),
        };
        conflict(&self.merged, &members).map_or(Ok(()), |path| Err(Fault::Conflict(path)))?;
        merge(&mut self.merged, members);
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("is at the top of the project, so it must hold an object")]
    NoObject,
    #[error("gives `data.{0}` a value, and another file gives it a different one")]
    Conflict(String),
}

fn folder(file: &File) -> &[String] {
    file.path.split_last().map_or(&[], |(_, folder)| folder)
}

fn conflict(old: &Members, new: &Members) -> Option<String> {
    new.iter().find_map(|(name, value)| match (old.get(name)?, value) {
        (Tree::Object(old), Tree::Object(new)) => Some(format!("{name}.{}", conflict(old, new)?)),
        (old, new) => (old != new).then(|| name.clone()),
    })
}

fn merge(old: &mut Members, new: Members) {
    for (name, value) in new {
        match (old.get_mut(&name), value) {
            (Some(Tree::Object(old)), Tree::Object(new)) => merge(old, new),
            (_, value) => _ = old.insert(name, value),
        }
    }
}
