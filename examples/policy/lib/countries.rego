package lib.countries

is_listed(country) if upper(country) in data.lists.embargo
