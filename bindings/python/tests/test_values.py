"""Values cross into a rule or a flow, and back, unchanged."""

import json
from decimal import Decimal

import pandas
from pointsman import Flow, Rule
from werkzeug.datastructures import ImmutableMultiDict

ECHO = "tags := input"


def code(source, key):
    return {"uuid": key, "type": "codeNodeType", "key": key, "code": {"lang": "js", "logic_rule": source}}


def test_a_mapping_arrives_as_json_dumps_gives_it():
    arguments = ImmutableMultiDict([("role", "guest"), ("role", "admin"), ("page", "2")])
    for scope in [arguments, {"query": arguments}]:
        assert Rule.from_source(ECHO, "rego").value(scope) == json.loads(json.dumps(scope))
    assert Rule.from_source("input.role").tags(arguments) == ["guest"]


def test_a_missing_date_is_null():
    rows = pandas.DataFrame({"paid": pandas.to_datetime(["2030-01-02", None])}).to_dict("records")
    assert Rule.from_source(ECHO, "rego").value(rows) == [{"paid": "2030-01-02T00:00:00"}, {"paid": None}]


def test_an_untouched_decimal_keeps_its_digits(write_flow):
    amount, rate = Decimal("12345678901234567.89"), Decimal("0.1234567890123456789012345")
    ask = {"uuid": "ask", "type": "extrinsicNodeType", "key": "rate", "extrinsic": {"subject": "svc.rate"}}
    seen = []
    services = {"svc.rate": lambda request: seen.append(request.data["amount"]) or rate}
    flow = Flow.load(write_flow(ask | {"next": [{"nodeId": "half"}]}, code("1 / 2", "half")), services=services)
    context = flow.run({"amount": amount, "fees": [Decimal("0.10")]}).context
    assert repr(context) == repr({"amount": amount, "fees": [Decimal("0.10")], "rate": rate, "half": 0.5})
    assert seen == [amount]
    assert Rule.from_source(ECHO, "rego").value([amount]) == [amount]


def test_a_long_integer_keeps_its_digits_in_javascript():
    rule = Rule.from_source("[input.a === input.b, input.a]")
    assert rule.value({"a": 2**53 + 1, "b": 2**53}) == [False, 2**53 + 1]


def test_a_call_and_a_run_have_a_fresh_seed_and_say_which(write_flow):
    rule = Rule.from_source("({ tags: ['audit'], drawn: Math.random() })")
    first, second = rule.evaluate({}), rule.evaluate({})
    assert first.tags == ["audit"] and first.value != second.value
    assert rule.value({}, seed=first.seed) == first.value
    flow = Flow.load(write_flow(code("Math.random()", "drawn")))
    run = flow.run({})
    assert flow.run({}).context != run.context == flow.run({}, seed=run.seed).context
