//! All that a host does for a rule or a flow is in line with its input, or is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures_util::future::join_all;
use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, answer, ask, eventually, gated, once, result_of, wait_then};

#[cfg(target_os = "linux")]
#[tokio::test]
async fn long_keys_above_many_locations_cost_a_host_no_more_than_their_context() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    scratch.write_flow([Node::code("each", Logic::javascript("input + 1")).scope("$.orders.*.lines[*]")]);
    let host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let client = nats.client().await;
    let orders = |key: usize, lines: usize| json!({"orders": {"k".repeat(key): {"lines": vec![0; lines]}}});
    // Compiling the engine may have set the peak.
    std::fs::write(format!("/proc/{}/clear_refs", host.process.0.id()), "5").unwrap();
    let before = host.process.mebibytes("VmHWM");
    assert_eq!(ask(&client, "flow.main", orders(30_000, 4_000)).await["status"], "completed");
    let refused = result_of(&client, &ask(&client, "submit.main", orders(400_000, 200_000)).await["pid"]).await;
    assert!(refused["errors"][0]["msg"].as_str().unwrap().contains("--max-matches"), "{}", refused["errors"]);
    assert!(host.process.mebibytes("VmHWM") < before + 80, "{before}, then {}", host.process.mebibytes("VmHWM"));
}

#[tokio::test]
async fn a_runs_timeout_and_a_stop_end_the_rule_or_the_search_that_is_under_way() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let endless = "--fuel 1000000000000000 --timeout 1h --max-matches 1000000000000 --max-run-fuel 1000000000000000";
    let slow = "$.items[?count($.items[?count($.items[*]) > 0]) == 0]";
    scratch.write("context", json!({"items": vec![0; 10_000]}));
    for node in [
        Node::code("slow", Logic::javascript("for (;;);")),
        Node::code("slow", Logic::javascript(&format!("try {{ _get('{slow}') }} catch {{ ({{}}) }}"))),
        Node::code("slow", Logic::javascript("1")).scope(slow),
    ] {
        scratch.write_flow([node.on("_exception", "after").to("after"), Node::void("after")]);
        let (_, events) = scratch.run_flow(&format!("--context context --run-timeout 1s {endless}")).await;
        assert_eq!((events.status(), events.entered()), (&json!("stopped"), vec!["slow"]));

        let host = Host::start(&scratch, &format!("--nats {} --flows . {endless}", nats.url));
        let client = nats.client().await;
        let pid = ask(&client, "submit.main", scratch.read("context")).await["pid"].clone();
        eventually("it runs", async || host.metric("runs_under_way") == 1.0).await;
        let ticks = host.ticks_used();
        eventually("it is deep in its work", async || host.ticks_used() > ticks + 10).await;
        ask(&client, &format!("stop.{}", pid.as_str().unwrap()), "").await;
        let result = result_of(&client, &pid).await;
        assert_eq!((&result["status"], result["errors"].as_array().unwrap().len()), (&json!("stopped"), 1), "{result}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_waiting_run_holds_at_most_four_times_its_context_and_gets_it_back_whole() {
    const RUNS: usize = 24;
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    scratch.write_flow(wait_then("input.items.length"));
    let host = Host::start(&scratch, &format!("--nats {} --flows . --timeout 1m --record runs.jsonl", nats.url));
    let context = json!({"items": vec![0; 250_000]}).to_string();
    let before = host.process.mebibytes("RssAnon");
    let mut pids = Vec::new();
    for _ in 0..RUNS {
        pids.push(ask(&client, "submit.main", &context).await["pid"].clone());
        once(&asked).await;
    }
    let most = before + 4 * RUNS * context.len() / (1 << 20);
    eventually("the contexts are packed", async || host.process.mebibytes("RssAnon") <= most).await;
    go.add_permits(1);
    assert_eq!(result_of(&client, &pids[0]).await["context"]["last"], 250_000);
}

#[tokio::test]
async fn served_packages_leave_no_file_that_an_exit_could_forget_or_a_cleaner_remove() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("rules")).unwrap();
    for name in ["a", "b"] {
        scratch.write("r.js", format!("'{name}'")).run(&format!("build r.js -o rules/{name}.wasm")).expect(0, &[]);
    }
    let files = || walkdir::WalkDir::new(scratch.path("")).into_iter().count();
    scratch.write("host.log", "");
    let before = files();
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules --max-loaded 1", nats.url));
    let client = nats.client().await;
    for name in ["a", "b", "a"] {
        assert_eq!(ask(&client, &format!("rule.{name}"), r#"{"data": 1}"#).await["_next_filter"], json!([name]));
    }
    assert_eq!(files(), before);
}

#[test]
fn yaml_that_stands_for_far_more_than_its_size_is_refused() {
    let scratch = Scratch::new();
    scratch.write("g.js", "'a'");
    let aliases = format!("{{s: &s [{}], t: [{}]}}", "1,".repeat(100_000), "*s,".repeat(100_000));
    let doubling = (1..60).fold("[&a0 [1]".to_owned(), |yaml, n| format!("{yaml}, &a{n} [*a{0}, *a{0}]", n - 1)) + "]";
    let brackets = "[".repeat(2_000_000) + &"]".repeat(2_000_000);
    for (value, words) in [
        (&*aliases, "line 4: its aliases repeat more than"),
        (&doubling, "line 4: its aliases repeat more than"),
        (&brackets, "line 4: it nests deeper than"),
        ("&a [*a]", "holds itself"),
    ] {
        scratch.write("g.test.yaml", format!("cases:\n  - name: a\n    tags: [a]\n    scope: {value}\n"));
        scratch.run("test g.test.yaml").expect(2, &["g.test.yaml", words]);
        scratch.write(
            "palette/p.yaml",
            format!("ports: [a]\nfields:\n  - name: f\n    default: {value}\nlang: js\nsource: '1'\n"),
        );
        scratch.run("palette --palette palette").expect(2, &["p.yaml", words]);
    }
    scratch.write(
        "g.test.yaml",
        "cases:\n  - {name: a, tags: &t [a], scope: &s [1]}\n  - {name: b, tags: *t, scope: *s}\n",
    );
    scratch.run("test g.test.yaml").expect(0, &["2 passed"]);
    // An anchor that is given again stands for its latest value.
    scratch.write("scope.yaml", "[&x 1, &x 2, *x, &y 3]").write("echo.js", "input");
    assert_eq!(scratch.run("eval echo.js --scope scope.yaml --value").json(), json!([1, 2, 2, 3]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_durable_call_for_each_item_writes_linearly_and_survives_a_takeover() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [written, calls] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
    let (own_written, own_calls) = (written.clone(), calls.clone());
    answer(&client, "pointsman.store.run.*", move |_, entry| {
        std::future::ready(_ = own_written.fetch_add(entry.length, SeqCst))
    })
    .await;
    answer(&client, "svc.price", move |client, request| {
        let id = serde_json::from_slice::<Value>(&request.payload).unwrap()["data"]["id"].take();
        // This one is answered only when it comes again.
        let is_answered = own_calls.fetch_add(1, SeqCst) != 300;
        async move {
            if is_answered {
                client.publish(request.reply.unwrap(), json!({"price": id}).to_string().into()).await.unwrap();
            }
        }
    })
    .await;
    let price = Extrinsic::new("svc.price").timeout(std::time::Duration::from_secs(100));
    scratch.write_flow([Node::extrinsic("each", price).scope("$.lines[*]")]);
    let start =
        || Host::start(&scratch, &format!("--nats {} --flows . --takeover-after 2s --record runs.jsonl", nats.url));
    let mut host = start();
    let mut sizes = Vec::new();
    for lines in [500, 2_000] {
        let context = json!({"lines": (0..lines).map(|id| json!({"id": id})).collect::<Value>()});
        let pid = ask(&client, "submit.main", context).await["pid"].clone();
        if sizes.is_empty() {
            eventually("the call that gets no answer", async || calls.load(SeqCst) > 300).await;
            drop(host);
            host = start();
        }
        let expected: Value = (0..lines).map(|id| json!({"id": id, "price": id})).collect();
        assert_eq!(result_of(&client, &pid).await["context"]["lines"], expected);
        sizes.push(written.swap(0, SeqCst));
    }
    assert!(sizes[1] < 5 * sizes[0] && calls.load(SeqCst) == 2_501, "{sizes:?} bytes, {calls:?} calls");
    eventually("both are recorded", async || scratch.read("runs.jsonl").matches('\n').count() == 2).await;
    assert_eq!(scratch.run("replay runs.jsonl --json").expect(0, &[]).json()["counts"]["same"], 2);
}

#[tokio::test]
async fn runs_that_crowd_a_host_take_turns_at_having_their_contexts_parsed() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [_, go] = gated(&client).await;
    go.add_permits(100);
    scratch.write_flow(wait_then("input.n"));
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let context =
        |n: usize| format!(r#"{{"z":1.10,"n":{n},"id":18446744073709551616,"text":"{}"}}"#, "é".repeat(400_000));
    for (n, result) in join_all((0..16).map(|n| ask(&client, "flow.main", context(n)))).await.iter().enumerate() {
        assert_eq!(
            result["context"].to_string(),
            context(n).replace("\"}", &format!("\",\"none\":{{}},\"last\":{n}}}"))
        );
    }
}
