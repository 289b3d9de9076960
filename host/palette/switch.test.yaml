version: 1
rule: switch.yaml
cases:
  - name: the first equal case
    scope: { n: 1 }
    data: { field: n, cases: [{ value: "1", tag: one }, { value: 2, tag: two }, { value: 1, tag: late }] }
    tags: [one]
  - name: a number as text
    scope: { n: "2" }
    data: { field: n, cases: [{ value: "1", tag: one }, { value: 2, tag: two }, { value: 1, tag: late }] }
    tags: [two]
  - name: no case
    scope: {}
    data: { field: n, cases: [{ value: "1", tag: one }, { value: 2, tag: two }, { value: 1, tag: late }] }
    tags: [default]
  - name: a case without a tag
    scope: { n: 1 }
    data: { field: n, cases: [{ value: 1 }] }
    error: exception
