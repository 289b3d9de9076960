const kilograms = input.lines.reduce((sum, line) => sum + line.kilograms * line.quantity, 0);
kilograms >= data.freight_from ? "freight" : "post";
