//! What all the sandboxes of a process share: wasmtime's pool, the thread that keeps time, and the engines' code.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::compiler::Compiler;
use crate::digest::sha256_hex;
use crate::engine::Engine;
use crate::reader::Reader;
use crate::runtime::Runtime;
use crate::{Error, Language, built_in};

pub(crate) struct Engines {
    pub(crate) runtime: Arc<Runtime>,
    /// The built-in engine of each language. A failure to compile one is not kept, as it may go away.
    built_in: [Mutex<Option<Arc<Engine>>>; Language::ALL.len()],
    reader: Mutex<Option<Arc<Reader>>>,
    /// The engines that came in packages from other releases, by digest. Each is kept for as long as a rule uses it.
    others: Mutex<HashMap<String, Weak<Engine>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engines {
    /// The engines for these two settings. They are wasmtime's own, so sandboxes that differ in them cannot share
    /// engines.
    pub(crate) fn shared(stack: usize, fast_paths: bool) -> Result<Arc<Self>, Error> {
        static IN_USE: Mutex<Vec<Weak<Engines>>> = Mutex::new(Vec::new());
        let mut in_use = lock(&IN_USE);
        in_use.retain(|engines| engines.strong_count() > 0);
        let fits = |engines: &Arc<Self>| engines.runtime.stack == stack && engines.runtime.fast_paths == fast_paths;
        if let Some(engines) = in_use.iter().filter_map(Weak::upgrade).find(fits) {
            return Ok(engines);
        }
        let runtime = Arc::new(Runtime::start(stack, fast_paths)?);
        let engines = Arc::new(Self {
            runtime,
            built_in: Default::default(),
            reader: Mutex::default(),
            others: Mutex::default(),
        });
        in_use.push(Arc::downgrade(&engines));
        Ok(engines)
    }

    pub(crate) fn built_in(&self, language: Language, compiler: &Compiler) -> Result<Arc<Engine>, Error> {
        let mut loaded = lock(&self.built_in[language as usize]);
        if let Some(engine) = &*loaded {
            return Ok(Arc::clone(engine));
        }
        let what = match language {
            Language::JavaScript => "the JavaScript engine",
            Language::Rego => "the Rego engine",
            Language::Table => "the engine for tables",
        };
        let digest = format!("{language}-{}", sha256_hex(built_in::compressed(language)));
        let component =
            compiler.compile_ours(what, &digest, built_in::made_ahead(language), || built_in::component(language))?;
        Ok(Arc::clone(loaded.insert(Arc::new(Engine::new(&self.runtime, &component, true)?))))
    }

    pub(crate) fn reader(&self, compiler: &Compiler) -> Result<Arc<Reader>, Error> {
        let mut loaded = lock(&self.reader);
        if let Some(reader) = &*loaded {
            return Ok(Arc::clone(reader));
        }
        let digest = format!("reader-{}", sha256_hex(pointsman_engines::READER));
        let component =
            compiler.compile_ours("the reader of modules", &digest, built_in::READER_MADE_AHEAD, built_in::reader)?;
        Ok(Arc::clone(loaded.insert(Arc::new(Reader::new(&self.runtime, &component)?))))
    }

    pub(crate) fn other(&self, bytes: &[u8], compiler: &Compiler) -> Result<Arc<Engine>, Error> {
        let digest = sha256_hex(bytes);
        if let Some(engine) = lock(&self.others).get(&digest).and_then(Weak::upgrade) {
            return Ok(engine);
        }
        let component = compiler.compile_foreign("the package's engine", bytes)?;
        let engine = Arc::new(Engine::new(&self.runtime, &component, false)?);
        let mut others = lock(&self.others);
        others.retain(|_, engine| engine.strong_count() > 0);
        others.insert(digest, Arc::downgrade(&engine));
        Ok(engine)
    }
}
