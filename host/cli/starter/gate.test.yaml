version: 1
rule: gate.js
data: { limit: 500 }
cases:
  - name: a large order is reviewed
    scope: { total: 900 }
    tags: [review]
    max_fuel: 50000
  - name: an order at the limit ships
    scope: { total: 500 }
    tags: [ship]
