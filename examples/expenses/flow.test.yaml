version: 1
cases:
  - name: a dinner is paid at once
    context: { kind: meal, amount: 180, receipt: true, claims_this_month: 3 }
    visited: [policy, paid]
    values:
      $.decision.refund: 120
  - name: a claim of 9,000 is paid once the CFO agrees
    context: { kind: hotel, amount: 9000, receipt: true, claims_this_month: 1 }
    mocks:
      services:
        pointsman.wait.cfo: { tags: [approve], after: 3h }
    visited: [policy, cfo, paid]
  - name: a manager turns down a claim with no receipt
    context: { kind: travel, amount: 640, receipt: false, claims_this_month: 1 }
    mocks:
      services:
        pointsman.wait.manager: { tags: [reject], after: 1h }
    visited: [policy, manager, rejected]
