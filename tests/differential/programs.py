"""Random Rego modules. Terms are made by type, so that most have a value and OPA's type checker lets them pass.

Whether OPA meets a conflict in a definition that fails later depends on its rule index, which changes from one
version to the next. So whatever can have a conflict is a whole member of `out`, and is always evaluated.
"""

import json
import re
from random import Random

import values
from calls import CALLS, CHOICES

TYPES = ["number", "string", "boolean", "array", "set", "object"]
COLLECTIONS = TYPES[3:]
# Of these, only the last can have a conflict.
FUNCTIONS = ["function", "predicate", "any function"]
FORMS = ["single", "single", "truth", "set", "set", "keyed", "nested", *FUNCTIONS]
IN_SCOPE = {
    "number": ["input.n", "input.numbers[0]", "input.rows[0].id", "data.limits.b"],
    "string": ["input.s", "input.words[0]", "data.limits[2]"],
    "boolean": ["input.flag", "data.flag"],
    "array": ["input.numbers", "input.words", "input.rows", "data.rows"],
    "set": ["object.keys(input.map)"],
    "object": ["input.map", "input.rows[0]", "data.limits"],
    "any": ["input.any", "input.map.a", "input.missing"],
}

# The variables that have a value at some point of a body, with their types.
Known = list[tuple[str, str]]


class Program:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.names = 0
        self.rules: Known = []
        self.functions: list[str] = []

    def module(self) -> str:
        parts = ["package gen"]
        if self.chance(0.15):
            parts.append("import future.keywords.not")
        parts += [self.rule() for _ in range(self.random.randrange(1, 5))]
        parts += [f"out.{name} := {name}" for name, _ in self.rules]
        parts += [f"out.{self.name('t')} := {self.term('any', [], 3)}" for _ in range(2)]
        if self.chance(0.15):
            known: Known = []
            body = self.body(known, 1)
            parts.append(f"out.{self.name('t')} := {{{self.fill('<key>: <any>', known, 1)} | {body}}}")
        return "\n\n".join(parts) + "\n"

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def name(self, letter: str = "v") -> str:
        self.names += 1
        return f"{letter}{self.names}"

    def rule(self) -> str:
        name, form = self.name("r"), self.random.choice(FORMS)
        count = self.random.choice([1, 1, 2, 5] if form in ("truth", "set", "predicate") else [1, 1, 1, 2])
        definitions = [self.definition(name, form) for _ in range(1 if form == "function" else count)]
        if form in ("single", "truth", *FUNCTIONS) and self.chance(0.4):
            definitions.append(f"default {name}{'(_)' * (form in FUNCTIONS)} := {self.literal()}")
        if form == "any function":
            definitions.append(f"out.{name} := {name}({self.term('any', [], 0)})")
        elif form in FUNCTIONS:
            self.functions.append(name)
        else:
            self.rules.append((name, {"set": "set", "keyed": "object", "nested": "object"}.get(form, "any")))
        return "\n".join(definitions)

    def definition(self, name: str, form: str) -> str:
        parameters: Known = []
        if form in FUNCTIONS:
            parameters = [(self.name(), "any")]
            pattern = self.random.choice(["%s"] * 6 + ["[%s, _]", '{"id": %s, "tags": _}'])
            name += f"({pattern % parameters[0][0]})"

        def branch(depth: int) -> tuple[str, str, str]:
            known = list(parameters)
            body = self.body(known, depth)
            value = self.term("any", parameters if form == "function" else known, depth)
            return self.term("any", known, 0), value, body

        key, value, body = branch(2)
        if form in ("single", "function", "any function") and self.chance(0.4):
            _, other_value, other_body = branch(1)
            last = self.random.choice(["", f" else := {self.literal()}"])
            return f"{name} := {value} if {{ {body} }} else := {other_value} if {{ {other_body} }}{last}"
        head = {
            "truth": name,
            "predicate": name,
            "set": f"{name} contains {value}",
            "keyed": f"{name}[json.marshal({key})] := {value}",
            "nested": f"{name}[type_name({key})].all contains {value}",
        }.get(form, f"{name} := {value}")
        return f"{head} if {{ {body} }}"

    def body(self, known: Known, depth: int) -> str:
        """Adds what it binds to `known`."""
        statements = [self.statement(known, depth) for _ in range(self.random.choice([1, 1, 2, 2, 3]))]
        # Without declarations, the order is for the compiler to find.
        if not re.search(":=|some ", "".join(statements)):
            self.random.shuffle(statements)
        # OPA takes a body of only `not true` for an empty one.
        return "false" if statements == ["not true"] else "; ".join(statements)

    def statement(self, known: Known, depth: int) -> str:
        first, second, kind = self.name(), self.name(), self.random.choice(TYPES)
        forms = [
            (f"{first} := <{kind}>", [(first, kind)]),
            (f"{first} = <{kind}>", [(first, kind)]),
            (f"some {first} in <collection>", [(first, "any")]),
            (f"some {first} in input.numbers", [(first, "number")]),
            (f"some {first}, {second} in <collection>", [(first, "any"), (second, "any")]),
            (f"<reference>[{first}] = {second}", [(first, "any"), (second, "any")]),
            (f"input.rows[{first}].tags[_] = {second}", [(first, "number"), (second, "string")]),
            (f"[{first}, <any>] = [<any>, {second}]", [(first, "any"), (second, "any")]),
            (f'{{"id": {first}, "tags": [{second}]}} = input.rows[_]', [(first, "number"), (second, "string")]),
            (f"input.pairs[{first}].a == input.pairs[{second}].id", [(first, "number"), (second, "number")]),
            (f"{first} = input.pairs[_].b; {second} = [i | input.pairs[i].c == {first}]", [(second, "array")]),
            (f"walk(<any>, [{first}, {second}])", [(first, "array"), (second, "any")]),
            (f"count(<collection>, {first})", [(first, "number")]),
            (f"{first} := <any> <with>", [(first, "any")]),
            (f"{first} = <reference>[_] <with>", [(first, "any")]),
            ("input.s == <literal>", []),
            ("<boolean>", []),
            ("<any>", []),
            ("<number> <= <number>", []),
            ("not <boolean>", []),
            ("not <any>", []),
            ("not <any> == <any>", []),
            ("not <any> != <any>", []),
            ("not <any> in <collection>", []),
            ("not <reference>[<key>] <with>", []),
        ]
        if depth and self.chance(0.07):
            inner = self.body([*known, (first, "any"), (second, "any")], depth - 1)
            return f"every {first}, {second} in {self.term('collection', known, 1)} {{ {inner} }}"
        form, binds = self.random.choice(forms)
        statement = self.fill(form, known, depth)
        known += binds
        return statement

    def fill(self, form: str, known: Known, depth: int) -> str:
        return re.sub(r"<([a-z]+)>", lambda found: self.term(found[1], known, depth), form)

    def literal(self, kind: str = "") -> str:
        match kind or self.random.choice(TYPES[:3]):
            case "number":
                return values.number(self.random)
            case "string":
                return json.dumps(self.random.choice(values.WORDS), ensure_ascii=False)
            case _:
                return self.random.choice(["true", "false"])

    def replacement(self, known: Known) -> str:
        forms = ["input.n as <number>", "input.map.a as <any>", 'input as {"s": <string>}', "data.limits.b as <number>"]
        forms += ["count as 7", "lower as upper"]
        forms += [f"{name} as <{kind}>" for name, kind in self.rules if kind == "any"]
        forms += [f"{name} as {self.random.choice(['<literal>', 'type_name'])}" for name in self.functions]
        return "with " + self.fill(self.random.choice(forms), known, 0)

    def term(self, kind: str, known: Known, depth: int) -> str:
        match kind:
            case _ if kind in CHOICES:
                return self.random.choice(CHOICES[kind])
            case "with":
                return self.replacement(known)
            case "literal":
                return self.literal()
            case "key":
                return self.random.choice(['"a"', '"b"', '"id"', "0", "1", "input.s", *[name for name, _ in known]])
            case "reference":
                named = [name for name, own in self.rules + known if own in [*COLLECTIONS, "any"]]
                return self.random.choice(IN_SCOPE["array"] + IN_SCOPE["object"] + named * 2)
            case "collection":
                kind = self.random.choice(COLLECTIONS)
            case "any" if self.chance(0.6):
                kind = self.random.choice(TYPES)
        named = [
            name for name, own in self.rules + known * 3 if kind in (own, "any") or own == "any" and self.chance(0.2)
        ]
        if named and self.chance(0.5):
            return self.random.choice(named)
        if depth == 0 or self.chance(0.25):
            is_literal = kind in TYPES[:3] and self.chance(0.5)
            return self.literal(kind) if is_literal else self.random.choice(IN_SCOPE[kind])
        if kind in COLLECTIONS and self.chance(0.6):
            return self.collection(kind, known, depth - 1)
        forms = CALLS[kind]
        if kind == "any":
            forms = forms + ["<reference>[<key>]"] * 4 + [f"{name}(<any>)" for name in self.functions] * 8
        return self.fill(self.random.choice(forms), known, depth - 1)

    def collection(self, kind: str, known: Known, depth: int) -> str:
        if self.chance(0.5):
            inner = list(known)
            body = self.body(inner, depth)
            head = self.term("any", inner, min(depth, 1))
            if kind == "object":
                # The key settles the value. It is text, as a loop in OPA loses one of `[]` and `[0]`.
                bound = inner[len(known) :][-1:]
                key = f'sprintf("%v", [[{bound[0][0]}]])' if bound else self.term("key", known, 0)
                head = f"{key}: {self.term('any', known + bound, 1)}"
            inside = f"{head} | {body}"
        else:
            keys = self.random.sample(values.KEYS, self.random.randrange(kind == "set", 4))
            inside = self.fill(
                ", ".join(f'"{key}": <any>' if kind == "object" else "<any>" for key in keys), known, depth
            )
            if kind == "set" and len(keys) > 1:
                # OPA loops over a set that it has not built in the order of its own names for the variables.
                return f"({{{inside}}} | set())"
        return f"[{inside}]" if kind == "array" else f"{{{inside}}}"
