//! The Rego engine: `rego-lang` behind the component's exports.

use guest_runtime::{Answer, Failure, FailureKind, Language, Line, Outcome, Program, Want, not_tags, place_at};
use pointsman_contract::source::Mentions;
use rego_lang::{Goal, Module, Policy, Sources, UnusableData, Value, json};

#[derive(Default)]
struct Rego {
    policy: Option<Policy>,
    sources: Option<Sources>,
    task: Task,
}

/// With `tests` in the program, the scope says what to do: `null` lists the tests, and a number runs one.
#[derive(Default, PartialEq)]
enum Task {
    #[default]
    Decide,
    ListTests,
    RunTest,
}

#[unsafe(no_mangle)]
extern "C" fn initialize() {
    guest_runtime::install(|| {
        rego_lang::initialize();
        Rego::default()
    });
}

impl Rego {
    fn failure(&self, kind: FailureKind, error: &rego_lang::Error) -> Failure {
        let place = error.place.and_then(|place| {
            let module = self.sources.as_ref()?.modules.get(place.module as usize)?;
            Some(place_at(place.module, module.source, place.offset as usize))
        });
        Failure::new(kind, error.to_string()).at(place)
    }

    fn value(&mut self, scope: &'static str, data: &'static str) -> Result<Option<Value>, rego_lang::Error> {
        let Some(policy) = &mut self.policy else { return Ok(None) };
        if self.task == Task::Decide {
            return policy.evaluate(scope, data);
        }
        let Ok(test) = scope.parse() else { return Ok(Some(policy.tests())) };
        self.task = Task::RunTest;
        policy.test(test, data).map(Some)
    }
}

impl Language for Rego {
    fn compile(&mut self, program: Program) -> Result<(), Failure> {
        let modules = program.modules.into_iter();
        let modules = modules.map(|module| Module { source: module.source.leak(), is_v0: module.v0 }).collect();
        let is_project = program.project.is_some();
        let project = program.project.unwrap_or_default();
        let data = project.data.map_or(Ok(rego_lang::EMPTY_OBJECT), |data| json::read(data.leak()));
        let unusable = project
            .unusable
            .into_iter()
            .map(|file| UnusableData { path: file.path.into_iter().map(rego_lang::string).collect(), why: file.why });
        let sources = Sources {
            modules,
            data: data.map_err(|why| Failure::new(FailureKind::Compile, format!("the data is malformed: {why}")))?,
            unusable_data: unusable.collect(),
            goal: if program.tests {
                Goal::Tests
            } else {
                Goal::Result(program.result.map_or("tags", |own| own.leak()))
            },
            is_project,
            is_strict: program.strict,
        };
        self.task = if program.tests { Task::ListTests } else { Task::Decide };
        let compiled = Policy::compile(self.sources.insert(sources));
        self.policy = Some(compiled.map_err(|error| self.failure(FailureKind::Compile, &error))?);
        Ok(())
    }

    fn evaluate(&mut self, scope: String, data: String, want: Want) -> Result<Answer, Failure> {
        let value = self.value(scope.leak(), data.leak());
        let value = value.map_err(|error| self.failure(FailureKind::Exception, &error))?;
        match (want, value) {
            (Want::Value, _) => Ok(Answer::Value(value.map(json::write))),
            (Want::Tags, None) => Ok(Answer::Tags(Vec::new())),
            (Want::Tags, Some(value)) => {
                rego_lang::tags(value).map(Answer::Tags).ok_or_else(|| not_tags(&json::write(value)))
            }
        }
    }

    fn objection(&self) -> Option<Failure> {
        Some(self.failure(FailureKind::Compile, self.policy.as_ref()?.objection()?))
    }

    fn reads(&mut self) -> Option<Vec<Vec<String>>> {
        self.policy.as_ref().filter(|_| self.task == Task::Decide).map(Policy::reads)
    }

    fn mentions(&mut self) -> Option<Mentions> {
        self.policy.as_ref()?.mentions(self.sources.as_ref()?)
    }

    fn outcomes(&mut self) -> Option<Vec<Outcome>> {
        self.policy.as_ref()?.outcomes()
    }

    fn start_coverage(&mut self) {
        self.policy.iter_mut().for_each(Policy::start_coverage);
    }

    fn coverage(&self) -> Vec<Line> {
        // One test of a large project touches few of its lines.
        let lines = self.policy.iter().flat_map(|policy| policy.coverage(self.task == Task::RunTest));
        lines.map(|line| Line { module: line.module, number: line.number, reached: line.is_reached }).collect()
    }
}
