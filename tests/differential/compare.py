"""Runs generated Rego programs through `pointsman eval` and through OPA, and fails if any answer differs.

A program's number is its seed, so `--first N --programs 1` repeats one. One that OPA refuses as mistyped must be
refused here too. Those that it refuses for another reason, or panics on, are passed over and not counted. An error is
the same as any other error.
"""

import argparse
import collections
import concurrent.futures
import http.client
import itertools
import json
import socket
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

import values
from programs import Program

SCOPES = 3
WORKERS = 2
ERROR = "an error"
MISTYPED = "refused as mistyped"


def write(value: Any) -> str:
    """JSON in which a `Decimal` keeps its digits."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)}: {write(member)}" for key, member in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(write, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def read(text: str | bytes) -> Any:
    """Numbers become tuples, as Python takes `true` for 1."""
    return json.loads(text, parse_int=lambda digits: (Decimal(digits),), parse_float=lambda digits: (Decimal(digits),))


def is_mistyped(error: dict[str, Any]) -> bool:
    """OPA also refuses a sound comprehension over a parameter, when it has found no type at all for its items."""
    signs = ["{'type': 'set'}", "{'a': None, 'b': None}", "'key': None", "'value': None"]
    has_no_type = any(sign in str(error.get("details")) for sign in signs)
    return bool(error["code"] == "rego_type_error") and not has_no_type


class Opa:
    """A server of its own, on loopback."""

    def __init__(self, binary: str) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        flags = ["--server", "--skip-version-check", "--log-level=error", f"--addr=127.0.0.1:{port}"]
        # Without this, `json.filter` fails on an object that comes straight from the data.
        flags.append("--optimize-store-for-read-speed")
        self.process = subprocess.Popen([binary, "run", *flags], stderr=subprocess.DEVNULL)
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        while self.process.poll() is None:
            try:
                self.ask("PUT", "/v1/data", write(values.DATA))
                return
            except ConnectionError:
                self.connection.close()
                time.sleep(0.05)
        raise RuntimeError("OPA did not start")

    def ask(self, method: str, path: str, body: str) -> tuple[bool, Any]:
        self.connection.request(method, path, body.encode())
        response = self.connection.getresponse()
        return response.status < 300, read(response.read() or "{}")

    def answers(self, module: str, scopes: list[str]) -> list[Any] | None:
        is_accepted, refusal = self.ask("PUT", "/v1/policies/gen", module)
        if not is_accepted:
            return [MISTYPED] if all(map(is_mistyped, refusal["errors"])) else None
        replies = [self.ask("POST", "/v1/data/gen/out", f'{{"input": {scope}}}') for scope in scopes]
        # Its type checker runs again for a query, and may object only then.
        if any(not is_sound and "eval_" not in str(reply) for is_sound, reply in replies):
            return None
        return [reply["result"] if is_sound else ERROR for is_sound, reply in replies]


def our_answers(binary: str, folder: Path, module: str, scopes: list[str]) -> list[Any]:
    (folder / "gen.rego").write_text(module)
    command: list[str | Path] = [binary, "eval", folder / "gen.rego", "--data", folder / "data.json"]
    command += ["--result", "out", "--value", "--json", "--each", "-"]
    output = subprocess.run(command, input="\n".join(scopes).encode(), capture_output=True, check=False).stdout
    lines = [read(line) for line in output.splitlines()]
    return [ERROR if line.get("error", {}).get("kind") == "exception" else line.get("value", line) for line in lines]


def is_refusal(answers: list[Any]) -> bool:
    return any(isinstance(answer, dict) and answer.get("error", {}).get("kind") == "compile" for answer in answers[:1])


def work(arguments: argparse.Namespace, worker: int) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    opa = Opa(arguments.opa)
    try:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "data.json").write_text(write(values.DATA))
            for seed in itertools.count(arguments.first + worker, WORKERS):
                if counts["programs"] >= len(range(worker, arguments.programs, WORKERS)):
                    break
                random = Random(seed)
                module, scopes = Program(random).module(), [write(values.scope(random)) for _ in range(SCOPES)]
                try:
                    theirs = opa.answers(module, scopes)
                except ConnectionError:
                    # It panicked, as its compiler sometimes does.
                    opa.process.kill()
                    opa, theirs = Opa(arguments.opa), None
                if theirs is None:
                    counts["passed over"] += 1
                    continue
                ours = our_answers(arguments.binary, Path(folder), module, scopes)
                if theirs == [MISTYPED]:
                    counts["mistyped"] += 1
                    ours = theirs if is_refusal(ours) else ours
                else:
                    counts.update({"programs": 1, "answers": SCOPES, "of which errors": theirs.count(ERROR)})
                if ours != theirs:
                    counts["different"] += 1
                    report(seed, module, scopes, ours, theirs)
    finally:
        opa.process.kill()
    return counts


def report(seed: int, module: str, scopes: list[str], ours: list[Any], theirs: list[Any]) -> None:
    scope, own, other = next(row for row in itertools.zip_longest(scopes, ours, theirs) if row[1] != row[2])
    if isinstance(own, dict) and isinstance(other, dict) and "error" not in own:
        names = [name for name in own | other if own.get(name, ()) != other.get(name, ())]
        own, other = ({name: side[name] for name in names if name in side} for side in (own, other))
    print(f"# program {seed}\n{module}# scope: {scope}\n# ours: {own}\n# OPA's: {other}\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("opa")
    parser.add_argument("--programs", type=int, default=50_000)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    with concurrent.futures.ProcessPoolExecutor(WORKERS) as pool:
        counts = sum(pool.map(work, [arguments] * WORKERS, range(WORKERS)), collections.Counter[str]())
    names = ["programs", "answers", "of which errors", "mistyped", "different", "passed over"]
    print(", ".join(f"{counts[name]} {name}" for name in names))
    return int(counts["different"] > 0 or counts["programs"] == 0)


if __name__ == "__main__":
    sys.exit(main())
