version: 1
rule: op_ends_with.yaml
cases:
  - name: it does
    scope: { s: a.pdf }
    data: { field: s, value: .pdf }
    tags: ["true"]
  - name: it does not
    scope: { s: a.pdf.exe }
    data: { field: s, value: .pdf }
    tags: ["false"]
  - name: a 64-bit id's last digit
    scope: { s: 9007199254740993 }
    data: { field: s, value: "3" }
    tags: ["true"]
