version: 1
type: approval
title: Approval
description: Waits for a signal that names `approve` or `reject`. With `for` or `until`, it gives `_timeout` if none has come by then.
fields:
  - { name: signal, type: string, title: Signal, default: decision }
  - { name: from, title: Who may answer }
  - { name: for, type: string, title: For at most }
  - { name: until, type: string, title: At most until }
ports: [approve, reject, { id: _timeout, title: timeout }]
exclusive: true
service: pointsman.wait
