version: 1
data: { embargoed: [XX] }
cases:
  - name: a verified customer
    scope: { country: NO, verified: true }
    tags: [verified]
  - name: an embargo outranks verification
    scope: { country: XX, verified: true }
    tags: [blocked]
  - name: nothing known
    scope: {}
    tags: [unverified]
