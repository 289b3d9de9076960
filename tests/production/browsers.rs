//! CORS, as Chromium finds it.

use serde_json::json;

use crate::support::{Host, Output, SECRET, Scratch, admin, free_port, repository, venv};

#[test]
fn only_a_listed_origin_can_read_an_answer_or_a_refusal() {
    let (scratch, ports) = (Scratch::new(), [free_port(), free_port()]);
    scratch.write("rules/gate.js", "'yes'");
    let flags = format!("--standalone --rules rules --jwt-secret {SECRET}");
    let listed = format!("{flags} --cors-origin https://App.example:443,HTTP://127.0.0.1:{}/", ports[0]);
    let [open, closed] = [&listed, &flags].map(|flags| Host::start(&scratch, flags));
    let seen_of = |host: &Host| {
        let mut browser = venv("python");
        browser.arg(repository("tests/peers/other_origins.py")).current_dir(scratch.path(""));
        Output::of(browser.args([format!("http://{}/v1/rules/gate", host.http), admin()]).args(&ports)).json()
    };
    assert_eq!(seen_of(&open), json!([["yes", "unauthorized"], ["blocked", "blocked"]]));
    assert_eq!(seen_of(&closed), json!([["blocked", "blocked"], ["blocked", "blocked"]]));

    let head_of = |path: &str| {
        let mut curl = std::process::Command::new("curl");
        Output::of(curl.args(["-si", "-H", "Origin: https://app.example", &format!("http://{}{path}", open.http)])).out
    };
    let allowed = head_of("/v1/openapi.json");
    assert!(
        allowed.contains("access-control-allow-origin: https://app.example\r\n")
            && !allowed.contains("allow-credentials")
    );
    assert!(!head_of("/metrics").contains("access-control"));
    for origin in ["*", "null", "app.example", "https://*.example", "https://app.example/page"] {
        scratch.run(&format!("serve --http 0 {flags} --cors-origin {origin}")).expect(2, &["is no origin"]);
    }
}
