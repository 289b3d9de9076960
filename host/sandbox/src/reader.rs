//! The component that reads JavaScript and TypeScript for us: it follows imports, removes types and finds what a rule
//! reads. So a parser or resolver that a file sends astray ends with its instance.

use std::path::Path;
use std::sync::Arc;

use pointsman_source::Mentions;
use wasmtime::Store;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, Lift, Linker, Lower};

use crate::abi::{self, ReadingFailure};
use crate::disk::{self, Disk};
use crate::guest::{Guest, Linked};
use crate::outside::Bounds;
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

    /// A lone module with all that it imports, or `None` if it is a script. With no `place`, no file can be read.
    pub(crate) fn link(
        &self,
        first: &Module,
        place: Option<(&Path, Bounds)>,
        limits: &Limits,
    ) -> Result<Option<Source>, Error> {
        let (path, bounds) = place.unzip();
        let (folder, name) = first.name.split_at(crate::source::folder_of(&first.name).len());
        let mut guest =
            Guest::new(limits.reading_budget(if path.is_some() { limits.project } else { first.source.len() }));
        guest.disk = bounds.map(|bounds| Box::new(Disk::new(limits, bounds)));
        let arguments = (folder, name, first.source.as_str(), path.map(disk::path_for_guest));
        let ((linked,), disk): ((Result<Option<String>, ReadingFailure>,), _) =
            self.call(&first.name, guest, self.link, arguments)?;
        let linked = linked.map_err(|ReadingFailure { message, file, line, column, excerpt }| {
            let place = Place { file, line: line as usize, column: column as usize, excerpt };
            Error { kind: ErrorKind::Compile, message, place: Some(Box::new(place)) }
        })?;
        let Some(json) = linked else { return Ok(None) };
        let mut source =
            Source::of_linked(serde_json::from_str(&json).map_err(|why| Error::component(why.to_string()))?);
        source.outsider = disk.and_then(|disk| disk.outsider_among(&source.modules));
        Ok(Some(source))
    }

    pub(crate) fn mentions(&self, source: &Source, limits: &Limits) -> Result<Option<Mentions>, Error> {
        let modules = serde_json::to_string(&source.modules).map_err(|why| Error::input(why.to_string()))?;
        let guest = Guest::new(limits.reading_budget(modules.len()));
        let name = source.modules.first().map_or("", |first| &first.name);
        let ((json,), _): ((Option<String>,), _) = self.call(name, guest, self.mentions, (modules.as_str(),))?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    fn call<A: ComponentNamedList + Lower, R: ComponentNamedList + Lift>(
        &self,
        name: &str,
        guest: Guest,
        export: ComponentExportIndex,
        arguments: A,
    ) -> Result<(R, Option<Box<Disk>>), Error> {
        let called = self.linked.run(guest, |store: &mut Store<Guest>, instance| {
            let results = instance.get_typed_func::<A, R>(&mut *store, export)?.call(&mut *store, arguments)?;
            Ok((results, store.data_mut().disk.take()))
        });
        called.outcome.map_err(|error| match error.kind {
            ErrorKind::Stack => {
                Error::new(error.kind, format!("`{name}`, or a file that it imports, nests too deeply to be read"))
            }
            ErrorKind::Limit => error,
            kind => Error::new(kind, format!("as `{name}` was read, {}", error.message)),
        })
    }
}

fn linker(runtime: &Runtime) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::<Guest>::new(&runtime.engine);
    let mut files = linker.instance(abi::FILES)?;
    files.func_wrap("look", |store, (path,): (String,)| {
        Ok((store.data().disk.as_ref().and_then(|disk| disk.look(&path)),))
    })?;
    files.func_wrap("real-path", |mut store, (path,): (String,)| {
        Ok((store.data_mut().disk.as_mut().and_then(|disk| disk.real_path(&path)),))
    })?;
    files.func_wrap("read", |mut store, (path,): (String,)| match &mut store.data_mut().disk {
        Some(disk) => match disk.read(&path) {
            Err(error) if error.kind == ErrorKind::Limit => Err(error.into()),
            text => Ok((text.map_err(|error| error.message),)),
        },
        None => Ok((Err("no file is read here".to_owned()),)),
    })?;
    Ok(linker)
}
