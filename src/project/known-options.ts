// Without types, a misspelt `dryRun`, `paths` or `scope` would be passed over, and the call would do more than was meant.
import { badArgument } from '../model/errors.js';
import type { SaveOptions } from '../saves/capture.js';
import type { CallOptions } from '../store/call.js';
import type { ExportOptions } from './export.js';
import type { GcOptions } from './gc.js';
import type { LoadOptions } from './load.js';
import type { AddOptions } from './memory/api.js';
import type { PlanApplyOptions } from './plan/apply.js';
import type { PlanImportOptions } from './plan/import.js';
import type { PushOptions, RemoteAddOptions } from './remotes/api.js';
import type { QueueAddOptions, RunInitOptions, RunStartOptions } from './runs/api.js';

/** The type makes sure that every option is listed. */
const namesOf = <Options>(names: Record<keyof Options, 0>): string[] => Object.keys(names);

const OF_CALLS = { signal: 0, onProgress: 0 } as const;
const OF_TRAVEL = {
  save: 0,
  full: 0,
  layers: 0,
  include: 0,
  includeCommits: 0,
  notSecret: 0,
  userMemory: 0,
  ...OF_CALLS,
} as const;
const OF_SESSIONS = { agent: 0, convert: 0, budgetTokens: 0, fresh: 0 } as const;
const OF_UNDO = { dryRun: 0, replace: 0, ...OF_CALLS } as const;
const OF_REMOTES = { recipients: 0, authority: 0, autoPush: 0 } as const;
const OF_LIMITS = {
  timeBoxMs: 0,
  budgetUsd: 0,
  budgetTokens: 0,
  price: 0,
  allowWrites: 0,
  write: 0,
  allowNetwork: 0,
  watchdogMs: 0,
  retryWaitMs: 0,
  maxReworks: 0,
} as const;
const LISTS = [
  'paths',
  'layers',
  'include',
  'notSecret',
  'recipients',
  'files',
  'drop',
  'fallback',
  'write',
  'items',
  'verify',
  'effects',
];

const KNOWN = {
  save: namesOf<SaveOptions & CallOptions>({ slot: 0, message: 0, session: 0, ...OF_CALLS }),
  load: namesOf<LoadOptions & CallOptions>({
    only: 0,
    paths: 0,
    keepHead: 0,
    asSent: 0,
    merge: 0,
    worktree: 0,
    ...OF_SESSIONS,
    ...OF_UNDO,
  }),
  undo: Object.keys(OF_UNDO),
  gc: namesOf<GcOptions & CallOptions>({ maxBytes: 0, dryRun: 0, ...OF_CALLS }),
  export: namesOf<ExportOptions & CallOptions>({ output: 0, recipients: 0, passphrase: 0, dryRun: 0, ...OF_TRAVEL }),
  push: namesOf<PushOptions & CallOptions>({ remote: 0, resend: 0, ...OF_TRAVEL }),
  pull: ['remote', ...Object.keys(OF_CALLS)],
  'memory.add': namesOf<AddOptions>({ title: 0, type: 0, scope: 0, files: 0, expires: 0, supersedes: 0, via: 0 }),
  uninstall: ['purge'],
  'remotes.add': namesOf<RemoteAddOptions>({ encrypt: 0, ...OF_REMOTES }),
  'remotes.set': ['url', ...Object.keys(OF_REMOTES)],
  'remotes.prune': ['drop'],
  'queue.add': namesOf<QueueAddOptions>({ run: 0, key: 0, priority: 0, maxAttempts: 0 }),
  'runs.init': namesOf<RunInitOptions>({
    title: 0,
    objective: 0,
    items: 0,
    list: 0,
    verify: 0,
    effects: 0,
    owner: 0,
    mode: 0,
    runId: 0,
    force: 0,
  }),
  'runs.start': namesOf<RunStartOptions>({
    agent: 0,
    fallback: 0,
    evaluator: 0,
    model: 0,
    onEnd: 0,
    confirm: 0,
    ifInterrupted: 0,
    takeOver: 0,
    signal: 0,
    onEvent: 0,
    ...OF_LIMITS,
  }),
  'plan.apply': namesOf<PlanApplyOptions>({ agent: 0, setup: 0, dryRun: 0, confirm: 0 }),
  'plan.import': namesOf<PlanImportOptions>({ file: 0, dryRun: 0 }),
};

/** Gives the options back, unless the method does not know one of them. */
export function known<Options extends object>(method: keyof typeof KNOWN, options: Options): Options {
  const hint = `Nothing was changed. Its options are ${KNOWN[method].join(', ')}.`;
  if (typeof options !== 'object' || options === null)
    throw badArgument(`\`${method}\` takes its options as an object.`, hint);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!KNOWN[method].includes(name)) throw badArgument(`\`${method}\` has no option "${name}".`, hint);
    if (LISTS.includes(name) && !Array.isArray(value))
      throw badArgument(`The option "${name}" of \`${method}\` is a list.`, 'Nothing was changed. Put it in [ ].');
  }
  return options;
}
