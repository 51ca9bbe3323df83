import type { Command } from 'commander';
import type { RelayJob } from '../../project/relay/start.js';

/** For hooks to start, and not for people. */
export function addRelay(program: Command): void {
  program.command('relay <job>', { hidden: true }).action(async (job: string) => {
    await (await import('../../project/relay/serve.js')).serveRelay(JSON.parse(job) as RelayJob);
    // A request whose caller has gone may be waiting for a lock.
    process.exit(0);
  });
}
