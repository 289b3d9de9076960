//! What an endpoint's reply does to its node.

use std::io::Write;
use std::time::{Duration, SystemTime};

use pointsman::document::{Extrinsic, Node};
use serde_json::{Value, json};

use crate::support::{Endpoint, Events, Output, Scratch, free_port, reply, retried};

fn call(subject: &str) -> Node {
    Node::extrinsic("call", Extrinsic::new(subject)).key("said")
}

async fn run(node: Node, url: &str, arguments: &str) -> (Output, Events) {
    let (scratch, ends) = (Scratch::new(), Vec::from_iter(node.next.iter().map(|edge| Node::void(&edge.node_id))));
    scratch.write("lines.json", json!({"lines": [{}, {}, {}]})).write_flow([node].into_iter().chain(ends));
    scratch.run_flow(&format!("--endpoint svc.>={url} {arguments}")).await
}

/// Answers with the status and the text in its node's `op`.
fn parrot() -> Endpoint {
    Endpoint::start(|asked| {
        let [status, headers, text] = ["status", "headers", "text"].map(|name| &asked.body["op"][name]);
        reply(status.as_u64().unwrap() as u16, headers.as_str().unwrap(), text.as_str().unwrap())
    })
}

fn saying(status: u16, headers: &str, text: &str) -> Node {
    let call = Extrinsic::new("svc.a").op("status", status).op("headers", headers).op("text", text);
    Node::extrinsic("call", call).key("said")
}

#[tokio::test]
async fn a_reply_takes_only_the_branch_that_it_names() {
    let endpoint = parrot();
    for (text, has_else, wanted) in [
        (r#"{"tags": ["yes"], "n": 1}"#, false, "yes"),
        (r#"{"_cmd": "next_tags", "_next_filter": ["no"], "tags": ["yes"]}"#, false, "no"),
        (r#"{"tags": ["other"]}"#, true, "else"),
        (r#"{"tags": ["Yes"]}"#, true, "failed"),
        (r#"{"tags": [" no."]}"#, false, "failed"),
        (r#"{"tags": []}"#, true, "else"),
        (r#"{"tags": []}"#, false, "failed"),
        (r#"{"n": 1}"#, true, "failed"),
        (r#"{"tags": "yes"}"#, true, "failed"),
        (r#"{"tags": ["yes", 1]}"#, true, "failed"),
        (r#"["yes"]"#, true, "failed"),
        ("", true, "failed"),
        (r#"{"error": "declined"}"#, true, "failed"),
        (r#"{"error": "declined", "tags": ["no"]}"#, true, "no"),
    ] {
        let node = saying(200, "", text).on("yes", "yes").on("no", "no").on("_exception", "failed");
        let (_, events) = run(if has_else { node.to("else") } else { node }, &endpoint.url, "").await;
        assert_eq!(events.entered(), ["call", wanted], "{text}");
    }
    let (output, events) = run(saying(201, "", r#"{"n": 1}"#).on("yes", "yes"), &endpoint.url, "").await;
    assert!(events.error_of("call").contains("names none in a list `tags`"), "{output:?}");
}

#[tokio::test]
async fn a_pass_may_leave_the_choice_to_a_later_one_unless_its_tags_are_malformed() {
    for (first, wanted) in [(json!({}), vec!["call", "yes"]), (json!({"tags": "no"}), vec!["call"])] {
        let replies = [first, json!({"tags": ["yes"]})];
        let endpoint = Endpoint::start(move |asked| reply(200, "", &replies[asked.number]));
        let node = call("svc.a").scope("$.lines[*]").on("yes", "yes").on("no", "no");
        assert_eq!(run(node, &endpoint.url, "--context lines.json").await.1.entered(), wanted);
    }
}

#[tokio::test]
async fn where_there_are_no_branches_tags_are_data_and_end_no_node_early() {
    let (endpoint, said) = (parrot(), json!({"said": {"tags": ["red"]}}));
    let node = saying(200, "", r#"{"tags": ["red"]}"#).scope("$.lines[*]").to("end");
    let (output, _) = run(node, &endpoint.url, "--context lines.json").await;
    assert_eq!(output.expect(0, &[]).json(), json!({"lines": [said, said, said]}));
    for (status, headers, text, wanted) in [
        (204, "", "", json!({})),
        (200, "Content-Type: text/plain; charset=utf-8\r\n", "OK", json!({"said": "OK"})),
        (200, "", "\u{feff}{\"id\": 12345678901234567890}", json!({"said": {"id": 12345678901234567890_u64}})),
    ] {
        assert_eq!(run(saying(status, headers, text), &endpoint.url, "").await.0.expect(0, &[]).json(), wanted);
    }
}

#[tokio::test]
async fn only_what_may_pass_is_tried_again_and_under_one_key() {
    let elsewhere = Endpoint::start(|_| reply(200, "", "{}"));
    let statuses = [301, 302, 307, 308, 400, 401, 404, 409, 422, 408, 429, 500, 503];
    for (status, attempts) in statuses.into_iter().zip([1; 9].into_iter().chain([3; 4])) {
        let (endpoint, location) = (parrot(), format!("Location: {}\r\n", elsewhere.url));
        let node = saying(status, &location, r#"{"tags": ["yes"]}"#).on("yes", "yes").to("else");
        let (output, events) = run(retried(node, json!({"attempts": 3, "delay": "1ms"})), &endpoint.url, "").await;
        assert!(events.error_of("call").starts_with(&format!("`svc.a` answered HTTP {status}")), "{output:?}");
        assert_eq!((events.entered(), output.json()), (vec!["call"], json!({})), "{status}");
        let asked = endpoint.asked();
        assert_eq!(asked.len(), attempts, "{status}");
        assert!(asked.iter().all(|one| one.headers["idempotency-key"] == asked[0].headers["idempotency-key"]));
        assert!(asked.iter().all(|one| one.connection == 0), "a complaint cost the connection");
    }
    assert!(elsewhere.asked().is_empty());
    let node = retried(call("svc.a"), json!({"attempts": 2, "delay": "1ms"}));
    let (_, events) = run(node, &format!("http://127.0.0.1:{}", free_port()), "").await;
    assert!(events.error_of("call").contains("cannot be reached") && events.error_of("call").ends_with("2 of 2)"));
}

#[tokio::test]
async fn the_next_attempt_waits_for_as_long_as_retry_after_asks() {
    let endpoint = Endpoint::start(|asked| match asked.number {
        0 => reply(429, "Retry-After: 1\r\n", ""),
        1 => {
            let then = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3;
            let date = Output::of(std::process::Command::new("date").args(["-uR", "-d", &format!("@{then}")])).out;
            reply(503, &format!("Retry-After: {}\r\n", date.trim().replace("+0000", "GMT")), "")
        }
        2 => reply(503, "Retry-After: soon\r\n", ""),
        _ => reply(200, "", "7"),
    });
    let node = retried(call("svc.a"), json!({"attempts": 4, "delay": "1ms", "max_delay": "1ms"}));
    let (output, events) = run(node, &endpoint.url, "").await;
    assert_eq!(output.json(), json!({"said": 7}));
    let pauses = Vec::from_iter(events.0.iter().filter_map(|event| event["detail"]["delayMs"].as_u64()));
    assert!(matches!(pauses[..], [1_000, 2..=3_000, 1]), "{pauses:?}");
    let asked = endpoint.asked();
    assert!(
        asked[1].at - asked[0].at >= Duration::from_millis(990) && asked[2].at - asked[1].at >= Duration::from_secs(1)
    );
}

#[tokio::test]
async fn a_slow_endless_oversized_or_malformed_reply_fails_its_node_and_says_why() {
    let endpoint = Endpoint::writing(|asked, stream| {
        let mut repeat = |start: &str, part: &[u8], pause: u64| {
            stream.write_all(start.as_bytes())?;
            loop {
                stream.write_all(part)?;
                std::thread::sleep(Duration::from_millis(pause));
            }
        };
        let (ok, spaces) = ("HTTP/1.1 200 OK\r\n", [b' '; 1 << 16]);
        let whole: Vec<u8> = match &asked.headers["subject"][4..] {
            "silent" => return Ok(()),
            "slow-head" => return repeat(&format!("{ok}X: "), b"x", 50),
            "slow-body" => return repeat(&format!("{ok}\r\n"), b" ", 50),
            "slow-complaint" => return repeat("HTTP/1.1 400 Bad\r\n\r\n", b" ", 50),
            "endless" => return repeat(&format!("{ok}\r\n"), &spaces, 0),
            "endless-chunks" => {
                return repeat(&format!("{ok}Transfer-Encoding: chunked\r\n\r\n"), &b"2\r\n  \r\n".repeat(999), 0);
            }
            "endless-head" => return repeat(&format!("{ok}X: "), &[b'x'; 4096], 0),
            "endless-complaint" => return repeat("HTTP/1.1 400 Bad\r\n\r\n", &spaces, 0),
            "announced" => return stream.write_all(format!("{ok}Content-Length: 99999999999\r\n\r\n").as_bytes()),
            "just-over" => reply(200, "", " ".repeat((1 << 20) + 1)),
            "cut" => format!("{ok}Content-Length: 99\r\n\r\n{{}}").into(),
            "hangs-up" => Vec::new(),
            "smtp" => b"220 mail ready\r\n\r\n".into(),
            "binary" => [format!("{ok}Content-Length: 2\r\n\r\n").as_bytes(), &[0xff, 0xfe]].concat(),
            "page" => reply(200, "Content-Type: text/html\r\n", "<html>Sign in</html>"),
            "deep" => reply(200, "", "[".repeat(200_000) + &"]".repeat(200_000)),
            _ => reply(200, "Content-Type: text/plain\r\n", r#"{"paid": tr"#),
        };
        stream.write_all(&whole).and(Err(std::io::ErrorKind::Other.into()))
    });
    for (kinds, why) in [
        ("silent slow-head slow-body", "timeout: no whole reply in 1s"),
        ("endless endless-chunks announced just-over", "the reply has more than 1048576 bytes (--max-reply)"),
        ("slow-complaint endless-complaint", "answered HTTP 400"),
        ("endless-head smtp", "the reply is not HTTP"),
        ("cut", "the reply broke off"),
        ("hangs-up", "its endpoint did not reply"),
        ("binary", "not UTF-8"),
        ("page half", "not JSON"),
        ("deep", "nests deeper"),
    ] {
        for kind in kinds.split(' ') {
            let timeout = if why.starts_with("timeout") { "1s" } else { "60s" };
            let (node, arguments) = (call(&format!("svc.{kind}")).to("next"), format!("--request-timeout {timeout}"));
            let (output, events) = run(node, &endpoint.url, &arguments).await;
            assert!(events.error_of("call").contains(why) && events.entered() == ["call"], "{kind}: {output:?}");
        }
    }
    assert_eq!(endpoint.asked().len(), 17, "nothing is sent twice");
    run(call("svc.just-over"), &endpoint.url, "--max-reply 2MiB").await.0.expect(0, &[]);
}

#[tokio::test]
async fn a_record_replays_explains_and_becomes_a_test_with_no_endpoint() {
    let endpoint = Endpoint::start(|asked| match (asked.headers["subject"].as_str(), asked.number) {
        ("svc.a", 0) => reply(503, "Retry-After: 1\r\n", "later"),
        ("svc.a", _) => reply(200, "", json!({"tags": ["yes"], "n": 1})),
        ("svc.b", _) => reply(402, "", json!({"why": "no funds"})),
        _ => reply(200, "", json!({"n": 2})),
    });
    let (scratch, retry) = (Scratch::new(), json!({"delay": "1ms"}));
    let node = |id: &str| retried(Node::extrinsic(id, Extrinsic::new(&format!("svc.{id}"))).key(id), retry.clone());
    scratch.write_flow([
        node("a").on("yes", "b").on("no", "never"),
        node("b").on("_exception", "c"),
        node("c").on("yes", "never").on("_exception", "end"),
        Node::void("never"),
        Node::void("end"),
    ]);
    let endpoints = format!("--endpoint svc.*={}", endpoint.url);
    let (output, events) = scratch.run_flow(&format!("{endpoints} --record runs.jsonl")).await;
    assert_eq!((events.entered(), events.failed()), (vec!["a", "b", "c", "end"], vec!["b", "c"]));
    assert_eq!(output.json(), json!({"a": {"tags": ["yes"], "n": 1}, "c": {"n": 2}}));
    scratch.run("replay runs.jsonl").expect(0, &["1 the same"]);
    scratch.run("explain runs.jsonl").expect(0, &["HTTP 503: later", "HTTP 402", "no funds"]);
    scratch.run("to-test runs.jsonl -o flow.test.yaml").expect(0, &[]);
    assert!(scratch.read("flow.test.yaml").contains("402"));
    scratch.run("test flow.test.yaml").expect(0, &["1 passed"]);

    scratch.write("mocks.json", json!({"services": {"svc.a": {"tags": ["no"]}}}));
    assert_eq!(scratch.run_flow(&format!("{endpoints} --mock mocks.json")).await.1.entered(), ["a", "never"]);
    assert_eq!(endpoint.asked().len(), 4);
    for (mock, why) in
        [(json!({"status": 99}), "200 to 599"), (json!({"status": 200, "tags": ["a"]}), "`tags` is none")]
    {
        scratch.write("mocks.json", json!({"services": {"svc.a": Value::clone(&mock)}}));
        scratch.run("run flow.json --mock mocks.json").expect(2, &[why]);
    }
}
