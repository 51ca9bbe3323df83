import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, openSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { HookSession } from '../../model/hook.js';
import { repliesPath } from './mailbox.js';

export interface RelayJob {
  root: string;
  session: HookSession;
  callId: string;
  requests: string;
}

/** The relay is handed the two files open. */
export const [REQUESTS_FD, REPLIES_FD] = [3, 4];

/** For a hook, which runs outside the sandbox. The mailbox is ready when this returns, and the relay ends with the call. */
export function startRelay(call: Omit<RelayJob, 'requests'>, variables: Record<string, string>): void {
  const job: RelayJob = { ...call, requests: join(tmpdir(), `quicksave-${randomUUID()}.requests`) };
  const replies = repliesPath(job.root, job.callId);
  if (existsSync(replies)) return;
  const files = [openSync(job.requests, 'wx+', 0o600), openSync(replies, 'ax', 0o600)] as const;
  writeFileSync(files[1], `${JSON.stringify({ requests: job.requests })}\n`);
  const relay = spawn(process.execPath, [process.argv[1] ?? '', 'relay', JSON.stringify(job)], {
    cwd: job.root,
    env: { ...process.env, ...variables },
    stdio: ['ignore', 'ignore', 'ignore', ...files],
    detached: true,
    windowsHide: true,
  });
  relay.unref();
  for (const fd of files) closeSync(fd);
}
