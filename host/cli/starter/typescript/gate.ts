import type { Order, Settings } from "./order.ts";

// `order` is the node's scope, and `settings` its data. The result is the tag to follow.
export default function (order: Order, settings: Settings): "review" | "ship" {
  return order.total > settings.limit ? "review" : "ship";
}
