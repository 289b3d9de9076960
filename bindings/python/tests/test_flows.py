import json
import time
from pathlib import Path

import pytest
from pointsman import Flow, Reply, RuleError

LARGE = {"order": {"total": 900}, "customer": {"orders": 5}}


def ask(name, **more):
    return {"uuid": name, "type": "extrinsicNodeType", "key": name, "extrinsic": {"subject": f"svc.{name}"}, **more}


def code(name, source, lang="js", **more):
    return {"uuid": name, "type": "codeNodeType", "key": name, "code": {"lang": lang, "logic_rule": source}, **more}


def test_a_flow_of_packages_runs_with_no_services(starter):
    run = Flow.load("flow.json").run({"order": {"total": 20}})
    assert (run.ok, run.status, run.visited, run.errors, run.warnings) == (True, "completed", ["gate", "ship"], [], [])
    assert run.context == {"order": {"total": 20}}
    assert run.fuel > 0


def test_a_function_is_a_service(starter):
    asked = []

    def risk(request):
        asked.append(request)
        return Reply.route("low", {"score": 12})

    run = Flow.load("flow.json", services={"svc.{NAME}": risk}).run(LARGE, meta={"tenant": "a"})
    assert (run.ok, run.visited) == (True, ["gate", "customer", "risk", "ship"])
    assert run.context["order"]["risk"] == {"score": 12}
    [request] = asked
    assert (request.data, request.parameters, request.node["uuid"]) == ({"total": 900}, {"NAME": "risk"}, "risk")
    assert (request.headers["tenant"], request.headers["pid"]) == ("a", run.pid)


@pytest.mark.parametrize(
    ("risk", "said"),
    [
        (lambda _: 1 / 0, "ZeroDivisionError"),
        (lambda _: Reply.error("no database"), "no database"),
        (lambda _: None, "must"),
        (lambda _: {"_cmd": "next_tags", "_next_filter": ["low"]}, "Reply.route"),
        (lambda _: Reply.route("low", {"score": float("nan")}), "it is nan"),
        (lambda _: Reply.route([1]), "a tag must be a string"),
        (lambda _: time.sleep(0.06) or Reply.route("low"), "timeout"),
    ],
)
def test_a_service_that_breaks_never_approves(starter, risk, said):
    limits = {"request_timeout_ms": 50} if said == "timeout" else None
    run = Flow.load("flow.json", limits=limits).run(LARGE, services={"svc.risk": risk})
    assert (run.ok, run.status, run.visited[-1]) == (False, "completed", "review")
    assert said in run.errors[0]["msg"]


def test_ctrl_c_in_a_service_ends_the_run(starter):
    def interrupted(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Flow.load("flow.json").run(LARGE, services={"svc.risk": interrupted})


def test_mocks_answer_what_no_function_does(starter):
    assert "no function or mock answers `svc.risk`" in Flow.load("flow.json").run(LARGE).errors[0]["msg"]
    assert Flow.load("flow.json", mocks="mocks.json").run(LARGE).visited[-1] == "ship"
    flow = Flow.load("flow.json", mocks={"services": {"svc.risk": {"tags": ["high"]}}})
    assert flow.run(LARGE).visited[-1] == "review"
    assert flow.run(LARGE, services={"svc.risk": lambda _: Reply.route("low")}).visited[-1] == "ship"


def test_a_context_keeps_its_digits_and_its_order(write_flow):
    big = 10**30 + 1
    flow = Flow.load(write_flow(ask("b", next=[{"nodeId": "a"}]), code("a", "tags := input.b", "rego")))
    run = flow.run({"z": big}, services={"svc.b": lambda request: request.data["z"] + 1})
    assert list(run.context.items()) == [("z", big), ("b", big + 1), ("a", big + 1)]


def test_parallel_branches_join_and_another_flow_is_called(write_flow):
    call = {"from": {"flowId": "other", "nodeId": "sum"}, "end": {"flowId": "other", "nodeId": "sum"}}
    main = write_flow(
        {"uuid": "start", "type": "voidNodeType", "next": [{"nodeId": "a"}, {"nodeId": "b"}]},
        ask("a", next=[{"nodeId": "both"}]),
        ask("b", next=[{"nodeId": "both"}]),
        {"uuid": "both", "type": "gotoNodeType", "depends": ["a", "b"], "goto": call},
    )
    other = write_flow(code("sum", "console.log('adding'); input.a + input.b"), name="other.json", uuid="other")
    lines = []
    events = []
    flow = Flow.load(main, flows=other, services={"svc.a": lambda _: 1, "svc.b": lambda _: 2}, on_log=lines.append)
    run = flow.run(on_event=events.append)
    assert (run.context["sum"], run.visited, lines) == (3, ["a", "b", "both", "other:sum"], ["other:sum: adding"])
    assert [event["seq"] for event in events] == list(range(len(events)))
    assert (events[0]["kind"], events[-1]["kind"]) == ("proc.start", "proc.finish")


def test_a_decider_that_names_no_tag_is_warned_of(write_flow):
    flow = Flow.load(write_flow(ask("a", next=[{"nodeId": "b", "tags": ["yes"]}]), code("b", "1")))
    [warning] = flow.run(services={"svc.a": lambda _: {"score": 1}}).warnings
    assert warning.startswith("a: ")


def test_a_run_parks_and_resumes(starter):
    flow = Flow.load("flow.json")
    parked = flow.run(LARGE, services={"svc.risk": lambda _: Reply.stop({"ticket": 7})})
    assert parked.visited[-1] == "risk"
    resumed = flow.run(parked.context, resume=parked.header, start="ship")
    assert (resumed.ok, resumed.warnings, resumed.context["order"]["risk"]) == (True, [], {"ticket": 7})
    with pytest.raises(RuleError, match="`start` names"):
        flow.run(parked.context, resume=parked.header)


def test_a_canvas_with_its_palette(repository):
    folder = repository / "examples/canvas"
    with pytest.raises(RuleError, match="canvas.json`: node"):
        Flow.load(folder / "canvas.json")
    assert Flow.load(folder / "canvas.json", palettes=folder / "palette").run({}).visited


def test_limits_and_trust_hold_in_a_flow(starter, write_flow):
    loop = write_flow(code("a", "1", next=[{"nodeId": "a"}]), name="loop.json")
    run = Flow.load(loop, limits={"nodes": 7}).run(start="a")
    assert (run.status, len(run.visited)) == ("failed", 7)
    assert "(limits.nodes)" in run.errors[0]["msg"]
    assert "(limits.fuel)" in Flow.load("flow.json", limits={"fuel": 100}).run(LARGE).errors[0]["msg"]
    with pytest.raises(RuleError, match="source has no signature") as raised:
        Flow.load("flow.json", trusted_keys=starter("keygen").strip())
    assert raised.value.kind == "component"


def test_the_command_replays_what_was_recorded(starter, monkeypatch):
    flow = Flow.load("flow.json", record="runs.jsonl", services={"svc.risk": lambda _: Reply.route("low")})
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("packages")
        flow.run(LARGE)
        flow.run(LARGE, services={"svc.risk": lambda _: 1 / 0})
    assert json.loads(starter("replay runs.jsonl --json"))["counts"]["same"] == 2
    assert not Path("packages/runs.jsonl").exists()


def test_waits_and_retries_take_real_time(starter):
    wait = ask("wait", extrinsic={"subject": "pointsman.wait", "op": {"for": "50ms"}}, next=[{"nodeId": "a"}])
    Path("own.json").write_text(
        json.dumps({"nodes": [wait, ask("a", meta={"retry": {"attempts": 3, "delay": "5ms"}})]})
    )
    replies = iter([Reply.error("not yet"), Reply.error("not yet"), 3])
    started = time.monotonic()
    run = Flow.load("own.json", services={"svc.a": lambda _: next(replies)}).run()
    assert (run.ok, run.context, time.monotonic() - started >= 0.05) == (True, {"a": 3}, True)
