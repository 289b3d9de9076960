version: 1
rule: op_exists.yaml
cases:
  - name: null is there
    scope: { a: { b.c: null } }
    data: { field: '$.a["b.c"]' }
    tags: ["true"]
  - name: missing
    scope: { a: 1 }
    data: { field: a.b }
    tags: ["false"]
  - name: what JavaScript adds is not
    scope: { a: [] }
    data: { field: a.length }
    tags: ["false"]
  - name: nor what objects inherit
    scope: {}
    data: { field: constructor }
    tags: ["false"]
  - name: a malformed path
    scope: {}
    data: { field: a..b }
    error: exception
