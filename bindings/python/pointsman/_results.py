"""The shapes of what the author's operations give. They are plain dictionaries, as the HTTP API sends them."""

from decimal import Decimal
from typing import Any, Literal, TypedDict


class FindingPlace(TypedDict, total=False):
    """A line of source, a cell of a table, or a node of a flow. It has only the members that apply."""

    file: str
    line: int
    column: int
    sheet: str
    cell: str
    row: int
    flow: str
    node: str
    title: str


class _Finding(TypedDict):
    level: Literal["error", "warning", "info"]
    code: str
    message: str
    place: FindingPlace


class Finding(_Finding, total=False):
    """One thing that was found without running anything. A table's may have a scope that shows it."""

    example: Any


class _Evaluated(TypedDict):
    fuel: int
    seed: int
    logs: list[str]


class Evaluated(_Evaluated, total=False):
    """It has `tags` or `value`, or an `error` if the call failed. A table also gives the `rows` that decided, and
    for each of its `sheets` the rows with their cells."""

    tags: list[str]
    value: Any
    error: dict[str, Any]
    rows: list[int]
    sheets: list[dict[str, Any]]


class Checked(TypedDict):
    findings: list[Finding]
    fallible: list[str]


class _Change(TypedDict):
    scopes: str
    example: Any
    old: dict[str, Any]
    new: dict[str, Any]


class Change(_Change, total=False):
    """`old` and `new` each have `rows`, `tags` and `value`, or else `error`. It has a `sheet` if it is an earlier
    sheet's, and its `example` is `None` if that depends on a formula."""

    sheet: str


class Difference(TypedDict):
    changes: list[Change]
    complete: bool
    new_tags: list[str]


class ChangedRoute(TypedDict):
    before: list[str]
    after: list[str]
    decisions: int
    examples: list[dict[str, str]]


class ChangedOutput(TypedDict):
    """The totals of one numeric output, which are exact."""

    name: str
    before: int | Decimal
    after: int | Decimal
    difference: int | Decimal
    changed: int
    examples: list[dict[str, str]]


class Effects(TypedDict):
    """Each example says where it is `from`, and has its `scope` and the answers `before` and `after`."""

    decisions: int
    route_changed: int
    outputs_changed: int
    routes: list[ChangedRoute]
    outputs: list[ChangedOutput]
    warnings: list[str]


class Tested(TypedDict):
    """Each of the files has its name as `file`, its `cases` and its `coverage`, or an `error`."""

    ok: bool
    passed: int
    failed: int
    files: list[dict[str, Any]]


class Compiled(TypedDict):
    flow: dict[str, Any] | None
    findings: list[Finding]


class Palette(TypedDict):
    entries: list[dict[str, Any]]


class _Explanation(TypedDict):
    ok: bool
    title: str
    summary: str
    steps: list[dict[str, Any]]
    warnings: list[str]
    matching: int


class Explanation(_Explanation, total=False):
    """Each of the steps has its `node`, its `tags` and its `lines`."""

    page: str


class Replayed(TypedDict):
    """Each group in the lists has its `summary`, how many `runs` it holds, and `examples`."""

    format: int
    ok: bool
    counts: dict[str, int]
    route_changed: list[dict[str, Any]]
    unanswered: list[dict[str, Any]]
    context_changed: list[dict[str, Any]]
    fuel_changed: list[dict[str, Any]]
    cut: list[dict[str, Any]]
    unusable: list[dict[str, Any]]
