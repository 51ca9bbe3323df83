import { type FileChange, filesLine, type LeftOut, type Save, type Signer } from '../model/save.js';
import { ago, checkLine, count, shortId } from '../model/text.js';
import type { HookFailure } from '../project/faults.js';
import { type Styled, styled, type Terminal } from './terminal.js';

export const SHORT_LIST = 20;
const LONG_REASON = 100;

export function saveName({ id, slot }: Pick<Save, 'id' | 'slot'>): string {
  return slot === null ? shortId(id) : `${shortId(id)} (${slot})`;
}

export const LACKS_HEADING = 'This machine lacks';

/** A long reason is not repeated from one line to the next. */
export function reasons(entries: readonly LeftOut[]): string[] {
  return entries.map(
    ({ path, reason }, at) =>
      `${path}: ${reason.length > LONG_REASON && reason === entries[at - 1]?.reason ? 'likewise' : reason}`,
  );
}

/** A value that was once taken for a secret stays one, so the person must hear how to take that back. */
export function printWayOut(out: Terminal, redactions: number, withheld: readonly LeftOut[]): void {
  if (redactions > 0 || withheld.some(({ reason }) => reason.includes('holds a secret')))
    out.line(styled('dim', 'If a value is no secret, say so once with --not-secret VALUE.'));
}

export function changeLine({ path, change }: FileChange): Styled {
  const colour = ({ added: 'green', modified: 'yellow', deleted: 'red' } as const)[change];
  return styled(colour, `${change.padEnd(8)}  ${path}`);
}

export function sessionLine(session: Save['session']): string {
  return session ? `${count(session.turns, 'turn')} of ${session.agent} session ${shortId(session.id)}` : 'none';
}

export function printContents(out: Terminal, { workspace, session, marks, check }: Save, noSession = 'none'): void {
  if (workspace) out.line('  Files         ', filesLine(workspace));
  out.line('  Conversation  ', session ? sessionLine(session) : noSession);
  if (check) out.line('  Last check    ', checkLine(check));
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
