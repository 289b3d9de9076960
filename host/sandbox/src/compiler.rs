//! Turns components into native code, by way of the cache.

use std::path::PathBuf;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::digest::sha256_hex;
use crate::options::CompileApart;
use crate::{Error, ErrorKind, Options, cache, nesting};

/// What a component's code and data take, compiled.
pub(crate) fn native_bytes(component: &Component) -> usize {
    let image = component.image_range();
    image.end.addr() - image.start.addr()
}

#[derive(Clone)]
pub(crate) struct Compiler {
    engine: Engine,
    cache: Option<PathBuf>,
    on_compile: fn(&str),
    compile_apart: Option<CompileApart>,
}

impl Compiler {
    pub(crate) fn new(engine: &Engine, options: &Options) -> Self {
        let Options { cache, on_compile, compile_apart, .. } = options.clone();
        Self { engine: engine.clone(), cache, on_compile, compile_apart }
    }

    /// Native code for a component that a user gave.
    pub(crate) fn compile_foreign(&self, what: &str, bytes: &[u8]) -> Result<Component, Error> {
        nesting::check(bytes)?;
        let digest = sha256_hex(bytes);
        let Some(compile_apart) = &self.compile_apart else { return self.compile(what, &digest, || Ok(bytes)) };
        let from_cache =
            || self.compile::<&[u8]>(what, &digest, || Err(Error::component("its native code is not in the cache")));
        from_cache().or_else(|_| compile_apart(bytes).map_err(Error::component).and_then(|()| from_cache()))
    }

    /// Native code for one of our engines. `made_ahead` is what the build script made of it.
    pub(crate) fn compile_ours<B: AsRef<[u8]>>(
        &self,
        what: &str,
        digest: &str,
        made_ahead: &'static [u8],
        bytes: impl FnOnce() -> Result<B, Error>,
    ) -> Result<Component, Error> {
        let entry = self.entry(digest);
        let cached = || entry.as_ref()?.load(&self.engine);
        // A file is quicker to map than this is to unpack, and processes share its pages. Going without costs no more than that.
        let unpacked = || self.unpack(made_ahead).inspect(|code| _ = entry.as_ref().map(|entry| entry.store(code)));
        cached().or_else(unpacked).map_or_else(|| self.compile(what, digest, bytes), Ok)
    }

    /// It gives `None` if no code was made, or if that needs other settings or a newer processor.
    #[allow(unsafe_code, reason = "wasmtime cannot check native code")]
    fn unpack(&self, made_ahead: &'static [u8]) -> Option<Component> {
        let code = zstd::decode_all(made_ahead).ok()?;
        // SAFETY: wasmtime made these bytes, and they are a part of this program, so they are as trusted as its own code.
        unsafe { Component::deserialize(&self.engine, code) }.ok()
    }

    fn entry(&self, digest: &str) -> Option<cache::Entry> {
        cache::Entry::new(self.cache.as_deref()?, &self.engine, digest)
    }

    /// Native code for the component that `digest` names; `bytes` is called only if none is cached.
    fn compile<B: AsRef<[u8]>>(
        &self,
        what: &str,
        digest: &str,
        bytes: impl FnOnce() -> Result<B, Error>,
    ) -> Result<Component, Error> {
        let entry = self.entry(digest);
        let cached = || entry.as_ref()?.load(&self.engine);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let bytes = bytes()?;
        let is_slow = bytes.as_ref().len() > 256 << 10;
        if is_slow {
            let plan = match entry {
                Some(_) => "once; later runs load it from the cache",
                None => "again, as there is no private cache folder (POINTSMAN_CACHE)",
            };
            (self.on_compile)(&format!("compiling {what} to native code {plan}"));
        }
        let _lock = entry.as_ref().filter(|_| is_slow).and_then(cache::Entry::lock);
        if let Some(component) = cached() {
            return Ok(component);
        }
        let component = self.translate(bytes.as_ref())?;
        if let Some(Err(error)) = entry.as_ref().map(|entry| entry.store(&component)) {
            (self.on_compile)(&format!("the native code of {what} cannot be cached: {error}"));
        }
        Ok(component)
    }

    /// Compiles a component on threads that end with the work. Left to itself, wasmtime starts rayon's global pool,
    /// which is the embedder's to set up, and which a forked child would wait on for ever.
    fn translate(&self, bytes: &[u8]) -> Result<Component, Error> {
        let engine = &self.engine;
        let translated = rayon::ThreadPoolBuilder::new()
            .build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(|| Component::from_binary(engine, bytes)))
            .map_err(|why| {
                Error::of(ErrorKind::Unavailable, format!("no thread can be started to compile on: {why}"))
            })?;
        translated.map_err(|error| Error::component(format!("the component is refused: {error:#}")))
    }
}
