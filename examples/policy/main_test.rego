package main_test

import data.main

test_large_order if {
	main.tags == {"review"} with input as {"total": 900} with data.lists.review_above as 500
}

test_listed_country if {
	main.tags == {"embargo"} with input as {"country": "xx"} with data.lists.embargo as ["XX"]
}
