package gate

embargoed := {"XX", "YY", "ZZ"}

restricted := ["WPN-", "MED-", "CHM-"]

currencies := {"EUR", "GBP", "USD"}

allowance := data.threshold if input.customer.tier == "gold"

else := data.threshold / 2 if input.customer.tier == "silver"

else := data.threshold / 10

is_restricted(line) if {
	some prefix in restricted
	startswith(line.sku, prefix)
}

is_malformed(line) if line.quantity < 0

is_malformed(line) if line.price <= 0

risks contains 40 if not input.customer.verified

risks contains 10 if input.currency != "EUR"

risks contains 25 if count(input.lines) > 8

risks contains 30 if input.amount > allowance

tags contains "blocked" if input.customer.country in embargoed

tags contains "invalid" if not input.currency in currencies

tags contains "invalid" if {
	some line in input.lines
	is_malformed(line)
}

tags contains "licence" if {
	some line in input.lines
	is_restricted(line)
}

tags contains "escalate" if {
	risk := sum(risks)
	risk >= 50
}

tags contains "wholesale" if {
	some line in input.lines
	line.quantity > 100
}

tags contains "sandbox" if {
	name := lower(input.customer.name)
	contains(name, "test")
}
