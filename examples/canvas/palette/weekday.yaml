version: 1
type: weekday
title: On a weekday?
fields:
  - { name: weekend, type: array, title: Days off, default: [0, 6] }
ports: [weekday, weekend]
lang: js
source: |
  data.weekend.includes(new Date().getDay()) ? "weekend" : "weekday"
