// The save screen, in the Chromium that is on the PATH.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';
import { CLI } from './machine.mjs';

/** So that it asks nothing of the network. */
const QUIET = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export const launchBrowser = (executablePath) => chromium.launch({ executablePath, args: QUIET });

/** Gives the address that `quicksave ui` printed, and the process. */
export async function startUi(cwd, env, flags = ['--no-open']) {
  const server = spawn(process.execPath, [CLI, 'ui', ...flags], { cwd, env, stdio: ['ignore', 'pipe', 'ignore'] });
  const [url] = await Promise.race([once(createInterface({ input: server.stdout }), 'line'), once(server, 'exit')]);
  if (typeof url !== 'string') throw new Error(`quicksave ui exited with ${url}.`);
  return { url, server };
}
