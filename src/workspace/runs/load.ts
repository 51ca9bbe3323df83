// No load takes a run's history back: the save's entries join those that are here.
import { appendFileSync } from 'node:fs';
import type { ApplyContext, LoadContext } from '../../model/bucket.js';
import { messageOf, systemCode } from '../../model/errors.js';
import { MAX_RUN_FILE_BYTES } from '../../model/limits.js';
import { covers, joinPath } from '../../model/paths.js';
import type { ObjectId } from '../../model/storage.js';
import { formatBytes, shortId } from '../../model/text.js';
import {
  continuation,
  JOURNAL,
  LOAD_KIND,
  lineFor,
  linesOf,
  saysCompleted,
  startsWithLines,
  TRACE,
} from '../../model/trace.js';
import { decode, isUtf16 } from '../../store/decode.js';
import { Disk } from '../disk.js';
import type { FileStep, RunStep } from '../load/journal.js';
import type { Sides } from '../load/present-disk.js';
import { FileWriter } from '../load/write-files.js';
import { objectOf, type WorkspaceManifest } from '../manifest.js';
import { joinHistories } from './histories.js';
import { isInRuns } from './known.js';

function summaryOf({ saveId, isSafety, foreign, onConflict, paths }: LoadContext<WorkspaceManifest>): string {
  if (isSafety) return `Took back a load, by loading save ${shortId(saveId)}`;
  const what = `${paths.length > 0 ? 'part of ' : ''}save ${shortId(saveId)}${foreign ? ', from a save file' : ''}`;
  return `${onConflict === 'merge' ? 'Merged' : 'Loaded'} ${what}`;
}

/** `chosen` is what the load covers, and `steps` what it does to the other files. */
export async function planRuns(
  { saved, present, exclusionOf }: Sides,
  chosen: ReadonlySet<string>,
  steps: readonly FileStep[],
  context: LoadContext<WorkspaceManifest>,
): Promise<RunStep[]> {
  const isChanged = (run: string): boolean => steps.some(({ path }) => isInRuns([run], path));
  const runs = [...new Set([...(saved.manifest.runs ?? []), ...(present.manifest.runs ?? [])])].filter((run) => {
    const trace = joinPath(run, TRACE);
    return !exclusionOf(trace) && (isChanged(run) || (saved.manifest.scope === 'project' && covers(chosen, trace)));
  });
  const traces = await saved.resolve(runs.flatMap((run) => [joinPath(run, TRACE), joinPath(run, JOURNAL)]));
  const entry = lineFor({ kind: LOAD_KIND, actor: 'quicksave', summary: summaryOf(context) });
  return runs.flatMap((run) =>
    [TRACE, JOURNAL].flatMap((name) => {
      const file = traces.get(joinPath(run, name));
      const step = { run, name, saved: file?.type === 'file' ? file : null, entry, isChanged: isChanged(run) };
      return name === TRACE || step.saved ? [step] : [];
    }),
  );
}

/** Gives why it could not, if so. The file is read only now, since a load that was killed is finished later. */
async function joinTrace(
  { run, name = TRACE, saved, entry, isChanged }: RunStep,
  { root, draft: { objects }, recovering }: ApplyContext,
): Promise<string | null> {
  const [disk, path] = [new Disk(root), joinPath(run, name)];
  const stats = disk.stat(path);
  if (!stats && !saved) return null;
  if (stats ? !stats.isFile() : disk.firstGap(path)?.stats) return 'it is not a plain file in a plain folder';
  if (Math.max(stats?.size ?? 0, saved?.size ?? 0) > MAX_RUN_FILE_BYTES)
    return `it is over the limit of ${formatBytes(MAX_RUN_FILE_BYTES)}`;

  const keep = (blocks: Iterable<Buffer>) => objects.put(blocks, { transient: true });
  const bytesOf = (object: ObjectId | null): Buffer => (object ? objects.readAll(object) : Buffer.alloc(0));
  const before = disk.read(path, keep);
  const bytes = bytesOf(objectOf(before ?? saved));
  const text = decode(bytes);
  const ours = linesOf(text);
  const joined = joinHistories(ours, linesOf(decode(bytesOf(objectOf(saved)))));
  const isUntouched = before !== null && !isChanged && joined.length === ours.length;
  // A finished run is often committed, and would otherwise show as changed after every load.
  if (isUntouched && saysCompleted(decode(bytesOf(objectOf(disk.read(joinPath(run, 'state.json'), keep))))))
    return null;
  if (name === TRACE && !(recovering && ours.includes(entry))) joined.push(entry);

  const isAddition = startsWithLines(joined, ours) && !isUtf16(bytes);
  const added = Buffer.from(isAddition ? continuation(text, joined.slice(ours.length)) : continuation('', joined));
  // An agent may be adding to it at this moment.
  if (before && isAddition) appendFileSync(disk.absolute(path), added, { flush: true });
  else {
    const mode = before?.type === 'file' ? before.mode : (saved?.mode ?? 0o644);
    const writer = new FileWriter(root, objects, new Set());
    await writer.run(
      [{ path, before, after: { type: 'file', mode, ...keep(isAddition ? [bytes, added] : [added]) } }],
      () => undefined,
    );
    if (writer.editedSince.length > 0) return 'it was being written to';
  }
  return null;
}

/** Gives warnings. A trace never fails a load. */
export async function joinTraces(steps: readonly RunStep[], context: ApplyContext): Promise<string[]> {
  const warnings: string[] = [];
  for (const step of steps) {
    const reason = await joinTrace(step, context).catch((error: unknown) => {
      if (!systemCode(error)) throw error;
      return messageOf(error);
    });
    if (reason)
      warnings.push(
        `${joinPath(step.run, step.name ?? TRACE)} was left as it is, without the save's entries: ${reason}.`,
      );
  }
  return warnings;
}
