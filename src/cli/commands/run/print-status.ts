import { NOT_CONFINED, progressOf } from '../../../model/run.js';
import { formatBudget, formatSpend } from '../../../model/spend.js';
import { ago, count, oneLine, shellCommand } from '../../../model/text.js';
import type { RunStatus } from '../../../runs/status.js';
import { aligned, styled, type Terminal } from '../../terminal.js';

const ITEMS_SHOWN = 15;
const FAILURES_SHOWN = 5;
const LINES_SHOWN = 20;
const COLOURS = {
  completed: 'green',
  running: 'cyan',
  draft: 'dim',
  interrupted: 'yellow',
  unverified: 'yellow',
  partial: 'yellow',
  failed: 'red',
} as const;

function verdictLine({
  passed,
  score,
  threshold,
  verify,
  reviewer,
  at,
  isCurrent,
}: NonNullable<RunStatus['verdict']>): string {
  const why = verify?.passed === false ? 'the verify commands failed' : `${score} against ${threshold}, by ${reviewer}`;
  return `${passed ? 'pass' : 'fail'}, ${ago(at)}: ${why}${isCurrent ? '' : '. The work has changed since'}`;
}

export function printStatus(out: Terminal, run: RunStatus): void {
  const { folder, title, status, reason, items, restartCount, spend, failures, verdict } = run;
  const budget = formatBudget(run);
  out.line(
    styled('bold', oneLine(title, 100)),
    ` (${folder}) ${status === 'failed' ? 'has' : 'is'} ${status === 'draft' ? 'a ' : ''}`,
    styled(COLOURS[status], status === 'running' && run.waiting ? 'waiting' : status),
    reason ? `. ${reason}` : '',
  );
  out.line('  Progress  ', `${progressOf(items)}; ${count(restartCount, 'restart')}`);
  out.line('  Spend     ', formatSpend(spend), budget ? `, of ${budget}` : '');
  out.line('  Verdict   ', verdict ? verdictLine(verdict) : 'none yet');
  if (run.isConfined === false) out.line('  Sandbox   ', styled('yellow', NOT_CONFINED));
  if (verdict?.verify?.command !== undefined) {
    const { command, output = '', exitCode } = verdict.verify;
    out.list(`This failed, with exit code ${exitCode ?? 'none'}`, command.split('\n'), LINES_SHOWN);
    out.list('Its output ends', output === '' ? [] : output.split('\n'), LINES_SHOWN);
  }
  out.list('Broken files, so this may be incomplete', run.problems);
  const listed = items.length > ITEMS_SHOWN ? items.filter((item) => item.status !== 'done') : items;
  const rows = listed.map((item) => [
    item.status,
    item.id,
    oneLine(item.title, 80) + (item.attempts > 1 ? ` (${item.attempts} attempts)` : ''),
  ]);
  out.list('Items', aligned(rows), ITEMS_SHOWN);
  const ledger = failures.map(({ at, kind, item, message }) => [ago(at), kind, item ?? '-', oneLine(message, 200)]);
  out.list('Failures, latest first', aligned(ledger.reverse()), FAILURES_SHOWN);
  if (status === 'interrupted' || status === 'partial')
    out.line(styled('dim', `To carry on, run \`${shellCommand(...run.resume)}\`.`));
}
