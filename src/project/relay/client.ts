// The library as a sandboxed command has it: each call is sent to the relay, which decides whether to serve it.
import { randomUUID } from 'node:crypto';
import { accessSync, constants, existsSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOOK_DIALECTS } from '../../agents/hook-registry.js';
import { type Fields, fieldsOf, listOf } from '../../agents/records.js';
import { peek } from '../../agents/session-files.js';
import type { OnceOptions } from '../../effects/once.js';
import { type OnOutput, runCommand } from '../../effects/run-command.js';
import { type ErrorCode, messageOf, QuicksaveError, systemCode } from '../../model/errors.js';
import { gitFoldersAt } from '../../workspace/git/folders.js';
import { type Location, locate, storeFolder } from '../location.js';
import type { Project } from '../project.js';
import type { OpenOptions } from '../project-site.js';
import { Mailbox, outputIn, outputMessage, POLL_MS, POLLS_A_SIGN, repliesPath } from './mailbox.js';
import { sandboxed } from './refusal.js';

const PATIENCE_POLLS = 60_000 / POLL_MS;

interface Caller extends Location, OpenOptions {
  callId: string;
}

function isReadOnly(root: string): boolean {
  const place = [storeFolder(root), gitFoldersAt(root)?.commonFolder ?? root].find(existsSync) ?? root;
  try {
    accessSync(place, constants.W_OK);
    return false;
  } catch {
    return true;
  }
}

function connect(replies: string): Mailbox {
  if (!existsSync(replies))
    throw sandboxed(
      "no hook has opened a way out for this call. Quicksave's hooks must be trusted, and the command line itself must name `quicksave`",
    );
  const requests = String(peek(replies, (first) => first.requests, 1));
  try {
    return new Mailbox(openSync(replies, 'r'), openSync(requests, constants.O_WRONLY | constants.O_APPEND));
  } catch (error) {
    throw sandboxed(`so is the temporary folder, through which it would be reached (${systemCode(error)})`);
  }
}

/** The command of a `once` runs here, inside the sandbox. The relay only keeps the record. */
function runHere(
  [, argv, options]: unknown[],
  folder: string,
  variables: NodeJS.ProcessEnv,
  send: (message: Fields) => void,
): Promise<void> {
  const onOutput: OnOutput = (stream, bytes) => {
    send(outputMessage(stream, bytes));
    return (options as OnceOptions | undefined)?.onOutput?.(stream, bytes);
  };
  return runCommand(listOf(argv).map(String), folder, onOutput, variables).then(
    (exitCode) => send({ exitCode }),
    (error: unknown) => send({ failure: messageOf(error) }),
  );
}

async function ask({ root, currentFolder: folder, callId, onNotice }: Caller, operation: string, args: unknown[]) {
  const [id, replies] = [randomUUID(), repliesPath(root, callId)];
  const mailbox = connect(replies);
  const send = (message: Fields): void => mailbox.send({ id, ...message });
  send({ operation, folder, args });
  const signs = setInterval(() => send({}), POLL_MS * POLLS_A_SIGN).unref();
  try {
    for (let silentPolls = 0, isThere = true; isThere && silentPolls < PATIENCE_POLLS; silentPolls++) {
      await sleep(POLL_MS);
      // Asked first, so that the relay's last words are read.
      isThere = existsSync(replies);
      for (const message of mailbox.receive()) {
        if (message.id !== id) continue;
        silentPolls = 0;
        const [output, { code, message: cause, hint, paths }] = [outputIn(message), fieldsOf(message.error)];
        if ('result' in message) return message.result;
        if (code) throw new QuicksaveError(code as ErrorCode, String(cause), String(hint), listOf(paths).map(String));
        if (output) await (args[2] as OnceOptions | undefined)?.onOutput?.(...output);
        if (message.notice) onNotice?.(String(message.notice));
        if (message.run) await runHere(args, folder, message.run as NodeJS.ProcessEnv, send);
      }
    }
    throw sandboxed('its helper outside has stopped answering, so the outcome was not recorded');
  } finally {
    clearInterval(signs);
  }
}

function standIn(caller: Caller, path: string[]): unknown {
  const own: Fields = path.length === 0 ? { root: caller.root, close: () => undefined } : {};
  return new Proxy(() => undefined, {
    // It must not pass for a promise.
    get: (_target, name: string) => (name === 'then' ? undefined : (own[name] ?? standIn(caller, [...path, name]))),
    apply: (_target, _this, args: unknown[]) => ask(caller, path.join('.'), args),
  });
}

/** Null unless this process is in an agent's sandbox, and cannot write the project's store. */
export function openFromSandbox(folder: string, options: OpenOptions): Project | null {
  const callId = HOOK_DIALECTS.map(({ sandbox }) => sandbox?.callId()).find(Boolean);
  const location = callId && locate(folder, false);
  return location && isReadOnly(location.root) ? (standIn({ ...options, ...location, callId }, []) as Project) : null;
}
