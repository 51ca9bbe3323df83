import type { FileChange, LeftOut, Save, Signer } from '../model/save.js';
import { count, shortId } from '../model/text.js';
import type { HookFailure } from '../project/faults.js';
import { type Styled, styled, type Terminal } from './terminal.js';

export const SHORT_LIST = 20;

export function saveName({ id, slot }: Pick<Save, 'id' | 'slot'>): string {
  return slot === null ? shortId(id) : `${shortId(id)} (${slot})`;
}

export function ago(timestamp: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60_000);
  if (minutes < -1 || minutes >= 14 * 24 * 60) return timestamp.slice(0, 10);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60
    ? `${Math.floor(minutes / 60)} h ago`
    : `${count(Math.floor(minutes / (24 * 60)), 'day')} ago`;
}

export const LACKS_HEADING = 'This machine lacks';

export function reasons(entries: readonly LeftOut[]): string[] {
  return entries.map(({ path, reason }) => `${path}: ${reason}`);
}

export function changeLine({ path, change }: FileChange): Styled {
  const colour = ({ added: 'green', modified: 'yellow', deleted: 'red' } as const)[change];
  return styled(colour, `${change.padEnd(8)}  ${path}`);
}

export function filesLine({ branch, commit, changedFiles }: NonNullable<Save['workspace']>): string {
  if (branch === null && commit === null) return count(changedFiles, 'file');
  const base =
    commit === null ? `${branch}, before its first commit` : `${branch ?? 'a detached HEAD'} at ${shortId(commit)}`;
  return `${changedFiles === 0 ? 'no changes' : count(changedFiles, 'changed file')} on ${base}`;
}

export function sessionLine(session: Save['session']): string {
  return session ? `${count(session.turns, 'turn')} of ${session.agent} session ${shortId(session.id)}` : 'none';
}

export function printContents(out: Terminal, { workspace, session, marks, check }: Save, noSession = 'none'): void {
  if (workspace) out.line('  Files         ', filesLine(workspace));
  out.line('  Conversation  ', session ? sessionLine(session) : noSession);
  if (check) out.line('  Last check    ', `${check.runner} ${check.passed ? 'passed' : 'failed'}`);
  if (marks.length > 0) out.line('  Taken         ', marks.join(', '));
}

function signerText({ machine, key, trust }: Signer): string {
  return trust === 'unknown'
    ? `${machine}, an unknown signer. If it is yours: quicksave trust ${key}`
    : `${machine} (${trust === 'own' ? 'this machine' : 'trusted'})`;
}

export function printSigner(out: Terminal, signer: Signer | null, hasTravelled: boolean): void {
  const text = signer ? signerText(signer) : 'nobody, so anyone could have made it';
  if (signer || hasTravelled)
    out.line('  Signed by     ', signer && signer.trust !== 'unknown' ? text : styled('yellow', text));
}

export function printFailure(
  out: Terminal,
  { at, event, message, hint, count: times, recoveredAt }: HookFailure,
): void {
  const heading = `The ${event} hook failed ${ago(at)}${times > 1 ? ` (${times} failures in a row)` : ''}`;
  out.line(styled(recoveredAt ? 'yellow' : 'red', heading), recoveredAt ? ', and saving has worked since' : '');
  out.line('  ', message);
  if (!recoveredAt) out.line('  ', hint);
}

export const RESUME_IN_PROGRAM =
  'Carry on by starting the program that recorded it, or in an agent with `quicksave load --agent NAME`.';
