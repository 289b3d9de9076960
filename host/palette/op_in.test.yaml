version: 1
rule: op_in.yaml
cases:
  - name: listed as text
    scope: { n: 2 }
    data: { field: n, value: ["1", "2"] }
    tags: ["true"]
  - name: not listed
    scope: { n: 3 }
    data: { field: n, value: ["1", "2"] }
    tags: ["false"]
  - name: missing is not null
    scope: {}
    data: { field: n, value: [null] }
    tags: ["false"]
  - name: no list
    scope: { n: a }
    data: { field: n, value: abc }
    error: exception
