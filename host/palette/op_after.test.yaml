version: 1
rule: op_after.yaml
cases:
  - name: earlier
    scope: { at: "2029-12-31" }
    data: { field: at, value: "2030-01-01T00:00:00Z" }
    tags: ["false"]
  - name: later by a nanosecond
    scope: { at: "2030-01-01T00:00:00.000000001Z" }
    data: { field: at, value: "2030-01-01" }
    tags: ["true"]
  - name: the same instant in another zone
    scope: { at: "2030-01-01T01:00:00+01:00" }
    data: { field: at, value: "2030-01-01" }
    tags: ["false"]
  - name: against the present
    scope: { at: "2001-01-01" }
    data: { field: at, value: now }
    tags: ["false"]
  - name: an ambiguous date
    scope: { at: "01/02/2030" }
    data: { field: at, value: "2030-01-01" }
    error: exception
  - name: a day that does not exist
    scope: { at: "2030-02-30" }
    data: { field: at, value: "2030-01-01" }
    error: exception
  - name: a missing field
    scope: {}
    data: { field: at, value: "2030-01-01" }
    error: exception
