version: 1
rule: op_lt.yaml
cases:
  - name: below
    scope: { n: "9" }
    data: { field: n, value: "10" }
    tags: ["true"]
  - name: equal
    scope: { n: 500 }
    data: { field: n, value: "500.0" }
    tags: ["false"]
  - name: above, by one in a 64-bit id
    scope: { n: 9007199254740993 }
    data: { field: n, value: 9007199254740992 }
    tags: ["false"]
  - name: a missing field
    scope: {}
    data: { field: n, value: 1 }
    error: exception
  - name: a null field
    scope: { n: null }
    data: { field: n, value: 1 }
    error: exception
  - name: text that is no plain decimal
    scope: { n: "007" }
    data: { field: n, value: 1 }
    error: exception
