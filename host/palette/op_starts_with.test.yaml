version: 1
rule: op_starts_with.yaml
cases:
  - name: it does
    scope: { s: NO-123 }
    data: { field: s, value: NO- }
    tags: ["true"]
  - name: case counts
    scope: { s: no-123 }
    data: { field: s, value: NO- }
    tags: ["false"]
  - name: a number's digits
    scope: { s: 4711 }
    data: { field: s, value: "47" }
    tags: ["true"]
  - name: a null field
    scope: { s: null }
    data: { field: s, value: nu }
    tags: ["false"]
