# Looks for secrets in the settings of a pod, as scanners of manifests do.
package gate

suspect_names := [
	`(?i)passw(or)?d`,
	`(?i)(^|_)secret(_|$)`,
	`(?i)api[_-]?key`,
	`(?i)(auth|access|refresh)[_-]?token`,
	`(?i)private[_-]?key`,
	`(?i)credentials?$`,
	`(?i)^(db|pg|mysql|redis)_?(pass|pwd)`,
	`(?i)(signing|encryption)[_-]key`,
	`(?i)session[_-]?(id|key)`,
	`(?i)client[_-]?secret`,
]

suspect_values := {
	"cloud key": `\b(AKIA|ASIA)[0-9A-Z]{16}\b`,
	"forge token": `gh[pousr]_[0-9A-Za-z]{36}`,
	"chat token": `xox[abpr]-[0-9A-Za-z-]{10,}`,
	"payment key": `[sr]k_(live|test)_[0-9a-zA-Z]{24,}`,
	"maps key": `AIza[0-9A-Za-z_-]{35}`,
	"private key": `-----BEGIN ((RSA|EC|OPENSSH) )?PRIVATE KEY-----`,
	"web token": `eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+`,
	"password in a URL": `^[a-z][a-z0-9+]*://[^/\s:@]+:[^/\s@]+@`,
	"basic login": `(?i)basic\s+[A-Za-z0-9+/]{16,}={0,2}`,
	"bearer token": `(?i)bearer\s+[\w.~+/-]{20,}`,
	"long hash": `^[0-9a-f]{40,64}$`,
	"card number": `\b\d{4}([ -]?\d{4}){3}\b`,
	"inline password": `(?i)(password|pwd)\s*=\s*[^;\s]+`,
	"hook": `https://hooks\.[a-z.]+/services/[A-Z0-9/]+`,
}

unpinned := [":latest$", "^[^:@]+$", "-(SNAPSHOT|dev)$", `^(localhost|\d+\.\d+\.\d+\.\d+)[:/]`]

matches(pattern, text) if regex.match(pattern, text)

findings contains sprintf("%s is named like a secret", [setting.name]) if {
	some setting in input.containers[_].env
	some pattern in suspect_names
	matches(pattern, setting.name)
}

findings contains sprintf("%s holds a %s", [setting.name, kind]) if {
	some setting in input.containers[_].env
	some kind, pattern in suspect_values
	matches(pattern, setting.value)
}

findings contains sprintf("%s is not pinned", [container.image]) if {
	some container in input.containers
	regex.match(unpinned[_], container.image)
}

tags contains "escalate" if count(findings) > 0
