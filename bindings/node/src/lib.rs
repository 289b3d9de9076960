//! `pointsman.node`: the calls that the npm package beside it is written on.
//!
//! Each gives JSON, as `{"answer", "logs"}` or `{"error", "logs"}`. With `later` it works on one of libuv's threads,
//! and gives a promise of that.
#![allow(missing_docs, reason = "napi's macros make public items")]

mod job;

use std::convert::identity;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use napi::bindgen_prelude::Buffer;
use napi_derive::napi;
use pointsman_bindings::{Answered, Batch, Failure, Origin, Spelling};

use job::{Given, give, written};

/// Holds what is loaded, so that loading too can be done later.
type Slot<T> = Arc<OnceLock<T>>;

fn filled<T>(slot: &Slot<T>) -> Result<&T, Failure> {
    slot.get().ok_or_else(|| Failure::input("it is not loaded"))
}

/// Keeps what was loaded in its slot. The answer has no value, as it only says that loading worked.
fn fill<T>(slot: &Slot<T>, loaded: Result<T, Failure>) -> Answered<Option<String>> {
    Answered { outcome: loaded.map(|loaded| _ = slot.set(loaded)).map(|()| None), logs: Vec::new() }
}

fn as_json(Answered { outcome, logs }: Answered<Vec<String>>) -> Answered<Option<String>> {
    Answered { outcome: outcome.map(|tags| serde_json::to_string(&tags).ok()), logs }
}

/// The answer is a list with a reply for each scope.
fn replies<T>(batch: Batch<T>, as_json: fn(Answered<T>) -> Answered<Option<String>>) -> Answered<Option<String>> {
    let list = |all: Vec<_>| format!("[{}]", Vec::from_iter(all.into_iter().map(as_json).map(written)).join(","));
    Answered { outcome: batch.map(list).map(Some), logs: Vec::new() }
}

const SPELLING: Spelling = Spelling::JavaScript;

#[napi]
pub fn perform(name: String, request: String, later: bool) -> Given {
    give(later, move || Answered {
        outcome: pointsman_bindings::perform(&name, &request, SPELLING).map(Some),
        logs: Vec::new(),
    })
}

#[napi]
#[derive(Default)]
pub struct Rule {
    slot: Slot<pointsman_bindings::Rule>,
}

#[napi]
impl Rule {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn load_file(&self, path: String, options: String, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        give(later, move || {
            fill(&slot, pointsman_bindings::Rule::load(&Origin::File(Path::new(&path)), &options, SPELLING))
        })
    }

    #[napi]
    pub fn load_source(&self, language: String, source: String, options: String, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        give(later, move || {
            fill(&slot, pointsman_bindings::Rule::load(&Origin::Source(&language, &source), &options, SPELLING))
        })
    }

    #[napi]
    pub fn load_package(&self, package: Buffer, options: String, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        // Copied, as JavaScript could change the bytes after their signature was checked.
        let package = package.to_vec();
        give(later, move || fill(&slot, pointsman_bindings::Rule::load(&Origin::Package(&package), &options, SPELLING)))
    }

    #[napi]
    pub fn digest(&self) -> Option<String> {
        self.slot.get().map(|rule| rule.digest().to_owned())
    }

    #[napi]
    pub fn tags(&self, scope: String, data: String, options: Option<String>, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        give(later, move || {
            filled(&slot).map_or_else(Answered::refused, |rule| as_json(rule.tags(&scope, &data, options.as_deref())))
        })
    }

    #[napi]
    pub fn value(&self, scope: String, data: String, options: Option<String>, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        give(later, move || {
            filled(&slot).map_or_else(Answered::refused, |rule| rule.value(&scope, &data, options.as_deref()))
        })
    }

    #[napi]
    pub fn tags_batch(&self, scopes: Vec<String>, data: String, options: Option<String>, later: bool) -> Given {
        let (slot, scopes) = (Arc::clone(&self.slot), Vec::from_iter(scopes.into_iter().map(Ok)));
        give(later, move || {
            replies(filled(&slot).and_then(|rule| rule.tags_batch(&scopes, &data, options.as_deref())), as_json)
        })
    }

    #[napi]
    pub fn value_batch(&self, scopes: Vec<String>, data: String, options: Option<String>, later: bool) -> Given {
        let (slot, scopes) = (Arc::clone(&self.slot), Vec::from_iter(scopes.into_iter().map(Ok)));
        give(later, move || {
            replies(filled(&slot).and_then(|rule| rule.value_batch(&scopes, &data, options.as_deref())), identity)
        })
    }

    #[napi]
    pub fn evaluate(&self, scope: String, data: String, options: Option<String>, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        give(later, move || {
            filled(&slot).map_or_else(Answered::refused, |rule| rule.evaluate(&scope, &data, options.as_deref()))
        })
    }
}

#[napi]
#[derive(Default)]
pub struct Flow {
    slot: Slot<pointsman_bindings::Flow>,
}

#[napi]
impl Flow {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn load(&self, path: String, options: String, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        give(later, move || fill(&slot, pointsman_bindings::Flow::load(Path::new(&path), &options, SPELLING)))
    }
}

#[napi]
#[derive(Default)]
pub struct Run {
    slot: Slot<Mutex<pointsman_bindings::Run>>,
}

#[napi]
impl Run {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn start(&self, flow: &Flow, context: String, options: String, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        let flow = Arc::clone(&flow.slot);
        give(later, move || fill(&slot, filled(&flow).and_then(|flow| flow.start(&context, &options)).map(Mutex::new)))
    }

    #[napi]
    pub fn advance(&self, answers: String, later: bool) -> Given {
        let slot = Arc::clone(&self.slot);
        give(later, move || {
            let run = filled(&slot).map(|run| run.lock().unwrap_or_else(PoisonError::into_inner));
            Answered { outcome: run.and_then(|mut run| run.advance(&answers)).map(Some), logs: Vec::new() }
        })
    }
}
