//! One file of a folder, with all else there that belongs to it.

use std::path::{Path, PathBuf};

use pointsman_base::{Error, files};
use pointsman_hooks::Compiler;
use pointsman_rules::testing::{RuleSuite, tests_beside};
use pointsman_rules::{Files, ReadOptions, RuleKind, Sandbox};
use pointsman_runner::RULES_FOLDER;

use crate::fields::schema_beside;
use crate::{Draft, Workbench};

impl Draft {
    /// Copies a file into memory with its imports, its schema and its tests, as far as they lie in `folder`. It may have
    /// mistakes. A file of records comes with the rules that it ran with. `folder` has no link in its path.
    pub fn in_folder(folder: &Path, name: &Path, sandbox: &Sandbox, compiler: &Compiler) -> Result<Self, Error> {
        let (files, path) = (Files::on_disk(), folder.join(name));
        files.open(&path)?;
        let test = tests_beside(&files, &path).into_iter().next().filter(|_| RuleKind::of(&path).is_some());
        let (modules, options) = test.and_then(|test| RuleSuite::reading(&files, &test).ok()).unwrap_or_default();
        let policy = modules.is_empty().then(|| policy_around(&path, &options, sandbox)).flatten();
        let paths = [policy.unwrap_or(path.clone())].into_iter().chain(modules).collect();
        let draft = Self { files, paths, options, ..Self::default() };

        let bench = Workbench::with_compiler(sandbox, &draft.files, compiler.clone());
        let mut beside = Vec::from_iter(schema_beside(&draft.files, &path));
        if files::has_extension(&path, &["jsonl", "ndjson"]) {
            beside = draft.files.list(&path.with_file_name(RULES_FOLDER)).unwrap_or_default();
        } else if !RuleKind::Table.names(&path) {
            _ = draft.read_itself(&bench);
        }
        draft.read_tests(&bench);
        beside.iter().chain(&draft.options.scope_schema).for_each(|file| _ = draft.files.open(file));

        let is_within =
            |path: &Path| path.starts_with(folder) && path.canonicalize().is_ok_and(|real| real.starts_with(folder));
        let snapshot = draft.files.snapshot(&[folder.to_owned()], is_within)?;
        let named = |paths: &[PathBuf]| {
            Vec::from_iter(paths.iter().filter(|own| is_within(own)).map(|own| snapshot.name_of(own)))
        };
        let options = ReadOptions { scope_schema: named(&draft.options.scope_schema), ..draft.options.clone() };
        Ok(Self { paths: named(&draft.paths), options, files: snapshot.files, ..Self::default() })
    }
}

/// The folder of a Rego module, if that is one policy: it has data, or the module compiles only with the others there.
fn policy_around(module: &Path, options: &ReadOptions, sandbox: &Sandbox) -> Option<PathBuf> {
    let (files, folder) = (Files::on_disk(), module.parent().filter(|_| RuleKind::Rego.names(module))?);
    let compiles =
        |path: &Path| sandbox.read(&files, &[path], options).and_then(|code| sandbox.load_code(&code)).is_ok();
    let is_data = |file: &Path| files::stem(file) == "data" && files::has_extension(file, &["json", "yaml", "yml"]);
    let needs_others = files.walk(folder, false, is_data).next().is_some() || !compiles(module) && compiles(folder);
    needs_others.then(|| folder.to_owned())
}
