from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar

from . import _native
from ._decimals import Decimals
from ._errors import RuleError
from ._options import (
    Files,
    Instant,
    Limits,
    OnLog,
    Path,
    Paths,
    Schema,
    many_paths,
    one_path,
    options_json,
    plain_files,
    plain_schema,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

Answer = TypeVar("Answer")
Given = TypeVar("Given")


class RuleOptions(TypedDict, total=False):
    limits: Limits | None
    trusted_keys: Paths | None
    allow_source: bool
    on_log: OnLog | None
    cache: Path | None
    result: str
    strict: bool
    v0_compatible: bool
    hit: Literal["first", "all"]
    scope_schema: Schema | None
    files: Files | None


@dataclass(frozen=True)
class Evaluation:
    """What one call gave."""

    tags: list[str]
    value: Any
    """The result that the tags were read from, with any outputs beside them."""
    seed: int
    """What its random numbers came from. Pass it as `seed` to repeat the call."""
    fuel: int


class Rule:
    """A rule that is ready to be called. Each call starts from pristine state.

    Make one with `load`, `from_source` or `from_package`. They take these options:

    limits: those that differ from the defaults, such as {"fuel": 1_000_000}.
    trusted_keys: public keys, or their files. Only a package that one of them signed then loads.
    allow_source: with trusted keys, still load source, which has no signature.
    on_log: is given each line that the rule logs, after the call.
    cache: the folder for native code.
    result, strict, v0_compatible: for Rego source, the result's name, strict builtins and the older syntax.
    hit: for a table, whether the first row that fits decides, or each.
    scope_schema: a JSON Schema of the scope, or its file. A rule that reads what the schema lacks does not load.
    files: names and their contents, among which `load` looks in place of the disk.
    """

    __slots__ = ("_maker", "_native", "_on_log", "_options", "_origin")

    def __init__(self, maker: str, origin: tuple[object, ...], options: str, on_log: OnLog | None) -> None:
        self._native: _native.Rule = getattr(_native.Rule, maker)(*origin, options)
        self._maker = maker
        self._origin = origin
        self._options = options
        self._on_log = on_log

    @classmethod
    def load(cls, path: Path, **options: Unpack[RuleOptions]) -> Rule:
        """Loads a `.js`, `.ts`, `.rego` or `.wasm` file, a table (`.csv`, `.tsv`, `.xlsx`), or a Rego folder or bundle."""
        return cls._make("from_file", (os.fspath(path),), options)

    @classmethod
    def from_source(
        cls, source: str, language: Literal["js", "ts", "rego", "csv", "tsv"] = "js", **options: Unpack[RuleOptions]
    ) -> Rule:
        """Compiles source, inside the sandbox."""
        return cls._make("from_source", (language, source), options)

    @classmethod
    def from_package(cls, package: bytes | bytearray | memoryview, **options: Unpack[RuleOptions]) -> Rule:
        """Loads the bytes of a `.wasm` file."""
        return cls._make("from_package", (bytes(package),), options)

    @classmethod
    def _make(cls, maker: str, origin: tuple[object, ...], options: RuleOptions) -> Rule:
        native = {
            **options,
            "trusted_keys": many_paths(options.get("trusted_keys")),
            "cache": one_path(options.get("cache")),
            "files": plain_files(options.get("files")),
            "scope_schema": plain_schema(options.get("scope_schema")),
            "on_log": None,
        }
        return cls(maker, origin, options_json(**native), options.get("on_log"))

    @property
    def digest(self) -> str:
        """`sha256:<hex>` of the package, or of the source and its options."""
        return self._native.digest()

    def tags(
        self,
        scope: object,
        data: object = None,
        *,
        now: Instant | None = None,
        seed: int | None = None,
        limits: Limits | None = None,
    ) -> list[str]:
        """The tags to follow. The rule sees `scope` as `input`, and `data` as `data`.

        now: where the rule's clock stands, with a time zone. By default, the present.
        seed: what its random numbers come from. By default, a fresh seed.
        limits: for this call, in place of those that it was loaded with.
        """
        return self._call(self._native.tags, scope, data, now, seed, limits)

    def value(
        self,
        scope: object,
        data: object = None,
        *,
        now: Instant | None = None,
        seed: int | None = None,
        limits: Limits | None = None,
    ) -> Any:
        """The rule's result as any JSON value, or None if it is undefined. It takes what `tags` takes."""
        text = self._call(self._native.value, scope, data, now, seed, limits)
        return None if text is None else Decimals(scope, data).loads(text)

    def evaluate(
        self,
        scope: object,
        data: object = None,
        *,
        now: Instant | None = None,
        seed: int | None = None,
        limits: Limits | None = None,
    ) -> Evaluation:
        """The tags and the value of one call, with its seed. It takes what `tags` takes."""
        text = self._call(self._native.evaluate, scope, data, now, seed, limits)
        return Evaluation(**Decimals(scope, data).loads(text))

    def tags_batch(
        self,
        scopes: Iterable[object],
        data: object = None,
        *,
        now: Instant | None = None,
        seed: int | None = None,
        limits: Limits | None = None,
    ) -> list[list[str] | RuleError]:
        """The tags for each scope, in their order. A scope that fails has its `RuleError` in their place.

        It takes what `tags` takes, and the limits hold for each scope. A large batch is spread over the cores.
        """
        return self._call(self._native.tags_batch, _listed(scopes), data, now, seed, limits)

    def value_batch(
        self,
        scopes: Iterable[object],
        data: object = None,
        *,
        now: Instant | None = None,
        seed: int | None = None,
        limits: Limits | None = None,
    ) -> list[Any]:
        """The value for each scope, or its `RuleError`. It takes what `tags_batch` takes."""
        listed = _listed(scopes)
        results = self._call(self._native.value_batch, listed, data, now, seed, limits)
        return [
            Decimals(scope, data).loads(result) if isinstance(result, str) else result
            for scope, result in zip(listed, results, strict=True)
        ]

    def _call(
        self,
        evaluate: Callable[[Given, object, str | None], tuple[Answer, list[str]]],
        scope: Given,
        data: object,
        now: Instant | None,
        seed: int | None,
        limits: Limits | None,
    ) -> Answer:
        is_plain = now is None and seed is None and limits is None
        try:
            answer, logs = evaluate(scope, data, None if is_plain else options_json(now=now, seed=seed, limits=limits))
        except RuleError as error:
            self._log(error.logs)
            raise
        if logs:
            self._log(logs)
        return answer

    def _log(self, lines: list[str]) -> None:
        if self._on_log is not None:
            for line in lines:
                self._on_log(line)

    def __reduce__(self) -> tuple[Callable[..., Rule], tuple[object, ...]]:
        """A copy for another process is loaded again there."""
        return _load_again, (self.digest, self._maker, self._origin, self._options, self._on_log)

    def __repr__(self) -> str:
        return f"<Rule {self.digest}>"


def _listed(scopes: Iterable[object]) -> list[object]:
    # Going through one of these gives its keys, columns or characters, on which a rule would quietly take its other route.
    if isinstance(scopes, (str, bytes, bytearray)) or hasattr(scopes, "keys"):
        raise RuleError("input", f"the scopes must be a list, and not a `{type(scopes).__name__}`")
    return list(scopes)


def _load_again(digest: str, maker: str, origin: tuple[object, ...], options: str, on_log: OnLog | None) -> Rule:
    rule = Rule(maker, origin, options, on_log)
    if rule.digest != digest:
        raise RuleError("conflict", f"`{origin[0]}` has changed since the rule was loaded")
    return rule
