import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { AskPassphrase } from '../keys/passphrase.js';
import type { ErrorKind } from '../model/errors.js';
import { openAsFound, type Project } from '../project/project.js';
import { openFromSandbox } from '../project/relay/client.js';
import { limitsFromEnvironment } from '../project/settings.js';
import { ProgressBar } from './progress.js';
import { canAsk, Terminal } from './terminal.js';

export const EXIT_CODES: Record<ErrorKind, number> = { failed: 1, usage: 2, refused: 3, damaged: 4 };

export function withCommonOptions(command: Command): Command {
  return command.option('-C <dir>', 'run as if started in this folder').option('--json', 'print one JSON value');
}

/** For a library call, which knows nothing of the options that every command has. */
export function ownFlags<Flags extends object>(flags: Flags): Flags {
  return { ...flags, C: undefined, json: undefined };
}

export function addCommand(parent: Command, usage: string, description: string): Command {
  return withCommonOptions(parent.command(usage).description(description));
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export interface Invocation {
  folder: string;
  json: boolean;
}

export function invocationOf(command: Command): Invocation {
  const { C: folder = '.', json = false } = command.optsWithGlobals<{ C?: string; json?: boolean }>();
  return { folder: resolve(folder), json };
}

let hasPrintedJson = false;

/** Standard output gets one JSON value, however the command ends. */
export function printJson(value: unknown): void {
  if (!hasPrintedJson) process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
  hasPrintedJson = true;
}

/** Runs one library call on the project, and prints its result as JSON or for people. Only a call that needs the store leaves a sandbox. */
export async function perform<Result>(
  command: Command,
  call: (project: Project) => Promise<Result>,
  print: (out: Terminal, result: Result) => void,
  { needsStore = true } = {},
): Promise<Result> {
  const { folder, json } = invocationOf(command);
  const bar = new ProgressBar(process.stderr);
  const onNotice = (text: string): void => {
    bar.clear();
    new Terminal(process.stderr).warnings([text]);
  };
  const askPassphrase: AskPassphrase = async (request) => {
    bar.clear();
    return canAsk() ? (await import('./ask-passphrase.js')).askOnTerminal(request) : null;
  };
  const options = { onProgress: bar.update, onNotice, askPassphrase, limits: limitsFromEnvironment() };
  const project = (needsStore ? openFromSandbox(folder, options) : null) ?? (await openAsFound(folder, options));
  try {
    const result = await call(project);
    bar.clear();
    if (json) printJson(result);
    else print(new Terminal(process.stdout), result);
    return result;
  } finally {
    bar.clear();
    project.close();
  }
}
