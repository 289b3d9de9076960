version: 1
data: { limit: 500 }
cases:
  - name: over the limit
    scope: { total: 900 }
    tags: [large]
    max_fuel: 50000
  - name: at the limit
    scope: { total: 500 }
    tags: [small]
  - name: no order at all
    scope: null
    error: exception
