//! A schema, held against what a rule reads and against each scope.

use pointsman_rules::{Call, Error, ErrorKind, Rule, Sandbox, Schema, Source};
use serde_json::{Value, json};

use crate::{PLAIN, SANDBOX};

fn order() -> Value {
    json!({
        "type": "object",
        "required": ["total", "customer", "lines"],
        "properties": {
            "total": {"type": "number", "minimum": 0},
            "note": {"type": ["string", "null"]},
            "customer": {"$ref": "#/$defs/customer"},
            "lines": {"type": "array", "items": {
                "required": ["sku", "price"],
                "properties": {"sku": {"type": "string"}, "price": {"type": "number"}, "count": {"type": "integer"}},
            }},
            "rates": {"type": "object", "additionalProperties": {"type": "number"}},
            "extra": {"type": "object"},
            "payment": {"oneOf": [
                {"required": ["kind", "card"], "properties": {"kind": {"const": "card"}, "card": {"properties": {"brand": true}}}},
                {"required": ["kind", "iban"], "properties": {"kind": {"const": "bank"}, "iban": {"type": "string"}}},
            ]},
        },
        "$defs": {"customer": {"type": "object", "required": ["tier"], "properties": {
            "tier": {"enum": ["gold", "plain"]},
            "name": {"type": "string"},
            "referrer": {"$ref": "#/$defs/customer"},
        }}},
    })
}

fn source(text: &str) -> Source {
    if text.contains(":=") { Source::rego(text) } else { Source::javascript(text) }
}

fn load(sandbox: &Sandbox, text: &str, schema: Value) -> Result<Rule, Error> {
    sandbox.load(&sandbox.with_schema(source(text), &Schema::new("schema", schema)?)?)
}

#[test]
fn a_misspelt_member_is_found_however_it_is_reached() {
    let total = "no `totl` in the scope; did you mean `total`?";
    let tier = "no `teir` in the scope's `customer`; did you mean `tier`?";
    let price = "no `prise` in the scope's `lines[*]`; did you mean `price`?";
    for (text, message) in [
        ("input.totl > 500", total),
        ("Object.is(this, 1); input?.['totl'] > 500", total),
        ("const { totl } = input; totl > 500", total),
        ("const who = input.customer ?? {}; who.teir", tier),
        ("function vip({ teir }) { return teir } vip(input.customer)", tier),
        ("input.lines.filter((line) => line.sku).reduce((sum, line) => sum + line.prise, 0) > 1", price),
        ("for (const line of input.lines) if (line.prise) return 'a'", price),
        ("input.lines[0].prise > 1", price),
        ("const cheap = (line) => line.prise < 1; input.lines.some(cheap)", price),
        ("input.lines.lenght > 1", "no `lenght` in the scope's `lines`, which is an array; did you mean `length`?"),
        ("input.payment.card.brnd", "no `brnd` in the scope's `payment.card`; did you mean `brand`?"),
        ("input.customer.referrer.referrer.nam", "did you mean `name`?"),
        ("export default (order) => order.totl > 500", total),
        ("const rule = ({ customer: { teir } }) => teir; export default rule", tier),
        ("tags := input.totl > 500", total),
        ("tags := object.get(input, \"totl\", 0) > 500", total),
        ("import input.customer as who\ntags := who.teir", tier),
        ("who := input.customer\ntags := who.teir", tier),
        ("tier(who) := who.teir\ntags := tier(input.customer)", tier),
        ("tags := [\"a\"] if { some line in input.lines; line.prise > 1 }", price),
        ("tags := sum([line.prise | line := input.lines[_]]) > 1", price),
        ("tags := input.lines.length > 1", "no `length` in the scope's `lines`, which is an array"),
    ] {
        let error = load(&SANDBOX, text, order()).unwrap_err();
        assert!(error.kind == ErrorKind::Compile && error.message.ends_with(message), "{text}: {error}");
        let place = error.place.unwrap();
        let name = error.message.split('`').nth(1).unwrap();
        assert!(
            place.excerpt.as_ref().unwrap()[place.column.unwrap() - 1..]
                .trim_start_matches(['"', '\''])
                .starts_with(name),
            "{text}: {place:?}"
        );
    }
}

#[test]
fn what_may_be_there_is_not_refused() {
    for text in [
        "input.lines.length > input.customer.name.length",
        "input.rates.anything > input.extra.any.thing",
        "input.payment.iban ?? input.payment.card.brand",
        "input.sum = 1; input.sum > 0",
        "[data].map((input) => input.limit)",
        "const label = (own) => own.name ?? own.sku; [label(input.customer), label(input.lines[0])]",
        "const limit = (own) => own.limit; [limit(input.customer), limit(data)]",
        "input.lines.map((line) => ({ gross: line.price })).some((own) => own.gross)",
        "let at = input.customer; while (at.referrer) at = at.referrer; at.tier",
        "unused := input.nothing\ntags := input.total > 1",
        "inner := input.other\ntags := answer if { answer := inner with input as {\"other\": true} }",
    ] {
        load(&SANDBOX, text, order()).unwrap_or_else(|error| panic!("{text}: {error}"));
    }
}

#[test]
fn a_call_is_refused_only_for_the_members_that_the_rule_reads() {
    let rules = [
        "input.total + input.lines.reduce((sum, line) => sum + line.price * (line.count ?? 1), 0) > 5 && input.customer.tier !== input.note",
        "export default ({ total, lines, customer, note }) => { for (const { price, count } of lines) total += price; return customer.tier !== note }",
        "default tags := false\ntags if { some line in input.lines; line.price + line.count > input.total; input.customer.tier != input.note }",
    ];
    let sound = json!({"total": 1, "customer": {"tier": "gold"}, "lines": [{"price": 1}, {"price": 2.5, "count": 2.0}], "note": null});
    let changes = [
        ("/total", json!("900"), "the scope's `total` is a string, but its schema says a number"),
        (
            "/total",
            json!({"$serde_json::private::Number": "1"}),
            "the scope's `total` is an object, but its schema says a number",
        ),
        ("/total", json!(-0.5), "the scope's `total` must be at least 0, says its schema"),
        ("/note", json!(1), "the scope's `note` is a number, but its schema says a string or null"),
        ("/customer", json!({}), "the scope's `customer.tier` is missing, but its schema requires it"),
        (
            "/customer/tier",
            json!("Gold"),
            r#"the scope's `customer.tier` is none of its schema's choices: "gold", "plain""#,
        ),
        ("/lines/1", json!({"sku": "a"}), "the scope's `lines[1].price` is missing, but its schema requires it"),
        ("/lines/1/count", json!(1.5), "the scope's `lines[1].count` is a number, but its schema says an integer"),
        ("", json!([]), "the scope is an array, but its schema says an object"),
        ("/customer", json!({"tier": "gold", "name": 1, "referrer": 1}), ""),
        ("/lines/0", json!({"price": 1, "sku": 1}), ""),
    ];
    for (text, sandbox) in rules.iter().flat_map(|text| [(text, &SANDBOX), (text, &PLAIN)]) {
        let rule = load(sandbox, text, order()).unwrap();
        for (pointer, value, message) in &changes {
            let mut scope = sound.clone();
            *scope.pointer_mut(pointer).unwrap() = value.clone();
            let error = rule.tags(&Call::new(&scope.to_string())).outcome.err();
            let wanted = (!message.is_empty()).then(|| Error::of(ErrorKind::Input, *message));
            assert_eq!(error, wanted, "{text}\n{scope}");
        }
    }
}

#[test]
fn a_value_that_is_handed_on_is_checked_whole() {
    let rule = load(&SANDBOX, "JSON.stringify(input.customer).length > 0", order()).unwrap();
    let error = |scope: Value| rule.tags(&Call::new(&scope.to_string())).outcome.err().map(|error| error.message);
    assert_eq!(error(json!({"customer": {"tier": "gold"}})), None);
    assert!(error(json!({"customer": {"tier": "gold", "name": 1}})).unwrap().contains("`customer.name` is a number"));
    assert!(
        error(json!({"customer": {"tier": "gold", "referrer": 1}}))
            .unwrap()
            .contains("`customer.referrer` is a number")
    );
}

#[test]
fn a_schema_costs_no_fuel() {
    let text = "input.total > 500";
    let call = Call::new(r#"{"total": 900}"#);
    assert_eq!(load(&SANDBOX, text, order()).unwrap().tags(&call), SANDBOX.load(&source(text)).unwrap().tags(&call));
}

#[test]
fn a_schema_that_would_check_nothing_is_refused() {
    for (schema, cause) in [
        (json!({"total": 900}), "is no JSON Schema"),
        (json!({"type": "object", "requried": ["a"]}), "no such keyword; did you mean `required`?"),
        (json!({"properties": {"a": {"type": "text"}}}), "at `#/properties/a/type`: it must be `string`"),
        (json!({"properties": {"a": "string"}}), "each of its members must be a schema"),
        (json!({"properties": {"a": {"required": true}}}), "it must be a list of names"),
        (json!({"properties": {"unread": {"$ref": "#/$defs/none"}}}), "leads to nothing"),
        (json!({"$ref": "https://example.org/order.json"}), "no other is read"),
    ] {
        let error = Schema::new("schema", schema).unwrap_err();
        assert!(error.kind == ErrorKind::Input && error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_reference_is_taken_from_the_nearest_id() {
    let part = |id: &str, kind: &str| json!({"$id": id, "$ref": "#/$defs/own", "$defs": {"own": {"type": kind}}});
    let bundle = json!({
        "$id": "https://example.org/shop/order.json",
        "properties": {"a": {"$ref": "../money.json"}, "b": {"$ref": "/shop/name.json#"}},
        "$defs": {"money": part("/money.json", "number"), "name": part("name.json", "string"), "own": false},
    });
    let rule = load(&SANDBOX, "input.a + input.b", bundle).unwrap();
    let is_taken = |scope| rule.tags(&Call::new(scope)).outcome.is_ok();
    assert_eq!(
        [r#"{"a": 1, "b": ""}"#, r#"{"a": "", "b": ""}"#, r#"{"a": 1, "b": []}"#].map(is_taken),
        [true, false, false]
    );
}

#[test]
fn references_that_circle_or_multiply_come_to_an_end() {
    let circle = json!({"$ref": "#/$defs/a", "$defs": {"a": {"anyOf": [{"$ref": "#"}, {"$ref": "#/$defs/a"}]}}});
    let error = load(&SANDBOX, "input.a > 1", circle).unwrap().tags(&Call::new("{}")).outcome.unwrap_err();
    assert!(error.message.contains("too much work"), "{error}");

    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        (n.to_string(), if n == 30 { json!({"type": "string"}) } else { json!({"properties": {"a": next, "b": next}}) })
    };
    let doubling = json!({"$ref": "#/$defs/0", "$defs": Value::from_iter((0..=30).map(level))});
    assert!(load(&SANDBOX, "input.a.b.a > 1", json!({"properties": {"a": {"properties": {"b": true}}}})).is_ok());
    assert_eq!(load(&SANDBOX, "JSON.stringify(input)", doubling).unwrap_err().kind, ErrorKind::Limit);
}

#[test]
fn no_keyword_of_any_draft_is_taken_for_a_misspelling() {
    let keywords = "$comment $dynamicRef $schema $vocabulary contains contentEncoding contentMediaType default dependencies
        dependentRequired deprecated description discriminator example examples format maxContains maxItems maxLength maxProperties
        minContains minItems minLength minProperties multipleOf pattern propertyNames readOnly title unevaluatedItems uniqueItems
        writeOnly xml x-type";
    for keyword in keywords.split_whitespace() {
        let takes = |value: Value| Schema::new("schema", json!({"type": "object", keyword: value})).is_ok();
        assert!([json!(1), json!("a"), json!(true), json!({})].into_iter().any(takes), "{keyword}");
    }
}
