version: 1
rule: op_is_empty.yaml
cases:
  - name: missing
    scope: {}
    data: { field: a.b }
    tags: ["true"]
  - name: an empty list
    scope: { a: [] }
    data: { field: a }
    tags: ["true"]
  - name: zero is something
    scope: { a: 0 }
    data: { field: a }
    tags: ["false"]
  - name: so is false
    scope: { a: false }
    data: { field: a }
    tags: ["false"]
