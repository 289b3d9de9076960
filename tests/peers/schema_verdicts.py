"""Prints seeded schemas, each with values and whether jsonschema-rs takes them, as lines of JSON."""

import json
import sys
from random import Random

import jsonschema_rs

FORMATS = ["date", "date-time", "time", "email", "ipv4", "ipv6", "uuid", "uri", "hostname"]
TEXTS = ["", "a", "AB", "abc", "é😀", "x-1", "2030-02-28", "2030-02-30", "2030-01-02T03:04:05Z", "03:04:05+01:00"]
TEXTS += ["a@b.org", "a@", "10.0.0.1", "10.0.0.256", "::1", "https://a.org/b?c", "123e4567-e89b-12d3-a456-426614174000"]
NAMES = ["a", "b", "x-1"]


def value(random, depth=2):
    kind = random.randrange(6 if depth else 4)
    if kind == 4:
        return [value(random, depth - 1) for _ in range(random.randrange(4))]
    if kind == 5:
        return {name: value(random, depth - 1) for name in random.sample(NAMES, random.randrange(4))}
    return random.choice([TEXTS, TEXTS, [0, 1, 1.0, 2, -3, 0.3, 2.5, 10], [None, True, False]][kind])


def schema(random, depth=2):
    def inner():
        return schema(random, depth - 1) if random.randrange(8) else random.random() < 0.5

    def several():
        return [inner() for _ in range(random.randint(1, 3))]

    types = ["string", "number", "integer", "array", "object", "null", "boolean"]
    makers = {
        "type": lambda: random.sample(types, random.randint(1, 4)),
        "const": lambda: value(random, 1),
        "enum": lambda: [value(random, 1) for _ in range(6)],
        "pattern": lambda: random.choice(["^[A-Z]{2}$", r"\d", r"^\w+$", "^.{2}$", "a|:"]),
        "format": lambda: random.choice(FORMATS),
        "multipleOf": lambda: random.choice([2, 0.1, 0.5]),
        "uniqueItems": lambda: True,
        "required": lambda: random.sample(NAMES, 1),
        "dependentRequired": lambda: {"a": ["b"]},
    }
    bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minContains", "maxContains"]
    bounds += [end + what for end in ["min", "max"] for what in ["Length", "Items", "Properties"]]
    makers |= dict.fromkeys(bounds, lambda: random.randrange(3))
    if depth:
        single = ["items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"]
        makers |= dict.fromkeys(single, inner) | dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], several)
        makers |= dict.fromkeys(["properties", "dependentSchemas"], lambda: {random.choice(NAMES): inner()})
        makers["patternProperties"] = lambda: {"^x-": inner()}
    return {keyword: makers[keyword]() for keyword in random.sample(sorted(makers), random.randint(1, 4))}


for seed in range(int(sys.argv[1])):
    random = Random(seed)
    whole = {"type": "object", "properties": {f"m{index}": schema(random) for index in range(10)}}
    validator = jsonschema_rs.Draft202012Validator(whole, validate_formats=True)
    scopes = [{name: value(random)} for name in whole["properties"] for _ in range(30)]
    print(json.dumps({"schema": whole, "scopes": scopes, "fits": [validator.is_valid(scope) for scope in scopes]}))
