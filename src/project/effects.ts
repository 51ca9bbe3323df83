import { join } from 'node:path';
import type { Claim } from '../effects/claims.js';
import { intentOfKey, requireKey } from '../effects/keys.js';
import { ALLOW_HINT } from '../effects/ledger.js';
import type { Action, OnceOptions, OnceResult, RunCommand } from '../effects/once.js';
import type { OnceFunction, OnceFunctionOptions } from '../effects/once-function.js';
import type { SharedKey } from '../effects/shared-key.js';
import { entriesWhere } from '../effects/tables.js';
import type { Effect } from '../model/effect.js';
import { QuicksaveError } from '../model/errors.js';
import type { AsJson } from '../model/json.js';
import { refusalInRun } from '../model/run.js';
import { withDraft } from '../store/store-draft.js';
import { authorityIn } from '../sync/tables.js';
import { storeFolder } from './location.js';
import type { ProjectSite } from './project-site.js';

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

/** The action runs outside the project's queue of calls, so that it can make calls of its own. */
async function actOnce(site: ProjectSite, key: string, action: Action, options: OnceOptions): Promise<OnceResult> {
  const { runOnce } = await import('../effects/once.js');
  const refusal = refusalInRun(['once']);
  if (refusal) throw new QuicksaveError('not-allowed', refusal, "Only the contract's `allowed_effects` can allow it.");
  const act = (shared: SharedKey | null): Promise<OnceResult> => {
    const lockFolder = join(storeFolder(site.root), 'live', 'once');
    const onUntold = (error: unknown): void => noteUntold(site, error);
    return withDraft(site.store(), (draft) =>
      runOnce(key, action, { ledger: site.ledger(), draft, lockFolder, shared, onUntold }, options),
    );
  };
  return site.keptOpen(async () => {
    await site.run('record', async () => undefined);
    return withKey(site, { intent: intentOfKey(key), willAct: true }, act);
  });
}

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
  return actOnce(site, key, commandAction(argv, elsewhere ?? here), options);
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
        withKey(site, { intent: intentOfKey(key), willAct: true }, (shared) =>
          claim(site.ledger(), key, description, shared),
        ),
      );
    },
    report: (key, state, result) =>
      settling(async () => (await import('../effects/claims.js')).report(site.ledger(), key, state, result ?? null)),
    runOnce: (key, argv, options = {}) => runOnceOn(site, key, argv, options),
  };
}
