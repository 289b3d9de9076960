version: 1
type: delay
title: Delay
description: Waits for a length of time, such as `2h`, or until an instant, and then goes on.
fields:
  - { name: for, type: string, title: For }
  - { name: until, type: string, title: Until }
service: pointsman.wait
