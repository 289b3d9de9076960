import json
import pickle
import threading
from collections import OrderedDict
from datetime import date, datetime, timezone
from decimal import Decimal
from enum import IntEnum
from pathlib import Path
from types import MappingProxyType
from uuid import UUID

import pytest
from pointsman import Rule, RuleError

SPIN = "for (;;);"


def failure(call, *arguments, **options):
    with pytest.raises(RuleError) as raised:
        call(*arguments, **options)
    return raised.value


def test_a_rule_loads_from_each_kind_of_file(starter):
    for rule in [
        Rule.load("gate.js"),
        Rule.load(Path("packages/gate.wasm")),
        Rule.from_package(Path("packages/gate.wasm").read_bytes()),
        Rule.from_source(Path("gate.js").read_text()),
    ]:
        assert rule.tags({"total": 900}, {"limit": 500}) == ["review"]
        assert rule.tags({"total": 900}) == ["ship"]
    assert Rule.load("customer.rego").tags({"orders": 5}, {"known_after": 3}) == ["known"]


def test_a_rego_folder_and_a_component_from_another_toolchain(repository):
    policy = Rule.load(repository / "examples/policy")
    assert policy.tags({"country": "AQ", "total": 900}) == ["embargo", "review"]
    shipping = Rule.load(repository / "guest-rules/examples/shipping.wasm")
    assert shipping.tags({"kilograms": 90}, {"freight_from": 30}) == ["freight"]


def test_a_value_is_any_json_and_undefined_is_none():
    assert Rule.from_source("({a: [1, 2.5, 'é', null, true]})").value({}) == {"a": [1, 2.5, "é", None, True]}
    assert Rule.from_source("next := input.absent", "rego", result="next").value({}) is None


def test_large_integers_stay_exact():
    echo = Rule.from_source("tags := [input, input == data.id]", "rego")
    for number in [2**53 + 1, -(2**63) - 1, 2**64, 10**40 + 1]:
        assert echo.value(number, {"id": number}) == [number, True]
        assert echo.value(number, {"id": number + 1}) == [number, False]
    assert Rule.from_source("_exact().input.id").tags({"id": 2**64 + 1}) == [str(2**64 + 1)]


def test_what_a_database_row_holds_has_json():
    class Size(IntEnum):
        LARGE = 3

    row = {
        "price": Decimal("0.1234567890123456789012345"),
        "day": date(2030, 1, 2),
        "id": UUID(int=1),
        "pair": (Size.LARGE, False),
        "by_number": OrderedDict({7: MappingProxyType({"a": None})}),
    }
    assert json.loads(Rule.from_source("tags := json.marshal(input)", "rego").value(row), parse_float=str) == {
        "price": "0.1234567890123456789012345",
        "day": "2030-01-02",
        "id": "00000000-0000-0000-0000-000000000001",
        "pair": [3, False],
        "by_number": {"7": {"a": None}},
    }


def test_bytes_are_json_and_a_string_is_a_string():
    rule = Rule.from_source("typeof input")
    assert rule.tags(b'\xef\xbb\xbf{"a": 1}') == ["object"]
    assert rule.tags("total") == ["string"]


@pytest.mark.parametrize(
    ("scope", "kind", "said"),
    [
        ({"order": {"lines": [1, float("nan")]}}, "input", "`$.order.lines[1]`: it is nan"),
        ({"total": float("inf")}, "input", "`$.total`: it is inf"),
        ({"total": Decimal("NaN")}, "input", "it is NaN"),
        ({"roles": {"admin"}}, "input", "the type `set`"),
        ({(1, 2): 3}, "input", "a key of the type `tuple`"),
        ({"name": "\ud800"}, "input", "`$.name`"),
        ('{"total": 900}', "input", "looks like JSON"),
        (b"{", "input", "the scope is not JSON"),
        (b"\xff", "input", "not UTF-8"),
        (json.loads("[" * 140 + "]" * 140), "limit", "128 levels (limits.depth)"),
    ],
)
def test_what_has_no_json_is_refused_by_its_place(scope, kind, said):
    error = failure(Rule.from_source("'ship'").tags, scope)
    assert (error.kind, said in error.message) == (kind, True), error


def test_a_scope_that_holds_itself_is_refused():
    scope = {}
    scope["self"] = scope
    assert failure(Rule.from_source("'ship'").tags, scope).kind == "limit"


def test_a_failure_has_its_kind_message_and_place(starter):
    Path("broken.js").write_text("console.log('before');\ninput.order.total > 1")
    error = failure(Rule.load("broken.js").tags, {})
    assert (error.kind, error.transient, error.logs) == ("exception", False, ["before"])
    assert (error.place.file, error.place.line, error.place.excerpt) == ("broken.js", 2, "input.order.total > 1")
    assert str(error) == f"broken.js:2:{error.place.column}: {error.message}"
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)
    assert failure(Rule.from_source, "tags := nope(1)", "rego").place[:3] == ("rule.rego", 1, 9)
    assert (failure(Rule.load, "absent.js").kind, failure(Rule.from_package, b"junk").kind) == ("input", "component")


def test_limits_are_for_a_rule_or_a_call():
    rule = Rule.from_source("let n = 0; while (n < input) n++; 'done'", limits={"fuel": 100_000})
    error = failure(rule.tags, 10_000)
    assert (error.kind, error.message) == ("fuel", "the rule used up its fuel limit of 100000 (limits.fuel)")
    assert rule.tags(10_000, limits={"fuel": 50_000_000}) == ["done"]
    assert rule.tags(1) == ["done"]
    late = failure(Rule.from_source(SPIN).tags, {}, limits={"fuel": 2**62, "timeout_ms": 30})
    assert (late.kind, late.transient) == ("timeout", True)
    assert failure(Rule.from_source("'x'.repeat(1e8)").tags, {}).kind in ("memory", "fuel")
    assert failure(Rule.from_source("const f = () => f() + 1; f()").tags, {}).kind == "stack"


def test_an_option_that_is_misspelt_or_malformed_is_refused():
    for options, said in [
        ({"trusted_key": "team.key.pub"}, "unknown field `trusted_key`"),
        ({"trusted_keys": []}, "trusted_keys is empty"),
        ({"limits": {"feul": 1}}, "unknown field `feul`"),
        ({"limits": {"fuel": -1}}, "limits.fuel"),
        ({"limits": {"depth": 200}}, "at most 128"),
        ({"limits": {"stack": 1}}, "limits.stack must lie"),
    ]:
        assert said in failure(Rule.from_source, "'a'", **options).message
    naive = datetime(2030, 1, 2)
    assert "is not like" in failure(Rule.from_source("'a'").tags, {}, now=naive).message


def test_only_what_a_trusted_key_signed_loads(starter):
    key = starter("keygen -o team.key").strip()
    starter("keygen -o other.key")
    starter("build gate.js -o signed.wasm --sign team.key")
    for keys in ["team.key.pub", [Path("other.key.pub"), key], Path("team.key.pub").read_text()]:
        assert Rule.load("signed.wasm", trusted_keys=keys).tags({"total": 1}, {"limit": 0}) == ["review"]
    for path, keys in [("signed.wasm", "other.key.pub"), ("packages/gate.wasm", key), ("gate.js", key)]:
        assert failure(Rule.load, path, trusted_keys=keys).kind == "component"
    assert Rule.load("gate.js", trusted_keys=key, allow_source=True).tags({}) == ["ship"]


def test_logs_the_clock_and_the_seed():
    lines = []
    rule = Rule.from_source("console.log(input); [new Date().toISOString(), `${Math.random()}`]", on_log=lines.append)
    now = datetime(2030, 1, 2, 3, 4, 5, tzinfo=timezone.utc)
    first, same, other = (rule.tags(seed, now=now, seed=seed) for seed in (1, 1, 2))
    assert first[0] == "2030-01-02T03:04:05.000Z"
    assert first == same != other
    failure(Rule.from_source(f"console.log('last'); {SPIN}", on_log=lines.append).tags, {})
    assert lines == ["1", "1", "2", "last"]


def test_a_call_lets_go_of_the_gil():
    slow = Rule.from_source(SPIN, limits={"fuel": 2**62, "timeout_ms": 1500})
    quick = Rule.from_source("'a'")
    started = threading.Event()
    thread = threading.Thread(target=lambda: (started.set(), failure(slow.tags, {})))
    thread.start()
    started.wait()
    # Far more than could pass between the event and the call.
    for _ in range(2000):
        quick.tags({})
    assert thread.is_alive()
    thread.join()


def test_a_copy_is_the_same_rule_or_none(starter):
    rule = Rule.load("gate.js", limits={"tags": 0})
    pickled = pickle.dumps(rule)
    assert failure(pickle.loads(pickled).tags, {}).kind == "limit"
    Path("gate.js").write_text("'ship'")
    assert failure(pickle.loads, pickled).kind == "conflict"


def test_a_table_is_a_rule(tmp_path):
    text = "total,then tags,then points\n> 100,gift,5\n> 500,call,20"
    path = tmp_path / "perks.csv"
    path.write_text(text)
    assert Rule.load(path).value({"total": Decimal("100.01")}) == {"tags": ["gift"], "points": 5}
    assert Rule.load(path, hit="all").tags({"total": 900}) == ["gift", "call"]
    assert Rule.from_source(text, "csv").tags({"total": 100}) == ["default"]
    assert "row 2 compares `total`" in str(failure(Rule.load(path).tags, {}))
