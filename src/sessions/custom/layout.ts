// A worktree's custom sessions are files in one folder. A name stands for one of them, and a load moves it to the loaded one.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { listFolder, newestFirst, peek, sessionAt, UUID } from '../../agents/session-files.js';
import type { NativeSession } from '../../model/agent.js';
import { sha256 } from '../../store/blocks.js';
import { syncFolder, writeIfAbsent } from '../../store/new-file.js';
import { replaceFile } from '../../store/replace-file.js';
import { HEADER_TYPE } from './records.js';

export const transcriptPath = (folder: string, id: string): string => join(folder, `${id}.jsonl`);
const namePath = (folder: string, name: string): string => join(folder, `${sha256([name]).slice(0, 32)}.name`);

function idNamed(folder: string, name: string): string | null {
  const path = namePath(folder, name);
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : null;
}

/** Gives the name's id, which is a new one if it had none. */
export function claimName(folder: string, name: string): string {
  const known = idNamed(folder, name);
  if (known !== null) return known;
  writeIfAbsent(namePath(folder, name), Buffer.from(randomUUID()));
  return readFileSync(namePath(folder, name), 'utf8').trim();
}

export function sessionNamed(folder: string, name: string): NativeSession | null {
  const id = idNamed(folder, name);
  return id === null ? null : sessionAt(transcriptPath(folder, id), id);
}

export function moveName(folder: string, name: string, id: string): void {
  replaceFile(namePath(folder, name), id, { mode: 0o600, flush: true });
  syncFolder(folder);
}

export function sessionsIn(folder: string): NativeSession[] {
  const ids = listFolder(folder).map(({ name }) => basename(name, '.jsonl'));
  return newestFirst(ids.filter((id) => UUID.test(id)).map((id) => sessionAt(transcriptPath(folder, id), id)));
}

export function openFile(path: string): NativeSession | null {
  const id = basename(path, '.jsonl');
  const session = UUID.test(id) ? sessionAt(path, id) : null;
  return session && peek(path, ({ type }) => (type === HEADER_TYPE ? session : null), 1);
}

/** The sessions that a name stands for now, without those that a load has left behind. */
export function namedSessionsIn(folder: string): { id: string; name: string }[] {
  return sessionsIn(folder).flatMap(({ id }) => {
    const name = peek(
      transcriptPath(folder, id),
      (header) => (typeof header.name === 'string' ? header.name : null),
      1,
    );
    return name !== null && idNamed(folder, name) === id ? [{ id, name }] : [];
  });
}
