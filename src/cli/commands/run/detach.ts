// `run start --detach`: the same command again, in a session of its own, with its output in the run's folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, fstatSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { shellCommand } from '../../../model/text.js';
import type { RunStartOptions } from '../../../project/runs/api.js';
import { invocationOf, perform } from '../../command.js';
import { Terminal } from '../../terminal.js';

const DETACHED = 'QUICKSAVE_DETACHED';
const LOG = 'run.log';

type Ask = NonNullable<RunStartOptions['confirm']>;

/** For the process that was detached: how it reaches the one that started it, which waits until a sitting has begun. */
export function starter(): { confirm?: Ask; letGo(): void } | null {
  const mode = process.env[DETACHED];
  if (mode === undefined || !process.send) return null;
  delete process.env[DETACHED];
  const confirm: Ask = async (question) => {
    process.send?.({ question });
    return (await once(process, 'message'))[0] === true;
  };
  return {
    confirm: mode === 'asks' ? confirm : undefined,
    letGo: () => void (process.connected && process.send?.({})),
  };
}

export async function detach(command: Command, dir: string, confirm: Ask | undefined): Promise<void> {
  await perform(
    command,
    async (project) => {
      const { folder } = await project.runs.status(dir);
      const log = join(project.root, folder, LOG);
      const fd = openSync(log, 'a');
      const from = fstatSync(fd).size;
      const child = spawn(
        process.execPath,
        process.argv.slice(1).filter((word) => word !== '--json'),
        {
          env: { ...process.env, [DETACHED]: confirm ? 'asks' : '' },
          stdio: ['ignore', fd, fd, 'ipc'],
          detached: true,
        },
      );
      closeSync(fd);
      const code = await new Promise<number | null>((resolve, reject) => {
        child.on('error', reject).on('exit', (exitCode) => resolve(exitCode ?? 1));
        child.on('message', async ({ question }: { question?: string }) =>
          question === undefined ? resolve(null) : child.send((await confirm?.(question)) ?? false),
        );
      });
      if (child.connected) child.disconnect();
      child.unref();
      const out = new Terminal(code || invocationOf(command).json ? process.stderr : process.stdout);
      for (const line of readFileSync(log).subarray(from).toString().trimEnd().split('\n')) out.line(line);
      process.exitCode = code ?? 0;
      return { ...(await project.runs.status(dir)), pid: code === null ? child.pid : null, log };
    },
    (out, { pid, log }) => {
      const run = (verb: string): string => `\`${shellCommand('quicksave', 'run', verb, dir)}\``;
      if (pid) out.line(`It goes on in the background, and writes to ${log}. Use ${run('status')} and ${run('stop')}.`);
    },
  );
}
