import json
from collections.abc import Sequence
from typing import NamedTuple

from ._results import Finding


class Place(NamedTuple):
    """A position in a rule's source. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    excerpt: str


class RuleError(Exception):
    """Why a rule or a flow did not load, or a rule gave no answer."""

    kind: str
    """What a program can match on, such as "compile", "exception", "fuel", "timeout" or "input"."""
    message: str
    """The cause, without the place."""
    place: Place | None
    """Where in the rule's source, if that is known."""
    transient: bool
    """Whether the same call may succeed later."""
    logs: list[str]
    """What the rule logged before it failed."""
    findings: list[Finding]
    """The mistakes that the message lists, such as a table's cells or a flow's nodes, each with its code and place."""

    def __init__(
        self,
        kind: str,
        message: str,
        place: tuple[str, int, int, str] | None = None,
        transient: bool = False,
        logs: Sequence[str] = (),
        findings_json: str = "[]",
    ) -> None:
        # With all its arguments, so that it can be pickled on its way out of a worker process.
        super().__init__(kind, message, place, transient, logs, findings_json)
        self.kind = kind
        self.message = message
        self.place = None if place is None else Place(*place)
        self.transient = transient
        self.logs = list(logs)
        self.findings = json.loads(findings_json)

    def __str__(self) -> str:
        if self.place is None:
            return self.message
        return f"{self.place.file}:{self.place.line}:{self.place.column}: {self.message}"
