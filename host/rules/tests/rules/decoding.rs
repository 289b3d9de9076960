//! The engine's own decoder of scopes, against QuickJS's `JSON.parse`.

use fastrand::Rng;
use pointsman_rules::Call;
use serde_json::json;

use crate::js;

const KEYS: [&str; 12] =
    ["a", "b", "ab", "aab", "", "0", "12", "__proto__", "é", "Ã©", "\\u0061", "a much longer key, past sixteen bytes"];
const SCALARS: &str = r#"0 -0 -0.0 0.0 1 -1 2147483647 2147483648 -2147483648 4294967296 999999999999999 9007199254740993 0.1 1.10
    123456789.123456 0.000000000000001 1e3 1E-7 -1.5e+300 true false null "" "a" "é" "€😀" "\"" "\\" "\ud800" "a\nb"
    "0123456789abcde" "0123456789abcdef" "0123456789abcd\\" "0123456789abcde\"0123456789abcdef€""#;

fn value(random: &mut Rng, depth: usize) -> String {
    let space = *random.choice(&["", "", "", " ", "\r\n\t"]).unwrap();
    let comma = format!("{space},{space}");
    match random.usize(..if depth == 0 { 2 } else { 5 }) {
        0 => random.choice(SCALARS.split_whitespace().collect::<Vec<_>>()).unwrap().to_owned(),
        1 => format!("{}.{}", random.i64(-99_999_999..99_999_999), random.u32(..)),
        2 => format!(
            "[{space}{}]",
            Vec::from_iter((0..random.usize(..4)).map(|_| value(random, depth - 1))).join(&comma)
        ),
        // Objects of one form, which share their shapes.
        3 => format!("[{}]", vec![value(random, depth - 1); 6].join(&comma)),
        _ => {
            let count = random.usize(..5);
            let member = |_| format!("\"{}\"{space}:{}", random.choice(KEYS).unwrap(), value(random, depth - 1));
            format!("{{{}{space}}}", Vec::from_iter((0..count).map(member)).join(&comma))
        }
    }
}

#[test]
fn it_gives_what_json_parse_does() {
    let rule = js("const show = (value) => JSON.stringify(value, (_, own) => Object.is(own, -0) ? 'minus zero' : own);
                   show(input) === show(JSON.parse(data))");
    let mut random = Rng::with_seed(6);
    for _ in 0..3_000 {
        let scope = value(&mut random, 4);
        assert_eq!(rule.tags(&Call::new(&scope).data(&json!(scope).to_string())).outcome.unwrap(), ["true"], "{scope}");
    }
}

#[test]
fn objects_of_one_form_stay_apart() {
    let scope = json!(vec![json!({"a": 1, "b": 2}); 8]).to_string();
    let rule = js("delete input[5].a; input[6].c = 3; Object.freeze(input[4]); input[7].b = 4; input.slice(4)");
    let wanted = r#"[{"a":1,"b":2},{"b":2},{"a":1,"b":2,"c":3},{"a":1,"b":4}]"#;
    assert_eq!(rule.value(&Call::new(&scope)).outcome.unwrap().unwrap(), wanted);
}

#[test]
fn objects_that_share_a_shape_survive_growing_and_collecting() {
    let objects = (0..2_000).map(|n| serde_json::Value::from_iter((0..n % 12).map(|key| (format!("k{key}"), n))));
    let scope = json!(Vec::from_iter(objects)).to_string();
    let rule = js("const before = JSON.stringify(input);
        input.forEach((own) => { for (let n = 0; n < 9; n++) own['more' + n] = own; });
        for (let n = 0; n < 1e6; n++) { const circle = {}; circle.self = circle; }
        input.forEach((own) => { for (let n = 0; n < 9; n++) delete own['more' + n]; });
        [before, JSON.stringify(input)]");
    let mut limits = pointsman_rules::Limits::default();
    (limits.fuel, limits.memory, limits.timeout) = (Some(u64::MAX), Some(1 << 30), Some(std::time::Duration::MAX));
    assert_eq!(
        rule.value(&Call::new(&scope).limits(&limits)).outcome.unwrap().unwrap(),
        json!([scope, scope]).to_string()
    );
}
