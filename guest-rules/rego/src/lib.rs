//! The Rego engine: regorus's interpreter, with OPA's habits where the two differ.

mod builtins;
mod calls;
mod entry;
mod json;
mod reads;
mod sources;
mod syntax;

use std::num::{NonZeroU32, NonZeroUsize};

use guest_runtime::{Answer, Failure, FailureKind, Language, Line, Module, Outcome, Program, Want, not_tags};
use regorus::{Engine, PolicyLengthConfig, Rc, Value};

use entry::Entry;
use sources::Sources;

struct Rego {
    engine: Engine,
    sources: Sources,
    entry: Entry,
}

#[unsafe(no_mangle)]
extern "C" fn initialize() {
    guest_runtime::install(|| {
        warm_up().unwrap_or_else(|_| std::process::abort());
        Rego::new()
    });
}

/// Fills the libraries' lazy tables, so that they are in the snapshot and not in every call.
fn warm_up() -> Result<Answer, Failure> {
    let source = r#"tags contains lower(input.a) if regex.match("^A", input.a)"#.to_owned();
    let mut rego = Rego::new();
    rego.compile(Program { modules: vec![Module { source }], result: None, strict: true, tags: None })?;
    rego.evaluate(r#"{"a": "A"}"#.to_owned(), "{}".to_owned(), Want::Tags)
}

impl Rego {
    fn new() -> Self {
        let mut engine = Engine::new();
        // The host limits the source's size; its shape is the author's affair.
        engine.set_policy_length_config(PolicyLengthConfig {
            max_col: NonZeroU32::MAX,
            max_file_bytes: NonZeroUsize::MAX,
            max_lines: NonZeroUsize::MAX,
        });
        builtins::add_to(&mut engine);
        Self { engine, sources: Sources::default(), entry: Entry::default() }
    }

    /// `Engine::add_data` would throw the policy's analysis away, and redoing that costs far more
    /// than most evaluations. The analysis does not read the data, so swap it in underneath.
    fn set_data(&mut self, data: Value) -> Result<(), Failure> {
        self.entry.check_no_overlap(&data)?;
        let (Value::Object(held), Value::Object(data)) = (self.engine.get_data(), data) else {
            return Err(Failure::new(FailureKind::Exception, "Rego's `data` must be an object"));
        };
        // SAFETY: what `Rc::get_mut_unchecked` asks for holds: the engine is idle, so nothing borrows
        // from the other owners, and there is no other thread.
        unsafe { *Rc::as_ptr(&held).cast_mut() = Rc::unwrap_or_clone(data) };
        Ok(())
    }
}

impl Language for Rego {
    fn compile(&mut self, program: Program) -> Result<(), Failure> {
        self.engine.set_strict_builtin_errors(program.strict);
        builtins::set_strict(program.strict);
        self.sources = Sources::new(program.modules);
        let mut engine = self.engine.clone();
        self.sources.add_to(&mut engine)?;
        let output_arguments = calls::check(engine.get_modules(), &self.sources)?;
        if !output_arguments.is_empty() {
            self.sources.rewrite(&output_arguments);
            engine = self.engine.clone();
            self.sources.add_to(&mut engine)?;
        }
        let result = program.result.as_deref().unwrap_or("tags");
        self.entry = Entry::compile(&mut engine, result, &self.sources)?;
        self.engine = engine;
        Ok(())
    }

    fn evaluate(&mut self, scope: String, data: String, want: Want) -> Result<Answer, Failure> {
        let read =
            |json: &str| json::read(json).map_err(|error| Failure::new(FailureKind::Exception, error.to_string()));
        self.set_data(read(&data)?)?;
        self.engine.set_input(read(&scope)?);
        let value = self.engine.eval_rule(self.entry.rule().to_owned());
        let value = value.map_err(|error| self.sources.failure(FailureKind::Exception, &error))?;
        match want {
            Want::Tags => tags(&value).map(Answer::Tags).ok_or_else(|| not_tags(&json::write(&value))),
            Want::Value => Ok(Answer::Value((value != Value::Undefined).then(|| json::write(&value)))),
        }
    }

    fn reads(&mut self) -> Option<Vec<Vec<String>>> {
        Some(reads::of(self.engine.get_modules()))
    }

    fn outcomes(&mut self) -> Option<Vec<Outcome>> {
        self.entry.outcomes(self.engine.get_modules())
    }

    fn start_coverage(&mut self) {
        self.engine.set_enable_coverage(true);
    }

    fn coverage(&self) -> Vec<Line> {
        let files = self.engine.get_coverage_report().map(|report| report.files).unwrap_or_default();
        files.iter().flat_map(|file| self.sources.lines(file)).collect()
    }
}

fn tags(value: &Value) -> Option<Vec<String>> {
    let tag = |item: &Value| item.as_string().ok().map(|tag| tag.to_string());
    match value {
        Value::Undefined => Some(Vec::new()),
        Value::Bool(boolean) => Some(vec![boolean.to_string()]),
        Value::String(tag) => Some(vec![tag.to_string()]),
        Value::Array(items) => items.iter().map(tag).collect(),
        Value::Set(items) => items.iter_sorted().map(tag).collect(),
        _ => None,
    }
}
