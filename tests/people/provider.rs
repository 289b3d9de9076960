//! The tokens of a real identity provider, which is npm's `oidc-provider`.

use std::process::Command;

use jsonwebtoken::Algorithm::HS256;
use serde_json::{Value, json};

use crate::support::{Host, Nats, Output, Process, Scratch, Site, eventually, free_port, repository, token, wait};

const AUDIENCE: &str = "https://rules.example";
const UNAUTHORIZED: (u16, &str) = (401, "unauthorized");

struct Provider {
    process: Option<Process>,
    folder: Scratch,
    port: String,
}

impl Provider {
    /// It is not started yet.
    fn new() -> Self {
        Self { process: None, folder: Scratch::new().with_npm_packages(), port: free_port() }
    }

    /// The first of the keys signs.
    fn start(&mut self, keys: &[&str]) {
        self.process = None;
        let mut node = Command::new("node");
        node.arg(repository("tests/peers/provider.mjs")).arg(&self.port).args(keys);
        self.process = Some(Process::ready(node.current_dir(self.folder.path("")).stderr(std::process::Stdio::null())));
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn flags(&self) -> String {
        format!("--jwks {0}/jwks --issuer {0} --audience {AUDIENCE}", self.url())
    }

    fn ask(&self, path: &str, arguments: &[&str]) -> Value {
        Output::of(
            Command::new("curl").args(["-s", "--noproxy", "*", &format!("{}{path}", self.url())]).args(arguments),
        )
        .json()
    }

    fn token_with(&self, claims: Value, audience: &str, seconds: u32) -> String {
        let form = format!("grant_type=client_credentials&resource={audience}");
        let headers = [format!("claims: {claims}"), format!("lifetime: {seconds}")];
        let reply = self.ask("/token", &["-u", "ana:secret", "-d", &form, "-H", &headers[0], "-H", &headers[1]]);
        reply["access_token"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
    }

    fn token(&self, claims: Value) -> String {
        self.token_with(claims, AUDIENCE, 600)
    }

    fn callers_token(&self) -> String {
        self.token(json!({"tenant": "acme", "roles": ["call"]}))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_has_only_what_it_claims_under_the_names_that_the_operator_gives() {
    let mut provider = Provider::new();
    provider.start(&["rsa-1"]);
    let claims = "--tenant-claim https://rules.example/org --roles-claim realm_access.roles --groups-claim teams";
    let site = Site::start("[tenants.acme]", &format!("{} {claims}", provider.flags()));
    let (acme, host) = (site.hosts[0].tenant("acme"), &site.hosts[1]);
    acme.push_js("acme.gate", "1", "'ok'");
    let with = |roles: Value| json!({"https://rules.example/org": "acme", "realm_access": {"roles": roles}, "teams": ["finance"]});
    let ana = host.with_token(&provider.token(with(json!(["offline_access", "call", "signal", "edit"]))));
    assert_eq!(ana.tag("acme.gate"), "ok");
    ana.cannot("GET registry", Value::Null, (403, "forbidden"));
    ana.must("POST registry/acme.gate", json!({"js": "1", "hold": true}));
    assert_eq!(acme.get("audit")["entries"][1]["who"], "ana");
    acme.push_flow("acme.claims", [wait("cfo", json!({"signal": "cfo", "from": "finance"}))]);
    let pid = acme.waiting(&ana.must("POST flows/acme.claims/runs", json!({}))).await;
    ana.must(&format!("POST runs/{pid}/signals/cfo"), json!({}));

    let tag = |claims: Value| host.with_token(&provider.token(claims)).tag("acme.gate");
    assert_eq!(tag(json!({"https://rules.example/org": "acme", "roles": ["call"]})), "forbidden");
    assert_eq!(tag(json!({"tenant": "acme", "realm_access": {"roles": ["call"]}})), "unauthorized");
    assert_eq!(tag(json!({"admin": true, "realm_access": {"roles": ["call"]}})), "unauthorized");
    let elsewhere = host.with_token(&provider.token_with(with(json!(["view"])), "https://mail.example", 600));
    assert!(elsewhere.cannot("GET usage", Value::Null, UNAUTHORIZED).contains("`aud`"));
    let brief = host.with_token(&provider.token_with(with(json!(["view"])), AUDIENCE, 2));
    eventually("it expires", async || brief.ask("GET usage", Value::Null).1.to_string().contains("expired")).await;

    acme.must("POST revocations", json!({"sub": "ana"}));
    // The reply waits only for hosts that are quick, and this token is shown to the other host.
    eventually("it is refused", async || ana.ask("POST rules/acme.gate", Value::Null).0 == 401).await;
    assert!(ana.cannot("POST rules/acme.gate", Value::Null, UNAUTHORIZED).contains("revoked"));
    assert!(!site.scratch.read("host.log").contains(ana.token.rsplit('.').next().unwrap()));
}

#[tokio::test(flavor = "multi_thread")]
async fn its_keys_may_rotate_and_it_may_be_away() {
    let mut provider = Provider::new();
    provider.start(&["rsa-1"]);
    let first = provider.callers_token();
    provider.process = None;
    let site = Site::on(Nats::with_jetstream(), Scratch::new(), "[tenants.acme]", &provider.flags());
    site.hosts[0].tenant("acme").push_js("acme.gate", "1", "'ok'");
    let tags = |token: &str| site.hosts.each_ref().map(|host| host.with_token(token).tag("acme.gate"));
    assert_eq!(tags(&first), ["unavailable"; 2]);
    provider.start(&["rsa-1"]);
    assert_eq!(tags(&first), ["ok"; 2]);

    provider.start(&["ec-2", "rsa-1"]);
    let [second, unseen] = [(); 2].map(|()| provider.callers_token());
    assert_eq!([tags(&second), tags(&first)], [["ok"; 2]; 2]);
    provider.start(&["rsa-3", "ec-2"]);
    let third = provider.callers_token();
    provider.process = None;
    assert_eq!([tags(&unseen), tags(&third)], [["ok"; 2], ["unauthorized"; 2]]);
    assert!(site.hosts[0].metric(r#"errors_total{kind="jwks"}"#) > 0.0 && site.hosts[0].readiness().0 == 200);

    // The first key is withdrawn, and its token goes with it, though the hosts have seen that before.
    provider.start(&["rsa-3", "ec-2"]);
    assert_eq!([tags(&third), tags(&second), tags(&first)], [["ok"; 2], ["ok"; 2], ["unauthorized"; 2]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_may_come_from_a_file_and_a_token_that_bends_the_rules_is_refused() {
    let mut provider = Provider::new();
    provider.start(&["rsa-1"]);
    let (scratch, keys) = (Scratch::new(), provider.ask("/jwks", &[]));
    scratch.write("keys.json", &keys).write("rules/gate.js", "'ok'");
    let flags =
        format!("--standalone --rules rules --issuer {} --audience {AUDIENCE} --admin-claim boss", provider.url());
    let host = Host::start(&scratch, &format!("{flags} --jwks keys.json"));
    let good = provider.token(json!({"boss": true, "roles": "view call"}));
    assert_eq!(host.with_token(&good).tag("gate"), "ok");

    let script = r#"const [head, claims] = process.argv.slice(1).map((part) => Buffer.from(part).toString("base64url"));
        const key = { key: JSON.parse(fs.readFileSync("rsa-1.jwk")), format: "jwk" };
        console.log(`${head}.${claims}.${crypto.sign("sha256", Buffer.from(`${head}.${claims}`), key).toString("base64url")}`)"#;
    let sound = json!({"iss": provider.url(), "aud": [AUDIENCE], "exp": 1e10, "boss": true, "roles": ["call"]});
    let signed = |algorithm: &str, change: fn(&mut Value)| {
        let (mut claims, script) = (sound.clone(), script.replace("crypto.", "require('node:crypto')."));
        change(&mut claims);
        let arguments = ["-e".to_owned(), script, json!({"alg": algorithm}).to_string(), claims.to_string()];
        Output::of(Command::new("node").args(arguments).current_dir(provider.folder.path(""))).expect(0, &[]).out
    };
    assert_eq!(host.with_token(&signed("RS256", |_| {})).tag("gate"), "ok");
    let unsigned = format!("{}.", signed("none", |_| {}).rsplit_once('.').unwrap().0);
    for (bad, cause) in [
        (signed("RS256", |claims| _ = claims.as_object_mut().unwrap().remove("exp")), "must expire"),
        (signed("RS256", |claims| claims["exp"] = Value::Null), "`exp`"),
        (signed("RS256", |claims| _ = claims.as_object_mut().unwrap().remove("aud")), "`aud`"),
        (signed("RS256", |claims| claims["iss"] = json!("https://other.example")), "`iss`"),
        (signed("ES256", |_| {}), "not signed"),
        (signed("PS256", |_| {}), "RS256 or ES256"),
        (unsigned, "no signed JWT"),
        (token(HS256, keys["keys"][0]["n"].as_str().unwrap(), sound.clone()), "not signed"),
        (token(HS256, "any", json!({"admin": true})), "not signed"),
    ] {
        let message = host.with_token(&bad).cannot("POST rules/gate", Value::Null, UNAUTHORIZED);
        assert!(message.contains(cause), "{cause}: {message}");
    }

    provider.start(&["ec-2"]);
    scratch.write("keys.json", provider.ask("/jwks", &[]));
    eventually("the old key is gone", async || host.with_token(&good).tag("gate") == "unauthorized").await;
    scratch.write("none.json", r#"{"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}"#).write("page.json", "<html>");
    for (jwks, cause) in [
        ("none.json", "no key for ES256"),
        ("page.json", "no JSON object with `keys`"),
        ("missing.json", "missing.json"),
        ("ftp://localhost/keys", "`https` or on loopback"),
    ] {
        scratch.run(&format!("serve {flags} --jwks {jwks}")).expect(2, &[cause]);
    }
    scratch.run("serve --standalone --jwks keys.json").expect(2, &["go together"]);
}
