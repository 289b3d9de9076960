"""Writes the two workbooks of this example, so that a change to them can be read. It needs openpyxl."""

from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill
from openpyxl.workbook.defined_name import DefinedName

Rows = list[list[str | int]]

REFUND: Rows = [
    ["What we pay back. The first row that fits decides."],
    ["Kind", "then amount", "then reason"],
    ["meal", "=MIN(amount*80%,MealCap)", '="80% of a meal, at most "&MealCap'],
    ["travel, hotel", "=amount", "Paid in full"],
    ["-", 0, "Not covered"],
]
RISKS: Rows = [
    ["hit: all"],
    ["Amount", "Receipt", "Claims this month", "then points", "# Why"],
    ["> 500", "-", "-", 30, "A large claim"],
    ["-", "No", "-", 50, "Nothing to show for it"],
    ["-", "-", ">= 10", 25, "Many claims in a row"],
]
GIVEN = ["=Refund.amount", "=Refund.reason", "=SUM(Risks.points)"]
ROUTE: Rows = [
    ["Who has to agree. This last sheet gives the answer."],
    ["Refund.amount", "=SUM(Risks.points)", "then tags", "then refund", "then reason", "then score"],
    ["<= 0", "-", "reject", *GIVEN],
    ["> CfoLimit", "-", "cfo", GIVEN[0], '="Over the limit by "&(Refund.amount-CfoLimit)', GIVEN[2]],
    ["-", ">= 50", "manager", *GIVEN],
    ["-", "< 50", "pay", *GIVEN],
]
EXAMPLE: Rows = [["amount", 180], ["Refund.amount", 5400], ["Refund.reason", "Paid in full"], ["Risks.points", 30]]


def write(name: str, settings: Rows) -> None:
    book = Workbook()
    book.remove(book.worksheets[0])
    for title, rows in {
        "Refund": REFUND,
        "Risks": RISKS,
        "Route": ROUTE,
        "Settings": settings,
        "Example": EXAMPLE,
    }.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for letter in "ABCDEF":
            sheet.column_dimensions[letter].width = 26
        if title in ("Settings", "Example"):
            for number, (label, _) in enumerate(rows, 1):
                book.defined_names[str(label)] = DefinedName(str(label), attr_text=f"{title}!$B${number}")
            continue
        for cell in (cell for cell in sheet[2] if cell.value):
            # As text, a heading that is a formula shows the formula and not its result.
            cell.data_type, cell.quotePrefix = "s", True
            cell.font = Font(bold=True)
            cell.fill = PatternFill("solid", fgColor="E2EFDA" if cell.value.startswith("then") else "DDEBF7")
    book.save(Path(__file__).parent / name)


write("policy.xlsx", [["MealCap", 120], ["CfoLimit", 5000]])
write("new-policy.xlsx", [["MealCap", 100], ["CfoLimit", 3000]])
