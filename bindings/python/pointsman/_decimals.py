"""Reads JSON back so that a `Decimal` which went in, and which nothing changed, comes out with its digits."""

import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any


class Decimals:
    """Those in the values that a rule or a flow was given."""

    def __init__(self, *given: object) -> None:
        self._unread = list(given)
        self._known: set[Decimal] = set()

    def add(self, given: object) -> None:
        self._unread.append(given)

    def loads(self, text: str) -> Any:
        """A fraction is a float, unless it is one of these and a float would lose its digits."""
        return json.loads(text, parse_float=self._number)

    def _number(self, text: str) -> float | Decimal:
        number = float(text)
        if repr(number) == text or Decimal(repr(number)) == Decimal(text):
            return number
        while self._unread:
            self._known.update(_decimals_in(self._unread.pop()))
        return Decimal(text) if Decimal(text) in self._known else number


def _decimals_in(value: object) -> Iterator[Decimal]:
    if isinstance(value, Decimal):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _decimals_in(part)


def put_back(given: object, result: Any) -> Any:
    """The result, with each `Decimal` that still has its value where it was given."""
    if isinstance(given, Decimal):
        return given if type(result) in (int, float) and Decimal(repr(result)) == given else result
    if isinstance(result, dict) and isinstance(given, Mapping):
        for name, part in given.items():
            if name in result:
                result[name] = put_back(part, result[name])
    elif isinstance(result, list) and isinstance(given, list | tuple):
        result[: len(given)] = map(put_back, given, result[: len(given)])
    return result
