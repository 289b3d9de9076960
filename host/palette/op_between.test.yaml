version: 1
rule: op_between.yaml
cases:
  - name: at the upper end
    scope: { n: "10" }
    data: { field: n, min: "9", max: 10 }
    tags: ["true"]
  - name: just below
    scope: { n: -0.5 }
    data: { field: n, min: "-0.49", max: 10 }
    tags: ["false"]
  - name: a tiny number
    scope: { n: 1e-9 }
    data: { field: n, min: 0, max: "0.000001" }
    tags: ["true"]
  - name: ends the wrong way round
    scope: { n: 5 }
    data: { field: n, min: 9, max: 1 }
    error: exception
  - name: a missing field
    scope: {}
    data: { field: n, min: 1, max: 9 }
    error: exception
