"""Writes the workbooks that `books.json` describes into the working folder.

Each has `sheets`, which is a list of names and rows, and may have `names`, `hidden`, `merged` and `conditional`, which
gives the font of a conditional format for each area. `struck_from_afar` is an area that a conditional format strikes
through by a cell of another sheet. A cell is its value, or an object with that as `v` or as a `date`, and with any of
`format`, `struck` and `is_text`.
"""

import datetime
import json
import pathlib
import zipfile

import openpyxl
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName


def fill(cell, given):
    given = given if isinstance(given, dict) else {"v": given}
    cell.value = datetime.datetime.fromisoformat(given["date"]) if "date" in given else given["v"]
    cell.number_format = given.get("format", cell.number_format)
    cell.font = Font(strike=given.get("struck"))
    if given.get("is_text"):
        cell.data_type = "s"


def strike_from_afar(file, area):
    """Excel stores such a format as an extension, which openpyxl cannot write."""
    extension = (
        '<extLst><ext uri="{78C0D931-6437-407d-A8EE-F0AAD7539E65}"'
        ' xmlns:x14="http://schemas.microsoft.com/office/spreadsheetml/2009/9/main"><x14:conditionalFormattings>'
        '<x14:conditionalFormatting xmlns:xm="http://schemas.microsoft.com/office/excel/2006/main">'
        '<x14:cfRule type="expression" priority="1" id="{00000000-0000-0000-0000-000000000001}">'
        "<xm:f>Switches!$A$1</xm:f><x14:dxf><font><strike/></font></x14:dxf></x14:cfRule>"
        f"<xm:sqref>{area}</xm:sqref></x14:conditionalFormatting></x14:conditionalFormattings></ext></extLst>"
    )
    with zipfile.ZipFile(file) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    first = "xl/worksheets/sheet1.xml"
    parts[first] = parts[first].replace("</worksheet>", f"{extension}</worksheet>")
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)


for file, spec in json.loads(pathlib.Path("books.json").read_text()).items():
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in spec["sheets"]:
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in spec.get("hidden", []) else "visible"
        for row, cells in enumerate(rows, 1):
            for column, given in enumerate(cells, 1):
                fill(sheet.cell(row, column), given)
    for area in spec.get("merged", []):
        book.worksheets[0].merge_cells(area)
    for area, font in spec.get("conditional", {}).items():
        book.worksheets[0].conditional_formatting.add(area, FormulaRule(formula=['$C1="off"'], font=Font(**font)))
    for name, text in spec.get("names", {}).items():
        book.defined_names[name] = DefinedName(name, attr_text=text)
    book.save(file)
    if "struck_from_afar" in spec:
        strike_from_afar(file, spec["struck_from_afar"])
