version: 1
rule: op_eq.yaml
cases:
  - name: a number and its text
    scope: { order: { lines: [{ n: 500 }] } }
    data: { field: "order.lines[0].n", value: "500" }
    tags: ["true"]
  - name: leading zeros are text
    scope: { n: "007" }
    data: { field: n, value: "7" }
    tags: ["false"]
  - name: an exponent is text
    scope: { n: 1000 }
    data: { field: n, value: "1e+3" }
    tags: ["false"]
  - name: two 64-bit ids
    scope: { id: 9007199254740993 }
    data: { field: id, value: 9007199254740992 }
    tags: ["false"]
  - name: a 64-bit id and its text
    scope: { id: 9007199254740993 }
    data: { field: id, value: "9007199254740993" }
    tags: ["true"]
  - name: missing is not null
    scope: {}
    data: { field: n, value: null }
    tags: ["false"]
  - name: null is null
    scope: { n: null }
    data: { field: n, value: null }
    tags: ["true"]
  - name: empty text is not zero
    scope: { n: 0 }
    data: { field: n, value: "" }
    tags: ["false"]
  - name: a boolean and its text
    scope: { n: true }
    data: { field: n, value: "true" }
    tags: ["true"]
  - name: one is not true
    scope: { n: true }
    data: { field: n, value: 1 }
    tags: ["false"]
  - name: lists, item by item
    scope: { n: [1, { a: 2 }] }
    data: { field: n, value: ["1", { a: "2" }] }
    tags: ["true"]
