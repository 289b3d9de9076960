version: 1
cases:
  - name: a dinner is paid up to the cap
    scope: { kind: meal, amount: 180, receipt: true, claims_this_month: 3 }
    value: { tags: [pay], refund: 120, reason: "80% of a meal, at most 120", score: 0 }
  - name: a flight with no receipt goes to a manager
    scope: { kind: travel, amount: 640, receipt: false, claims_this_month: 12 }
    value: { tags: [manager], refund: 640, reason: Paid in full, score: 105 }
  - name: a large claim goes to the CFO
    scope: { kind: hotel, amount: 9000, receipt: true, claims_this_month: 1 }
    value: { tags: [cfo], refund: 9000, reason: Over the limit by 4000, score: 30 }
  - name: a gift is not covered
    scope: { kind: gift, amount: 40, receipt: true, claims_this_month: 1 }
    tags: [reject]
  - name: a claim with no amount is an error
    scope: { kind: meal, receipt: true, claims_this_month: 1 }
    error: exception
