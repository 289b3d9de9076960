//! ZEN's compiled expressions and its tables.

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use zen_engine::Decision;
use zen_engine::model::GraphContent;
use zen_expression::Variable;
use zen_expression::vm::VM;

use crate::{Job, Peer};

fn tags(list: &Variable) -> Result<Vec<String>> {
    let list = list.as_array().context("the result is no list")?;
    let tag = |item: &Variable| Ok(item.as_str().context("a tag is no string")?.to_owned());
    list.borrow().iter().map(tag).collect()
}

pub(crate) fn expression(job: &Job) -> Result<Peer> {
    let expression = zen_expression::compile_expression(&job.source).map_err(|why| anyhow!("{why}"))?;
    let mut machine = VM::new();
    Ok(Box::new(move |scope| {
        tags(&expression.evaluate_with(serde_json::from_str(scope)?, &mut machine).map_err(|why| anyhow!("{why}"))?)
    }))
}

pub(crate) fn table(job: &Job) -> Result<Peer> {
    let content: Value = serde_json::from_str(&job.source)?;
    let graph = json!({
        "nodes": [
            {"id": "in", "name": "in", "type": "inputNode"},
            {"id": "table", "name": "table", "type": "decisionTableNode", "content": content},
            {"id": "out", "name": "out", "type": "outputNode"},
        ],
        "edges": [
            {"id": "a", "sourceId": "in", "targetId": "table"},
            {"id": "b", "sourceId": "table", "targetId": "out"},
        ],
    });
    let mut decision = Decision::from(serde_json::from_str::<GraphContent>(&graph.to_string())?);
    decision.compile();
    Ok(Box::new(move |scope| {
        let response = futures_executor::block_on(decision.evaluate(serde_json::from_str(scope)?));
        tags(&response.map_err(|why| anyhow!("{why}"))?.result.dot("tags").context("there are no tags")?)
    }))
}
