version: 1
cases:
  - name: a small parcel at home
    scope: { customer: { country: DE }, order: { total: 64.5, weight: 2.5 } }
    value: { tags: [parcel], fee: 4.9 }
  - name: a large order ships for free
    scope: { customer: { country: AT }, order: { total: 100, weight: 12 } }
    tags: [free]
  - name: an order that was not weighed
    scope: { customer: { country: FR }, order: { total: 20 } }
    error: exception
