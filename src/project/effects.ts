import { join } from 'node:path';
import type { Claim } from '../effects/claims.js';
import { intentOfKey, requireKey } from '../effects/keys.js';
import { ALLOW_HINT } from '../effects/ledger.js';
import type { Action, OnceOptions, OnceResult, RunCommand } from '../effects/once.js';
import type { OnceFunction, OnceFunctionOptions } from '../effects/once-function.js';
import type { SharedKey } from '../effects/shared-key.js';
import { type Entry, entriesWhere } from '../effects/tables.js';
import { type Effect, HELD_BACK } from '../model/effect.js';
import { QuicksaveError } from '../model/errors.js';
import type { AsJson } from '../model/json.js';
import { refusalInRun } from '../model/run.js';
import { limiter } from '../store/crowds.js';
import { withDraft } from '../store/store-draft.js';
import { authorityIn } from '../sync/tables.js';
import { storeFolder } from './location.js';
import type { ProjectSite } from './project-site.js';
import {
  isUnattended,
  type Listener,
  untold,
  untoldNotice,
  untoldRefusal,
  whyUntold,
} from './remotes/bulletins/due.js';
import { startAutoPush } from './remotes/start-auto-push.js';

/** The ledger of what was done to the outside world. An effect is named by its id, or the start of it. */
export interface Effects {
  /** Newest first. */
  list(): Promise<Effect[]>;
  /** Says how an effect in doubt came out. */
  resolve(id: string, state: 'done' | 'failed'): Promise<Effect>;
  /** Lets it be repeated without a question. */
  allow(id: string): Promise<Effect>;
  /** Takes a key for an action that the caller then carries out, unless it has been taken. It is in doubt until reported. */
  claim(key: string, description?: string): Promise<Claim>;
  /** Says how a claimed action came out. `failed` frees the key. */
  report(key: string, state: 'done' | 'failed', result?: string): Promise<Effect>;
  /** Runs a program at most once for a key, across processes. A repeat gets the first run's output and exit code. */
  runOnce(key: string, argv: readonly string[], options?: OnceOptions): Promise<OnceResult>;
}

/** `use` gets null where the project has no authority. */
async function withKey<Result>(
  site: ProjectSite,
  about: { intent: string; willAct: boolean },
  use: (shared: SharedKey | null) => Promise<Result>,
): Promise<Result> {
  const authority = authorityIn(site.store());
  return authority ? (await import('./remotes/authority.js')).withSharedKey(site, authority, about, use) : use(null);
}

/** The ledger has the outcome by now, and other machines hold back until they hear of it, so a failure here loses nothing. */
function noteUntold(site: ProjectSite, error: unknown): void {
  if (!(error instanceof QuicksaveError)) throw error;
  site.onNotice(
    `The authority has not been told of this, and will be when the key is next used here. ${error.message}`,
  );
}

/** Gives the remotes that have not heard of the ledger as it is now. The automatic push goes on trying those. */
export async function tellRemotes(site: ProjectSite): Promise<Listener[]> {
  const change = site.ledger().lastChange();
  if (untold(site, change).length === 0) return [];
  await (await import('./remotes/bulletins/send.js')).sendBulletins(site);
  const remotes = untold(site, change);
  if (remotes.length > 0) startAutoPush(site);
  return remotes;
}

async function keepJournal(site: ProjectSite, { id }: Effect): Promise<void> {
  if (isUnattended()) await (await import('./runs/journal.js')).keepJournal(site, id);
}

async function tellOutcome(site: ProjectSite, effect: Effect): Promise<void> {
  await keepJournal(site, effect);
  const remotes = await tellRemotes(site);
  if (remotes.length > 0) site.onNotice(`How this effect came out is recorded only here so far. ${whyUntold(remotes)}`);
}

async function announce(site: ProjectSite, entry: Entry): Promise<() => Promise<void>> {
  const remotes = await tellRemotes(site);
  if (remotes.length === 0) {
    await keepJournal(site, entry);
    return () => tellOutcome(site, entry);
  }
  if (isUnattended()) {
    site.ledger().end(entry, { state: 'failed', result: HELD_BACK, ran: false });
    throw new QuicksaveError(
      'unreachable',
      untoldRefusal(whyUntold(remotes)),
      'The key is still free. Try again in a minute.',
    );
  }
  site.onNotice(untoldNotice(remotes));
  return async () => startAutoPush(site);
}

/** The action runs outside the project's queue of calls, so that it can make calls of its own. */
async function actOnce(site: ProjectSite, key: string, action: Action, options: OnceOptions): Promise<OnceResult> {
  const { runOnce } = await import('../effects/once.js');
  const refusal = refusalInRun(['once']);
  if (refusal) throw new QuicksaveError('not-allowed', refusal, "Only the contract's `allowed_effects` can allow it.");
  const act = (shared: SharedKey | null): Promise<OnceResult> => {
    const lockFolder = join(storeFolder(site.root), 'live', 'once');
    const onUntold = (error: unknown): void => noteUntold(site, error);
    return withDraft(site.store(), (draft) =>
      runOnce(
        key,
        action,
        { ledger: site.ledger(), draft, lockFolder, shared, onUntold, announce: (entry) => announce(site, entry) },
        options,
      ),
    );
  };
  return site.keptOpen(async () => {
    await site.run('record', async () => undefined);
    return withKey(site, { intent: intentOfKey(key), willAct: true }, act);
  });
}

/** Each command takes two file handles. */
const inTurn = limiter(128);

/** `elsewhere` runs the command, where this process is not to. */
export async function runOnceOn(
  site: ProjectSite,
  key: string,
  argv: readonly string[],
  options: OnceOptions,
  elsewhere?: RunCommand,
): Promise<OnceResult> {
  const { commandAction, requireOnceArguments } = await import('../effects/once.js');
  const { runCommand } = await import('../effects/run-command.js');
  requireOnceArguments(key, argv);
  const here: RunCommand = (onOutput, variables) => runCommand(argv, site.currentFolder, onOutput, variables);
  return site.keptOpen(() => inTurn(() => actOnce(site, key, commandAction(argv, elsewhere ?? here), options)));
}

export async function callOnceOn<Result>(
  site: ProjectSite,
  key: string,
  act: OnceFunction<Result>,
  options: OnceFunctionOptions,
): Promise<AsJson<Result>> {
  requireKey(key);
  if (typeof act !== 'function') {
    const hint = "Pass the function, and not a call of it: once('invoice-42', () => send()).";
    throw new QuicksaveError('bad-argument', '`once` needs a function.', hint);
  }
  const { description = key, isHarmless = () => false } = options;
  if (typeof description !== 'string' || typeof isHarmless !== 'function')
    throw new QuicksaveError('bad-argument', '`description` is text, and `isHarmless` a function.', 'Nothing was run.');
  const { onceFunction } = await import('../effects/once-function.js');
  return onceFunction(key, act, { description, isHarmless }, (action, listening) =>
    actOnce(site, key, action, listening),
  );
}

export function effectsOf(site: ProjectSite): Effects {
  const settling = (change: () => Effect | Promise<Effect>): Promise<Effect> =>
    site.run('read', async () => {
      const effect = await change();
      for (const { intent } of entriesWhere(site.store(), 'id = ? AND key IS NOT NULL', effect.id))
        await withKey(site, { intent, willAct: false }, async (shared) => shared?.settle()).catch((error: unknown) =>
          noteUntold(site, error),
        );
      await tellOutcome(site, effect);
      const [{ state } = effect] = entriesWhere(site.store(), 'id = ?', effect.id);
      if (effect.state === 'in-doubt' || state === effect.state) return effect;
      const message = `Another machine has recorded this effect as ${state}, and that stands.`;
      throw new QuicksaveError('key-conflict', message, ALLOW_HINT);
    });
  return {
    list: () => site.run('read', async () => site.ledger().list()),
    resolve: (id, state) => settling(() => site.ledger().resolve(id, state)),
    allow: (id) => settling(() => site.ledger().allow(id)),
    async claim(key, description = '') {
      requireKey(key);
      const { claim } = await import('../effects/claims.js');
      return site.run('record', () =>
        withKey(site, { intent: intentOfKey(key), willAct: true }, async (shared) => {
          const result = await claim(site.ledger(), key, description, shared);
          for (const entry of result.claimed ? entriesWhere(site.store(), 'id = ?', result.effect.id) : [])
            await announce(site, entry).catch(async (error: unknown) => {
              await shared?.settle().catch((untoldError: unknown) => noteUntold(site, untoldError));
              throw error;
            });
          return result;
        }),
      );
    },
    report: (key, state, result) =>
      settling(async () => (await import('../effects/claims.js')).report(site.ledger(), key, state, result ?? null)),
    runOnce: (key, argv, options = {}) => runOnceOn(site, key, argv, options),
  };
}
