version: 1
rule: policy_gate.yaml
cases:
  - name: one of the allowed values
    scope: { user: { role: owner } }
    data: { allow: [{ user.role: [admin, owner] }, { user.level: "3", verified: true }], deny: [{ user.banned: "true" }] }
    tags: [allow]
  - name: every field of a rule, with a number as text
    scope: { user: { level: 3 }, verified: true }
    data: { allow: [{ user.role: [admin, owner] }, { user.level: "3", verified: true }], deny: [{ user.banned: "true" }] }
    tags: [allow]
  - name: only some fields of a rule
    scope: { user: { level: 3 } }
    data: { allow: [{ user.role: [admin, owner] }, { user.level: "3", verified: true }], deny: [{ user.banned: "true" }] }
    tags: [deny]
  - name: deny outranks allow
    scope: { user: { role: admin, banned: true } }
    data: { allow: [{ user.role: [admin, owner] }, { user.level: "3", verified: true }], deny: [{ user.banned: "true" }] }
    tags: [deny]
  - name: an item of a list
    scope: { groups: [a, b] }
    data: { allow: [{ "groups[1]": b }] }
    tags: [allow]
  - name: an empty rule allows nothing
    scope: {}
    data: { allow: [{}] }
    tags: [deny]
  - name: a deny that is no rule denies
    scope: { a: 1 }
    data: { allow: [{ a: 1 }], deny: [mallory] }
    tags: [deny]
  - name: missing is not null
    scope: {}
    data: { allow: [{ a: null }] }
    tags: [deny]
