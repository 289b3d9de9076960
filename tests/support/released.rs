//! For tests of what a release stored.

use std::process::Command;

use async_nats::Client;
use serde_json::{Value, json};

use super::{Nats, Output, Scratch, answer, ask, repository, result_of};

/// With these flags nothing has expired, however long ago it was stored.
pub(crate) const LASTING: &str = "--keep-results 87600h --run-timeout 87600h --max-wait 87600h --takeover-after 2s";

/// A folder with the content of an archive of the repository.
pub(crate) fn unpacked(archive: &str) -> Scratch {
    let scratch = Scratch::new();
    Output::of(Command::new("tar").arg("-xJf").arg(repository(archive)).current_dir(scratch.path(""))).expect(0, &[]);
    scratch
}

/// A folder with all that the release stored.
pub(crate) fn stored_by(release: &str) -> Scratch {
    unpacked(&format!("tests/released/{release}/stored.tar.xz"))
}

/// Each release stored the project that its `init` made, with tests and mocks.
pub(crate) fn its_starter_passes_and_runs(scratch: &Scratch) {
    scratch.run("test starter").expect(0, &["flow.test.yaml", "customer.test.yaml", "gate.test.yaml", " 0 failed"]);
    let run = scratch.run("run starter/flow.json --context starter/context.json --mock starter/mocks.json");
    assert_eq!(run.expect(0, &[]).json()["order"]["risk"], json!({"score": 12}));
}

/// A server on the folder's store, and a client that answers the service of the stored flow `slow`.
pub(crate) async fn reopened(scratch: &Scratch) -> (Nats, Client) {
    let nats = Nats::with_config(&format!("jetstream {{ store_dir: {:?} }}", scratch.path("store")));
    let client = nats.client().await;
    answer(&client, "svc.slow", async |client, message| {
        client.publish(message.reply.unwrap(), "{}".into()).await.unwrap();
    })
    .await;
    (nats, client)
}

/// Each release stored eight runs of `slow`, which were finished, running or queued, and the package `gate`.
pub(crate) async fn its_runs_end_and_its_registry_is_served(scratch: &Scratch, client: &Client) {
    let mut numbers = Vec::new();
    for pid in &serde_json::from_str::<Vec<Value>>(&scratch.read("runs.json")).unwrap() {
        let result = result_of(client, pid).await;
        assert_eq!([&result["status"], &result["errors"]], [&json!("completed"), &json!([])], "{result}");
        assert!(result["context"]["total"] == 900 && !result["context"]["done"].is_null(), "{result}");
        numbers.push(result["context"]["n"].as_u64().unwrap());
    }
    assert_eq!(numbers, Vec::from_iter(numbers[0]..numbers[0] + 8));

    let question = json!({"data": {"total": 900}, "op": {"limit": 500}});
    assert_eq!(ask(client, "rule.gate", question).await["_next_filter"], json!(["review"]));
    assert_eq!(ask(client, "flow.slow", json!({"total": 900})).await["status"], "completed");
    assert!(scratch.read("host.log").contains("its engine is outdated"));
}
