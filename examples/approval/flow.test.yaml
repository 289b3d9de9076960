version: 1
now: 2030-01-01T09:00:00Z
mocks:
  services:
    svc.mail: { json: { sent: true } }
    svc.payroll: { json: { reference: P-1 } }
cases:
  - name: a small expense is paid at once
    context: { amount: 40 }
    visited: [size, pay, paid]
    waited: 0s
  - name: the manager rejects it the same day
    context: { amount: 900 }
    mocks:
      services:
        pointsman.wait.decision: { tags: [reject], after: 3h }
    visited: [size, approval, declined]
    waited: 3h
  - name: the manager approves after one reminder
    context: { amount: 900 }
    mocks:
      services:
        pointsman.wait.decision: { tags: [approve], json: { by: ops }, after: 50h }
    visited: [size, approval, patience, note, remind, pay, paid]
    waited: 50h
    values:
      $.approval.by: ops
      $.reminders: ["2030-01-03T09:00:00.000Z"]
  - name: silence is escalated after two reminders
    context: { amount: 900 }
    mocks:
      services:
        pointsman.wait.decision: { silent: true }
    visited: [size, approval, patience, note, remind, escalated]
    waited: 6d
  - name: a reminder that cannot be sent does not lose the claim
    context: { amount: 900 }
    mocks:
      services:
        svc.mail: { error: mailbox full }
        pointsman.wait.decision: { tags: [approve], after: 50h }
    visited: [size, approval, patience, note, remind, pay, paid]
    failed: [remind]
  - name: payroll comes back at the third attempt
    context: { amount: 40 }
    mocks:
      services:
        svc.payroll: [{ silent: true }, { error: locked }, { json: { reference: P-2 } }]
    visited: [size, pay, paid]
    values:
      $.payment: { reference: P-2 }
  - name: payroll stays down
    context: { amount: 40 }
    mocks:
      services:
        svc.payroll: { crash: out of memory }
    visited: [size, pay, by-hand]
    failed: [pay]
