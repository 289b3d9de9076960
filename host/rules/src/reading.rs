//! The one place where files become a rule's code, whichever door they came by.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pointsman_base::{Finding, Setting, files, json};
use pointsman_contract::source::Mentions;
use pointsman_tables::{Table, Workbook};
use serde::{Deserialize, Serialize};

use crate::imports::{Importable, path_for_guest};
use crate::schema::{Binding, Fitted};
use crate::{
    Bounds, Error, ErrorKind, Files, Hit, Language, Limits, Rule, RuleCode, RuleKind, Sandbox, Schema, Source, project,
    schema, table,
};

/// How a rule's files are to be read. A package has the options that it was built with, and takes no others.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// The Rego rule that gives the result, as `next` or `data.pkg.next`. The default is `tags`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// Whether a Rego builtin that fails is an error. Otherwise its result is undefined.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub strict: bool,
    /// Whether Rego is read in its older syntax.
    #[serde(alias = "v0Compatible", skip_serializing_if = "std::ops::Not::not")]
    pub v0_compatible: bool,
    /// Whether the `first` row of a table that fits decides, or `all` that do. By default the table says.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, pattern = "^(first|all)$"))]
    pub hit: Option<Hit>,
    /// The file of the scope's JSON Schema, and then any files that its `$ref`s lead to.
    #[serde(alias = "scopeSchema", deserialize_with = "json::one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub scope_schema: Vec<PathBuf>,
}

impl ReadOptions {
    /// Fails if any option is given, since what was built already cannot take it.
    pub fn check_none(&self, limits: &Limits) -> Result<(), Error> {
        let options = [
            (self.result.is_some(), Setting::RegoResult),
            (self.strict, Setting::StrictBuiltins),
            (self.v0_compatible, Setting::OlderRego),
            (self.hit.is_some(), Setting::HitPolicy),
            (!self.scope_schema.is_empty(), Setting::ScopeSchema),
        ];
        options.into_iter().find(|(is_given, _)| *is_given).map_or(Ok(()), |(_, setting)| {
            Err(Error::input(format!("{} is fixed when a package is built", limits.name_of(setting))))
        })
    }

    /// Reads the scope's schema, if there is one.
    pub fn schema(&self, files: &Files) -> Result<Option<Schema>, Error> {
        (!self.scope_schema.is_empty()).then(|| Schema::read_from(files, &self.scope_schema)).transpose()
    }
}

impl Rule {
    /// Loads a rule of any [kind](RuleKind) from the disk, or a folder of Rego, with the default options.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Sandbox::new()?.load_file(path)
    }
}

impl Sandbox {
    /// Loads a rule of any [kind](RuleKind) from the disk, or a folder of Rego.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Rule, Error> {
        self.load_code(&self.read(&Files::on_disk(), &[path], &ReadOptions::default())?)
    }

    /// Reads a rule of any [kind](RuleKind). `paths` names one file, or for Rego any modules, folders and bundles.
    ///
    /// On the disk, an import can name any source or JSON file, though one from outside the rule's project cannot be
    /// [packaged](Self::package). Give source that you do not trust as [files in memory](Files::in_memory).
    pub fn read(&self, files: &Files, paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<RuleCode, Error> {
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        let (first, others) = paths.split_first().ok_or_else(|| Error::input("a rule needs a file"))?;
        if options.hit.is_some() && !matches!(RuleKind::of(first), Some(RuleKind::Table | RuleKind::Package)) {
            return Err(Error::input("only a table has a hit policy"));
        }
        let source = if project::is_project(files, &paths) {
            project::read(
                files,
                &paths,
                &Bounds::around(files, &paths, &self.options().readable_folders),
                self.limits(),
            )?
        } else {
            let kind = kind_of(files, first)?;
            for other in others {
                if [kind, kind_of(files, other)?] != [RuleKind::Rego; 2] {
                    let why = "only Rego files can be given together, and JavaScript imports what it needs";
                    return Err(Error::input(format!("{} is one file too many: {why}", files::name(other))));
                }
            }
            let name = |path: &Path| path.display().to_string();
            let text = |path: &Path| files.read_text(path, kind.size_limit(self.limits()));
            match kind {
                RuleKind::Package => {
                    options.check_none(self.limits())?;
                    return files.read(first, kind.size_limit(self.limits())).map(RuleCode::Package);
                }
                RuleKind::Table => {
                    let source = table::source_of(&name(first), &table::read(files, first, self.limits())?);
                    options.hit.into_iter().try_fold(source, Source::hit)?
                }
                RuleKind::JavaScript | RuleKind::TypeScript => {
                    // A file that is given alone has nothing to import, which is the better message for one that tries.
                    let around = (files.is_on_disk() || files.iter().nth(1).is_some()).then_some((files, *first));
                    self.link(Source::new(Language::JavaScript, &name(first), &text(first)?), around)?
                }
                RuleKind::Rego | RuleKind::Bundle => {
                    let add = |source: Source, path: &&Path| Ok::<_, Error>(source.module(&name(path), &text(path)?));
                    others.iter().try_fold(Source::new(Language::Rego, &name(first), &text(first)?), add)?
                }
            }
        };
        let source = source.result(options.result.as_deref().unwrap_or_default());
        let source = source.strict(options.strict).v0_compatible(options.v0_compatible);
        match options.schema(files)? {
            Some(schema) => self.with_schema(source, &schema).map(RuleCode::Source),
            None => Ok(RuleCode::Source(source)),
        }
    }

    /// Reads a table's file as its rows and cells, for whatever proves things about it.
    pub fn read_decisions(&self, files: &Files, path: &Path, hit: Option<Hit>) -> Result<Table, Error> {
        Ok(table::read(files, path, self.limits())?.with_hit(hit))
    }

    /// Reads the source of a rule on the disk, with no options. It is an error for a package.
    pub fn read_source(&self, paths: &[impl AsRef<Path>]) -> Result<Source, Error> {
        source_in(self.read(&Files::on_disk(), paths, &ReadOptions::default())?)
    }

    /// Reads a decision table that is no file: a workbook if `name` ends in `.xlsx`, and else delimited text.
    pub fn read_table(&self, name: &str, bytes: &[u8]) -> Result<Source, Error> {
        Ok(table::source_of(name, &Table::read(name, bytes, self.limits().on_project())?))
    }

    /// Opens a table's file for editing: a workbook if `name` ends in `.xlsx`, and else delimited text.
    pub fn open_workbook(&self, name: &str, bytes: &[u8]) -> Result<Workbook, Error> {
        Workbook::open(name, bytes, self.limits().on_project())
    }

    /// The same rule, for scopes that fit a schema. It fails if the rule reads a member that the schema lacks.
    ///
    /// Each call is then refused with [`ErrorKind::Input`] unless the members that the rule reads fit the schema.
    pub fn with_schema(&self, mut source: Source, schema: &Schema) -> Result<Source, Error> {
        let (lacks, shape) = match table::in_source(&source) {
            Some(table) => {
                let fitted = Fitted::new(table, schema, &[], Binding::Built);
                source = source.with_table(fitted.table.to_stored(), fitted.table.sheets());
                (fitted.lacks(schema, &source.parts()[0].name), schema::shape_for(schema, &[], fitted.paths()))
            }
            None => {
                // A mistake in the source is the better message.
                self.compile(&source)?;
                let mentions = self.mentions(&source)?;
                (
                    schema::unknown_members(schema, &[], &HashSet::new(), &source, &mentions)?,
                    schema::shape_of(schema, &mentions),
                )
            }
        };
        match &lacks[..] {
            [] => Ok(source.with_scope(Some(shape?))),
            [Finding { message, place, .. }] if place.line.is_some() => {
                Err(Error::of(ErrorKind::Compile, message).at(place.clone()))
            }
            _ => Err(Error::listing(ErrorKind::Compile, lacks)),
        }
    }

    /// What a source shows that it reads of its scope.
    pub fn mentions(&self, source: &Source) -> Result<Mentions, Error> {
        let mentions = self.executor().mentions(&self.link(source.clone(), None)?)?;
        mentions.ok_or_else(|| Error::of(ErrorKind::Compile, "what the rule reads cannot be worked out"))
    }

    /// Follows a module's imports from its place among some files. With no such place, every import is refused.
    fn link(&self, source: Source, around: Option<(&Files, &Path)>) -> Result<Source, Error> {
        let Some(first) = source.parts().first().filter(|_| source.may_be_a_module() && !source.is_linked()) else {
            return Ok(source);
        };
        self.check_size(&source)?;
        let Some((files, path)) = around else { return Ok(self.executor().link(first, None)?.unwrap_or(source)) };
        let path = files.real_path(path).or_else(|| std::path::absolute(path).ok()).unwrap_or_default();
        let bounds = Bounds::around(files, &[&path], &self.options().readable_folders);
        let importable = Arc::new(Importable::new(files, self.limits(), bounds));
        let Some(linked) = self.executor().link(first, Some((&path_for_guest(&path), importable.clone())))? else {
            return Ok(source);
        };
        let outsider = importable.outsider_among(linked.parts());
        Ok(linked.with_outsider(outsider))
    }
}

fn source_in(code: RuleCode) -> Result<Source, Error> {
    match code {
        RuleCode::Source(source) => Ok(source),
        RuleCode::Package(_) => Err(Error::input("it is a package, and not a rule's source")),
    }
}

fn kind_of(files: &Files, path: &Path) -> Result<RuleKind, Error> {
    if let Some(kind) = RuleKind::of(path) {
        return Ok(kind);
    }
    // A folder whose name is mistyped is missing, and not of the wrong kind.
    files.open(path)?;
    let extensions = RuleKind::extensions_in_words();
    Err(Error::input(format!(
        "{} is not a rule, which is a folder of Rego or a file that ends in {extensions}",
        files::name(path)
    )))
}
