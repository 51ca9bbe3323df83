// The MCP server is an extra: where it cannot be registered or removed, the rest of `init` and `uninstall` still holds.
import { messageOf, systemCode } from '../../model/errors.js';
import type { OwnServer, Wiring } from '../../model/hook.js';

export async function forEachServer(
  wirings: readonly Wiring[],
  verb: 'registered' | 'removed',
  change: (server: OwnServer) => Promise<string[]>,
): Promise<{ changed: string[]; warnings: string[] }> {
  const outcome = { changed: [] as string[], warnings: [] as string[] };
  for (const ownServer of wirings.flatMap((wiring) => wiring.ownServer ?? [])) {
    try {
      outcome.changed.push(...(await change(ownServer)));
    } catch (error) {
      if (!systemCode(error)) throw error;
      outcome.warnings.push(`The MCP server was not ${verb}: ${messageOf(error)}`);
    }
  }
  return outcome;
}
