version: 1
mocks:
  plugins:
    inflow.cpu.warehouse.reserve: { tags: [reserved] }
cases:
  - name: a small, light order goes by post
    context:
      order: { total: 20, lines: [{ quantity: 1, kilograms: 1 }] }
    visited: [size, stock, shipping, post]
    values:
      $.order.shipping: [post]
  - name: a crashed risk check goes to review
    context:
      order: { total: 900 }
      customer: { verified: true }
    mocks:
      services:
        svc.risk.eu: { error: database down }
    visited: [size, customer, risk, review]
    failed: [risk]
