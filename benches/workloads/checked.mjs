import Big from "big.js";
import { z } from "zod";

const Order = z.object({ lines: z.array(z.object({ price: z.string(), quantity: z.number() })) });

export default function (input, data) {
  const gross = Order.parse(input).lines.reduce((sum, line) => sum.plus(Big(line.price).times(line.quantity)), Big(0));
  return gross.gt(data.threshold) ? ["escalate"] : ["approve"];
}
