version: 1
rule: op_contains.yaml
cases:
  - name: in text
    scope: { s: a refund }
    data: { field: s, value: fund }
    tags: ["true"]
  - name: in a list
    scope: { s: [1, 2] }
    data: { field: s, value: "2" }
    tags: ["true"]
  - name: only part of an item
    scope: { s: [refund] }
    data: { field: s, value: fund }
    tags: ["false"]
  - name: a missing field
    scope: {}
    data: { field: s, value: undefined }
    tags: ["false"]
  - name: an object
    scope: { s: {} }
    data: { field: s, value: object }
    error: exception
