//! `pointsman._native`: the calls that the Python package beside it is written on.

mod encode;
mod gil;

use std::borrow::Cow;
use std::path::PathBuf;

use pointsman_bindings::{Answered, Batch, Failure, Origin, Scope, Spelling};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use encode::{encode, encode_argument};
use gil::released;

pyo3::import_exception!(pointsman._errors, RuleError);

fn raise(failure: Failure, logs: Vec<String>) -> PyErr {
    let place = failure.place.map(|place| (place.file, place.line, place.column, place.excerpt));
    let findings = serde_json::to_string(&failure.findings).unwrap_or_default();
    RuleError::new_err((failure.kind.to_string(), failure.message, place, failure.transient, logs, findings))
}

fn checked<T>(outcome: Result<T, Failure>) -> PyResult<T> {
    outcome.map_err(|failure| raise(failure, Vec::new()))
}

#[pyclass(frozen)]
struct Rule(pointsman_bindings::Rule);

type Evaluate<T> = fn(&pointsman_bindings::Rule, &str, &str, Option<&str>) -> Answered<T>;
type EvaluateBatch<T> = fn(&pointsman_bindings::Rule, &[Scope], &str, Option<&str>) -> Batch<T>;
/// Each scope's answer or `RuleError`, and all that the rule logged.
type Results<'py> = PyResult<(Vec<Bound<'py, PyAny>>, Vec<String>)>;

fn encode_data(data: &Bound<PyAny>) -> PyResult<Cow<'static, str>> {
    if data.is_none() { Ok("{}".into()) } else { checked(encode_argument(data, "the data")).map(Cow::Owned) }
}

impl Rule {
    fn load(python: Python, origin: &Origin, options: &str) -> PyResult<Self> {
        checked(released(python, || pointsman_bindings::Rule::load(origin, options, Spelling::Python))).map(Self)
    }

    /// The answer, and the rule's logs.
    fn call<T: Send>(
        &self,
        evaluate: Evaluate<T>,
        scope: &Bound<PyAny>,
        data: &Bound<PyAny>,
        options: Option<&str>,
    ) -> PyResult<(T, Vec<String>)> {
        let python = scope.py();
        let scope = checked(encode_argument(scope, "the scope"))?;
        let data = encode_data(data)?;
        let Answered { outcome, logs } = released(python, || evaluate(&self.0, &scope, &data, options));
        match outcome {
            Ok(answer) => Ok((answer, logs)),
            Err(failure) => Err(raise(failure, logs)),
        }
    }

    fn batch<'py, T: Send + IntoPyObject<'py>>(
        &self,
        evaluate: EvaluateBatch<T>,
        scopes: &[Bound<'py, PyAny>],
        data: &Bound<'py, PyAny>,
        options: Option<&str>,
    ) -> Results<'py> {
        let python = data.py();
        let scopes = Vec::from_iter(scopes.iter().map(|scope| encode_argument(scope, "the scope")));
        let data = encode_data(data)?;
        let answers = checked(released(python, || evaluate(&self.0, &scopes, &data, options)))?;
        let mut all_logs = Vec::new();
        let result = |Answered { outcome, logs }: Answered<T>| {
            all_logs.extend_from_slice(&logs);
            match outcome {
                Ok(answer) => answer.into_bound_py_any(python),
                Err(failure) => raise(failure, logs).into_bound_py_any(python),
            }
        };
        Ok((answers.into_iter().map(result).collect::<PyResult<_>>()?, all_logs))
    }
}

#[pymethods]
impl Rule {
    #[staticmethod]
    fn from_file(python: Python, path: PathBuf, options: &str) -> PyResult<Self> {
        Self::load(python, &Origin::File(&path), options)
    }

    #[staticmethod]
    fn from_source(python: Python, language: &str, source: &str, options: &str) -> PyResult<Self> {
        Self::load(python, &Origin::Source(language, source), options)
    }

    #[staticmethod]
    fn from_package(python: Python, package: &[u8], options: &str) -> PyResult<Self> {
        Self::load(python, &Origin::Package(package), options)
    }

    fn digest(&self) -> &str {
        self.0.digest()
    }

    fn tags(
        &self,
        scope: &Bound<PyAny>,
        data: &Bound<PyAny>,
        options: Option<&str>,
    ) -> PyResult<(Vec<String>, Vec<String>)> {
        self.call(pointsman_bindings::Rule::tags, scope, data, options)
    }

    fn value(
        &self,
        scope: &Bound<PyAny>,
        data: &Bound<PyAny>,
        options: Option<&str>,
    ) -> PyResult<(Option<String>, Vec<String>)> {
        self.call(pointsman_bindings::Rule::value, scope, data, options)
    }

    fn tags_batch<'py>(
        &self,
        scopes: Vec<Bound<'py, PyAny>>,
        data: &Bound<'py, PyAny>,
        options: Option<&str>,
    ) -> Results<'py> {
        self.batch(pointsman_bindings::Rule::tags_batch, &scopes, data, options)
    }

    fn value_batch<'py>(
        &self,
        scopes: Vec<Bound<'py, PyAny>>,
        data: &Bound<'py, PyAny>,
        options: Option<&str>,
    ) -> Results<'py> {
        self.batch(pointsman_bindings::Rule::value_batch, &scopes, data, options)
    }

    fn evaluate(
        &self,
        scope: &Bound<PyAny>,
        data: &Bound<PyAny>,
        options: Option<&str>,
    ) -> PyResult<(Option<String>, Vec<String>)> {
        self.call(pointsman_bindings::Rule::evaluate, scope, data, options)
    }
}

#[pyclass(frozen)]
struct Flow(pointsman_bindings::Flow);

#[pymethods]
impl Flow {
    #[new]
    fn load(python: Python, path: PathBuf, options: &str) -> PyResult<Self> {
        checked(released(python, || pointsman_bindings::Flow::load(&path, options, Spelling::Python))).map(Self)
    }

    fn start(&self, context: &Bound<PyAny>, options: &str) -> PyResult<Run> {
        let text = checked(encode_argument(context, "the context"))?;
        checked(released(context.py(), || self.0.start(&text, options))).map(Run)
    }
}

#[pyclass]
struct Run(pointsman_bindings::Run);

#[pymethods]
impl Run {
    fn advance(&mut self, python: Python, answers: &str) -> PyResult<String> {
        checked(released(python, || self.0.advance(answers)))
    }
}

/// A value as JSON. `what` is what an error calls it.
#[pyfunction]
fn to_json(value: &Bound<PyAny>, what: &str) -> PyResult<String> {
    checked(encode(value, what))
}

/// Does one of the author's operations. Its request and its result are JSON.
#[pyfunction]
fn perform(python: Python, name: &str, request: &str) -> PyResult<String> {
    checked(released(python, || pointsman_bindings::perform(name, request, Spelling::Python)))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    gil::guard_forks()?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Rule>()?;
    module.add_class::<Flow>()?;
    module.add_class::<Run>()?;
    module.add_function(wrap_pyfunction!(perform, module)?)?;
    module.add_function(wrap_pyfunction!(to_json, module)?)
}
