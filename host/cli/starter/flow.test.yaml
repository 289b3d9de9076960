version: 1
cases:
  - name: a small order ships at once
    context: { order: { total: 20 } }
    visited: [gate, ship]
  - name: a large order from a stranger is reviewed
    context: { order: { total: 900 }, customer: { orders: 0 } }
    visited: [gate, customer, review]
  - name: a large order of low risk ships
    context: { order: { total: 900 }, customer: { orders: 5 } }
    mocks:
      services:
        svc.risk: { tags: [low], json: { score: 12 } }
    visited: [gate, customer, risk, ship]
    values:
      $.order.risk.score: 12
  - name: a silent risk check means a review
    context: { order: { total: 900 }, customer: { orders: 5 } }
    mocks:
      services:
        svc.risk: { silent: true }
    visited: [gate, customer, risk, review]
    failed: [risk]
