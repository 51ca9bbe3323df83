import { ago, count, oneLine, shellCommand, shortId } from '../model/text.js';
import type { LoadResult } from '../saves/load.js';
import {
  changeLine,
  LACKS_HEADING,
  printSigner,
  RESUME_IN_PROGRAM,
  reasons,
  SHORT_LIST,
  saveName,
  sessionLine,
} from './format.js';
import { andMore, styled, type Terminal } from './terminal.js';

function resumeCommand({ resume, resumeIn }: Pick<LoadResult, 'resume' | 'resumeIn'>): string {
  const command = shellCommand(...resume);
  return resumeIn === null || resumeIn === process.cwd() ? command : `${shellCommand('cd', resumeIn)} && ${command}`;
}

export function printLoad(out: Terminal, result: LoadResult, verb: 'load' | 'load fresh' | 'undo'): void {
  const { save, safety, changes, session, conversion, dryRun, conflicts } = result;
  if (dryRun) out.line(styled('bold', 'Dry run: '), `nothing was changed. Loading ${saveName(save)} would give:`);
  else if (verb === 'undo') out.line(styled('green', 'Undid the last load'), `; back at ${saveName(save)}`);
  else if (safety !== null && save.parents[0] === safety)
    out.line(
      styled(conflicts.length > 0 ? 'yellow' : 'green', 'Merged '),
      `${shortId(save.parents[1] ?? '')}, giving ${saveName(save)}`,
    );
  else
    out.line(
      styled('green', 'Loaded '),
      styled('bold', saveName(save)),
      result.root === process.cwd() ? '' : ` in ${result.root}`,
    );

  printSigner(out, result.signer, result.foreign);
  out.line('  Files         ', changes.length === 0 ? 'none changed' : `${changes.length} changed`);
  for (const change of dryRun ? changes : changes.slice(0, SHORT_LIST)) out.line('    ', changeLine(change));
  if (!dryRun && changes.length > SHORT_LIST) out.line('    ', andMore(changes.length - SHORT_LIST));
  if (result.changedBuckets.length > 0) out.line('  Buckets       ', `${result.changedBuckets.join(', ')} changed`);
  if (session && verb === 'load fresh')
    out.line('  Conversation  ', `a new ${session.agent} session, holding only the brief`);
  else if (session && conversion)
    out.line(
      '  Conversation  ',
      `${sessionLine(save.session)}, rewritten for ${session.agent} in about ${conversion.estimatedTokens} tokens`,
    );
  else if (session && save.session) out.line('  Conversation  ', sessionLine({ ...save.session, ...session }));
  const memories = (['added', 'updated', 'forgotten'] as const).filter((how) => result.memories[how].length > 0);
  if (memories.length > 0)
    out.line('  Memories      ', memories.map((how) => `${result.memories[how].length} ${how}`).join(', '));
  out.list(
    'Done to the outside world since this save, and not undone',
    result.effectsSince.map(
      ({ id, state, startedAt, command }) =>
        `${shortId(id)}  ${state.padEnd(8)}  ${oneLine(command, 80)}  (${ago(startedAt)})`,
    ),
    SHORT_LIST,
  );
  out.list('Missing from the save, and left alone here', reasons(result.missing.filter(({ kind }) => !kind)));
  out.list(LACKS_HEADING, reasons(result.missing.filter(({ kind }) => kind)));
  out.list(
    'These changed files instruct your agent or run commands; read them before you start it',
    result.policyChanges,
  );
  out.warnings(result.warnings);
  if (dryRun) return;
  if (conflicts.length > 0)
    out.line(styled('yellow', `Settle the ${count(conflicts.length, 'conflict')} above before you carry on.`));
  if (safety !== null)
    out.line(
      styled(
        'dim',
        `What was here is in save ${shortId(safety)}; ${verb === 'undo' ? 'another ' : ''}\`quicksave undo\` brings it back.`,
      ),
    );
  if (result.resumeRun) {
    out.line('Carry the run on with:');
    out.line('  ', styled('bold', resumeCommand({ resume: result.resumeRun, resumeIn: result.root })));
  }
  if (!session) return;
  if (result.resume.length === 0) out.line(RESUME_IN_PROGRAM);
  else {
    out.line(result.resumeRun ? 'Or only open the conversation, with no supervisor:' : 'Carry on with:');
    out.line('  ', styled('bold', resumeCommand(result)));
  }
}
