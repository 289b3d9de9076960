version: 1
rule: customer.rego
data: { known_after: 3 }
cases:
  - name: a third order makes a customer known
    scope: { orders: 3 }
    tags: [known]
  - name: a first order
    scope: { orders: 0 }
    tags: [unknown]
