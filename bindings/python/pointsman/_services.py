"""The application's own functions, as a flow's services."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ._decimals import Decimals
from ._native import to_json


@dataclass(frozen=True)
class Request:
    """What a node asks of a service."""

    data: Any
    """The node's scoped value."""
    op: Any
    """The node's `op`, with its placeholders resolved."""
    node: dict[str, Any]
    """The node itself."""
    parameters: dict[str, str]
    """The value of each `{PARAMETER}` in the service's topic."""
    headers: dict[str, str]
    """Such as `pid`, `Idempotency-Key` and `recv_subject`."""


@dataclass(frozen=True)
class Reply:
    """A service's answer that does more than give an output."""

    _command: dict[str, object]
    _output: object = None

    @classmethod
    def route(cls, tags: str | Iterable[str], output: object = None) -> Reply:
        """Takes the edges with these tags."""
        listed = [tags] if isinstance(tags, str) else list(tags)
        if not all(isinstance(tag, str) for tag in listed):
            raise TypeError("a tag must be a string")
        return cls({"tags": listed}, output)

    @classmethod
    def stop(cls, output: object = None) -> Reply:
        """Takes no edge, which parks the branch."""
        return cls({"stop": True}, output)

    @classmethod
    def error(cls, message: object) -> Reply:
        """Fails the node, and is written to the context."""
        return cls({"error": str(message)})


Service = Callable[[Request], object]


def answer(service: Service, question: dict[str, Any], decimals: Decimals) -> dict[str, object]:
    """Calls a service. Whatever goes wrong in it fails its node, as a crash over NATS would."""
    started = time.monotonic()
    try:
        given = service(Request(**question["request"]))
        reply = given if isinstance(given, Reply) else Reply({}, given)
        output = None if reply._output is None else to_json(reply._output, "its output")
        decimals.add(reply._output)
        said = {**reply._command, "output": output}
    except Exception as error:  # noqa: BLE001
        said = {"crash": f"{type(error).__name__}: {error}".encode(errors="replace").decode()}
    return {"id": question["id"], "took_ms": (time.monotonic() - started) * 1000, **said}
