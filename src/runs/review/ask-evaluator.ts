// Has a new session, which cannot write and has not seen the doer's, score the work.
import { QuicksaveError } from '../../model/errors.js';
import { fenced, tailOf } from '../../model/text.js';
import type { Rubric } from '../folder/rubric.js';
import type { Run } from '../run.js';
import { type Crew, setbackIn } from '../supervisor/crew.js';
import { itemsOf } from '../supervisor/items.js';
import { Ending, type Shift } from '../supervisor/shift.js';
import { applyRubric, reviewIn, type Scored } from './scores.js';
import type { Verified } from './verify.js';

/** Of one agent. Failures that differ each time would otherwise use up the time box. */
const MOST_FAILURES = 5;
const MOST_LISTED = 100;
const OUTPUT_SHOWN = 3000;

const bullets = (lines: readonly string[]): string =>
  lines
    .slice(0, MOST_LISTED)
    .map((line) => `- ${line}`)
    .join('\n');

async function promptFor(run: Run, { axes }: Rubric, verified: Verified | null): Promise<string> {
  const { objective, stopCondition, assertions } = run.folder.contract();
  const [first] = run.records.all('sitting');
  const changed = (first && (await run.workChangedSince(first.save))) ?? [];
  const refused = run.records
    .all('failure')
    .filter(({ kind }) => kind === 'denied' || kind === 'effect')
    .map(({ item, message }) => `${item}: ${message}`);
  const example = {
    scores: Object.fromEntries(axes.map(({ name }) => [name, { score: 0, evidence: '…' }])),
    findings: ['…'],
  };
  return [
    `You are the evaluator of the run in ${run.place}. Another agent did the work. Judge it by the files themselves, and take none of its notes on trust. Change nothing.`,
    objective && `Objective: ${objective}`,
    stopCondition && `Stop condition: ${stopCondition}`,
    assertions.length > 0 && `Assertions that must hold:\n${bullets(assertions)}`,
    `Items:\n${bullets(itemsOf(run).map(({ title, status }) => `${title} (${status})`))}`,
    changed.length > 0 && `Changed since the run began:\n${bullets(changed)}`,
    refused.length > 0 &&
      `These calls of the doer's were refused. An item that needed one is not done, whatever it says:\n${bullets([...new Set(refused)])}`,
    verified && `The verify commands passed. Their output ends:\n${fenced(tailOf(verified.printed, OUTPUT_SHOWN))}`,
    `Score each axis from 0 to 1:\n${bullets(axes.map(({ name, description }) => `${name}: ${description}`))}`,
    `End your reply with one JSON object of this form, where each finding is something to put right:\n${JSON.stringify(example)}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export async function askEvaluator(
  shift: Shift,
  crew: Crew,
  rubric: Rubric,
  verified: Verified | null,
): Promise<Scored & { reviewer: string }> {
  const prompt = await promptFor(shift.run, rubric, verified);
  const failed: string[] = [];
  for (;;) {
    shift.requireRoom();
    const { agent } = crew;
    shift.run.log('review', `A new session of ${agent.title} is scoring the work.`);
    const result = await shift.takeTurn({ agent, prompt, resume: null, item: null });
    let setback = setbackIn(result);
    if (setback) shift.signal.throwIfAborted();
    if (await crew.hasWaitedOut(result)) continue;
    try {
      if (!setback)
        return { ...applyRubric(rubric, reviewIn(result.reply)), reviewer: `${agent.name} session ${result.session}` };
    } catch (error) {
      if (!(error instanceof QuicksaveError)) throw error;
      setback = { kind: 'evaluator', message: `The evaluator gave no usable scores. ${error.message}` };
    }
    await crew.fail(setback, null);
    failed.push(agent.name);
    const failures = failed.filter((name) => name === crew.agent.name).length;
    if (failures === MOST_FAILURES && !crew.handOver(`it failed ${failures} times as the evaluator`))
      throw new Ending('failed', `The evaluator failed ${failures} times. The last was: ${setback.message}`);
  }
}
