//! The component that reads JavaScript and TypeScript for us: it follows imports, removes types and finds what a rule
//! reads. So a parser or resolver that a file sends astray ends with its instance.

use std::sync::Arc;

use pointsman_base::room;
use pointsman_contract::source::Mentions;
use wasmtime::Store;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, Lift, Linker, Lower};

use crate::abi::{self, Entry, ReadingFailure};
use crate::guest::{FileKind, Guest, Imports, Linked};
use crate::runtime::Runtime;
use crate::source::Module;
use crate::{Error, ErrorKind, Limits, Place, Source};

pub(crate) struct Reader {
    linked: Linked,
    link: ComponentExportIndex,
    mentions: ComponentExportIndex,
}

impl Reader {
    pub(crate) fn new(runtime: &Arc<Runtime>, component: &Component) -> Result<Self, Error> {
        let damaged = || Error::component("the built-in reader is damaged");
        let export = |name| abi::export(component, abi::READING, name).ok_or_else(damaged);
        let pre = linker(runtime).and_then(|linker| linker.instantiate_pre(component)).map_err(|_| damaged())?;
        let linked = Linked { runtime: Arc::clone(runtime), pre, is_engine: true };
        Ok(Self { linked, link: export("link")?, mentions: export("mentions")? })
    }

    /// A lone module with all that it imports, or `None` if it is a script. With no `imports`, no file can be read.
    pub(crate) fn link(
        &self,
        first: &Module,
        imports: Option<(&str, Arc<dyn Imports>)>,
        limits: &Limits,
    ) -> Result<Option<Source>, Error> {
        let (path, imports) = imports.unzip();
        let (folder, name) = first.name.split_at(crate::source::folder_of(&first.name).len());
        let mut guest =
            Guest::new(limits.reading_budget(if path.is_some() { limits.project } else { first.source.len() }));
        guest.imports = imports;
        let arguments = (folder, name, first.source.as_str(), path);
        let (linked,): (Result<Option<String>, ReadingFailure>,) =
            self.call(&first.name, guest, self.link, arguments)?;
        let linked = linked.map_err(|ReadingFailure { message, file, line, column, excerpt }| {
            Error::of(ErrorKind::Compile, message).at(Place::in_source(&file, line as usize, column as usize, &excerpt))
        })?;
        linked.map(|json| serde_json::from_str(&json).map(Source::of_linked).map_err(Error::component)).transpose()
    }

    pub(crate) fn mentions(&self, source: &Source, limits: &Limits) -> Result<Option<Mentions>, Error> {
        let modules = serde_json::to_string(&source.modules).map_err(|why| Error::input(why.to_string()))?;
        let guest = Guest::new(limits.reading_budget(modules.len()));
        let name = source.modules.first().map_or("", |first| &first.name);
        let (json,): (Option<String>,) = self.call(name, guest, self.mentions, (modules.as_str(),))?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    fn call<A: ComponentNamedList + Lower, R: ComponentNamedList + Lift>(
        &self,
        name: &str,
        guest: Guest,
        export: ComponentExportIndex,
        arguments: A,
    ) -> Result<R, Error> {
        let called = self.linked.run(guest, |store: &mut Store<Guest>, instance| {
            instance.get_typed_func::<A, R>(&mut *store, export)?.call(&mut *store, arguments)
        });
        // Reading is a part of compiling, and a host charges it to whoever asked for that.
        room::spend(called.fuel)?;
        called.outcome.map_err(|error| match error.kind {
            ErrorKind::Stack => {
                Error::of(error.kind, format!("`{name}`, or a file that it imports, nests too deeply to be read"))
            }
            ErrorKind::Limit => error,
            kind => Error::of(kind, format!("as `{name}` was read, {}", error.message)),
        })
    }
}

fn linker(runtime: &Runtime) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::<Guest>::new(&runtime.engine);
    let mut files = linker.instance(abi::FILES)?;
    files.func_wrap("look", |store, (path,): (String,)| {
        let kind = store.data().imports.as_ref().and_then(|imports| imports.look(&path));
        Ok((kind.map(|kind| if kind == FileKind::File { Entry::File } else { Entry::Folder }),))
    })?;
    files.func_wrap("real-path", |store, (path,): (String,)| {
        Ok((store.data().imports.as_ref().and_then(|imports| imports.real_path(&path)),))
    })?;
    files.func_wrap("read", |store, (path,): (String,)| match &store.data().imports {
        Some(imports) => match imports.read(&path) {
            Err(error) if error.kind == ErrorKind::Limit => Err(error.into()),
            text => Ok((text.map_err(|error| error.message),)),
        },
        None => Ok((Err("no file is read here".to_owned()),)),
    })?;
    Ok(linker)
}
