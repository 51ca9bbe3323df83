// Most of a short command's time goes on starting Node and loading code, so a test file's commands share one process.
import { execFileSync, spawn } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { receive, send } from './messages.cjs';
import { IS_THOROUGH } from './thorough.mjs';

const RUNNER = fileURLToPath(new URL('./warm-cli.cjs', import.meta.url));
/** These take signals, hand on their standard streams, or record their process id as the holder of something. */
const OWN_PROCESS = /^(-|(mcp|once|queue|relay)\b|run (start|evaluate)\b)| (-|--launch|--setup) /;
/** Node and the system read these as a process starts. */
const READ_AT_START = /^(NODE_|UV_|LD_|LC_|LANG|TZ$)/;

/** Each command's code runs once or twice, so it is worth keeping, but not optimising. */
const FLAGS = ['--expose-gc', '--single-threaded-gc', '--no-opt', '--no-flush-bytecode', '--min-semi-space-size=16'];

let runner = null;

/** Node has no call that makes a blocking pipe, so this opens both ends of a named one. */
function pipe() {
  const folder = mkdtempSync(join(tmpdir(), 'quicksave-pipe-'));
  const path = join(folder, 'pipe');
  execFileSync('mkfifo', [path]);
  // Opening one end waits for the other, unless both are open already.
  const [both, read, write] = ['r+', 'r', 'w'].map((flags) => openSync(path, flags));
  closeSync(both);
  rmSync(folder, { recursive: true });
  return { read, write };
}

/** It ends when this process does, which closes its requests. */
function start(cli) {
  const [requests, replies] = [pipe(), pipe()];
  const stdio = ['ignore', 'ignore', 'ignore', requests.read, replies.write];
  spawn(process.execPath, [...FLAGS, RUNNER, cli], { env: {}, stdio }).unref();
  for (const fd of [requests.read, replies.write]) closeSync(fd);
  return { requests: requests.write, replies: replies.read };
}

export function canRunWarm(args, env) {
  return (
    !IS_THOROUGH && !OWN_PROCESS.test(args.join(' ')) && !Object.keys(env).some((name) => READ_AT_START.test(name))
  );
}

export function runWarm(cli, args, { cwd, env, stdin = '' }) {
  runner ??= start(cli);
  send(runner.requests, { args: args.map(String), cwd, env, stdin, umask: process.umask() });
  const { isLast, ...result } = receive(runner.replies) ?? { isLast: true, code: null, stdout: '', stderr: 'Killed.' };
  if (isLast) {
    for (const fd of Object.values(runner)) closeSync(fd);
    runner = null;
  }
  return result;
}
