// These files have no ids and no history, so a load only ever adds to them.
import { isUtf8 } from 'node:buffer';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { LoadReport } from '../../model/bucket.js';
import { messageOf, systemCode } from '../../model/errors.js';
import type { Carried } from '../../model/lasting.js';
import type { LeftOut } from '../../model/save.js';
import type { SecretFilter } from '../../model/secrets.js';
import { secretsInNote } from '../../model/secrets.js';
import { count, formatBytes, shortId } from '../../model/text.js';
import { writeNewFile } from '../../store/new-file.js';
import { INDEX_FILE, MAX_NOTE_BYTES } from '../folder/folder.js';
import { notesIn } from '../folder/scan.js';
import { digestOf } from '../shelf.js';
import type { AgentNotesManifest } from './manifest.js';

/** Each agent's folder of notes on this project, by the agent's name. */
type Folders = ReadonlyMap<string, string>;

export function packAgentNotes(folders: Folders, secrets: SecretFilter): Carried<AgentNotesManifest> | null {
  const notes: AgentNotesManifest['notes'] = [];
  const withheld: LeftOut[] = [];
  for (const [agent, folder] of folders) {
    for (const [name, stats] of existsSync(folder) ? notesIn(folder) : []) {
      const bytes = stats.isFile() && stats.size <= MAX_NOTE_BYTES ? readFileSync(join(folder, name)) : null;
      const text = bytes && isUtf8(bytes) ? bytes.toString() : null;
      const secret = text === null ? undefined : secretsInNote(text, secrets)[0];
      const reason = secret
        ? `it holds a secret (${secret.label})`
        : `it is not a text file of up to ${formatBytes(MAX_NOTE_BYTES)}`;
      if (text === null || secret) withheld.push({ path: `(${agent} memory ${name})`, reason });
      else notes.push({ agent, name, text });
    }
  }
  return notes.length + withheld.length > 0 ? { manifest: { notes }, withheld, memories: notes.length } : null;
}

const linesOf = (text: string): string[] => text.split(/\r?\n/).filter((line) => line.trim() !== '');

/** Gives the file that takes the note, or null where it says nothing new. */
function receive(folder: string, name: string, text: string, dryRun: boolean): string | null {
  const path = join(folder, name);
  if (!existsSync(path)) {
    if (!dryRun) writeNewFile(path, [Buffer.from(text)]);
    return name;
  }
  const here = readFileSync(path, 'utf8');
  const known = new Set(linesOf(here));
  const news = linesOf(text).filter((line) => !known.has(line));
  if (news.length === 0) return null;
  const addition = text.startsWith(here)
    ? text.slice(here.length)
    : name === INDEX_FILE
      ? `${here.endsWith('\n') ? '' : '\n'}${news.join('\n')}\n`
      : null;
  if (addition === null) return receive(folder, name.replace(/\.\w+$/, `-${shortId(digestOf(text))}$&`), text, dryRun);
  if (!dryRun) appendFileSync(path, addition);
  return name;
}

export function receiveAgentNotes(
  folders: Folders,
  { notes }: AgentNotesManifest,
  dryRun: boolean,
): Partial<LoadReport> {
  const warnings: string[] = [];
  for (const [agent, folder] of folders) {
    let taken = 0;
    for (const { name, text } of notes.filter((note) => note.agent === agent)) {
      try {
        const target = receive(folder, name, text, dryRun);
        if (target !== null) taken++;
        if (target !== null && target !== name)
          warnings.push(`${join(folder, name)} differs from the save's, which goes beside it as ${target}.`);
      } catch (error) {
        if (!systemCode(error)) throw error;
        warnings.push(`The note ${name} was not loaded: ${messageOf(error)}`);
      }
    }
    if (taken > 0) warnings.push(`The save adds to ${count(taken, 'file')} of ${agent}'s own memory, in ${folder}.`);
  }
  return { warnings };
}
