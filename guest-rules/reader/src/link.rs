//! From a rule's first file to all its modules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use oxc_allocator::Allocator;
use oxc_span::SourceType;
use pointsman_contract::source::{Import, Linked, ModuleKind};
use serde::de::IgnoredAny;

use crate::bindings::pointsman::rule::files;
use crate::module::{Module, Syntax};
use crate::outline::{Outline, Request};
use crate::resolve::{Config, Resolver, Unresolved};
use crate::{Failure, order, typescript};

struct File {
    module: Module,
    outline: Outline,
    /// The file's path, unless its imports are not to be followed.
    path: Option<PathBuf>,
    config: Config,
    /// The modules of its `import` statements, in their order.
    imported: Vec<usize>,
    imports: BTreeMap<String, Import>,
    kind: ModuleKind,
    is_vendored: bool,
}

struct Linker<'a> {
    prefix: &'a str,
    folder: PathBuf,
    resolver: Resolver,
    files: Vec<File>,
    by_path: BTreeMap<PathBuf, usize>,
}

/// Follows a module's imports, and gives all the modules. A plain script gives `None`.
pub fn link(prefix: &str, name: &str, text: String, path: Option<String>) -> Result<Option<Vec<Module>>, Failure> {
    let path = path.map(PathBuf::from);
    let syntax = Syntax::of(Path::new(name)).unwrap_or(Syntax::JavaScript);
    let first = Module { name: format!("{prefix}{name}"), source: text, linked: None };
    if syntax == Syntax::JavaScript && !is_es(&first) {
        return Ok(None);
    }
    let resolver = Resolver::new();
    let config = path.as_deref().map_or(Ok(None), |path| resolver.config(path));
    let mut linker = Linker {
        prefix,
        folder: path.as_deref().and_then(Path::parent).unwrap_or(Path::new("/")).to_owned(),
        resolver,
        by_path: path.iter().map(|path| (path.clone(), 0)).collect(),
        files: vec![File::new(first, syntax, path, config, false)?],
    };
    let mut next = 0;
    while let Some(file) = linker.files.get_mut(next) {
        for request in std::mem::take(&mut file.outline.requests) {
            let import = linker.follow(next, &request)?;
            if let (Import::Module(index), false) = (&import, request.is_late) {
                linker.files[next].imported.push(*index);
            }
            linker.files[next].imports.entry(request.specifier).or_insert(import);
        }
        next += 1;
    }
    linker.check_names()?;
    let by_name: BTreeSet<_> = linker.files.iter().flat_map(File::imported_by_name).collect();
    let graph: Vec<_> = linker.files.iter().map(|file| (file.kind, &file.imported[..])).collect();
    let runs_first = order::runs_first(&graph);
    linker.files[0].module.linked.get_or_insert_default().runs_first = runs_first;
    Ok(Some(linker.files.into_iter().enumerate().map(|(index, file)| file.finish(by_name.contains(&index))).collect()))
}

fn is_es(module: &Module) -> bool {
    module.parse(&Allocator::default(), SourceType::mjs()).module_record.has_module_syntax
}

impl File {
    fn new(
        mut module: Module,
        syntax: Syntax,
        path: Option<PathBuf>,
        config: Config,
        is_vendored: bool,
    ) -> Result<Self, Failure> {
        if syntax == Syntax::TypeScript {
            let options = typescript::Options::of(config.as_ref().map(Option::as_deref));
            module = typescript::transform(module, &options)?;
            module.linked.get_or_insert_default().imports_as_node =
                options.follows_node && path.as_deref().is_some_and(Resolver::is_in_a_package_of_modules);
        }
        let kind = match syntax {
            Syntax::Known(kind) => kind,
            Syntax::JavaScript if !is_es(&module) => ModuleKind::CommonJs,
            _ => ModuleKind::Es,
        };
        let outline = if kind == ModuleKind::Json {
            check_json(&module).map(|()| Outline::default())?
        } else {
            let allocator = Allocator::default();
            let parsed =
                module.parse(&allocator, if kind == ModuleKind::Es { SourceType::mjs() } else { SourceType::cjs() });
            module.check(&parsed.diagnostics)?;
            Outline::of(&parsed, kind == ModuleKind::CommonJs)
        };
        if is_vendored {
            outline.set_node_env(&mut module.source);
        }
        Ok(Self { module, outline, path, config, imported: Vec::new(), imports: BTreeMap::new(), kind, is_vendored })
    }

    /// The modules of which it takes more than the default.
    fn imported_by_name(&self) -> impl Iterator<Item = usize> {
        let named = self.outline.wanted.iter().filter(|own| own.name != "default").map(|own| &own.specifier);
        named.chain(&self.outline.takes_whole).filter_map(|specifier| match self.imports.get(specifier)? {
            Import::Module(index) => Some(*index),
            Import::Refused(_) => None,
        })
    }

    fn finish(self, is_imported_by_name: bool) -> Module {
        let by_name = is_imported_by_name && self.kind != ModuleKind::Es;
        let Self { mut module, imports, kind, is_vendored: vendored, .. } = self;
        module.linked = Some(Linked { kind, vendored, by_name, imports, ..module.linked.unwrap_or_default() });
        module
    }
}

fn check_json(module: &Module) -> Result<(), Failure> {
    let Err(why) = serde_json::from_str::<IgnoredAny>(&module.source) else { return Ok(()) };
    let lines_before = module.source.split_inclusive('\n').take(why.line().saturating_sub(1));
    let offset = lines_before.map(str::len).sum::<usize>() + why.column().saturating_sub(1);
    Err(module.failure(offset, format!("it is not JSON: {why}")))
}

impl Linker<'_> {
    fn follow(&mut self, from: usize, request: &Request) -> Result<Import, Failure> {
        let file = &self.files[from];
        let found = file.path.as_deref().ok_or(Unresolved::NotFollowed);
        let path = match found
            .and_then(|path| self.resolver.resolve(path, &file.config, &request.specifier, request.is_require))
        {
            Ok(path) => path,
            Err(why) => {
                let why = format!("`{}` {why}", request.specifier);
                // Packages ask for much that they can do without, and that most uses of them never reach.
                let may_do_without = request.is_late && (request.is_guarded || file.is_vendored);
                return if may_do_without {
                    Ok(Import::Refused(why))
                } else {
                    Err(file.module.failure(request.offset, why))
                };
            }
        };
        if let Some(known) = self.by_path.get(&path) {
            return Ok(Import::Module(*known));
        }
        let relative = path_from(&self.folder, &path);
        let name = format!("{}{relative}", self.prefix);
        let text = files::read(&path.to_string_lossy());
        let source = text.map_err(|why| file.module.failure(request.offset, why))?;
        let syntax = Syntax::of(&path).unwrap_or(Syntax::JavaScript);
        let is_vendored = relative.split('/').any(|part| part == "node_modules");
        // To `tsc`, a file that is imported is part of the project, whether or not that lists it.
        let config = match self.resolver.config(&path) {
            Ok(None) if !is_vendored => file.config.clone(),
            own => own,
        };
        self.by_path.insert(path.clone(), self.files.len());
        self.files.push(File::new(Module { name, source, linked: None }, syntax, Some(path), config, is_vendored)?);
        Ok(Import::Module(self.files.len() - 1))
    }

    /// QuickJS would refuse a name that is not exported too, but could not say where it is asked for.
    fn check_names(&self) -> Result<(), Failure> {
        for file in self.files.iter().filter(|file| !file.is_vendored) {
            let mut wanted = file.outline.wanted.iter();
            if let Some(missing) = wanted.find(|own| !self.may_export(file, &own.specifier, &own.name)) {
                let why = format!("`{}` exports no `{}`", missing.specifier, missing.name);
                return Err(file.module.failure(missing.offset, why));
            }
        }
        Ok(())
    }

    fn may_export(&self, importer: &File, specifier: &str, name: &str) -> bool {
        let mut seen = BTreeSet::new();
        let mut imports = vec![importer.imports.get(specifier)];
        while let Some(import) = imports.pop() {
            let Some(&Import::Module(index)) = import else { return true };
            let file = &self.files[index];
            if file.kind != ModuleKind::Es || file.outline.exports.contains(name) {
                return true;
            }
            if name != "default" && seen.insert(index) {
                imports.extend(file.outline.passes_on.iter().map(|specifier| file.imports.get(specifier)));
            }
        }
        false
    }
}

fn path_from(folder: &Path, file: &Path) -> String {
    let shared = folder.iter().zip(file).take_while(|(left, right)| left == right).count();
    let up = "../".repeat(folder.iter().count() - shared);
    up + &file.iter().skip(shared).collect::<PathBuf>().to_string_lossy()
}
