//! What a token's `roles` and `names` let it do.

use jsonwebtoken::Algorithm::HS256;
use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, SECRET, Scratch, Site, token, wait};

const ROLES: [&str; 6] = ["call", "signal", "view", "edit", "release", "manage"];
const FORBIDDEN: (u16, &str) = (403, "forbidden");

/// Who may use each route. It is written out here so that a change to a route's role is a change to this test.
fn roles_for(route: &str) -> &'static [&'static str] {
    match route {
        "POST rules/{name}" | "POST rules/{name}/batch" | "POST flows/{id}" | "POST flows/{id}/runs" => &["call"],
        "POST runs/{pid}/stop" => &["call", "manage"],
        "GET runs/{pid}" | "GET runs/{pid}/events" => &["call", "view"],
        "POST runs/{pid}/signals/{name}" | "GET approvals" => &["signal"],
        "POST registry/{name}" | "POST folder/files" => &["edit"],
        "POST registry/{name}/effect" | "GET peers" | "GET plugins/{name}" => &["edit", "release"],
        "POST author/sheets" | "POST author/canvas" | "POST author/palette" => &["edit", "release", "view"],
        "GET me" => &ROLES,
        "POST registry/{name}/release" | "POST registry/{name}/rollback" | "DELETE registry/{name}" => &["release"],
        "POST revocations" | "DELETE history" | "DELETE runs/{pid}" | "DELETE tenants/{name}" => &["manage"],
        _ if route.starts_with("POST author/") => &["edit", "release"],
        _ if route.starts_with("GET ") => &["view"],
        _ => panic!("nobody has said who may use `{route}`"),
    }
}

#[test]
fn every_route_of_the_openapi_document_states_its_roles_and_refuses_all_others() {
    let site = Site::start("[tenants.acme]", "");
    let (host, mut walked) = (&site.hosts[0], 0);
    let document = host.with_token("").get("openapi.json");
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap().iter().filter(|(name, _)| *name != "parameters") {
            let route = format!("{} {}", method.to_uppercase(), path.strip_prefix("/v1/").unwrap());
            let ways = operation["security"].as_array().unwrap_or_else(|| panic!("`{route}` states no role"));
            let stated = Vec::from_iter(ways.iter().map(|way| way["token"][0].as_str().unwrap()));
            assert_eq!(stated, roles_for(&route), "{route}");

            let line = ["{name}", "{id}", "{pid}"].iter().fold(route, |line, name| line.replace(name, "acme.x"));
            host.with_token("").cannot(&line, Value::Null, (401, "unauthorized"));
            for roles in ROLES.iter().map(std::slice::from_ref).chain([&[][..]]) {
                for mut claims in [json!({"tenant": "acme"}), json!({"admin": true})] {
                    claims["roles"] = json!(roles);
                    let (status, body) = host.holder(claims).ask(&line, Value::Null);
                    let lacks_it = status == 403 && body.to_string().contains("this needs the role");
                    assert_eq!(lacks_it, !stated.iter().any(|role| roles.contains(role)), "{line} {roles:?}: {body}");
                }
            }
            walked += 1;
        }
    }
    assert!(walked >= 34, "{walked}");
}

#[test]
fn the_routes_outside_the_api_go_by_roles_too() {
    let site = Site::start("[tenants.acme]", "");
    let host = &site.hosts[0];
    host.tenant("acme").push_js("acme.gate", "1", "'ok'");
    let admin = |role: &str| host.holder(json!({"admin": true, "roles": [role]})).token;
    assert_eq!(["call", "view"].map(|role| host.request("POST /engine", &admin(role), "").0), [400, 403]);
    let shows_tenants = |role| host.request("GET /metrics", &admin(role), "").1.contains(r#"tenant="acme""#);
    assert_eq!(["view", "call"].map(shows_tenants), [true, false]);
}

#[test]
fn an_editor_can_store_a_version_but_cannot_give_it_traffic() {
    let site = Site::start("[tenants.acme]", "");
    let make = |flags: &str| site.scratch.run(&format!("token --tenant acme --jwt-secret {SECRET} {flags}"));
    let editor = site.hosts[0].with_token(&make("--sub ana --role edit,View").expect(0, &[]).out);
    let releaser = site.hosts[1].with_token(&make("--role release --role call").expect(0, &[]).out);
    assert!(editor.cannot("POST registry/acme.gate", json!({"js": "'a'"}), FORBIDDEN).contains("without `hold`"));
    editor.must("POST registry/acme.gate", json!({"js": "'a'", "version": "1", "hold": true}));
    assert_eq!(releaser.tag("acme.gate"), "not_found");
    releaser.must("POST registry/acme.gate/release", json!({"version": "1"}));
    assert_eq!([releaser.tag("acme.gate"), editor.tag("acme.gate")], ["a", "forbidden"]);
    assert_eq!(editor.get("registry")["names"][0]["versions"][0]["pushed_by"], "ana");

    make("--role boss").expect(2, &["a role is `call`"]);
    make("--names globex.>").expect(2, &["start with `acme.`"]);
    make("--names acme..x").expect(2, &["no pattern"]);
    // A claim that is malformed must never read as one that is absent, which grants everything.
    for odd in [json!(null), json!({}), json!(7), json!(["Call"]), json!("")] {
        for claim in ["roles", "names"] {
            assert_eq!(site.hosts[0].holder(json!({"tenant": "acme", claim: odd})).tag("acme.gate"), "forbidden");
        }
    }
}

#[test]
fn a_bearer_learns_what_it_may_do_and_a_release_can_name_the_version_that_it_replaces() {
    let site = Site::start("[tenants.acme]", "");
    let ana = site.hosts[0].holder(json!({"tenant": "acme", "sub": "ana", "roles": ["release", "view"]}));
    let me = ana.get("me");
    assert_eq!(
        json!([me["who"], me["tenant"], me["roles"], me["folder"]]),
        json!(["ana", "acme", ["view", "release"], null])
    );
    site.hosts[0].tenant("").cannot("GET folder", Value::Null, (404, "not_found"));

    ["1", "2", "3"]
        .iter()
        .for_each(|version| _ = site.hosts[0].tenant("acme").push_js("acme.gate", version, &format!("'v{version}'")));
    let release = |seen: &str| json!({"version": "1", "replaces": seen});
    assert!(ana.cannot("POST registry/acme.gate/release", release("2"), (409, "conflict")).contains("no longer live"));
    // A release whose reply was lost may be repeated.
    assert_eq!(
        [(); 2].map(|()| ana.must("POST registry/acme.gate/release", release("3"))["changed"].take()),
        [true, false]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_with_names_sees_and_touches_nothing_else() {
    let site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    let mut pids = Vec::new();
    for team in ["pay", "hr"] {
        acme.push_js(&format!("acme.{team}.gate"), "1", &format!("'{team}'"));
        let gate = Node::contract("a", Logic::package(&format!("acme.{team}.gate"))).to("b");
        acme.push_flow(&format!("acme.{team}.flow"), [gate, wait("b", json!({"signal": "go"}))]);
        pids.push(acme.waiting(&acme.must_under("R", &format!("POST flows/acme.{team}.flow/runs"), json!({}))).await);
    }
    let (payer, [own, other]) = (site.hosts[1].holder(json!({"tenant": "acme", "names": ["acme.pay.>"]})), &pids[..])
    else {
        panic!()
    };
    assert_eq!(
        ["acme.pay.gate", "acme.hr.gate", "acme.none"].map(|rule| payer.tag(rule)),
        ["pay", "forbidden", "forbidden"]
    );
    for line in [
        "POST flows/acme.hr.flow",
        "POST flows/acme.hr.flow/runs",
        "GET registry/acme.hr.gate",
        "GET registry/acme.hr.gate/files",
        "GET registry/acme.hr.gate/content",
        "POST registry/acme.hr.gate",
        "POST registry/acme.hr.gate/rollback",
        "POST registry/acme.hr.gate/effect",
        "DELETE registry/acme.hr.gate",
        "GET audit?name=acme.hr.gate",
        "DELETE history?ref=R",
    ] {
        payer.cannot(line, Value::Null, FORBIDDEN);
    }
    payer.cannot("POST revocations", json!({"sub": "ana"}), FORBIDDEN);
    for line in ["GET runs/#", "POST runs/#/stop", "POST runs/#/signals/go", "GET history/#", "GET history/#/files"] {
        payer.cannot(&line.replace('#', other), Value::Null, (404, "not_found"));
    }
    for listing in ["registry", "runs", "history", "history?ref=R&records=true", "audit"] {
        let text = payer.get(listing).to_string();
        assert!(text.contains("acme.pay.flow") && !text.contains("acme.hr"), "{listing}: {text}");
    }
    payer.must("POST author/check", json!({"paths": "acme.pay.gate"}));
    payer.cannot("POST author/check", json!({"paths": "acme.hr.gate"}), (404, "not_found"));
    payer.must(&format!("POST runs/{own}/signals/go"), json!({}));
    assert_eq!(acme.get(&format!("runs/{other}"))["status"], "waiting");
}

#[test]
fn several_secrets_are_good_at_once() {
    let [old, older, unknown] = ["o", "p", "u"].map(|letter| letter.repeat(32));
    let scratch = Scratch::new();
    scratch.write("rules/gate.js", "'ok'");
    let mut command =
        scratch.command(&format!("serve --standalone --http 0 --rules rules --jwt-secret {SECRET} --jwt-secret {old}"));
    let host = Host::of(&scratch, command.env("POINTSMAN_OLD_JWT_SECRET", &older));
    let tag = |secret: &str| host.with_token(&token(HS256, secret, json!({"admin": true, "sub": "ana"}))).tag("gate");
    assert_eq!([SECRET, &old, &older, &unknown].map(tag), ["ok", "ok", "ok", "unauthorized"]);
    scratch.run(&format!("serve --standalone --jwt-secret {SECRET} --jwt-secret short")).expect(2, &["32 bytes"]);
}
