import { DISCOUNTS } from './discounts.js';

export function total(items, code) {
  const full = items.reduce((sum, { price, quantity }) => sum + price * quantity, 0);
  return Math.round(full * (1 - (DISCOUNTS[code] ?? 0)));
}
