import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { titleIn } from './contract.js';
import { RUN_FILES, type RunFile, readText, statOf, writeText } from './files.js';
import { Markdown } from './markdown.js';
import { type NewRun, newFiles, runIdFrom } from './templates.js';

/** Makes what is missing or blank, and gives the names. What is not `given` comes from the contract. */
export function fillGaps(folder: string, given: Partial<NewRun>, names: readonly RunFile[] = RUN_FILES): string[] {
  const contract = new Markdown(readText(folder, 'contract.md') ?? '');
  const files = newFiles({
    ...given,
    title: given.title ?? titleIn(contract) ?? basename(folder),
    runId: runIdFrom(given.runId || contract.field('run_id') || basename(folder)),
    owner: given.owner ?? contract.field('owner') ?? 'me',
    mode: given.mode ?? contract.field('mode') ?? 'overnight',
  });
  const gaps = names.filter((name) => !readText(folder, name)?.trim());
  for (const name of gaps) writeText(folder, name, files[name]);
  const artifacts = join(folder, 'artifacts');
  const isThere = statOf(artifacts)?.isDirectory();
  // Git carries no empty folder.
  if (!isThere || readdirSync(artifacts).length === 0) writeText(folder, 'artifacts/.gitkeep', '');
  return isThere ? gaps : [...gaps, 'artifacts/'];
}
