"""Writes seeded tables and scopes into the working folder, each with what ZEN answers."""

import csv
import json
import pathlib
import random
import sys

import zen

WORDS = ["DE", "FR", "AT", "US", "a b", "x,y"]
FIELDS = {"customer.country": "words", "order.total": "numbers", "order.weight": "numbers", "vip": "booleans"}


def number():
    return random.choice([random.randint(-3, 12), random.randint(0, 40) / 4])


def any_test(kind):
    """As we write it, and as ZEN does."""
    if random.random() < 0.35:
        return "-", ""
    if kind == "booleans":
        return [random.choice(["true", "false"])] * 2
    if kind == "words":
        words = ", ".join(json.dumps(word) for word in random.sample(WORDS, random.randint(1, 3)))
        return (words, words) if random.random() < 0.7 else (f"not({words})", f"not in [{words}]")
    low = number()
    forms = [
        f"{random.choice(['<', '<=', '>', '>=', '!='])} {low}",
        f"{random.choice('[(')}{low}..{low + random.randint(1, 8)}{random.choice('])')}",
        f"{low}, {number()}",
        f"< {low}, > {low + 3}",
    ]
    return [random.choice(forms)] * 2


def decision(rows, hit):
    def columns(names):
        return [{"id": name, "name": name, "field": name} for name in names]

    rules = [
        {"_id": str(fee), "tags": json.dumps([tag]), "fee": str(fee)} | {name: own[1] for name, own in tests.items()}
        for tests, tag, fee in rows
    ]
    table = {"hitPolicy": hit, "inputs": columns(FIELDS), "outputs": columns(["tags", "fee"]), "rules": rules}
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "table", "name": "table", "type": "decisionTableNode", "content": table},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [{"id": "a", "sourceId": "in", "targetId": "table"}, {"id": "b", "sourceId": "table", "targetId": "out"}]
    return zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))


def scope():
    order = {"total": number(), "weight": number()}
    return {"customer": {"country": random.choice([*WORDS, "JP"])}, "order": order, "vip": random.random() < 0.5}


def write(seed):
    random.seed(seed)
    count = random.choice([3, 12, 150])
    rows = [({name: any_test(kind) for name, kind in FIELDS.items()}, f"t{n % 7}", n + 0.25) for n in range(count)]
    takes_all = seed % 3 == 2
    with open(f"{seed}.csv", "w", newline="") as file:
        lines = [[own[0] for own in tests.values()] + [tag, fee] for tests, tag, fee in rows]
        csv.writer(file).writerows([["hit: all"] if takes_all else [], [*FIELDS, "then tags", "then fee"], *lines])
    theirs = decision(rows, "collect" if takes_all else "first")
    scopes = [scope() for _ in range(300)]
    answers = [theirs.evaluate(each)["result"] for each in scopes]
    answers = [{"tags": ["default"]} if answer == {} else answer for answer in answers]
    for ending, values in [("scopes", scopes), ("answers", answers)]:
        pathlib.Path(f"{seed}.{ending}").write_text("".join(json.dumps(value) + "\n" for value in values))


for seed in range(int(sys.argv[1])):
    write(seed)
