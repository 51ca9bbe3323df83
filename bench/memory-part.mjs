// How well does recall choose, and what does it cost with 10,000 memories?
import assert from 'node:assert/strict';
import { labelled, plainSearch, score, writeMemories } from './labelled-memories.mjs';
import { Machine } from './machine.mjs';
import { Random } from './random.mjs';
import { formatMs, printFigure, printHeading, printTarget } from './report.mjs';
import { median, raceSteps, timed } from './timing.mjs';
import { Transcript } from './transcript.mjs';
import { settle, WiredProject } from './wired-project.mjs';

const MANY_MEMORIES = 10_000;
const LEAST_LEAD = 5;
const MAX_RECALL_RATIO = 0.1;

async function measureQuality(root, memories) {
  const machine = new Machine(root, 'quality');
  writeMemories(machine.project, memories);
  await machine.withLibrary(async ({ memory }) => {
    const finders = {
      'FTS5 BM25': plainSearch(memories, 'unicode61'),
      'FTS5 BM25 with stemming': plainSearch(memories, 'porter unicode61'),
      search: ({ text, files }) => memory.search(text, { files, limit: 5 }),
      'recall, without the files in play': ({ text }) => memory.recall(text),
      recall: ({ text, files }) => memory.recall(text, { files }),
    };
    for (const split of ['tuning', 'held-out']) {
      printHeading(`${labelled(split).length} ${split} prompts over ${memories.length} memories`);
      const scores = {};
      for (const [name, find] of Object.entries(finders)) {
        scores[name] = await score(memories, labelled(split), find);
        const [recall, needless, astray] = Object.values(scores[name]).map((value) => `${value.toFixed(1)}%`);
        printFigure(name, `recall@5 ${recall}, needless injections ${needless}, irrelevant memories ${astray}`);
      }
      const lead = scores.recall.recall - scores['FTS5 BM25'].recall;
      printTarget({
        name: 'lead over BM25',
        measured: `${lead.toFixed(1)} points`,
        target: `at least ${LEAST_LEAD}`,
        met: lead >= LEAST_LEAD,
      });
    }
  });
}

/** Words are drawn from the labelled set as often as they occur there, so every prompt matches thousands of them. */
function manyMemories(memories) {
  const random = new Random('memories');
  const words = memories.flatMap(({ body }) => body.split(' ')).filter((word) => /^[\w.-]+$/.test(word));
  const text = (low, high) => random.many(low, high, () => random.pick(words)).join(' ');
  const made = Array.from({ length: MANY_MEMORIES - memories.length }, (_, index) => ({
    id: `made-${index}`,
    title: text(2, 4),
    body: text(15, 45),
  }));
  return [...memories, ...made];
}

async function measureSpeed(root, memories) {
  const [bare, full] = ['bare', 'full'].map((name) => new WiredProject(root, name));
  const { machine } = full;
  writeMemories(machine.project, manyMemories(memories));
  machine.git('add', '--', '.', ':!.quicksave');
  machine.git('commit', '--quiet', '--message', 'Add the files that memories are about');
  printHeading(`With ${MANY_MEMORIES} memories`);
  const first = timed(() => machine.quicksave('memory', 'list'));
  assert.equal(first.result.length, MANY_MEMORIES);
  printFigure('reading all the files for the first time', formatMs(first.ms));
  await settle([bare, full]);

  const startNode = () => full.timeNode();
  const [nodeTimes, times] = [[], []];
  await machine.withLibrary(async ({ memory }) => {
    await memory.recall('warm up');
    for (const [index, { text, files }] of [...labelled('tuning'), ...labelled('held-out')].entries()) {
      if (index % 10 === 0) nodeTimes.push(startNode());
      const start = performance.now();
      await memory.recall(text, { files });
      times.push(performance.now() - start);
    }
  });
  const ratio = median(times) / median(nodeTimes);
  const measured = `${median(times).toFixed(2)} ms against ${formatMs(median(nodeTimes))}, ratio ${ratio.toFixed(3)}`;
  printTarget({
    name: `recall in process, median of ${times.length} prompts`,
    measured,
    target: `under ${MAX_RECALL_RATIO}`,
    met: ratio < MAX_RECALL_RATIO,
  });
  const mean = times.reduce((sum, ms) => sum + ms) / times.length;
  printFigure(
    '  mean, and 95th percentile',
    `${mean.toFixed(2)} ms, ${times.toSorted((a, b) => a - b)[Math.floor(times.length * 0.95)].toFixed(2)} ms`,
  );

  const prompts = labelled('tuning').filter(({ relevant }) => relevant.length > 0);
  const turnIn = (wired) => {
    const [transcript, left] = [new Transcript(wired.machine, 'open'), [...prompts]];
    wired.fire(transcript, 'SessionStart', { source: 'startup' });
    return () => {
      const { ms } = wired.fire(transcript, 'UserPromptSubmit', { prompt: left.pop().text });
      wired.edit();
      return [ms, wired.fire(transcript, 'Stop', { last_assistant_message: transcript.addTurn() }).ms];
    };
  };
  const [without, [nodeMs], withAll] = await raceSteps(
    () => undefined,
    [turnIn(bare), () => [startNode()], turnIn(full)],
  );
  for (const [step, hook] of ['UserPromptSubmit', 'Stop'].entries())
    printFigure(
      `${hook} against \`node -e 0\``,
      `${(withAll[step] / nodeMs).toFixed(2)}, and ${(without[step] / nodeMs).toFixed(2)} with no memory`,
    );
  full.assertNoHookFailed();
  assert.ok(
    machine.quicksave('sessions', 'show').snapshots.some(({ memoryIds }) => memoryIds.length > 0),
    'the hook recalled',
  );
  printFigure('`memory add`', formatMs(timed(() => machine.quicksave('memory', 'add', 'One more.')).ms));
}

export async function benchMemory(root) {
  await measureQuality(root, labelled('memories'));
  await measureSpeed(root, labelled('memories'));
}
