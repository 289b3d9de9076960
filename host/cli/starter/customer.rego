package customer

# The value of `tags` says which edges to follow.
default tags := ["unknown"]

tags := ["known"] if input.orders >= data.known_after
