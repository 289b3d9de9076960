version: 1
rule: op_ne.yaml
cases:
  - name: a number and its text
    scope: { order: { lines: [{ n: 500 }] } }
    data: { field: "order.lines[0].n", value: "500" }
    tags: ["false"]
  - name: leading zeros are text
    scope: { n: "007" }
    data: { field: n, value: "7" }
    tags: ["true"]
  - name: an exponent is text
    scope: { n: 1000 }
    data: { field: n, value: "1e+3" }
    tags: ["true"]
  - name: two 64-bit ids
    scope: { id: 9007199254740993 }
    data: { field: id, value: 9007199254740992 }
    tags: ["true"]
  - name: a 64-bit id and its text
    scope: { id: 9007199254740993 }
    data: { field: id, value: "9007199254740993" }
    tags: ["false"]
  - name: missing is not null
    scope: {}
    data: { field: n, value: null }
    tags: ["true"]
  - name: null is null
    scope: { n: null }
    data: { field: n, value: null }
    tags: ["false"]
