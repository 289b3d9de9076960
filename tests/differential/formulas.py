"""Holds generated formulas against LibreOffice: formulas.py POINTSMAN SOFFICE [--formulas N] [--seed N]

Each workbook is one table with a row for each formula. LibreOffice works them out on the samples of its sheet
`Example`, and Pointsman on a scope with the same values.
"""

import argparse
import collections
import datetime
import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import openpyxl
from formula_grammar import RATES, Grammar, sample_scope
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName

PER_WORKBOOK = 250
ERROR = "#error"
DAY_ZERO = datetime.datetime.fromisoformat("1899-12-30T00:00:00Z")


def write(path: Path, formulas: list[str], scope: dict[str, Any]) -> None:
    book = openpyxl.Workbook()
    table, rates, example = book.worksheets[0], book.create_sheet("Rates"), book.create_sheet("Example")
    for row in [["hit: all"], ["x", "then value"], *(["-", f'=IFERROR({own},"{ERROR}")'] for own in formulas)]:
        table.append(row)
    for rate in RATES:
        rates.append(rate)
    lists = {f"lines.{key}": [line[key] for line in scope["lines"]] for key in scope["lines"][0]}
    samples = {name: [value] for name, value in scope.items() if name != "lines"} | lists
    for column, (name, values) in enumerate(samples.items(), 1):
        for number, value in enumerate(values, 1):
            example.cell(number, column, datetime.date.fromisoformat(value) if name.endswith("_on") else value)
        letter = get_column_letter(column)
        cells = f"${letter}$1" + (f":${letter}${len(values)}" if name in lists else "")
        book.defined_names[name] = DefinedName(name, attr_text=f"Example!{cells}")
    book.save(path)


def as_number(value: object) -> float | None:
    """LibreOffice keeps booleans and dates as numbers, and tells them apart only by a cell's format."""
    if isinstance(value, str) and len(value) >= 10 and value[4] == value[7] == "-":
        try:
            value = datetime.datetime.fromisoformat(value)
        except ValueError:
            return None
    if isinstance(value, datetime.datetime):
        return (value.replace(tzinfo=datetime.UTC) - DAY_ZERO) / datetime.timedelta(days=1)
    return float(value) if isinstance(value, int | float) else None


def verdict(ours: object, theirs: object) -> str:
    left, right = as_number(ours), as_number(theirs)
    if left is None or right is None:
        return ("both fail" if ours == ERROR else "same") if ours == ("" if theirs is None else theirs) else "DIFFERENT"
    if math.isclose(left, right, rel_tol=1e-14):
        return "same"
    return (
        "same but for a double's last digits" if math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-9) else "DIFFERENT"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pointsman")
    parser.add_argument("soffice")
    parser.add_argument("--formulas", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        batches = []
        for seed in range(args.seed, args.seed + math.ceil(args.formulas / PER_WORKBOOK)):
            chance = random.Random(seed)
            scope, formulas = sample_scope(chance), [Grammar(chance).any() for _ in range(PER_WORKBOOK)]
            write(folder / f"{seed}.xlsx", formulas, scope)
            batches.append((f"{seed}.xlsx", scope, formulas))
        convert = [
            args.soffice,
            f"-env:UserInstallation={(folder / 'profile').as_uri()}",
            "--headless",
            "--convert-to",
            "xlsx",
        ]
        subprocess.run(
            [*convert, "--outdir", "done", *(name for name, _, _ in batches)],
            cwd=folder,
            check=True,
            capture_output=True,
        )
        for name, scope, formulas in batches:
            (folder / "scope.json").write_text(json.dumps(scope))
            # What LibreOffice saved is read, so that its way of writing a workbook is tried too.
            command = [
                args.pointsman,
                "eval",
                str(folder / "done" / name),
                "--scope",
                str(folder / "scope.json"),
                "--value",
            ]
            ours = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            sheet = openpyxl.load_workbook(folder / "done" / name, data_only=True).worksheets[0]
            for formula, own, (_, theirs) in zip(
                formulas, ours, sheet.iter_rows(min_row=3, values_only=True), strict=True
            ):
                found = verdict(own.get("value"), theirs)
                counts[found] += 1
                if found == "DIFFERENT":
                    print(
                        f"{name}: ={formula}\n  ours {own.get('value')!r}, LibreOffice {theirs!r}, for {json.dumps(scope)}"
                    )
    print(", ".join(f"{count} {what}" for what, count in counts.most_common()))
    return int(counts["DIFFERENT"] > 0 or counts["same"] < counts.total() / 2)


sys.exit(main())
