import { below, isWithin } from '../model/paths.js';
import { RUN_VARIABLES, type RunFailure } from '../model/run.js';
import { wordsOf } from '../model/text.js';
import { sha256 } from '../store/blocks.js';
import type { RunFolder } from './folder/run-folder.js';
import type { Queue } from './queue/queue.js';
import { folderOfRun } from './records/identity.js';
import type { RunRecords } from './records/records.js';
import type { Workplace } from './workplace.js';

export const SUPERVISOR = 'supervisor';
/** In a run's folder, these tell of the work and are no part of it. */
const BOOKKEEPING =
  /^(progress\.md|state\.json|[^/]+\.log|evaluator\.md|artifacts\/(reviews\/.*|report\.html)|.*\.quicksave-partial)$/;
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

  constructor(
    readonly folder: RunFolder,
    readonly queue: Queue,
    readonly records: RunRecords,
    readonly workplace: Workplace,
    readonly tell: (event: RunEvent) => void,
  ) {
    this.path = folderOfRun(records.run);
    this.place = this.path || '.';
  }

  log(kind: string, text: string): void {
    const summary = wordsOf(text, MAX_MESSAGE_LENGTH);
    this.folder.trace({ kind, actor: SUPERVISOR, summary });
    this.tell({ kind, text: summary });
  }

  noteFailure({
    kind,
    agent = null,
    item = null,
    message,
  }: Pick<RunFailure, 'kind' | 'message'> & Partial<RunFailure>): void {
    const at = new Date().toISOString();
    this.records.add('failure', { at, kind, agent, item, message: wordsOf(message, MAX_MESSAGE_LENGTH) });
    this.log('failure', `${[kind, item].filter(Boolean).join(', ')}: ${message}`);
  }

  holds(path: string): boolean {
    return isWithin(this.path, path);
  }

  readonly isBookkeeping = (path: string): boolean => this.holds(path) && BOOKKEEPING.test(below(this.path, path));

  /** Changes with what the run is held to, and not with a tick in a box or a note. */
  terms(): string {
    const { objective, stopCondition, assertions, verify, allowedEffects } = this.folder.contract();
    return sha256([
      JSON.stringify([objective, stopCondition, assertions, verify, allowedEffects, this.folder.rubric()]),
    ]);
  }

  variables(role: 'doer' | 'evaluator', allowedEffects: readonly string[]): Record<string, string> {
    return {
      [RUN_VARIABLES.folder]: this.path,
      [RUN_VARIABLES.effects]: allowedEffects.join(),
      [RUN_VARIABLES.role]: role,
    };
  }
}
