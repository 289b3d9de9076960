embargo: [AQ, BV]
review_above: 500
