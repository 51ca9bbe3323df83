import type { Memory, MemoryDetails, MemorySource } from '../../../model/memory.js';
import { ago, count, oneLine, shortId } from '../../../model/text.js';
import type { AddedMemory, ImportResult } from '../../../project/memory/api.js';
import { reasons, SHORT_LIST } from '../../format.js';
import { styled, type Terminal } from '../../terminal.js';

const ROUTES: Record<MemorySource['via'], string> = {
  command: 'added by command',
  mcp: 'added by an agent',
  file: 'written by hand',
  git: 'brought by git',
  import: 'imported',
  review: 'accepted in review',
};

export function nameOf({ id, title }: Pick<Memory, 'id' | 'title'>): string {
  return `${shortId(id)} "${oneLine(title, 70)}"`;
}

function remarkOn({ state, staleBecause, conflictsWith, supersededBy }: Memory): string {
  if (state !== 'active') return supersededBy ? `superseded by ${shortId(supersededBy)}` : state;
  const remarks = [
    staleBecause && `verify first: ${staleBecause}`,
    conflictsWith && `conflicts with ${shortId(conflictsWith)}`,
  ];
  return remarks.filter(Boolean).join('; ');
}

export function printList(out: Terminal, memories: Memory[]): void {
  const rows = memories.map((memory) => {
    const { id, type, scope, updatedAt, title } = memory;
    return [
      shortId(id),
      type,
      scope,
      ago(updatedAt),
      `${oneLine(title, 70)}${remarkOn(memory) && `  (${remarkOn(memory)})`}`,
    ];
  });
  if (rows.length === 0) out.line('There are no such memories. Add one with: quicksave memory add "some text"');
  else out.table([['MEMORY', 'TYPE', 'SCOPE', 'UPDATED', 'TITLE'], ...rows]);
}

export function printFound(out: Terminal, memories: Memory[]): void {
  if (memories.length === 0) out.line('No memory matches.');
  for (const memory of memories) {
    const { id, title, type, scope, body } = memory;
    const remark = remarkOn(memory) && `  ${remarkOn(memory)}`;
    out.line(
      styled('cyan', shortId(id)),
      '  ',
      styled('bold', title),
      styled('dim', `  ${type}, ${scope}`),
      styled('yellow', remark),
    );
    if (body.replace(/\.$/, '') !== title) out.line('  ', oneLine(body, 300));
  }
}

export function printDetails(out: Terminal, memory: MemoryDetails): void {
  const { id, title, type, scope, body, expires, files, source, createdAt, path, history } = memory;
  const { via, session, turn, save } = source;
  const origin = [
    `${ROUTES[via]} ${ago(createdAt)}`,
    session && `${session.agent} session ${shortId(session.id)}`,
    turn && `turn ${turn}`,
  ];
  out.line(styled('bold', title), styled('yellow', remarkOn(memory) && `  (${remarkOn(memory)})`));
  out.line('  Memory   ', `${id}, a ${type} with ${scope} scope`);
  out.line('  Expires  ', { never: 'never', age: 'with age', files: 'when its files change' }[expires]);
  if (files.length > 0) out.line('  About    ', files.join(', '));
  out.line('  From     ', [...origin, save && `at save ${shortId(save)}`].filter(Boolean).join(', '));
  if (path !== null) out.line('  File     ', path);
  out.line();
  for (const line of body.split('\n')) out.line(line);
  const others = history.filter(
    ({ body: then }, at) => then !== body && history.findIndex((one) => one.body === then) === at,
  );
  if (others.length > 0) out.line();
  out.list(
    'Other versions',
    others.map((one) => `${shortId(one.memory)}, ${ago(one.at)}: ${oneLine(one.body, 200)}`),
    SHORT_LIST,
  );
}

export function printAdded(out: Terminal, memory: AddedMemory): void {
  const { isNew, path, superseded, similar } = memory;
  out.line(styled('green', isNew ? 'Remembered ' : 'Already known, and now confirmed: '), nameOf(memory));
  if (path !== null) out.line('  ', styled('dim', path));
  out.list('It supersedes', superseded.map(nameOf));
  out.list(
    'These are similar, and were kept. `quicksave memory forget ID` drops one that no longer holds.',
    similar.map(nameOf),
  );
}

export function printImported(out: Terminal, { folder, added, updated, unchanged, skipped }: ImportResult): void {
  const known = unchanged > 0 ? `; ${unchanged} ${unchanged === 1 ? 'was' : 'were'} known already` : '';
  out.line(styled('green', 'Imported '), `${count(added.length, 'memory', 'memories')} from ${folder}${known}`);
  const lineFor = (memory: Memory): string =>
    `${nameOf(memory)}, ${memory.type}${memory.scope === 'project' ? '' : `, ${memory.scope} scope`}`;
  out.list('Added', added.map(lineFor), SHORT_LIST);
  out.list('Updated', updated.map(lineFor), SHORT_LIST);
  out.list('Skipped', reasons(skipped), SHORT_LIST);
}
