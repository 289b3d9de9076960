version: 1
rule: decision_table.yaml
cases:
  - name: the first hit
    scope: { n: 10 }
    data: { rows: [{ when: [{ op: gt, field: n, value: 9 }], tags: [large, audit] }, { when: [{ op: gt, field: n, value: 5 }], tags: [audit, medium] }] }
    tags: [large, audit]
  - name: all hits
    scope: { n: 10 }
    data: { hit: all, rows: [{ when: [{ op: gt, field: n, value: 9 }], tags: [large, audit] }, { when: [{ op: gt, field: n, value: 5 }], tags: [audit, medium] }] }
    tags: [large, audit, medium]
  - name: no hit
    scope: { n: 1 }
    data: { rows: [{ when: [{ op: gt, field: n, value: 9 }], tags: [large, audit] }, { when: [{ op: gt, field: n, value: 5 }], tags: [audit, medium] }] }
    tags: [default]
  - name: a row with no conditions always hits
    scope: {}
    data: { rows: [{ when: [], tags: [rest] }] }
    tags: [rest]
  - name: a row whose conditions are misspelt
    scope: {}
    data: { rows: [{ wen: [], tags: [rest] }] }
    error: exception
  - name: a missing operand
    scope: {}
    data: { rows: [{ when: [{ op: gt, field: n, value: 9 }], tags: [large, audit] }, { when: [{ op: gt, field: n, value: 5 }], tags: [audit, medium] }] }
    error: exception
  - name: the outputs of the first hit
    scope: { n: 10 }
    data: { rows: [{ when: [{ op: gt, field: n, value: 9 }], tags: [large], outputs: { fee: 4.9 } }, { when: [], tags: [rest] }] }
    value: { tags: [large], fee: 4.9 }
  - name: the outputs of all hits
    scope: { n: 10 }
    data: { hit: all, rows: [{ when: [{ op: gt, field: n, value: 9 }], tags: [large], outputs: { fee: 4.9 } }, { when: [], tags: [rest] }] }
    value: [{ tags: [large], fee: 4.9 }, { tags: [rest] }]
  - name: no outputs for no hit
    scope: { n: 1 }
    data: { rows: [{ when: [{ op: gt, field: n, value: 9 }], tags: [large], outputs: { fee: 4.9 } }] }
    value: { tags: [default] }
  - name: a table without outputs has its tags for a value
    scope: {}
    data: { rows: [{ when: [], tags: [rest] }] }
    value: [rest]
