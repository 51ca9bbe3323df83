// Hooks read this for the brief, so it leaves out the JSON editor and YAML.
import { posix } from 'node:path';
import type { ActiveRun } from '../../model/brief.js';
import { joinPath } from '../../model/paths.js';
import { entriesIn, LOAD_KIND, saysCompleted, TRACE } from '../../model/trace.js';
import { decode } from '../../store/decode.js';
import { objectiveIn, stopConditionIn, titleIn } from './contract.js';
import { Markdown } from './markdown.js';
import { withoutPlaceholders } from './placeholders.js';

export type ReadFile = (path: string) => Buffer | null;

/** The run that is `named`, or else the most recently traced of `runs` that is not completed. Paths are the project's. */
export function activeRun(runs: readonly string[], named: string | undefined, read: ReadFile): ActiveRun | null {
  const textOf = (run: string, name: string): string => decode(read(joinPath(run, name)) ?? Buffer.alloc(0));
  // A load adds an entry to every run, so it tells none from another.
  const tracedAt = (run: string): number =>
    Date.parse(entriesIn(textOf(run, TRACE)).findLast(({ kind }) => kind !== LOAD_KIND)?.at ?? '') || 0;
  const hasContract = (run: string): boolean => read(joinPath(run, 'contract.md')) !== null;
  const [path] =
    named !== undefined && hasContract(named)
      ? [named]
      : runs
          .filter((run) => !saysCompleted(textOf(run, 'state.json')) && hasContract(run))
          .map((run) => [run, tracedAt(run)] as const)
          .sort(([, a], [, b]) => b - a)
          .map(([run]) => run);
  if (path === undefined) return null;
  const contract = new Markdown(textOf(path, 'contract.md'));
  return {
    path,
    title: titleIn(contract) ?? posix.basename(path),
    objective: objectiveIn(contract),
    stopCondition: stopConditionIn(contract),
    currentStep: withoutPlaceholders(new Markdown(textOf(path, 'progress.md')).section('Current Step')),
  };
}
