@tag("escalate")
permit (principal, action, resource) when { context.amount > 10000 };

@tag("approve")
permit (principal, action, resource) unless { context.amount > 10000 };
