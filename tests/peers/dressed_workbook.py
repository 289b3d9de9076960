"""With no argument, writes a workbook with much that a table has no use for. With a file, prints what that holds."""

import json
import sys
import zipfile

import openpyxl
import xlsxwriter


def write():
    with xlsxwriter.Workbook("plain.xlsx") as book:
        sheet, notes = book.add_worksheet("Our rates"), book.add_worksheet("Notes")
        money = book.add_format({"num_format": "0.00 €", "bold": True})
        sheet.write_row("A1", ["kind", "then tags", "then fee", "then gross"])
        for row, (kind, fee) in enumerate([("meal", 10), ("taxi", 20), ("hotel", 30), ("-", 40)], 2):
            sheet.write_row(f"A{row}", [kind, "pay"])
            sheet.write(f"C{row}", fee, money)
            sheet.write_formula(f"D{row}", f"=C{row}*Factor", None, fee * 2)
        sheet.merge_range("B4:B5", "review")
        sheet.data_validation("B2:B5", {"validate": "list", "source": ["pay", "review"]})
        sheet.data_validation("A3", {"validate": "length", "criteria": "<", "value": 9})
        sheet.conditional_format("C2:C5", {"type": "formula", "criteria": "=C2>$C$4", "format": money})
        sheet.write_comment("A4", "Agreed in March")
        notes.write_column("A1", [2, "=SUM('Our rates'!C2:C5)", "='Our rates'!C3", "=PI()"])
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "='Our rates'!$C$2:$C$5"})
        notes.insert_chart("C1", chart)
        book.define_name("Factor", "=Notes!$A$1")
        book.define_name("Last", "='Our rates'!$C$5")
    # Excel stores a formula that was filled down only once.
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("dressed.xlsx", "w") as dressed:
        for part in plain.namelist():
            text = plain.read(part).replace(b"<f>C3*", b'<f t="shared" ref="D3:D5" si="0">C3*')
            for row in (4, 5):
                text = text.replace(b"<f>C%d*Factor</f>" % row, b'<f t="shared" si="0"/>')
            dressed.writestr(part, text)
        dressed.writestr("customXml/item1.xml", "<ledger>kept</ledger>")


def show(name):
    book, archive = openpyxl.load_workbook(name), zipfile.ZipFile(name)
    sheet = book["Our rates"]
    formats = sheet.conditional_formatting
    held = {
        "rows": list(sheet.values),
        "formats": [cell.number_format for cell in sheet["C"] if cell.font.b],
        "merged": [str(area) for area in sheet.merged_cells.ranges],
        "choices": [str(own.sqref) for own in sheet.data_validations.dataValidation],
        "colours": [[str(own.sqref), *own.rules[0].formula] for own in formats],
        "comments": {cell.coordinate: cell.comment.text for cell in sheet["A"] if cell.comment},
        "notes": [cell.value for cell in book["Notes"]["A"]],
        "last": book.defined_names["Last"].attr_text,
        "chart": book["Notes"]._charts[0].series[0].val.numRef.f,
        "custom": archive.read("customXml/item1.xml").decode(),
    }
    print(json.dumps(held))


show(sys.argv[1]) if sys.argv[1:] else write()
