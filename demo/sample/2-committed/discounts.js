export const DISCOUNTS = { WELCOME: 0.1 };
