// For your editor. Pointsman itself goes by `order.schema.json`, so add a new member to both.
export interface Order {
  id?: string;
  /** With tax, in the shop's currency. */
  total: number;
}

export interface Settings {
  /** The largest total that ships without a review. */
  limit: number;
}
