// What Quicksave's two local servers share.
import { createHash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { messageOf, QuicksaveError } from '../model/errors.js';

export function isSameSecret(given: string, wanted: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(wanted));
}

/** Gives the port. 0 takes any that is free. */
export async function listenOnLoopback(server: Server, port: number): Promise<number> {
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    const hint = 'Give another, or 0 for any that is free.';
    throw new QuicksaveError('busy', `Port ${port} cannot be used: ${messageOf(error)}.`, hint);
  });
  return (server.address() as AddressInfo).port;
}
