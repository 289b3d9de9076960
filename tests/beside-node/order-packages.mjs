import Big from "big.js";
import Decimal from "decimal.js";
import jsonLogic from "json-logic-js";
import { cloneDeep, get, groupBy, isEqual, mapValues, orderBy, sumBy, uniqBy } from "lodash-es";
import { z } from "zod";

const Line = z.object({ sku: z.string().min(2), price: z.string().regex(/^\d+\.\d\d$/), quantity: z.int().positive() });
const Order = z.object({
  email: z.email(),
  placed: z.iso.datetime(),
  tier: z.enum(["gold", "plain"]).default("plain"),
  lines: z.array(Line).max(5),
});
const IS_LARGE = { and: [{ ">": [{ var: "lines.0.quantity" }, 2] }, { in: [{ var: "tier" }, ["gold"]] }] };

export function scope({ below, pick }) {
  const line = () => ({
    sku: pick(["AB", "CD", "EF", "GH", "é!", "x"]),
    price: `${below(10 ** below(12))}.${10 + below(90)}`,
    quantity: pick([1, 2, 3, 7, 11, 13, 0.5]),
  });
  return {
    email: pick(["ada@example.org", "bo@example.org", "cy@example.org", "nobody"]),
    placed: new Date(below(2e9) * 1000).toISOString(),
    tier: pick(["gold", undefined]),
    lines: Array.from({ length: below(7) }, line),
  };
}

export default function (order) {
  const checked = Order.safeParse(order);
  const gross = order.lines.reduce((sum, line) => sum.plus(Big(line.price).times(line.quantity)), Big(0));
  return {
    zod: checked.data ?? checked.error.issues.map(({ path, message }) => [path, message]),
    big: [gross.toFixed(2), gross.div(7).toString()],
    decimal: new Decimal(gross.toString()).plus(1).pow("1.05").toSignificantDigits(18).toString(),
    lodash: [
      mapValues(groupBy(order.lines, "sku"), (lines) => sumBy(lines, "quantity")),
      orderBy(uniqBy(order.lines, "sku"), ["quantity", "sku"], ["desc", "asc"]),
      isEqual(cloneDeep(order), order),
      get(order, "lines[2].sku", "none"),
    ],
    logic: jsonLogic.apply(IS_LARGE, order),
  };
}
