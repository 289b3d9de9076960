version: 1
rule: op_matches.yaml
cases:
  - name: it does
    scope: { s: AB-12 }
    data: { field: s, value: '^[A-Z]+-\d+$' }
    tags: ["true"]
  - name: it does not
    scope: { s: AB-x }
    data: { field: s, value: '^[A-Z]+-\d+$' }
    tags: ["false"]
  - name: a malformed pattern
    scope: { s: a }
    data: { field: s, value: "(" }
    error: exception
