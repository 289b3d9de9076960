version: 1
cases:
  - name: a small expense is paid, though the service is busy at first
    context: { amount: 40 }
    mocks:
      services:
        svc.pay:
          - { status: 503, retry_after: 30s }
          - { status: 200, json: { tags: [paid], transfer: 1 } }
    visited: [size, pay, paid]
    waited: 30s
  - name: an approved expense can be too large for the service
    context: { amount: 9000 }
    mocks:
      services:
        pointsman.wait.decision: { tags: [approve] }
        svc.pay: { status: 200, json: { tags: [over-limit] } }
    visited: [size, approval, pay, by-hand]
  - name: a rejected expense is not paid
    context: { amount: 900 }
    mocks:
      services:
        pointsman.wait.decision: { tags: [reject] }
    visited: [size, approval, rejected]
  - name: a request that the service refuses fails the run
    context: { amount: 40 }
    mocks:
      services:
        svc.pay: { status: 401 }
    status: failed
    failed: [pay]
