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
const MOST_TRIES = 3;

/** The latest verdict, and whether the work is still as it was judged. */
export async function latestVerdict(run: Run): Promise<(Recorded<'verdict'> & { isCurrent: boolean }) | null> {
  const verdict = run.records.all('verdict').at(-1);
  if (!verdict) return null;
  const isSame = verdict.state === (await run.workplace.fingerprint(run.isBookkeeping));
  return { ...verdict, isCurrent: isSame || (await run.workChangedSince(verdict.save))?.length === 0 };
}

function record(run: Run, verdict: Verdict): void {
  const { folder, records } = run;
  const { title, verify: command } = folder.contract();
  const page = verdictPage(title, String(folder.state().run_id), verdict, [...records.all('verdict'), verdict]);
  run.write('evaluator.md', page);
  const verification = {
    last_command: command && run.redact(command),
    last_status: wordFor(verdict),
    last_evidence: verdict.verify?.log ?? 'evaluator.md',
  };
  folder.updateState({ verification });
  if (verdict.passed) run.log('verdict', describeVerdict(verdict));
  else run.noteFailure({ kind: 'verdict', message: describeVerdict(verdict) });
  // Last, so that a kill leaves no verdict that counts and that the folder does not show.
  records.add('verdict', verdict);
}

/** Gives what changed meanwhile, and records a verdict only if nothing did. */
async function judge(shift: Shift, reviewer: Crew | Review): Promise<string[]> {
  const { run } = shift;
  const rubric = run.folder.rubric();
  const given = reviewer instanceof Crew ? null : { ...applyRubric(rubric, reviewer), reviewer: 'person' };
  const verified = await runVerifyCommands(shift);
  const [save, state] = [await run.workplace.save('For review'), await run.workplace.fingerprint(run.isBookkeeping)];
  const isVerified = verified?.result.passed !== false;
  const review = reviewer instanceof Crew && isVerified ? await askEvaluator(shift, reviewer, rubric, verified) : given;
  const changed = (await run.workChangedSince(save)) ?? [];
  if (changed.length > 0) return changed;
  const score = review && weightedScore(review.scores);
  record(run, {
    ...{ at: new Date().toISOString(), reviewer: 'the verify commands', scores: [], findings: [], ...review },
    passed: isVerified && score !== null && score >= rubric.threshold,
    score,
    threshold: rubric.threshold,
    verify: verified?.result ?? null,
    save,
    state,
  });
  return [];
}

/** The reviewer is a crew of agents, or a person who has given their scores. */
export async function evaluate(shift: Shift, reviewer: Crew | Review): Promise<void> {
  for (let tries = 1; ; tries++) {
    const changed = await judge(shift, reviewer);
    if (changed.length === 0) return;
    const message = `The work changed while it was being judged, so there is no verdict: ${named(changed)}.`;
    if (tries === MOST_TRIES) throw new Ending('partial', message, 'read-only');
    shift.run.log('note', message);
  }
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
    ...(verify?.command ? [`This failed:\n${fenced(verify.command)}`] : []),
    ...(log ? [fenced(tailOf(log, OUTPUT_SHOWN))] : []),
  ].join('\n');
}
