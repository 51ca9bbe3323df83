import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** The outside world: a loopback server that counts orders. While `isHanging`, it takes them and never answers. */
export async function startShop() {
  const shop = { orders: [], isHanging: false };
  const server = createServer(async (request, response) => {
    shop.orders.push(await text(request));
    if (!shop.isHanging) response.end(`order-${shop.orders.length}`);
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(shop, { url: `http://127.0.0.1:${server.address().port}/orders` });
}
