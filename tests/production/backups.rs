//! A backup that is made while hosts work, and a new server that goes on from it.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{Endpoint, Nats, Output, Scratch, Site, eventually, host_for, jetstream, reply, wait};

const TENANTS: &str = "[tenants.acme]\nallow-subject = ['svc.>']\nruns = 8";

fn run(scratch: &Scratch, command: &str, nats: &Nats) -> Output {
    scratch.run(&format!("{command} --nats {}", nats.url))
}

fn pay() -> Node {
    Node::extrinsic("pay", Extrinsic::new("svc.pay").timeout(std::time::Duration::from_secs(100))).key("paid")
}

#[tokio::test]
async fn a_new_server_goes_on_with_every_run_and_knows_all_that_the_old_one_did() {
    let is_up = Arc::<AtomicBool>::default();
    let switch = Arc::clone(&is_up);
    let peer = Endpoint::writing(move |asked, stream| match is_up.load(Ordering::Relaxed) {
        false if asked.line == "POST /pay" => Ok(()),
        is_up => std::io::Write::write_all(stream, &reply(if is_up { 200 } else { 503 }, "", "true")),
    });
    let flags = format!(
        "--endpoint svc.pay={0}/pay --endpoint done={0}/done --on-finish done --request-timeout 1s --takeover-after 2s",
        peer.url
    );
    let site = Site::start(TENANTS, &flags);
    site.push_expenses();
    let acme = site.hosts[0].tenant("acme");
    acme.push_flow("acme.pay", [pay()]);
    acme.push_flow(
        "acme.two",
        [wait("one", json!({"signal": "one"})).to("two"), wait("two", json!({"signal": "two"}))],
    );
    acme.push_flow("acme.timed", [wait("nap", json!({"for": "8s"}))]);
    let claim = json!({"kind": "travel", "amount": 640, "receipt": false, "claims_this_month": 1});
    let [ended, waiting] =
        ["E-1", "E-2"].map(|reference| acme.must_under(reference, "POST flows/acme.claims/runs", claim.clone()));
    let approve = |pid: &str| (format!("POST runs/{pid}/signals/manager"), json!({"tags": ["approve"]}));
    let (route, body) = approve(&acme.waiting(&ended).await);
    acme.must(&route, body);
    let result = acme.result_of(&ended).await;
    let [signalled, timed] = ["two", "timed"]
        .map(|flow| acme.must(&format!("POST flows/acme.{flow}/runs"), json!({"text": "x".repeat(700_000)})));
    let (pid, early) = (acme.waiting(&waiting).await, acme.waiting(&signalled).await);
    acme.must(&format!("POST runs/{early}/signals/two"), json!({"was": "early"}));
    acme.waiting(&timed).await;
    // The hosts have no place for the last of these, which stay queued.
    let paying = Vec::from_iter((0..20).map(|_| acme.must("POST flows/acme.pay/runs", json!({}))));
    let is_a_payment = |asked: &&crate::support::Asked| asked.line == "POST /pay";
    eventually("the places are taken", async || peer.asked().iter().filter(is_a_payment).count() == 16).await;
    acme.must("POST revocations", json!({"sub": "gone"}));
    let audit = acme.get("audit");

    run(&site.scratch, "backup monday", &site.nats).expect(0, &["backed up the store as of 20"]);
    assert_eq!(site.scratch.path("monday/backup.json").metadata().unwrap().permissions().mode() & 0o077, 0);
    // The old site goes on for a while, and pays them all.
    switch.store(true, Ordering::Relaxed);
    site.hosts.iter().for_each(|host| host.process.signal("KILL"));
    let last_host = site.another_host();
    for submitted in &paying {
        last_host.tenant("acme").result_of(submitted).await;
    }
    last_host.process.signal("KILL");
    let (keys, before) = (
        || {
            BTreeSet::from_iter(
                peer.asked().iter().filter(is_a_payment).map(|asked| asked.headers["idempotency-key"].clone()),
            )
        },
        peer.asked().len(),
    );
    assert_eq!(keys().len(), 20);

    let new = Nats::with_jetstream();
    run(&site.scratch, "restore monday", &new).expect(0, &["restored"]);
    let host = host_for(&new, &site.scratch, TENANTS, &flags);
    let acme = host.tenant("acme");
    assert_eq!((acme.result_of(&ended).await, acme.get("audit")), (result, audit));
    assert_eq!(acme.get("history?ref=E-1")["entries"][0]["id"], ended["pid"]);
    assert_eq!(host.holder(json!({"tenant": "acme", "sub": "gone", "iat": 1})).ask("GET registry", Value::Null).0, 401);
    let (route, body) = approve(&pid);
    acme.must(&route, body);
    acme.must(&format!("POST runs/{early}/signals/one"), json!({}));
    assert_eq!(acme.result_of(&signalled).await["context"]["two"], json!({"was": "early"}));
    for submitted in [&waiting, &timed].into_iter().chain(&paying) {
        assert_eq!(acme.result_of(submitted).await["status"], "completed");
    }
    assert!(acme.get(&format!("history/{pid}")).to_string().contains("acme.policy"));
    assert_eq!(keys().len(), 20, "a repeated payment has a new key");
    peer.hears(|asked| asked.number >= before && asked.body["ref"] == "E-1").await;
}

#[tokio::test]
async fn no_run_is_lost_that_stores_checkpoints_while_the_backup_is_made() {
    let service = Endpoint::start(|_| {
        reply(200, "", json!(String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(60_000))))
    });
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let flags = format!("--endpoint svc.pay={} --node-limit 1000000 --takeover-after 2s", service.url);
    let (host, client) = (host_for(&nats, &scratch, "", &flags), nats.client().await);
    // So much lies ahead of their journals that a snapshot takes a while to get to them.
    host.tenant("").push_flow("idle", [wait("ask", json!({"signal": "go"}))]);
    for _ in 0..10 {
        let noise = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(2 << 20));
        host.tenant("").waiting(&host.tenant("").must("POST flows/idle/runs", json!({"noise": noise}))).await;
    }
    let count = Node::code("count", Logic::javascript("(input.count ?? 0) + 1")).key("count").to("pay");
    host.tenant("").push_flow("main", [Node::void("start").to("pay"), pay().to("count"), count]);
    let submitted = Vec::from_iter((0..6).map(|_| host.tenant("").must("POST flows/main/runs", json!({}))));
    service.hears(|asked| asked.number > 30).await;
    run(&scratch, "backup busy", &nats).expect(0, &[]);
    drop((host, client));

    let new = Nats::with_jetstream();
    run(&scratch, "restore busy", &new).expect(0, &[]);
    let (host, before) = (host_for(&new, &scratch, "", &flags), service.asked().len());
    for submitted in &submitted {
        let pid = submitted["pid"].as_str().unwrap();
        eventually("the run goes on", async || {
            assert!(host.tenant("").get(&format!("runs/{pid}")).get("errors").is_none());
            service.asked()[before..]
                .iter()
                .any(|asked| asked.headers["pid"] == pid && asked.body["data"]["count"].is_u64())
        })
        .await;
    }
}

#[tokio::test]
async fn a_restore_is_whole_or_changes_nothing() {
    let (site, new) = (Site::start(TENANTS, ""), Nats::with_jetstream());
    let (scratch, client) = (&site.scratch, new.client().await);
    site.push_expenses();
    run(scratch, "backup none", &new).expect(2, &["nothing to back up"]);
    run(scratch, "backup good", &site.nats).expect(0, &[]);
    run(scratch, "backup good", &site.nats).expect(2, &["is not empty"]);
    run(scratch, "restore good", &site.nats).expect(2, &["overwrites nothing", "POINTSMAN_RUNS"]);
    run(scratch, "restore .", &new).expect(2, &["this is no backup"]);

    let (file, manifest) = (scratch.path("good/POINTSMAN_HISTORY.snapshot"), scratch.read("good/backup.json"));
    let whole = std::fs::read(&file).unwrap();
    std::fs::write(&file, &whole[1..]).unwrap();
    run(scratch, "restore good", &new).expect(2, &["POINTSMAN_HISTORY.snapshot` is damaged"]);
    std::fs::write(&file, whole).unwrap();
    scratch.write("good/backup.json", manifest.replace("\"format\": 1", "\"format\": 2"));
    run(scratch, "restore good", &new).expect(2, &["needs a newer Pointsman"]);
    scratch.write("good/backup.json", &manifest);
    let small = Nats::with_config(
        "jetstream { store_dir: store }\naccounts { A { jetstream { max_streams: 4 }, users: [{user: a}] } }\nno_auth_user: a",
    );
    run(scratch, "restore good", &small).expect(2, &["nothing was restored"]);
    for client in [&client, &small.client().await] {
        assert_eq!(jetstream(client, "STREAM.NAMES", Value::Null).await["total"], 0);
    }
    run(scratch, "restore good", &new).expect(0, &[]);
    run(scratch, "list", &new).expect(0, &["acme.policy", "acme.claims"]);
}

#[tokio::test]
async fn a_single_servers_backup_moves_to_a_cluster_and_back() {
    let (site, cluster) = (Site::start(TENANTS, ""), Nats::cluster());
    let (scratch, acme) = (&site.scratch, site.hosts[0].tenant("acme"));
    acme.push_flow("acme.main", [wait("ask", json!({"signal": "go"}))]);
    let submitted = acme.must("POST flows/acme.main/runs", json!({"n": 1}));
    let pid = acme.waiting(&submitted).await;
    run(scratch, "backup one", &site.nats).expect(0, &[]);
    let client = cluster[0].client().await;
    let probe = json!({"name": "PROBE", "num_replicas": 3});
    eventually("the cluster has formed", async || {
        jetstream(&client, "STREAM.CREATE.PROBE", probe.clone()).await["config"].is_object()
    })
    .await;
    run(scratch, "restore one --replicas 3", &cluster[0]).expect(0, &[]);
    assert_eq!(jetstream(&client, "STREAM.INFO.POINTSMAN_RUNS", Value::Null).await["config"]["num_replicas"], 3);
    let host = host_for(&cluster[1], scratch, TENANTS, "");
    host.becomes_ready().await;
    run(scratch, "backup three", &cluster[2]).expect(0, &[]);
    let single = Nats::with_jetstream();
    run(scratch, "restore three --replicas 1", &single).expect(0, &[]);
    for host in [host, host_for(&single, scratch, TENANTS, "")] {
        host.tenant("acme").must(&format!("POST runs/{pid}/signals/go"), json!({"m": 2}));
        assert_eq!(host.tenant("acme").result_of(&submitted).await["context"], json!({"n": 1, "ask": {"m": 2}}));
    }
}
