//! What a case of a flow's test file would have to expect, for the flow as it is now.

use pointsman_base::{Error, room};
use pointsman_flow::JsonPath;
use pointsman_runner::FlowSuite;
use serde_json::{Map, Value, json};

use super::file::TestFile;
use crate::Workbench;

/// The case at this place, expecting what the flow does now. It goes on looking at the values that it looked at.
pub(super) fn as_it_goes(bench: &Workbench, file: &TestFile, place: usize) -> Result<Map<String, Value>, Error> {
    let load = |paths: &[_]| bench.read_flows(paths)?.load(&bench.sandbox);
    let suite = FlowSuite::load(&file.among(&bench.files)?, file.name().as_ref(), &bench.run_limits, load)?;
    bench.make_room_to_run(0)?;
    let (record, context, waited) = suite.record(place)?;
    room::spend(record.fuel())?;
    let (mut case, now) = (file.cases()[place].as_object().cloned().unwrap_or_default(), record.to_case("")?);
    let found = |(path, _): (&String, _)| Some((path.clone(), JsonPath::parse(path).ok()?.find(&context)?.clone()));
    let values = Map::from_iter(case.get("values").and_then(Value::as_object).into_iter().flatten().filter_map(found));
    let is_plain = now["status"] == "completed" && now.get("failed").is_none();
    let expected = [
        ("visited", now.get("visited").cloned().or(Some(json!([])))),
        ("failed", now.get("failed").cloned()),
        ("status", Some(now["status"].clone()).filter(|_| case.contains_key("status") || !is_plain)),
        ("values", Some(values).filter(|values| !values.is_empty()).map(Value::from)),
        ("waited", case.get("waited").map(|_| json!(waited))),
    ];
    for (key, value) in expected {
        match value {
            Some(value) => drop(case.insert(key.to_owned(), value)),
            None => case.retain(|other, _| other != key),
        }
    }
    Ok(case)
}
