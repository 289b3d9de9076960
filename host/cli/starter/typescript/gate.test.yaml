version: 1
rule: gate.ts
scope_schema: order.schema.json
data: { limit: 500 }
cases:
  - name: a large order is reviewed
    scope: { total: 900 }
    tags: [review]
  - name: an order at the limit ships
    scope: { total: 500 }
    tags: [ship]
  - name: an order with no total is refused
    scope: { id: A-17 }
    error: input
