//! A flow as a canvas, a run against mocks, and a flow's test file.

use pointsman::document::{Edge, Extrinsic, Logic, Node, Plugin};
use serde_json::{Value, json};

use super::Desk;
use crate::support::{fan, wait};

/// Any kind of node, with any edges to the others.
fn random_node(dice: &mut fastrand::Rng, number: usize, count: usize) -> Node {
    let (id, other) = (format!("n{number}"), |dice: &mut fastrand::Rng| format!("n{}", dice.usize(..count)));
    let mut node = match dice.u8(..7) {
        0 => Node::void(&id),
        1 => Node::code(&id, Logic::javascript("data.rate").data("rate", 1.5)).key("rate"),
        2 => Node::contract(&id, Logic::rego("package p\nnext := [\"a\"]").result("next").data("id", u64::MAX)),
        3 => Node::extrinsic(&id, Extrinsic::new("svc.save").op("id", "{{$.id}}").account("vault")).must_route(),
        4 => Node::plugin(&id, Plugin::new("stock", "check").body(json!({"sku": [1, null], "none": ""})))
            .scope("$.order"),
        5 => wait(&id, json!({"signal": id, "from": ["ana"]})).title("Someone <decides>"),
        _ => Node::goto(&id, "other", "from", "end"),
    };
    for _ in 0..dice.u8(..4) {
        let mut edge =
            ["a", "b", "_exception"][..dice.usize(..3)].iter().fold(Edge::to(&other(dice)), |edge, tag| edge.tag(tag));
        edge.meta.extend(dice.bool().then(|| ("weight".to_owned(), json!(3))));
        node = node.edge(match dice.u8(..6) {
            0 => edge.off(),
            1 => edge.in_flow("other"),
            _ => edge,
        });
    }
    if dice.u8(..4) == 0 { node.depends([other(dice).as_str()]) } else { node }
}

#[test]
fn a_flow_that_is_drawn_as_a_canvas_compiles_to_that_flow() {
    let desk = Desk::new();
    for seed in 0..60 {
        let mut dice = fastrand::Rng::with_seed(seed);
        let count = dice.usize(1..9);
        let nodes = Vec::from_iter((0..count).map(|number| random_node(&mut dice, number, count)));
        let flow = json!({"uuid": "f", "info": {"limits": {"fuel": 9_000_000}, "owner": "ana"}, "nodes": nodes});
        desk.scratch.write("flow.json", &flow);
        let drawn = desk.ask("canvas", &["flow.json"], json!({}));
        assert_eq!(drawn["exact"], true, "{flow} {drawn}");

        let compiler = pointsman::canvas::Compiler::new(pointsman::canvas::Palette::built_in().unwrap());
        let mut canvas = drawn["canvas"].clone();
        // With this, every node is reached, so none that is wired oddly is set aside.
        canvas["nodes"].as_array_mut().unwrap().push(json!({"id": "all", "type": "startNode"}));
        let starts = (0..count).map(|number| json!({"source": "all", "target": format!("n{number}")}));
        canvas["edges"].as_array_mut().unwrap().extend(starts);
        let (mut again, _) =
            compiler.compile_what_is_sound(&pointsman::canvas::Canvas::parse(&canvas.to_string()).unwrap());
        again.nodes.pop();
        for node in &mut again.nodes {
            node.depends.retain(|id| id != "all");
            let own = node.next.iter_mut().map(|edge| &mut edge.meta);
            own.for_each(|meta| meta.retain(|name, _| !["edgeId", "label", "edgeHandle"].contains(&name.as_str())));
        }
        assert_eq!(json!(again.nodes), flow["nodes"], "{seed}");
        assert_eq!(json!([again.info["limits"], again.info["owner"]]), json!([{"fuel": 9_000_000}, "ana"]));
    }
}

#[test]
fn a_palettes_node_gets_its_form_back_unless_its_source_was_changed() {
    let desk = Desk::new();
    let cases = json!({"field": "kind", "cases": [{"value": "a", "tag": "first"}]});
    desk.scratch.write("canvas.json", fan("switch", cases, &["first", "default"]));
    let mut flow = desk.scratch.run("compile canvas.json").expect(0, &[]).json();
    let id = flow["nodes"][0]["uuid"].as_str().unwrap().to_owned();
    desk.scratch.write("flow.json", &flow);
    let drawn = desk.ask("canvas", &["flow.json"], json!({}));
    assert_eq!(
        [&drawn["canvas"]["nodes"][0]["type"], &drawn["canvas"]["nodes"][0]["data"]["field"]],
        ["switch", "kind"]
    );
    assert_eq!([&drawn["nodes"][&id]["ports"][0]["id"], &drawn["nodes"][&id]["ports"][1]["id"]], ["default", "first"]);

    flow["nodes"][0]["contract"]["logic_rule"] = json!("'first'");
    desk.scratch.write("flow.json", &flow);
    let drawn = desk.ask("canvas", &["flow.json"], json!({}));
    assert_eq!(json!([drawn["canvas"]["nodes"][0]["data"]["logic_rule"], drawn["exact"]]), json!(["'first'", true]));

    // A canvas cannot say that a call ends in another flow than it began in.
    let call = json!({"from": {"flowId": "a", "nodeId": "x"}, "end": {"flowId": "b", "nodeId": "y"}});
    desk.scratch.write("flow.json", json!({"nodes": [{"uuid": "go", "type": "gotoNodeType", "goto": call}]}));
    assert_eq!(desk.ask("canvas", &["flow.json"], json!({}))["exact"], false);
}

#[test]
fn a_rehearsal_stops_at_each_answer_that_it_lacks_and_its_case_is_a_test() {
    let desk = Desk::new();
    let ask = wait("ask", json!({"signal": "boss", "for": "2d"})).on("approve", "pay").on("_timeout", "ask");
    let pay = Node::extrinsic("pay", Extrinsic::new("svc.pay")).key("paid");
    desk.scratch.write_flow([Node::void("start").to("ask"), ask, pay]);
    let rehearse = |services: Value| desk.ask("rehearse", &["flow.json"], json!({"mocks": {"services": services}}));
    let needs = rehearse(json!({}))["needs"].take();
    assert_eq!(
        json!([needs["subject"], needs["choices"], needs["may_time_out"]]),
        json!(["pointsman.wait.boss", ["approve"], true])
    );
    assert_eq!(rehearse(json!({"pointsman.wait.boss": [{"silent": true}]}))["needs"]["node"], "ask");
    let answers = json!([{"silent": true}, {"tags": ["approve"]}]);
    assert_eq!(rehearse(json!({"pointsman.wait.boss": answers}))["needs"]["kind"], "service");
    let done = rehearse(json!({"pointsman.wait.boss": answers, "svc.pay": {"json": {"id": 7}}}));
    let drawing = &done["explanation"]["drawing"];
    assert_eq!(
        json!([done["needs"], drawing["status"], drawing["visits"][3]["changes"][0]["path"]]),
        json!([null, "completed", "$.paid"])
    );

    desk.ask("cases", &["flow.json"], json!({"keep": drawing["case"]}));
    desk.scratch.run("test flow.test.yaml").expect(0, &["1 passed"]);
    let accept = || desk.ask("cases", &["flow.json", "flow.test.yaml"], json!({"accept": [drawing["case"]["name"]]}));
    let flow = desk.scratch.read("flow.json");
    // A test that expected a missing mock to fail its node would pass whatever came after that.
    desk.scratch.write("flow.json", flow.replace("svc.pay", "svc.bank"));
    assert!(accept()["error"]["message"].as_str().unwrap().contains("needs an answer at `pay`"));
    desk.scratch.write("flow.json", flow.replace("\"pay\"", "\"transfer\"")).run("test flow.test.yaml").expect(1, &[]);
    accept();
    desk.scratch.run("test flow.test.yaml").expect(0, &["1 passed"]);
}

#[test]
fn a_draft_is_checked_with_the_palette_that_it_was_pushed_with() {
    let desk = Desk::new();
    desk.scratch.write("own/always.yaml", "ports: [yes]\nlang: js\nsource: \"'yes'\"");
    desk.scratch.write("canvas.json", fan("always", json!({}), &["yes"]));
    let check = |request: Value| desk.ask("check", &["canvas.json", "own/always.yaml"], request)["findings"].take();
    assert_eq!(check(json!({"paths": "canvas.json"}))[0]["code"], "unknown-node-type");
    assert_eq!(check(json!({"paths": "canvas.json", "palettes": ["own"]})), json!([]));
}
