version: 1
type: policy_gate
title: Policy gate
description: Allows if a rule of `allow` matches and none of `deny` does. A rule maps fields to a value, or to a list of values.
fields:
  - { name: allow, type: array, title: Allow when, required: true }
  - { name: deny, type: array, title: Deny when, default: [] }
ports: [allow, deny]
exclusive: true
lang: rego
source: |
  package policy_gate

  default tags := "deny"

  tags := "allow" if {
  	some rule in data.allow
  	matches(rule)
  	not denied
  }

  denied if {
  	some rule in data.deny
  	matches(rule)
  }

  # A malformed deny must not open the gate.
  denied if {
  	some rule in data.deny
  	not is_object(rule)
  }

  matches(rule) if {
  	count(rule) > 0
  	every field, wanted in rule {
  		found := object.get(input, [step(name) | some name in steps(field)], set())
  		plain(found) in {plain(value) | some value in array.flatten([wanted])}
  	}
  }

  steps(field) := split(replace(replace(trim_prefix(field, "$."), "[", "."), "]", ""), ".")

  step(name) := to_number(name) if trim(name, "0123456789") == ""

  else := name

  # Forms send numbers and booleans as text.
  plain(value) := json.unmarshal(value) if value in {"true", "false"}

  else := to_number(value) if {
  	is_string(value)
  	not contains(lower(value), "e")
  	json.marshal(to_number(value)) == without_trailing_zeros(value)
  }

  else := value

  without_trailing_zeros(text) := trim_suffix(trim_right(text, "0"), ".") if contains(text, ".")

  else := text
