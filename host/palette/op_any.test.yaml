version: 1
rule: op_any.yaml
cases:
  - name: a nested group holds
    scope: { n: 6 }
    data: { conditions: [{ op: op_eq, field: n, value: 1 }, { op: all, conditions: [{ op: exists, field: n }, { op: gt, field: n, value: "5" }] }] }
    tags: ["true"]
  - name: none holds
    scope: { n: 6 }
    data: { conditions: [{ op: lt, field: n, value: 1 }] }
    tags: ["false"]
  - name: a missing operand
    scope: {}
    data: { conditions: [{ op: lt, field: n, value: 1 }] }
    error: exception
