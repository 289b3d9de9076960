//! Does a call now, or off the event loop.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::AsyncTask;
use napi::{Either, Env, Task};
use pointsman_bindings::Answered;
use serde_json::json;

/// A reply, or a promise of one.
pub(crate) type Given = napi::Result<Either<String, AsyncTask<Job>>>;

/// Work for another thread. It answers with JSON, or with `None` for a value that is undefined.
type Work = Box<dyn FnOnce() -> Answered<Option<String>> + Send>;

pub struct Job(Option<Work>);

pub(crate) fn give(later: bool, work: impl FnOnce() -> Answered<Option<String>> + Send + 'static) -> Given {
    if later { Ok(Either::B(AsyncTask::new(Job(Some(Box::new(work)))))) } else { reply(work).map(Either::A) }
}

/// A panic must not unwind into Node, which would end the process.
fn reply(work: impl FnOnce() -> Answered<Option<String>>) -> napi::Result<String> {
    catch_unwind(AssertUnwindSafe(work)).map(written).map_err(|_| napi::Error::from_reason("Pointsman panicked"))
}

pub(crate) fn written(Answered { outcome, logs }: Answered<Option<String>>) -> String {
    match outcome {
        // Most calls log nothing, and each member that Node must parse shows in their time.
        Ok(Some(answer)) if logs.is_empty() => [r#"{"answer":"#, &answer, "}"].concat(),
        Ok(Some(answer)) => format!(r#"{{"answer":{answer},"logs":{}}}"#, json!(logs)),
        Ok(None) => json!({"logs": logs}).to_string(),
        Err(error) => json!({"error": error, "logs": logs}).to_string(),
    }
}

impl Task for Job {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> napi::Result<String> {
        reply(self.0.take().ok_or_else(|| napi::Error::from_reason("the job was done already"))?)
    }

    fn resolve(&mut self, _: Env, reply: String) -> napi::Result<String> {
        Ok(reply)
    }
}
