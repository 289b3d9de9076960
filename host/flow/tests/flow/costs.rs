//! What the host does for a flow is in line with its input, is charged, and can be broken off.

use pointsman_base::pace;
use pointsman_flow::run::{Status, Stop, saving};
use pointsman_flow::{Extrinsic, JsonPath, Node, Run};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Driver, flow, gives, run};

fn error_of(driver: &Driver) -> &str {
    driver.run.errors().first().map_or("", |error| error["msg"].as_str().unwrap())
}

fn coin_flips(count: usize) -> String {
    let flips =
        std::iter::successors(Some(1_u32), |seed| Some(seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)));
    flips.take(count).map(|seed| if seed >> 31 == 0 { 'a' } else { 'b' }).collect()
}

#[test]
fn locations_share_their_keys_and_are_refused_once_those_add_up() {
    let orders = |key: usize, lines: usize| json!({"orders": {"k".repeat(key): {"lines": vec![0; lines]}}});
    let each = || gives("each", "1").scope("$.orders.*.lines[*]");
    let context = orders(10_000, 10_000);
    let mut driver = Driver::new([flow("f", [each()])], context.clone(), |_| ());
    (0..10).for_each(|_| assert!(driver.step(0)));
    assert!(json!(driver.run.state()).to_string().len() < 3 * context.to_string().len());
    let lines = driver.finish().run.context().pointer(&format!("/orders/{}/lines", "k".repeat(10_000))).cloned();
    assert_eq!(lines, Some(json!(vec![1; 10_000])));

    let refused = run([each()], orders(4_000_000, 2_000));
    assert!(refused.run.status() == Some(Status::Failed) && error_of(&refused).contains("Caps::matches"));
}

#[test]
fn a_state_of_format_1_goes_on_to_its_later_locations() {
    let mut driver = Driver::new(
        [flow("f", [gives("each", "1").scope("$..[?@ == 0]")])],
        json!({"a": [0, 0], "b": {"c": 0}}),
        |_| (),
    );
    while json!(driver.run.state())["active"] == json!({}) {
        driver.step(0);
    }
    let mut state = json!(driver.run.state());
    state["format"] = 1.into();
    state["active"]["1"]["later_locations"] = json!([["a", 1], ["b", "c"]]);
    driver.run = Run::restore(driver.plan.clone(), serde_json::from_str(&state.to_string()).unwrap()).unwrap();
    assert_eq!(driver.finish().run.context(), &json!({"a": [1, 1], "b": {"c": 1}}));
}

#[test]
fn a_regular_expression_pays_for_the_work_that_it_does() {
    let search =
        |pattern: &str, text: &str| run([gives("n", "1").scope(&format!("$[?search(@, '{pattern}')]"))], json!([text]));
    let long = coin_flips(900_000);
    assert!(error_of(&search("[ab]*a[ab]{9000}c", &long)).contains("16000000 steps"));
    assert!(error_of(&search("a{1000}{1000}", "a")).contains("compiles to over 1 MiB"));
    assert_eq!(search("[a-z]{1,50}@x", &(long + "@x")).run.context(), &json!([1]));
}

#[test]
fn searches_and_copies_count_toward_the_runs_fuel() {
    let call = |op: &str| Node::extrinsic("e", Extrinsic::new("svc").op("x", op));
    for (node, is_refused) in [
        (call("{{$.small}}").scope("$.small"), false),
        (call("{{$.large[?@ == 1]}}").scope("$.small"), true),
        (call(""), true),
        (gives("n", "{}"), true),
        (gives("n", "1").scope("$.large[?@ == 1]"), true),
    ] {
        let context = json!({"small": {}, "large": vec![0; 10_000]});
        let driver = Driver::new([flow("f", [node.clone()])], context, |settings| settings.caps.fuel = 10_000).finish();
        assert_eq!(error_of(&driver).contains("Caps::fuel"), is_refused, "{node:?}");
    }
}

#[test]
fn all_of_a_requests_placeholders_share_one_budget_and_all_requests_one_limit() {
    let context = json!({"large": vec![0; 100_000]});
    let many = Node::extrinsic("e", Extrinsic::new("svc").op("x", "{{$.large[?@ == 1]}}".repeat(500)));
    assert!(error_of(&run([many], context.clone())).contains("16000000 steps"));

    let calls = (0..20).map(|n| Node::extrinsic(&format!("e{n}"), Extrinsic::new("svc")));
    let fan = (0..20).fold(Node::void("fan"), |fan, n| fan.to(&format!("e{n}")));
    let driver =
        Driver::new([flow("f", calls.chain([fan]))], context, |settings| settings.caps.context_bytes = 300_000);
    assert!(error_of(&driver.finish()).contains("unanswered requests hold more than 1200000 bytes"));
}

#[test]
fn a_search_that_is_broken_off_fails_no_node_and_takes_no_edge() {
    let slow = "$.large[?@ == 1]";
    for node in
        [gives("n", "1").scope(slow), Node::extrinsic("n", Extrinsic::new("svc").op("x", format!("{{{{{slow}}}}}")))]
    {
        let nodes = [node.on("_exception", "after").to("after"), Node::void("after")];
        let mut driver = Driver::new([flow("f", nodes)], json!({"large": vec![0; 100_000]}), |_| ());
        pace::endable(|| true, || while driver.run.next(0).is_some() {});
        assert!(saving::is_interrupted(&driver.run) && driver.run.errors().is_empty());
        driver.run.stop(&Stop::User, 0);
        let driver = driver.finish();
        assert_eq!((driver.run.status(), &*driver.entered(), &*driver.failed()), (Some(Status::Stopped), "", "n"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn patterns_match_as_the_regex_crates_do(
        pattern in prop::collection::vec(prop::sample::select(vec![
            "a", "b", "é", ".", "[ab]", "[^a]", r"\b", r"\w", "*", "+", "?", "{2}", "|", "^", "$", "(a|b)", "(?i)A", "(",
        ]), 0..6),
        texts in prop::collection::vec("[abé \r\n]{0,6}", 20),
    ) {
        let pattern = pattern.concat();
        for (function, whole) in [("search", pattern.clone()), ("match", format!(r"\A(?:{pattern})\z"))] {
            let regex = regex::RegexBuilder::new(&whole).crlf(true).build().ok();
            let expected: Vec<_> = texts.iter().filter(|text| regex.as_ref().is_some_and(|regex| regex.is_match(text))).collect();
            let document = json!({"pattern": pattern, "texts": texts});
            let path = JsonPath::parse(&format!("$.texts[?{function}(@, $.pattern)]")).unwrap();
            prop_assert_eq!(Value::from_iter(path.find_all(&document).into_iter().cloned()), json!(expected));
        }
    }
}
