package gate

default tags := ["approve"]

tags := ["escalate"] if input.amount > data.threshold
