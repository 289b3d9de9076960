//! The component's exports, on top of whichever language was installed.

use std::borrow::Cow;
use std::cell::RefCell;

use pointsman_contract::fields::Field;
use pointsman_contract::shape::Shape;

use crate::bindings::exports::pointsman::rule::details::{self, Report, Request};
use crate::bindings::exports::pointsman::rule::image;
use crate::bindings::{self, pointsman::rule::host};
use crate::single_threaded::SingleThreaded;
use crate::{Answer, Failure, FailureKind, Language, Outcome, Program, Want, heap, world};

struct Engine {
    language: Box<dyn Language>,
    compiled: bool,
    declared_tags: Option<Vec<String>>,
    fields: Vec<Field>,
    scope: Option<Shape>,
}

static ENGINE: SingleThreaded<RefCell<Option<Engine>>> = SingleThreaded(RefCell::new(None));

/// Starts a language and leaves the instance ready for its snapshot.
pub fn install<L: Language + 'static>(start: impl FnOnce() -> L) {
    wit_bindgen::rt::run_ctors_once();
    // Libraries read the clock and draw hash keys as they start.
    world::set(Some((0, 0)));
    let language = Box::new(start());
    world::set(None);
    ENGINE.replace(Some(Engine { language, compiled: false, declared_tags: None, fields: Vec::new(), scope: None }));
    heap::forget_free_blocks();
    heap::skip_to_next_page();
}

fn with_engine<T>(work: impl FnOnce(&mut Engine) -> T) -> T {
    match ENGINE.borrow_mut().as_mut() {
        Some(engine) => work(engine),
        None => std::process::abort(),
    }
}

impl Engine {
    fn compile(&mut self) -> Result<(), Failure> {
        if !self.compiled {
            let mut program: Program = serde_json::from_str(&host::program())
                .map_err(|error| Failure::new(FailureKind::Compile, error.to_string()))?;
            self.declared_tags = program.tags.take();
            self.fields = std::mem::take(&mut program.fields);
            self.scope = program.scope.take();
            self.language.compile(program)?;
            self.compiled = true;
            // A call then writes only above the image, and not all over it.
            heap::forget_free_blocks();
        }
        Ok(())
    }

    fn evaluate(&mut self, scope: String, data: String, want: Want) -> Result<Answer, Failure> {
        self.compile()?;
        if let Some(Err(why)) = self.scope.as_ref().map(|shape| shape.check(&scope)) {
            return Err(Failure::new(FailureKind::Exception, why.to_string()));
        }
        let data = match pointsman_contract::fields::apply(&self.fields, &data) {
            Ok(Cow::Borrowed(_)) => data,
            Ok(Cow::Owned(filled)) => filled,
            Err(why) => return Err(Failure::new(FailureKind::Exception, why.to_string())),
        };
        let answer = self.language.evaluate(scope, data, want)?;
        if let (Answer::Tags(tags), Some(declared)) = (&answer, &self.declared_tags)
            && let Some(tag) = tags.iter().find(|tag| !declared.contains(tag))
        {
            let declared = declared.join("`, `");
            let message = format!("the rule returned `{tag}`, but declares only `{declared}`");
            return Err(Failure::new(FailureKind::Result, message));
        }
        Ok(answer)
    }
}

struct Exports;

impl bindings::Guest for Exports {
    fn evaluate(scope: String, data: String) -> Vec<String> {
        world::set(None);
        match with_engine(|engine| engine.evaluate(scope, data, Want::Tags)) {
            Ok(Answer::Tags(tags)) => tags,
            _ => std::process::abort(),
        }
    }
}

impl details::Guest for Exports {
    fn run(request: Request) -> Report {
        world::set(Some((request.instant, request.seed)));
        with_engine(|engine| {
            if request.coverage {
                engine.language.start_coverage();
            }
            let outcome = engine.evaluate(request.scope, request.data, request.want);
            let coverage = if request.coverage { engine.language.coverage() } else { Vec::new() };
            Report { outcome, logs: world::take_declined_logs(), coverage }
        })
    }
}

impl image::Guest for Exports {
    fn compile() -> Result<(), Failure> {
        with_engine(Engine::compile)
    }

    fn objection() -> Option<Failure> {
        with_engine(|engine| {
            engine.compile().ok()?;
            engine.language.objection()
        })
    }

    fn reads() -> Option<Vec<Vec<String>>> {
        with_engine(|engine| {
            engine.compile().ok()?;
            engine.language.reads()
        })
    }

    fn mentions() -> Option<String> {
        with_engine(|engine| {
            engine.compile().ok()?;
            serde_json::to_string(&engine.language.mentions()?).ok()
        })
    }

    fn outcomes() -> Option<Vec<Outcome>> {
        with_engine(|engine| {
            engine.compile().ok()?;
            engine.language.outcomes()
        })
    }
}

bindings::export!(Exports with_types_in bindings);
