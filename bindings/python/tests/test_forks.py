"""A child has its parent's memory, and none of its threads."""

import json
import multiprocessing
import socket
import subprocess
import sys
import threading
import urllib.request
from pathlib import Path

import pytest
from pointsman import Flow, Rule, RuleError

# Each input writes to other pages, which the parent has not touched. A leftover shows in the answer.
LEAVES_MARKS = """
if (!input) return 0;
const all = Object.getOwnPropertyNames(globalThis), victim = Object(globalThis[all[input % all.length]]);
const seen = typeof victim.mark;
victim.mark = 'x'.repeat(input * 500);
[seen, new Uint8Array(input * 500).includes(120)]
"""


def in_child(work):
    """What the function returns in a forked child. A child that hangs or dies fails the test."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        assert receiver.poll(120), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def kind_of_failure(rule, **limits):
    with pytest.raises(RuleError) as raised:
        rule.tags({}, limits=limits)
    return raised.value.kind


def test_every_call_in_a_child_starts_pristine():
    rule = Rule.from_source(LEAVES_MARKS)
    assert [rule.value(0) for _ in range(10)] == [0] * 10

    def calls():
        return [rule.value(scope) for scope in range(1, 100) for _ in range(2)]

    assert in_child(calls) == [["undefined", False]] * 198
    assert in_child(lambda: in_child(calls)) == calls()


def test_a_rule_with_a_large_image_starts_pristine_in_a_child():
    rule = Rule.from_source(f"const table = {json.dumps([f'row {n}' for n in range(20_000)])};" + LEAVES_MARKS)
    assert [rule.value(0) for _ in range(20)] == [0] * 20
    assert in_child(lambda: [rule.value(scope) for scope in range(1, 60)]) == [["undefined", False]] * 59


def test_fuel_and_timeouts_hold_in_a_child():
    rule = Rule.from_source("for (;;);")

    def kinds():
        return kind_of_failure(rule, fuel=10**6), kind_of_failure(rule, fuel=2**62, timeout_ms=50)

    assert kinds() == in_child(kinds) == in_child(lambda: in_child(kinds)) == ("fuel", "timeout")


def test_a_child_compiles_after_its_parent_did(repository, tmp_path):
    component = (repository / "guest-rules/examples/shipping.wasm").read_bytes()

    def compile_anew(folder):
        return Rule.from_package(component, cache=tmp_path / folder).tags({"kilograms": 90}, {"freight_from": 30})

    assert compile_anew("parent") == in_child(lambda: compile_anew("child")) == ["freight"]
    assert list((tmp_path / "child").glob("*.cwasm"))


def test_a_fork_amid_other_threads_calls_leaves_no_lock_taken():
    rule = Rule.from_source("input.total > 500 ? 'review' : 'ship'")
    throws = Rule.from_source("for (;;);", limits={"fuel": 1000})
    is_done = threading.Event()

    def keep_calling():
        while not is_done.is_set():
            rule.tags({"total": 1})
            kind_of_failure(throws)

    threads = [threading.Thread(target=keep_calling) for _ in range(8)]
    for thread in threads:
        thread.start()
    try:
        answers = [in_child(lambda: (rule.tags({"total": 900}), kind_of_failure(throws))) for _ in range(60)]
    finally:
        is_done.set()
        for thread in threads:
            thread.join()
    assert answers == [(["review"], "fuel")] * 60


FORKS_WHILE_COMPILING = """
import os, signal, sys, threading, time
from pointsman import Rule

def decide():
    return Rule.from_source("'ship'", cache=sys.argv[1]).tags({})

# With an empty cache, the thread holds a lock for as long as the engine takes to compile.
threading.Thread(target=decide).start()
time.sleep(0.3)
if os.fork() == 0:
    signal.alarm(60)
    print(decide(), flush=True)
    os._exit(0)
os.wait()
"""


def test_a_fork_waits_for_another_threads_first_load(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", FORKS_WHILE_COMPILING, tmp_path], text=True)
    assert printed == "['ship']\n"


def test_children_do_not_share_their_randomness(write_flow):
    node = {"uuid": "a", "type": "codeNodeType", "key": "a", "code": {"lang": "js", "logic_rule": "Math.random()"}}
    flow = Flow.load(write_flow(node))
    runs = [flow.run(), in_child(flow.run), in_child(flow.run)]
    assert len({run.context["a"] for run in runs}) == len({run.pid for run in runs}) == 3


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_maps_a_rule_and_passes_its_errors_back(method):
    rule = Rule.from_source("input.total > 500 ? 'review' : 'ship'")
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(rule.tags, [{"total": 1}, {"total": 900}]) == [["ship"], ["review"]]
        with pytest.raises(RuleError) as raised:
            pool.map(rule.tags, [None])
    assert (raised.value.kind, raised.value.place.line) == ("exception", 1)


APPLICATION = """
import json, os, pointsman

marks = pointsman.Rule.load("marks.js")
spins = pointsman.Rule.from_source("for (;;);", limits={"fuel": 2**62, "timeout_ms": 20})
marks.value(0)
loaded_in = os.getpid()

def application(request, start_response):
    try:
        spins.tags({})
    except pointsman.RuleError as error:
        start_response("200 OK", [])
        return [json.dumps([os.getpid() != loaded_in, error.kind, marks.value(int(request["QUERY_STRING"]))]).encode()]
"""


def test_gunicorns_workers_use_what_their_master_loaded(tmp_path):
    Path(tmp_path / "marks.js").write_text(LEAVES_MARKS)
    Path(tmp_path / "shop.py").write_text(APPLICATION)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = f"--preload --workers 2 --threads 2 --no-control-socket --bind fd://{listener.fileno()} shop"
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options.split()], cwd=tmp_path, pass_fds=[listener.fileno()]
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            for scope in range(1, 40):
                with opener.open(f"http://127.0.0.1:{listener.getsockname()[1]}/?{scope}", timeout=120) as response:
                    assert json.load(response) == [True, "timeout", ["undefined", False]]
        finally:
            server.terminate()
            server.wait()
