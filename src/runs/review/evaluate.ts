import type { Verdict } from '../../model/run.js';
import { fenced, tailOf } from '../../model/text.js';
import type { Recorded } from '../records/records.js';
import type { Run } from '../run.js';
import { named } from '../supervisor/bounds.js';
import { Crew } from '../supervisor/crew.js';
import { Ending, type Shift } from '../supervisor/shift.js';
import { askEvaluator } from './ask-evaluator.js';
import { applyRubric, type Review, weightedScore } from './scores.js';
import { describeVerdict, verdictPage, wordFor } from './verdict-page.js';
import { runVerifyCommands } from './verify.js';

const OUTPUT_SHOWN = 3000;

/** A commit of the same files is no change to the work. */
async function workChangedSince(run: Run, save: string): Promise<string[] | null> {
  return (
    (await run.workplace.changesSince(save))?.filter((path) => path !== 'HEAD' && !run.isBookkeeping(path)) ?? null
  );
}

/** The latest verdict, and whether the work is still as it was judged. */
export async function latestVerdict(run: Run): Promise<(Recorded<'verdict'> & { isCurrent: boolean }) | null> {
  const verdict = run.records.all('verdict').at(-1);
  if (!verdict) return null;
  const isSame = verdict.state === (await run.workplace.fingerprint(run.isBookkeeping));
  return { ...verdict, isCurrent: isSame || (await workChangedSince(run, verdict.save))?.length === 0 };
}

function record(run: Run, verdict: Verdict): void {
  const { folder, records } = run;
  const { title, verify: command } = folder.contract();
  const page = verdictPage(title, String(folder.state().run_id), verdict, [...records.all('verdict'), verdict]);
  folder.write('evaluator.md', run.workplace.redact(page));
  const verification = {
    last_command: command,
    last_status: wordFor(verdict),
    last_evidence: verdict.verify?.log ?? 'evaluator.md',
  };
  folder.updateState({ verification });
  if (verdict.passed) run.log('verdict', describeVerdict(verdict));
  else run.noteFailure({ kind: 'verdict', message: describeVerdict(verdict) });
  // Last, so that a kill leaves no verdict that counts and that the folder does not show.
  records.add('verdict', verdict);
}

/** The reviewer is a crew of agents, or a person who has given their scores. */
export async function evaluate(shift: Shift, reviewer: Crew | Review): Promise<void> {
  const { run } = shift;
  const rubric = run.folder.rubric();
  const given = reviewer instanceof Crew ? null : { ...applyRubric(rubric, reviewer), reviewer: 'person' };
  const verified = await runVerifyCommands(shift);
  const [save, state] = [await run.workplace.save('For review'), await run.workplace.fingerprint(run.isBookkeeping)];
  const isVerified = verified?.passed !== false;
  const review = reviewer instanceof Crew && isVerified ? await askEvaluator(shift, reviewer, rubric, verified) : given;
  const changed = (await workChangedSince(run, save)) ?? [];
  if (changed.length > 0)
    throw new Ending(
      'failed',
      `The work changed while it was being judged, so there is no verdict: ${named(changed)}.`,
      'read-only',
    );
  const score = review && weightedScore(review.scores);
  record(run, {
    ...{ at: new Date().toISOString(), reviewer: 'the verify commands', scores: [], findings: [], ...review },
    passed: isVerified && score !== null && score >= rubric.threshold,
    score,
    threshold: rubric.threshold,
    verify: verified && { passed: verified.passed, exitCode: verified.exitCode, log: verified.log },
    save,
    state,
  });
}

/** What the doer is asked after a failing verdict. */
export function reworkPrompt(run: Run, verdict: Verdict): string {
  const { verify, scores, findings } = verdict;
  const log = verify?.passed === false && run.folder.read(verify.log);
  return [
    'Put right what the review found.',
    `The verdict was ${describeVerdict(verdict)}.`,
    ...scores.map(({ axis, score, evidence }) => `- ${axis} scored ${score}. ${evidence}`.trim()),
    ...findings.map((finding) => `- ${finding}`),
    ...(log ? [fenced(tailOf(log, OUTPUT_SHOWN))] : []),
  ].join('\n');
}
