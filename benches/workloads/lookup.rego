package gate

default tags := ["approve"]

tags := ["escalate"] if input.amount > data.accounts[input.account].limit
