version: 1
rule: op_all.yaml
cases:
  - name: all hold
    scope: { n: 6 }
    data: { conditions: [{ op: exists, field: n }, { op: gt, field: n, value: "5" }] }
    tags: ["true"]
  - name: an earlier one guards a later one
    scope: {}
    data: { conditions: [{ op: exists, field: n }, { op: gt, field: n, value: "5" }] }
    tags: ["false"]
  - name: a wrongly typed operand
    scope: { n: six }
    data: { conditions: [{ op: exists, field: n }, { op: gt, field: n, value: "5" }] }
    error: exception
  - name: no conditions
    scope: {}
    data: { conditions: [] }
    error: exception
  - name: an unknown operator
    scope: {}
    data: { conditions: [{ op: toString }] }
    error: exception
