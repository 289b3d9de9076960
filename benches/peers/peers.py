"""Times one round of a peer for each line of standard input, and prints the seconds for one call."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import pointsman
import zen

Job = dict[str, Any]


def ours(job: Job) -> Callable[[], object]:
    rule = pointsman.Rule.from_source(job["source"])
    scope = json.loads(job["scope"])
    data = json.loads(job["data"])
    return lambda: rule.tags(scope, data)


def our_table(job: Job) -> Callable[[], object]:
    rule = pointsman.Rule.from_source(job["source"], "csv")
    scope = json.loads(job["scope"])
    return lambda: rule.tags(scope)


def our_batch(job: Job) -> Callable[[], object]:
    rule = pointsman.Rule.from_source(job["source"], "rego")
    scopes = [json.loads(job["scope"]) for _ in range(1000)]
    data = json.loads(job["data"])
    if rule.tags_batch(scopes, data) != [job["tags"]] * len(scopes):
        sys.exit("a batch gives a wrong answer")
    return lambda: rule.tags_batch(scopes, data)[-1]


def their_expression(job: Job) -> Callable[[], object]:
    expression = zen.compile_expression(job["source"])
    scope = json.loads(job["scope"])
    return lambda: expression.evaluate(scope)


def theirs(job: Job) -> Callable[[], object]:
    code = f"const data = {job['data']};"
    code += f"export const handler = async (input) => ({{ tags: (() => {{{job['source']}}})() }});"
    return in_zen(job, "functionNode", {"source": code})


def their_table(job: Job) -> Callable[[], object]:
    return in_zen(job, "decisionTableNode", json.loads(job["source"]))


def in_zen(job: Job, kind: str, content: object) -> Callable[[], object]:
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "rule", "name": "rule", "type": kind, "content": content},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [{"id": "a", "sourceId": "in", "targetId": "rule"}, {"id": "b", "sourceId": "rule", "targetId": "out"}]
    decision = zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))
    scope = json.loads(job["scope"])
    return lambda: decision.evaluate(scope)["result"]["tags"]


def main() -> None:
    peers = {
        "Pointsman, from objects": ours,
        "Pointsman, a table": our_table,
        "Pointsman, a batch": our_batch,
        "ZEN, from objects": theirs,
        "ZEN, expression": their_expression,
        "ZEN, decision table": their_table,
    }
    prepared: dict[str, Callable[[], object]] = {}
    for line in sys.stdin:
        job = json.loads(line)
        if line not in prepared:
            prepared[line] = peers[job["peer"]](job)
        call = prepared[line]
        if call() != job["tags"]:
            sys.exit(f"{job['peer']} gives a wrong answer")
        calls = 0
        started = time.perf_counter()
        while (elapsed := time.perf_counter() - started) < job["roundMs"] / 1000:
            call()
            calls += 1
        print(elapsed / calls, flush=True)


main()
