"""Writes workbooks into the working folder, with two libraries that share no code with the reader."""

import datetime
import zipfile

import openpyxl
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.worksheet.formula import ArrayFormula

HEADINGS = ["country", "postcode", "day", "gift", "then tags", "then discount", "then fee", "then until", "then at"]
NOON = datetime.datetime.fromisoformat("2030-06-30T12:00:00")
ROWS = [
    ["DE", 1067, datetime.date(2030, 1, 2), True, "parcel", 0.15, 0.1 + 0.2, NOON, datetime.time(9, 30)],
    [None, " 80331 ", ">= 2030-01-02", "-", "parcel, fast", "5%", "4.90", datetime.date(2030, 12, 31), None],
    ["not(DE)", None, None, False, "abroad", 0, 1500.125, None, None],
]
FORMATS = {(0, 1): "00000", (0, 2): "dd.mm.yy", (0, 5): "0%", (0, 7): "d mmm yyyy hh:mm", (0, 8): "hh:mm"}
FORMATS |= {(1, 7): "mm/dd/yyyy", (2, 6): "#,##0.000 €"}


def with_openpyxl(name, change=lambda book: None):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me: the rates are on the next sheet"
    sheet = book.create_sheet("Rates")
    sheet["B1"] = "Then and now"
    sheet.merge_cells("B1:F1")
    for row, cells in enumerate([HEADINGS, *ROWS]):
        for column, value in enumerate(cells):
            sheet.cell(row + 3, column + 2, value).number_format = FORMATS.get((row - 1, column), "General")
    sheet.merge_cells("B4:B5")
    change(book)
    book.save(name)


def with_xlsxwriter(name, options, fee=None):
    with xlsxwriter.Workbook(name, options) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([HEADINGS, *ROWS]):
            for column, value in enumerate(["DE", *cells[1:]] if row == 2 else cells):
                style = book.add_format({"num_format": FORMATS.get((row - 1, column), "General")})
                sheet.write(row + 2, column + 1, value, style)
        if fee:
            sheet.write_formula("H5", *fee)


def cell(place, value):
    return lambda book: book["Rates"].__setitem__(place, value)


def hidden_copy(book):
    book.copy_worksheet(book["Rates"]).sheet_state = "hidden"


def understate(archive, part, size):
    """A size stands in the archive's directory, and 22 bytes into the part's own header."""
    archive.getinfo(part).file_size = size
    archive.fp.seek(archive.getinfo(part).header_offset + 22)
    archive.fp.write(size.to_bytes(4, "little"))


def as_calculated(old, new):
    """The library asks every program to calculate anew, which a spreadsheet that has done so no longer does."""
    with zipfile.ZipFile(old) as before, zipfile.ZipFile(new, "w") as after:
        for part in before.namelist():
            after.writestr(part, before.read(part).replace(b' fullCalcOnLoad="1"', b""))


def bomb(name, is_honest):
    with zipfile.ZipFile("openpyxl.xlsx") as sound, zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for part in sound.namelist():
            archive.writestr(part, sound.read(part).replace(b"<sheetData>", b"<sheetData>" + b" " * (9 << 20)))
            if not is_honest:
                understate(archive, part, sound.getinfo(part).file_size)


with_openpyxl("openpyxl.xlsx")
with_openpyxl("mac.XLSX", lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))
with_openpyxl("iso-dates.xlsx", lambda book: setattr(book, "iso_dates", True))
with_openpyxl("hidden-copy.xlsx", hidden_copy)
with_xlsxwriter("xlsxwriter.xlsx", {}, ("=4+0.9", None, 0))
with_xlsxwriter("uncalculated.xlsx", {}, ("=LOG(16,2)+0.9", None, 4.9))
as_calculated("uncalculated.xlsx", "calculated.xlsx")
with_xlsxwriter("inline-text.xlsx", {"constant_memory": True, "date_1904": True})

with_openpyxl("two-tables.xlsx", lambda book: book.copy_worksheet(book["Rates"]))
with_openpyxl("no-result.xlsx", cell("B6", "=CHAR(70)"))
with_xlsxwriter("zero-result.xlsx", {}, ("=LOG(16,2)+0.9",))
with_openpyxl("spill.xlsx", cell("H5", ArrayFormula("H5:H6", "=amount*{1;2}")))
with_openpyxl("long-number.xlsx", cell("C5", 12345678901234567890))
with_openpyxl("error.xlsx", cell("H6", "#REF!"))
with_openpyxl("far-cell.xlsx", cell("XFD1048576", "x"))
bomb("bomb.xlsx", is_honest=True)
bomb("lying-bomb.xlsx", is_honest=False)
