from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._decimals import Decimals, put_back
from ._options import Files, Instant, Limits, OnLog, Path, Paths, many_paths, one_path, options_json, plain_files
from ._services import Service, answer


@dataclass(frozen=True)
class Run:
    """How one run of a flow went."""

    ok: bool
    """Whether it completed, and no node failed."""
    status: Literal["completed", "failed", "stopped"]
    """A node that fails makes it `failed`, unless an `_exception` edge or `continue_on_error` handles that."""
    context: Any
    """The final context."""
    visited: list[str]
    """The ids of the nodes that ran, in order. One of another flow is `<flow>:<node>`."""
    errors: list[dict[str, Any]]
    """The first 100, each with its `node` and its `msg`."""
    warnings: list[str]
    fuel: int
    seed: int
    """What its random numbers came from."""
    pid: str
    header: dict[str, Any] = field(repr=False)
    """What a later run needs to go on from a parked one."""


class Flow:
    """A flow with its rules loaded. It runs in this process, with no NATS."""

    def __init__(self, native: _native.Flow, services: Mapping[str, Service], on_log: OnLog | None) -> None:
        self._native = native
        self._services = dict(services)
        self._on_log = on_log

    @classmethod
    def load(
        cls,
        path: Path,
        *,
        services: Mapping[str, Service] | None = None,
        mocks: Path | Mapping[str, object] | None = None,
        flows: Paths | None = None,
        files: Files | None = None,
        palettes: Paths | None = None,
        service_names: Mapping[str, str] | None = None,
        record: Path | None = None,
        limits: Limits | None = None,
        trusted_keys: Paths | None = None,
        allow_source: bool = False,
        on_log: OnLog | None = None,
        cache: Path | None = None,
    ) -> Flow:
        """Loads a flow or a canvas, and the packages that it names.

        services: a function for each topic, such as "svc.risk" or "svc.save.{TABLE}".
        mocks: a mock file, or what one holds, for plugins and for services that have no function.
        flows: the files of the flows that it calls.
        palettes, service_names: for a canvas, folders of palette entries and the topic of each service's name.
        record: a file that gets a record of each run, for `pointsman explain` and `pointsman replay`.

        The other options are those of a `Rule`. `limits` also takes those on a run.
        """
        options = options_json(
            mocks=mocks if isinstance(mocks, Mapping) else one_path(mocks),
            flows=many_paths(flows),
            files=plain_files(files),
            palettes=many_paths(palettes),
            service_names=service_names,
            record=one_path(record),
            limits=limits,
            trusted_keys=many_paths(trusted_keys),
            allow_source=allow_source,
            cache=one_path(cache),
        )
        return cls(_native.Flow(os.fspath(path), options), services or {}, on_log)

    def run(
        self,
        context: object = None,
        *,
        services: Mapping[str, Service] | None = None,
        start: str | Iterable[str] | None = None,
        now: Instant | None = None,
        seed: int | None = None,
        meta: Mapping[str, str] | None = None,
        stop_on_error: bool = False,
        resume: Mapping[str, object] | None = None,
        on_event: Callable[[dict[str, Any]], object] | None = None,
    ) -> Run:
        """Runs it to its end. It raises only if it cannot start, so look at the result's `ok`.

        services: for this run, beside those that the flow was loaded with. They are called one at a time.
        start: the start nodes. By default, the one that no edge enters.
        now, seed: the rules' clock and randomness. By default, the present and a random seed.
        meta: headers for every request.
        stop_on_error: whether a failed node takes no edge at all.
        resume: the `header` of a parked run. `start` then names the parked node's successors.
        on_event: is given each event.
        """
        by_topic = {**self._services, **(services or {})}
        functions = list(by_topic.values())
        options = options_json(
            services=list(by_topic),
            start=[start] if isinstance(start, str) else list(start or ()),
            now=now,
            seed=seed,
            meta=meta,
            stop_on_error=stop_on_error,
            resume=resume,
            events=on_event is not None,
        )
        run = self._native.start({} if context is None else context, options)
        waiting: deque[dict[str, Any]] = deque()
        answers: list[dict[str, object]] = []
        decimals = Decimals(context)
        while True:
            news = decimals.loads(run.advance(_native.to_json(answers, "a reply")))
            _tell(self._on_log, news["logs"])
            _tell(on_event, news["events"])
            if news["result"] is not None:
                return Run(**{**news["result"], "context": put_back(context, news["result"]["context"])})
            waiting.extend(news["questions"])
            if waiting:
                question = waiting.popleft()
                answers = [answer(functions[question["service"]], question, decimals)]
            else:
                time.sleep(news["wake_ms"] / 1000)
                answers = []


def _tell(listener: Callable[[Any], object] | None, items: list[Any]) -> None:
    if listener is not None:
        for item in items:
            listener(item)
