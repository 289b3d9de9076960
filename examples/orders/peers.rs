//! The demo's service and plugin. `NATS_URL` says where the server is.

use pointsman::nats::{Action, Job, Plugin, Server, Service};
use pointsman::{Error, Reply, Request};
use serde_json::json;

/// A service answers one request: here with a route, and a value for the context.
async fn score_risk(request: Request) -> Reply {
    let Some(total) = request.data["total"].as_u64() else {
        return Reply::error("the order has no total");
    };
    let score = total / 50;
    let tag = if score < 50 { "low" } else { "high" };
    Reply::route([tag])
        .with(json!({"score": score, "region": request.parameter("REGION"), "for": request.op["customer"]}))
}

/// A plugin's job is a conversation: it reads the context, reports progress, names tags, and ends.
async fn reserve(job: Job) -> Result<(), Error> {
    let order = job.scope().await?;
    job.progress(50, "counting the shelves", "").await?;
    let wanted: u64 =
        order["lines"].as_array().into_iter().flatten().filter_map(|line| line["quantity"].as_u64()).sum();
    job.next_tags(&[if wanted <= 10 { "reserved" } else { "sold_out" }]).await?;
    job.done(json!({"depot": job.body["depot"], "items": wanted})).await
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let url = std::env::var("NATS_URL").unwrap_or_else(|_| "nats://127.0.0.1:4222".to_owned());
    let client = Server::new(&url).connect().await?;

    let risk = Service::new("risk", "svc.risk.{REGION}")?.queue_group("risk").start(&client, score_risk).await?;

    let action = Action::new("reserve").outbound("Reserved", &["reserved"]).outbound("Sold out", &["sold_out"]);
    let warehouse = Plugin::new("warehouse").action(action, reserve).start(&client).await?;

    println!("ready");
    tokio::join!(risk.forever(), warehouse.forever());
    Ok(())
}
