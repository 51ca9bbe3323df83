import { join } from 'node:path';
import type { Effect } from '../model/effect.js';
import { InDoubtError, messageOf, QuicksaveError } from '../model/errors.js';
import { headOf, shellCommand, shortId } from '../model/text.js';
import { sha256 } from '../store/blocks.js';
import { holding, isHolding, stopIfAborted } from '../store/call.js';
import { lockKey } from '../store/key-locks.js';
import { openEmptyStore } from '../store/open-store.js';
import { type StoreDraft, withDraft } from '../store/store-draft.js';
import { intentOfKey, isHiddenRunOf, requireKey, usesOfKey } from './keys.js';
import type { Ledger } from './ledger.js';
import { wasStopped } from './outcome.js';
import type { OnOutput } from './run-command.js';
import type { SharedKey } from './shared-key.js';
import { type Entry, entriesWhere, toEffect } from './tables.js';

export interface OnceOptions {
  /** Receives the command's output, or the copy of it. A promise returned holds up a replay until it settles. */
  onOutput?(stream: 'stdout' | 'stderr', bytes: Buffer): unknown;
}

export interface OnceResult extends Effect {
  exitCode: number;
  /** True if the command had already run, and was not run again. */
  replayed: boolean;
  /** Set where it never ended, and the user has said that it took effect. */
  resolved?: true;
}

export interface OncePlace {
  ledger: Ledger;
  draft: StoreDraft;
  lockFolder: string;
  /** Set where an authority decides the key. */
  shared: SharedKey | null;
  /** Hears why the authority could not be told the outcome. */
  onUntold(error: unknown): void;
  /** Tells the remotes of an action that is about to run, or else ends it and throws. It gives what tells them the outcome. */
  announce(entry: Entry): Promise<() => Promise<void>>;
}

export interface Action extends Pick<Effect, 'command' | 'fingerprint'> {
  /** Gives an exit code. Null says that it had no effect, and an error with the code `not-found` that it never started. */
  execute(onOutput: OnOutput, fence: number | null): Promise<number | null>;
  /** Hears how each attempt at the key ended, where it is not run again. */
  onReplay?(attempts: string[]): void;
}

export type RunCommand = (onOutput: OnOutput, variables: Record<string, string>) => Promise<number>;

export function commandAction(argv: readonly string[], runCommand: RunCommand): Action {
  const execute: Action['execute'] = (onOutput, fence) =>
    runCommand(onOutput, fence === null ? {} : { QUICKSAVE_FENCE: String(fence) });
  return { command: shellCommand(...argv), fingerprint: sha256([JSON.stringify(argv)]).slice(0, 32), execute };
}

const RESULT_BYTES = 4000;

export function requireOnceArguments(key: string, argv: readonly string[]): void {
  const hint = 'For example: quicksave once invoice-42 -- ./send-invoice 42';
  requireKey(key, hint);
  if (!argv[0]) throw new QuicksaveError('bad-argument', 'There is no command to run.', hint);
}

async function replay(entry: Entry, { objects }: StoreDraft, { onOutput }: OnceOptions): Promise<OnceResult> {
  if (entry.state === 'in-doubt') {
    const id = shortId(entry.id);
    throw new InDoubtError(
      toEffect(entry),
      `The action for "${entry.key}" was started at ${entry.startedAt} and cut short, so it may or may not have taken effect. It was not run again.`,
      `Find out, then run \`quicksave effects resolve ${id} done\`, or \`quicksave effects resolve ${id} failed\` to let it run again.`,
    );
  }
  for (const stream of ['stdout', 'stderr'] as const) {
    const object = entry[stream];
    for (const bytes of object === null ? [] : objects.read(object)) await onOutput?.(stream, bytes);
  }
  const ending = entry.exitCode === null ? { exitCode: 0, resolved: true as const } : { exitCode: entry.exitCode };
  return { ...toEffect(entry), ...ending, replayed: true };
}

async function run(
  entry: Entry,
  { execute }: Action,
  { ledger, draft, shared }: OncePlace,
  { onOutput }: OnceOptions,
): Promise<OnceResult> {
  const builders = { stdout: draft.objects.create(), stderr: draft.objects.create() };
  let ending: Buffer = Buffer.alloc(0);
  const exitCode = await execute((stream, bytes) => {
    builders[stream].write(bytes);
    ending = Buffer.concat([ending, bytes]).subarray(-RESULT_BYTES);
    return onOutput?.(stream, bytes);
  }, shared?.fence ?? null).catch((error: unknown) => {
    if (error instanceof QuicksaveError && error.code === 'not-found')
      ledger.end(entry, { state: 'failed', result: messageOf(error), ran: false });
    throw error;
  });

  const [stdout, stderr] = [builders.stdout.finish().object, builders.stderr.finish().object];
  const state = exitCode !== null && wasStopped(exitCode) ? 'in-doubt' : exitCode === 0 ? 'done' : 'failed';
  let settled = entry;
  draft.commit(ledger.store, [stdout, stderr], () => {
    settled = ledger.end(entry, { state, result: ending.toString(), exitCode, stdout, stderr });
  });
  return { ...toEffect(settled), exitCode: exitCode ?? 1, replayed: false };
}

/** Runs an action unless the key has been used. A second process waits for the first, whose lock goes if it dies. */
export async function runOnce(
  key: string,
  action: Action,
  place: OncePlace,
  options: OnceOptions,
): Promise<OnceResult> {
  const { ledger, draft, lockFolder, shared } = place;
  const intent = intentOfKey(key);
  const lockPath = join(lockFolder, intent);
  if (isHolding(lockPath)) {
    const message = `The function for "${key}" calls \`once\` with that same key, and so would wait for itself.`;
    throw new QuicksaveError('key-conflict', message, 'Give the inner call a key of its own.');
  }
  const unlock = await lockKey(lockPath);
  try {
    const { command, fingerprint } = action;
    const prepare = (): Entry => ledger.prepare({ command, kind: 'once', target: key, fingerprint, intent, key });
    let entry: Entry;
    do {
      await shared?.settleWhenStill();
      const used = usesOfKey(ledger.store, key);
      const earlier = used.findLast((one) => one.fingerprint === fingerprint || isHiddenRunOf(one, prepare().command));
      if (earlier) {
        action.onReplay?.(entriesWhere(ledger.store, 'intent = ?', intent).map(({ result }) => result ?? ''));
        return await replay(earlier, draft, options);
      }
      if (used[0]) {
        const message = `The key "${key}" has been used for another command: ${headOf(used[0].command, 200)}`;
        throw new QuicksaveError('key-conflict', message, 'Nothing was run. Give this command a key of its own.');
      }
      stopIfAborted();
      entry = prepare();
    } while (shared && !(await shared.take(entry, { willRun: true })));
    const begun = ledger.add(entry);
    const work = async (): Promise<OnceResult> => {
      const announceEnd = await place.announce(begun);
      // The output leans on nothing in the store, since `gc` may take that while the command runs, and it cannot run again.
      const blank = openEmptyStore([]);
      try {
        return await holding(lockPath, () =>
          withDraft(blank, (own) => run(begun, action, { ...place, draft: own }, options)),
        );
      } finally {
        blank.close();
        await announceEnd();
      }
    };
    return await (shared?.during(work).finally(() => shared.settle().catch(place.onUntold)) ?? work());
  } finally {
    unlock();
  }
}
