import { below, isWithin } from '../model/paths.js';
import { RUN_VARIABLES, type RunFailure, type Sitting } from '../model/run.js';
import { withoutSecrets } from '../model/secrets.js';
import { wordsOf } from '../model/text.js';
import { sha256 } from '../store/blocks.js';
import { RUN_FILES, unlessBroken } from './folder/files.js';
import type { RunFolder } from './folder/run-folder.js';
import { Journal } from './journal.js';
import type { Queue } from './queue/queue.js';
import { folderOfRun } from './records/identity.js';
import type { RunRecords } from './records/records.js';
import type { Workplace } from './workplace.js';

export const SUPERVISOR = 'supervisor';
/** In a run's folder, these tell of the work and are no part of it. */
const BOOKKEEPING =
  /^(progress\.md|state\.json|[^/]+\.log|evaluator\.md|effects\.jsonl|artifacts\/(reviews\/.*|report\.html)|.*\.quicksave-partial)$/;
const MADE_BY_US = /^artifacts\/(replies\/.*|\.gitkeep)$/;
const MAX_MESSAGE_LENGTH = 1000;

export function hasBeenStarted(folder: RunFolder): boolean {
  return folder.entries().some(({ kind, actor }) => kind === 'start' && actor === SUPERVISOR);
}

export interface RunEvent {
  /** As in the trace, or `limits` for a line of the limits. */
  kind: string;
  text: string;
}

/** A run's folder, with its queue, its records and its project. */
export class Run {
  /** From the top of the project. */
  readonly path: string;
  /** The same for a message, in which it may not be empty. */
  readonly place: string;
  readonly journal: Journal;

  constructor(
    readonly folder: RunFolder,
    readonly queue: Queue,
    readonly records: RunRecords,
    readonly workplace: Workplace,
    readonly tell: (event: RunEvent) => void,
  ) {
    this.path = folderOfRun(records.run);
    this.place = this.path || '.';
    this.journal = new Journal(folder.path, workplace.ledger);
  }

  /** The folder may be committed, so whatever quotes an agent or a command goes through this. */
  redact(text: string): string {
    return withoutSecrets(text, this.workplace.secrets());
  }

  write(name: string, text: string): void {
    this.folder.write(name, this.redact(text));
  }

  log(kind: string, text: string): void {
    const summary = wordsOf(this.redact(text), MAX_MESSAGE_LENGTH);
    this.folder.trace({ kind, actor: SUPERVISOR, summary });
    this.tell({ kind, text: summary });
  }

  noteFailure({
    kind,
    agent = null,
    item = null,
    message,
    path,
  }: Pick<RunFailure, 'kind' | 'message'> & Partial<RunFailure>): void {
    const at = new Date().toISOString();
    const shown = wordsOf(this.redact(message), MAX_MESSAGE_LENGTH);
    this.records.add('failure', { at, kind, agent, item, message: shown, ...(path && { path: this.redact(path) }) });
    this.log('failure', `${[kind, item].filter(Boolean).join(', ')}: ${message}`);
  }

  holds(path: string): boolean {
    return isWithin(this.path, path);
  }

  readonly isBookkeeping = (path: string): boolean => this.holds(path) && BOOKKEEPING.test(below(this.path, path));

  /** Whether it is part of the folder's format, and so no result of an item. */
  isOwnFile(path: string): boolean {
    const name = this.holds(path) ? below(this.path, path) : '';
    return this.isBookkeeping(path) || RUN_FILES.some((one) => one === name) || MADE_BY_US.test(name);
  }

  mayWrite({ allowsWrites, write = [] }: Sitting, path: string): boolean {
    return allowsWrites || [this.path, ...write].some((folder) => isWithin(folder, path));
  }

  /** The work is what its agents could write, or all of the project if it was done by hand. A commit is no change to it. */
  async workChangedSince(save: string): Promise<string[] | null> {
    const sittings = this.records.all('sitting');
    const isWork = (path: string): boolean => sittings.length === 0 || sittings.some((one) => this.mayWrite(one, path));
    const changed = await this.workplace.changesSince(save);
    return changed?.filter((path) => path !== 'HEAD' && !this.isBookkeeping(path) && isWork(path)) ?? null;
  }

  /** When its folder was made, in a form that sorts before any time in that second. */
  madeAt(): string {
    return unlessBroken(() => this.folder.entries())?.[0]?.at.replace(/Z$/, '') ?? '';
  }

  /** Changes with what the run is held to, and not with a tick in a box or a note. */
  terms(): string {
    const { objective, stopCondition, assertions, verify, allowedEffects } = this.folder.contract();
    return sha256([
      JSON.stringify([objective, stopCondition, assertions, verify, allowedEffects, this.folder.rubric()]),
    ]);
  }

  /** `item` is null for an evaluator. */
  variables(item: string | null, allowedEffects: readonly string[]): Record<string, string> {
    return {
      [RUN_VARIABLES.folder]: this.path,
      [RUN_VARIABLES.effects]: allowedEffects.join(),
      [RUN_VARIABLES.role]: item === null ? 'evaluator' : 'doer',
      [RUN_VARIABLES.item]: item ?? 'review',
    };
  }
}
