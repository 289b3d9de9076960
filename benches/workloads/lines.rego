package gate

default tags := ["approve"]

tags := ["escalate"] if sum([cost | some line in input.lines; cost := line.quantity * line.price]) > data.threshold
