const total = input.lines.reduce((sum, line) => sum + line.quantity * line.price, 0);
return total > data.threshold ? ["escalate"] : ["approve"];
