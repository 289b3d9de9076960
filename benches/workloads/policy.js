const embargoed = ["XX", "YY", "ZZ"];
const restricted = ["WPN-", "MED-", "CHM-"];
const currencies = ["EUR", "GBP", "USD"];
const customer = input.customer;
const tags = [];

function allowance(tier) {
  switch (tier) {
    case "gold":
      return data.threshold;
    case "silver":
      return data.threshold / 2;
    default:
      return data.threshold / 10;
  }
}

function isRestricted(line) {
  return restricted.some((prefix) => line.sku.startsWith(prefix));
}

function isMalformed(line) {
  return line.quantity < 0 || line.price <= 0;
}

let risk = 0;
if (!customer.verified) {
  risk += 40;
}
if (input.currency !== "EUR") {
  risk += 10;
}
if (input.lines.length > 8) {
  risk += 25;
}
if (input.amount > allowance(customer.tier)) {
  risk += 30;
}

if (embargoed.includes(customer.country)) {
  tags.push("blocked");
}
if (!currencies.includes(input.currency) || input.lines.some(isMalformed)) {
  tags.push("invalid");
}
if (input.lines.some(isRestricted)) {
  tags.push("licence");
}
if (risk >= 50) {
  tags.push("escalate");
}
if (input.lines.some((line) => line.quantity > 100)) {
  tags.push("wholesale");
}
if (customer.name.toLowerCase().includes("test")) {
  tags.push("sandbox");
}

return tags.sort();
