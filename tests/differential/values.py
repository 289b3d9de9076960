"""Random JSON for scopes, and the words and numbers that programs are made of.

OPA 1.17.0 takes `10.0` for `1`, so no number here ends in a zero on both sides of its point.
"""

from decimal import Decimal
from random import Random
from typing import Any

KEYS = ["a", "b", "c", "id"]
WORDS = [
    *KEYS,
    "",
    "ab",
    "a.b",
    "a/b/c",
    "Gold",
    " x y ",
    "é😀ß",
    "<&>",
    "12",
    "-3.5",
    "a\nb",
    'q"\\',
    "aaba",
    "x1_y22",
]
INTEGERS = ["0", "1", "1", "2", "2", "3", "4", "7", "10", "-1", "-5", "255"]
FRACTIONS = ["0.1", "0.2", "0.3", "1.5", "2.675", "4.35", "-2.5", "19.99", "1e3", "7.5e-5", "1234567.891"]
LARGE = ["9007199254740993", "123456789012345678901234567"]

DATA: dict[str, Any] = {
    "limits": {"a": 1, "b": 2.5, "2": "two"},
    "rows": [{"id": 1, "tags": ["a"]}, {"id": 2, "tags": []}, {"id": 3}],
    "flag": False,
}


def number(random: Random) -> str:
    return random.choice(random.choices([INTEGERS, FRACTIONS, LARGE], [14, 5, 1])[0])


def anything(random: Random, depth: int = 2) -> Any:
    size = range(random.randrange(4))
    match random.randrange(7 if depth else 5):
        case 0:
            return random.choice([None, True, False])
        case 1 | 2:
            return Decimal(number(random))
        case 3 | 4:
            return random.choice(WORDS)
        case 5:
            return [anything(random, depth - 1) for _ in size]
        case _:
            return {random.choice(KEYS): anything(random, depth - 1) for _ in size}


def scope(random: Random) -> dict[str, Any]:
    """Mostly of one shape, with some members missing or of another type."""

    def several() -> range:
        return range(random.choice([0, 1, 2, 3, 3, 4]))

    members = {
        "n": Decimal(number(random)),
        "s": random.choice(WORDS),
        "flag": random.random() < 0.5,
        "any": anything(random),
        "numbers": [Decimal(number(random)) for _ in several()],
        "words": [random.choice(WORDS) for _ in several()],
        "map": {random.choice(KEYS): anything(random) for _ in several()},
        # Long enough for a join over it to be indexed.
        "pairs": [{key: anything(random, 0) for key in random.sample(KEYS, 3)} for _ in range(9)],
        "rows": [{"id": random.randrange(4), "tags": random.sample(KEYS, random.randrange(3))} for _ in several()],
    }
    fates = {name: random.random() for name in members}
    return {name: own if fates[name] > 0.1 else anything(random) for name, own in members.items() if fates[name] > 0.05}
