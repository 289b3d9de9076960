//! regorus, which has two ways to run a policy.

use anyhow::Result;
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;
use regorus::{CompiledPolicy, Engine, Value};

use crate::{Job, Peer};

const RULE: &str = "data.gate.tags";

fn compile(job: &Job) -> Result<CompiledPolicy> {
    let mut engine = Engine::new();
    engine.add_policy("gate.rego".to_owned(), job.source.clone())?;
    engine.add_data_json(&job.data)?;
    engine.compile_with_entrypoint(&RULE.into())
}

fn tags(result: &Value) -> Result<Vec<String>> {
    let tag = |item: &Value| Ok(item.as_string()?.to_string());
    match result {
        Value::Set(items) => items.iter().map(tag).collect(),
        _ => result.as_array()?.iter().map(tag).collect(),
    }
}

pub(crate) fn machine(job: &Job) -> Result<Peer> {
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(&compile(job)?, &[RULE])?);
    machine.set_data(Value::from_json_str(&job.data)?)?;
    machine.set_max_instructions(usize::MAX);
    Ok(Box::new(move |scope| {
        machine.set_input(Value::from_json_str(scope)?);
        tags(&machine.execute()?)
    }))
}

pub(crate) fn interpreter(job: &Job) -> Result<Peer> {
    let policy = compile(job)?;
    Ok(Box::new(move |scope| tags(&policy.eval_with_input(Value::from_json_str(scope)?)?)))
}
