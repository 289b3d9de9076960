use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::Algorithm;
use serde_json::json;

use crate::support::{Host, Nats, Output, Scratch, admin, repository, token, venv};

#[test]
fn a_backend_on_nats_py_parks_a_run_and_resumes_it_through_a_join() {
    for nats in [Nats::start(), Nats::with_jetstream()] {
        let scratch = Scratch::new();
        let host = Host::start(
            &scratch,
            &format!(
                "--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests --name h1 --log-level trace",
                nats.url
            ),
        );
        let seen = Output::of(venv("python").arg(repository("tests/peers/backend.py")).args([
            &nats.url,
            &host.http,
            &admin(),
        ]))
        .json();
        assert_eq!(seen["parked"]["context"], json!({"id": 7, "prepared": true}));
        assert_eq!(seen["resumed"]["context"], json!({"id": 7, "prepared": true, "join": true}));
        let facts = json!([seen["header"], seen["hosts"], seen["tenants"], seen["listed"], seen["code"]]);
        assert_eq!(facts, json!([["_sched", "theirs"], ["h1"], ["a"], true, 11]));
        for (run, status, words) in [
            ("resumed", "completed", ""),
            ("absent", "failed", "has no flow `absent`"),
            ("path", "failed", "cannot name a path"),
            ("unsaved", "failed", "does not answer on `nobody.listens`"),
            ("stopped", "stopped", "was stopped"),
        ] {
            assert!(
                seen[run]["status"] == status && seen[run]["error"].as_str().unwrap_or_default().contains(words),
                "{run}: {}",
                seen[run]
            );
        }
        assert!(!scratch.read("host.log").contains("a-secret-of-32-bytes-or-more-for-tests"));
    }
}

#[test]
fn bad_tokens_and_requests_are_refused() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let host =
        Host::start(&scratch, &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests", nats.url));
    let unsigned =
        [r#"{"alg":"none"}"#, r#"{"admin":true}"#, ""].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".");
    for bad in [
        String::new(),
        unsigned,
        token(Algorithm::HS256, "guess", json!({"admin": true})),
        token(Algorithm::HS512, "a-secret-of-32-bytes-or-more-for-tests", json!({"admin": true})),
        token(Algorithm::HS256, "a-secret-of-32-bytes-or-more-for-tests", json!({"admin": "true"})),
        token(Algorithm::HS256, "a-secret-of-32-bytes-or-more-for-tests", json!({"admin": true, "exp": 1})),
    ] {
        assert_eq!(
            ["POST /engine", "POST /ps/stop/x", "GET /engine/ps"].map(|line| host.request(line, &bad, "").0),
            [401; 3],
            "{bad}"
        );
    }
    let request = |flow: &str, meta: &str| json!({"meta": {"k": meta}, "flow": {"flowId": flow, "get_flow": "{flowId}"}, "context": {"get": "g", "update": "u"}});
    for body in [
        "{".into(),
        "{}".into(),
        "[".repeat(100_000),
        request("a b", "").to_string(),
        request("$JS.API.INFO", "").to_string(),
        request("f", "a\r\nb").to_string(),
    ] {
        let (status, reply) = host.request("POST /engine", &admin(), &body);
        assert!(status == 400 && reply.starts_with(r#"{"data":null,"error":{"kind":"input""#), "{reply}");
    }
    assert_eq!([3, 9].map(|size| host.request("POST /engine", &admin(), &" ".repeat(size << 20)).0), [400, 413]);
    assert_eq!(host.request("POST /ps/stop/absent", &admin(), "").0, 404);
    assert_eq!(host.request("GET /engine/ps", &admin(), ""), (200, r#"{"data":[],"error":null}"#.to_owned()));
    assert!(host.http.starts_with("127.0.0.1:"));
}

#[test]
fn each_claim_is_read_in_its_own_type_and_refuses_the_token_in_any_other() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let host =
        Host::start(&scratch, &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests", nats.url));
    let now = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let past = now - 3600;
    let future = now + 3600;
    let pasts =
        [format!("{past}"), format!("{past}.25"), format!("{}e3", past / 1000), "0".into(), "-1".into(), "-0.5".into()];
    let futures =
        [format!("{future}"), format!("{future}.25"), format!("{}E+3", future / 1000), "1e30".into(), "9".repeat(30)];
    let unreadable =
        ["null", "true", "\"\"", "[]", "{}", &format!("\"{future}\""), &format!("\"{past}\""), &format!("[{future}]")];
    let is_let_in = |name: &str, json: &str| {
        let mut claims = json!({"admin": true, "sub": "a", "aud": ["b", "pointsman"], "iss": "c", "jti": "d"});
        claims[name] = json.parse().unwrap();
        host.request("GET /engine/ps", &token(Algorithm::HS256, "a-secret-of-32-bytes-or-more-for-tests", claims), "").0
            == 200
    };
    for (name, in_the_past, in_the_future) in [("exp", false, true), ("nbf", true, false), ("iat", true, true)] {
        pasts.iter().for_each(|time| assert_eq!(is_let_in(name, time), in_the_past, "{name}: {time}"));
        futures.iter().for_each(|time| assert_eq!(is_let_in(name, time), in_the_future, "{name}: {time}"));
        unreadable.iter().for_each(|json| assert!(!is_let_in(name, json), "{name}: {json}"));
    }
    assert!(!is_let_in("exp", &format!("{}.5", now - 1)), "a token has no grace after it expires");
    for json in ["false", "1", "1.0", "\"true\"", "null", "[true]", "{}"] {
        assert!(!is_let_in("admin", json), "admin: {json}");
    }
    assert!(is_let_in("aud", "\"pointsman\""));
    for json in ["\"billing\"", "[\"billing\"]", "[]", "\"\"", "null", "1", "{}"] {
        assert!(!is_let_in("aud", json), "aud: {json}");
    }
    for json in ["\"acme\"", "\"\"", "7", "[\"acme\"]"] {
        assert!(!is_let_in("tenant", json), "an admin's token with the tenant {json}");
    }
}

#[test]
fn a_secret_is_long_and_a_token_expires_unless_it_is_told_not_to() {
    let scratch = Scratch::new();
    let short = "x".repeat(31);
    for command in ["token", "serve --standalone --http 0"] {
        let refusal =
            scratch.run(&format!("{command} --jwt-secret {short}")).expect(2, &["32 bytes", "pointsman secret"]);
        assert!(!refusal.err.contains(&short));
    }
    let [secret, another] = [(); 2].map(|()| scratch.run("secret").expect(0, &[]).out);
    assert_ne!(secret, another);
    let lasts = |flag: &str| {
        let token = scratch.run(&format!("token --jwt-secret {secret} {flag}")).expect(0, &[]).out;
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1).unwrap()).unwrap();
        let expires = serde_json::from_slice::<serde_json::Value>(&claims).unwrap()["exp"].as_u64()?;
        Some((expires - std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()).div_ceil(3600))
    };
    assert_eq!(["", "--expires-in 2h", "--expires-in never"].map(lasts), [Some(24), Some(2), None]);
}
