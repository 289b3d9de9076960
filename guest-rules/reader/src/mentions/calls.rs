//! Which function a call is of. That is known only once all modules have been read.

use std::collections::BTreeMap;

use oxc_semantic::{Scoping, SymbolId};
use oxc_syntax::module_record::{ExportExportName, ExportImportName, ImportImportName, ModuleRecord};
use pointsman_contract::source::{Holder, Import, Linked, Trace};

/// Modules may pass a name round in a circle.
const MOST_ALIASES: usize = 32;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Symbol(usize, SymbolId),
    Export(usize, String),
    /// A function that is written where it is used, named by its module and offset.
    Literal(usize, u32),
}

#[derive(Default)]
pub struct Calls {
    /// The parameters of the functions whose arguments can be followed.
    parameters: BTreeMap<Name, Vec<Holder>>,
    aliases: BTreeMap<Name, Name>,
    calls: Vec<(Name, Vec<Holder>)>,
}

impl Calls {
    pub fn define(&mut self, name: Name, parameters: Vec<Holder>) {
        self.parameters.insert(name, parameters);
    }

    pub fn alias(&mut self, name: Name, meant: Name) {
        self.aliases.insert(name, meant);
    }

    pub fn call(&mut self, name: Name, arguments: Vec<Holder>) {
        self.calls.push((name, arguments));
    }

    pub fn add_module(&mut self, index: usize, linked: &Linked, record: &ModuleRecord, scoping: &Scoping) {
        let own = |name: &str| Some(Name::Symbol(index, scoping.get_root_binding(name.into())?));
        let foreign = |specifier: &str, name: &str| match linked.imports.get(specifier)? {
            Import::Module(other) => Some(Name::Export(*other, name.to_owned())),
            Import::Refused(_) => None,
        };
        for import in &record.import_entries {
            let name = match &import.import_name {
                ImportImportName::Name(name) => name.name.as_str(),
                ImportImportName::Default(_) => "default",
                ImportImportName::NamespaceObject => continue,
            };
            self.aliases.extend(own(&import.local_name.name).zip(foreign(&import.module_request.name, name)));
        }
        for export in record.local_export_entries.iter().chain(&record.indirect_export_entries) {
            let name =
                if let ExportExportName::Name(name) = &export.export_name { name.name.as_str() } else { "default" };
            let meant = match (&export.module_request, &export.import_name) {
                (Some(from), ExportImportName::Name(name)) => foreign(&from.name, &name.name),
                _ => export.local_name.name().and_then(|name| own(&name)),
            };
            self.aliases.extend(meant.map(|meant| (Name::Export(index, name.to_owned()), meant)));
        }
    }

    pub fn connect(self, trace: &mut Trace) {
        for (name, arguments) in &self.calls {
            let mut names = std::iter::successors(Some(name), |name| self.aliases.get(name)).take(MOST_ALIASES);
            match names.find_map(|name| self.parameters.get(name)) {
                Some(parameters) => arguments.iter().zip(parameters).for_each(|(from, to)| trace.flow(*from, *to)),
                None => arguments.iter().for_each(|argument| trace.escape(*argument)),
            }
        }
    }
}
