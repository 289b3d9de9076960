package main

import data.lib.countries

tags contains "embargo" if countries.is_listed(input.country)

tags contains "review" if input.total > data.lists.review_above
