return input.amount > data.threshold ? ['escalate'] : ['approve'];
