import json
from decimal import Decimal

import pointsman
import pytest
from pointsman import author

TABLE = "total,then tags,then fee\n> 500,review,0\n<= 500,ship,4.9\n"
SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}}


def test_a_draft_is_evaluated_from_memory():
    files = {"gate.ts": b"import limit from './limit'; export default (o: any) => o.total > limit;"}
    assert author.evaluate("gate.ts", {"total": 900}, files={**files, "limit.ts": "export default 500"})["tags"] == [
        "true"
    ]
    evaluated = author.evaluate(scope={"total": Decimal("1.10")}, want="value", files={"t.csv": TABLE})
    assert (evaluated["value"], evaluated["rows"]) == ({"tags": ["ship"], "fee": 4.9}, [3])
    assert author.evaluate(files={"a.js": "for (;;);"}, limits={"fuel": 50_000})["error"]["kind"] == "fuel"


def test_files_in_memory_hide_the_disk(starter):
    with pytest.raises(pointsman.RuleError, match=r"gate\.js"):
        pointsman.Rule.load("gate.js", files={"other.js": "1"})


def test_a_finding_has_a_code_and_a_place():
    [finding] = author.check(files={"t.csv": "n,then tags\n1-5,a"})["findings"]
    assert (finding["code"], finding["place"]["cell"]) == ("rule-does-not-compile", "A2")
    [finding] = author.check(files={"a.js": "input.totl > 1"}, scope_schema=SCHEMA)["findings"]
    assert finding["place"] == {"file": "a.js", "line": 1, "column": 7}


def test_a_loaded_rule_checks_its_scopes_against_a_schema():
    rule = pointsman.Rule.from_source("input.total > 500", scope_schema=SCHEMA)
    assert rule.tags({"total": 900}) == ["true"]
    with pytest.raises(pointsman.RuleError) as caught:
        rule.tags({"total": "900"})
    assert caught.value.kind == "input"


def test_tables_are_compared():
    [change] = author.diff("a.csv", "b.csv", files={"a.csv": TABLE, "b.csv": TABLE.replace("4.9", "5")})["changes"]
    assert (change["old"]["value"]["fee"], change["new"]["value"]["fee"]) == (4.9, 5)


def test_a_canvas_is_compiled_with_a_palette(repository):
    canvas, palette = repository / "examples/canvas/canvas.json", repository / "examples/canvas/palette"
    assert len(author.compile(canvas, palettes=palette)["flow"]["nodes"]) == 5
    assert author.compile(canvas)["findings"][0]["code"] == "unknown-node-type"
    assert "weekday" in [entry["type"] for entry in author.palette(palettes=palette)["entries"]]


def test_tests_and_records_give_what_the_command_prints(starter, tmp_path):
    assert author.test()["passed"] == 8
    starter("run flow.json --context context.json --mock mocks.json --record runs.jsonl")
    explained = author.explain("runs.jsonl", select={"where": {"order.id": "A-17"}})
    assert explained == json.loads(starter("explain runs.jsonl --json"))
    (tmp_path / "gate.js").write_text("'ship'")
    assert author.replay("runs.jsonl")["ok"]
    assert author.replay("runs.jsonl", changes="gate.js")["counts"]["route_changed"] == 1


def test_the_effect_of_a_change_is_added_up_exactly():
    files = {"old.js": "({refund: input.amount * 0.8})", "new.js": "({refund: input.amount * 0.08})"}
    effects = author.effect("old.js", "new.js", "past.csv", files={**files, "past.csv": "amount\n1\n2"})
    [refund] = effects["outputs"]
    assert [str(refund[total]) for total in ("before", "after", "difference")] == ["2.4", "0.24", "-2.16"]
    assert (effects["route_changed"], effects["outputs_changed"]) == (0, 2)
