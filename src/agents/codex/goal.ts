// Codex keeps a thread's goal in a database of its own, which only it may write.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Goal } from '../../model/turn.js';
import { asLines, parseRecord } from '../records.js';

const PATIENCE_MS = 15_000;

/** Gives whether Codex took it. */
export async function setGoal(threadId: string, { objective, isActive }: Goal): Promise<boolean> {
  const server = spawn('codex', ['app-server'], { stdio: ['pipe', 'pipe', 'ignore'], timeout: PATIENCE_MS });
  // Where Codex is not installed, the output just ends.
  for (const source of [server, server.stdin]) source.on('error', () => undefined);
  const hello = { clientInfo: { name: 'quicksave', version: '1' }, capabilities: { experimentalApi: true } };
  const requests = [
    { id: 1, method: 'initialize', params: hello },
    { id: 2, method: 'thread/goal/set', params: { threadId, objective, status: isActive ? 'active' : 'paused' } },
  ];
  for (const line of asLines(requests)) server.stdin.write(line);
  try {
    for await (const line of createInterface({ input: server.stdout })) {
      const answer = parseRecord(Buffer.from(line));
      if (answer?.id === 2) return 'result' in answer;
    }
    return false;
  } finally {
    server.stdin.end();
  }
}
