package orders.customer

default tags := ["unverified"]

tags := ["blocked"] if input.country in data.embargoed

else := ["verified"] if input.verified
