"""What the author of a rule or a flow does with it, as the command does.

    pointsman.author.check("rates.csv")["findings"]
    pointsman.author.check(files={"rates.xlsx": uploaded})

With `files`, an operation sees only those, and so they may come from anyone. A mistake that it was asked to look for
is a part of its result. It raises `RuleError` when it cannot do its work.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, TypedDict, cast

from . import _native
from ._decimals import Decimals
from ._options import (
    Files,
    Instant,
    Limits,
    Path,
    Paths,
    Schema,
    many_paths,
    one_path,
    options_json,
    plain_files,
    plain_schema,
)
from ._results import Checked, Compiled, Difference, Effects, Evaluated, Explanation, Finding, Palette, Replayed, Tested

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Finding", "check", "compile", "diff", "effect", "evaluate", "explain", "palette", "replay", "test"]


class Options(TypedDict, total=False):
    """Every operation takes these. They mean what they do for `Rule.load` and `Flow.load`."""

    files: Files | None
    limits: Limits | None
    trusted_keys: Paths | None
    allow_source: bool
    cache: Path | None
    palettes: Paths | None
    service_names: Mapping[str, str] | None


class RuleOptions(Options, total=False):
    """An operation that reads a rule takes these too."""

    result: str
    strict: bool
    v0_compatible: bool
    hit: Literal["first", "all"]
    scope_schema: Schema | None


class Selection(TypedDict, total=False):
    """Which records are meant. `where` has values of the first context, by paths such as "order.id"."""

    pid: str
    where: Mapping[str, object]
    since: Instant
    until: Instant


_PLAIN: Mapping[str, Any] = {
    "files": plain_files,
    "scope_schema": plain_schema,
    "cache": one_path,
    **dict.fromkeys(["paths", "scopes", "changes", "palettes", "trusted_keys"], many_paths),
}


def _text_of(operation: str, options: Mapping[str, object], **members: object) -> str:
    given = {**options, **members}
    plain = {name: _PLAIN[name](value) if name in _PLAIN else value for name, value in given.items()}
    return _native.perform(operation, options_json(**plain))


def _perform(operation: str, options: Mapping[str, object], **members: object) -> Any:
    return json.loads(_text_of(operation, options, **members))


def evaluate(
    paths: Paths | None = None,
    scope: object = None,
    *,
    data: object = None,
    want: Literal["tags", "value"] = "tags",
    now: Instant | None = None,
    seed: int | None = None,
    **options: Unpack[RuleOptions],
) -> Evaluated:
    """Tries a rule on one scope. To call a rule often, load it once with `Rule.load`."""
    text = _text_of("evaluate", options, paths=paths, scope=scope, data=data, want=want, now=now, seed=seed)
    return cast(Evaluated, Decimals(scope, data).loads(text))


def check(
    paths: Paths | None = None, *, start: str | list[str] | None = None, **options: Unpack[RuleOptions]
) -> Checked:
    """Finds the mistakes in a rule, or in a flow and those that it calls, without running anything."""
    return cast(Checked, _perform("check", options, paths=paths, start=start))


def diff(old: Path, new: Path, **options: Unpack[RuleOptions]) -> Difference:
    """Lists the kinds of scope for which two tables answer differently."""
    return cast(Difference, _perform("diff", options, old=os.fspath(old), new=os.fspath(new)))


def effect(old: Path, new: Path, scopes: Paths, *, data: object = None, **options: Unpack[RuleOptions]) -> Effects:
    """Works out what a changed rule would do to the scopes in JSON Lines, CSV files or workbooks."""
    text = _text_of("effect", options, old=os.fspath(old), new=os.fspath(new), scopes=scopes, data=data)
    return cast(Effects, json.loads(text, parse_float=Decimal))


def test(
    paths: Paths | None = None, *, filter: str | None = None, v0_compatible: bool = False, **options: Unpack[Options]
) -> Tested:
    """Runs the test files at or below these paths, by default in the current folder."""
    return cast(Tested, _perform("test", options, paths=paths, filter=filter, v0_compatible=v0_compatible))


def compile(path: Path | None = None, **options: Unpack[Options]) -> Compiled:
    """Turns a canvas into a flow."""
    return cast(Compiled, _perform("compile", options, paths=path))


def palette(**options: Unpack[Options]) -> Palette:
    """Lists the kinds of node that a canvas can have, with their fields and ports."""
    return cast(Palette, _perform("palette", options))


def explain(
    paths: Paths,
    *,
    select: Selection | None = None,
    changes: Path | Iterable[Path] | None = None,
    full: bool = False,
    page: bool = False,
    **options: Unpack[Options],
) -> Explanation:
    """Tells why a recorded run took its route. Of several records, it takes the last."""
    return cast(
        Explanation, _perform("explain", options, paths=paths, select=select, changes=changes, full=full, page=page)
    )


def replay(
    paths: Paths,
    *,
    select: Selection | None = None,
    changes: Path | Iterable[Path] | None = None,
    strict: bool = False,
    **options: Unpack[Options],
) -> Replayed:
    """Runs records again, as they were or with changed flows and rules, each given as "FILE" or "NAME=FILE"."""
    return cast(Replayed, _perform("replay", options, paths=paths, select=select, changes=changes, strict=strict))
