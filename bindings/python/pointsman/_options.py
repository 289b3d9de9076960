"""Options, as the JSON that the native half takes."""

import base64
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import TypedDict

from ._native import to_json

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Files = Mapping[str, str | bytes]
Schema = Mapping[str, object] | Paths
Instant = datetime | str
OnLog = Callable[[str], object]


class Limits(TypedDict, total=False):
    """Limits that differ from the defaults. Sizes are in bytes. Those from `nodes` on are for a flow's runs."""

    fuel: int
    memory: int
    timeout_ms: int
    stack: int
    input: int
    depth: int
    source: int
    project: int
    component: int
    tags: int
    tag_size: int
    value: int
    logs: int
    nodes: int
    passes: int
    run_fuel: int
    run_timeout_ms: int
    request_timeout_ms: int
    context: int
    matches: int


def options_json(**options: object) -> str:
    """An option that is None is not given."""
    return to_json({name: value for name, value in options.items() if value is not None}, "an option")


def one_path(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def many_paths(paths: Paths | None) -> list[str] | None:
    if paths is None:
        return None
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


def plain_files(files: Files | None) -> dict[str, object] | None:
    """Text stays as it is, and bytes go in base64."""
    if files is None:
        return None
    return {
        os.fspath(name): content if isinstance(content, str) else {"base64": base64.b64encode(content).decode()}
        for name, content in files.items()
    }


def plain_schema(schema: Schema | None) -> object:
    return dict(schema) if isinstance(schema, Mapping) else many_paths(schema)
