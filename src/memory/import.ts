// Takes in other tools' notes. The folder that they are in is only read.
import { realpathSync, type Stats } from 'node:fs';
import { posix } from 'node:path';
import { QuicksaveError } from '../model/errors.js';
import type { MemoryScope, MemorySource } from '../model/memory.js';
import type { LeftOut } from '../model/save.js';
import { type Composed, compose } from './add.js';
import { isIndexLink } from './folder/index-file.js';
import { readNoteFile } from './folder/read-files.js';
import { isIndex, notesIn } from './folder/scan.js';
import type { Freshness } from './freshness.js';
import type { Note } from './read-markdown.js';
import { digestOf, idFrom, type Shelf, subjectOf } from './shelf.js';

const MAX_NOTES = 50_000;
/** Holaboss's record of recent turns, which it does not recall either. */
const HOLABOSS_RUNTIME = /(^|\/)workspace\/[^/]+\/runtime\//;
const HOLABOSS_SIGN =
  /^(workspace\/[^/]+\/(knowledge|runtime)\/|knowledge\/(facts|procedures|blockers)\/|runtime\/latest-turn\.md|preference\/(MEMORY|response-style)\.md|identity\/MEMORY\.md)/;
const HOLABOSS_USER = /^(preference|identity)\//;
const HOLABOSS_BOOKKEEPING =
  /^- (Workspace ID|Session ID|Source message ID|Input ID|Updated at|Source|Confidence): .*\n?/gm;

export interface Found extends Composed {
  path: string;
}

interface Terms {
  /** For the notes that do not say. */
  scope: MemoryScope;
  source: MemorySource;
  freshness: Freshness;
  /** The kind of secret in a text, if it has one. */
  secretIn(text: string): string | undefined;
}

/** Claude Code's index may hold notes of its own between its links. */
function besidesLinks(index: string): string {
  const lines = index.split('\n').filter((line) => !isIndexLink(line));
  const isList = lines.length < index.split('\n').length;
  const says = lines.filter((line) => line.trim() !== '' && !line.startsWith('#'));
  return says.length > (isList ? 1 : 0) || says.some((line) => /^\s*[-*] /.test(line)) ? lines.join('\n').trim() : '';
}

function bodyOf({ body, summary, extras }: Note, name: string, isHolaboss: boolean): string {
  if (isIndex(name)) return isHolaboss ? '' : besidesLinks(body);
  const own = isHolaboss ? body.replace(HOLABOSS_BOOKKEEPING, '').replace(/\n{3,}/g, '\n\n') : body;
  return [own.includes(summary ?? '') ? '' : summary, own, extras.join('\n')].filter(Boolean).join('\n\n');
}

export async function findNotes(folder: string, terms: Terms): Promise<{ found: Found[]; skipped: LeftOut[] }> {
  const files: [string, Stats][] = [];
  for (const file of notesIn(folder)) {
    if (files.push(file) <= MAX_NOTES) continue;
    throw new QuicksaveError(
      'too-large',
      `${folder} has over ${MAX_NOTES} notes.`,
      'Import the folders inside it one at a time.',
    );
  }
  const isHolaboss = files.some(([name]) => HOLABOSS_SIGN.test(name));
  const [found, skipped, top]: [Found[], LeftOut[], string] = [[], [], realpathSync(folder)];
  for (const [name, stats] of files.sort(([a], [b]) => (a < b ? -1 : 1))) {
    const skip = (reason: string): void => void skipped.push({ path: name, reason });
    if (HOLABOSS_RUNTIME.test(name) || (isHolaboss && name.startsWith('runtime/'))) {
      skip('it is runtime state, not a memory');
      continue;
    }
    const file = await readNoteFile(folder, name, stats, null);
    if (file.kind === 'unusable') skip(file.problem);
    if (file.kind !== 'note') continue;
    const { note } = file;
    const body = bodyOf(note, name, isHolaboss);
    const secret = terms.secretIn(file.text);
    if (secret !== undefined) skip(`it holds a secret (${secret})`);
    if (secret !== undefined || body === '') continue;
    const isPersonal = isHolaboss && HOLABOSS_USER.test(name);
    const [scope, type] = [note.scope ?? (isPersonal ? 'user' : terms.scope), isPersonal ? 'preference' : note.type];
    const title = note.hasTitle ? note.title : null;
    const tags = [...note.tags, ...(title === null && !isIndex(name) ? [posix.parse(name).name] : [])];
    const own = {
      id: idFrom('import', top, name),
      title,
      scope,
      type,
      expires: isPersonal ? 'never' : note.expires,
      tags,
      body,
      createdAt: note.date ?? file.modifiedAt,
      source: terms.source,
    };
    try {
      found.push({
        path: name,
        ...compose({ ...note, ...own, files: scope === 'user' ? [] : note.files }, terms.freshness),
      });
    } catch (error) {
      if (!(error instanceof QuicksaveError)) throw error;
      skip(error.message);
    }
  }
  return { found, skipped };
}

/** A note is known again by its place or by its text. What has since been edited or forgotten here stays so. */
export function importNote(shelf: Shelf, { next, text }: Found): 'added' | 'updated' | 'unchanged' | 'kept' {
  const entry = shelf.find(next.id);
  if (!entry) {
    const [twin] = shelf.where(
      'subject = ? AND body = ? AND scope = ? LIMIT 1',
      subjectOf(next.title),
      next.body,
      next.scope,
    );
    if (!twin) shelf.put(next, text);
    return twin ? 'unchanged' : 'added';
  }
  const said = (whole: string | null): string => digestOf((whole ?? '').replace(/^(created|source): .*\n/gm, ''));
  const revisions = shelf.revisionsOf(next.id);
  if (said(revisions.findLast(({ via }) => via === 'import')?.text ?? null) === said(text)) return 'unchanged';
  if (revisions.find(({ id }) => id === entry.revision)?.via !== 'import') return 'kept';
  shelf.put({ ...next, name: entry.name, createdAt: entry.createdAt }, text);
  return 'updated';
}
