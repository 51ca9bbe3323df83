// Cut anywhere in a real session, does the brief name the files that the agent goes back to next?
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { blocksOf, readCorpus } from './corpus.mjs';
import { Machine } from './machine.mjs';
import { printFigure, printHeading, printTarget } from './report.mjs';

const FILE_TOOLS = new Set(['Read', 'Edit', 'MultiEdit', 'Write', 'NotebookEdit']);
const NEXT_CALLS = 5;
const MIN_NAMED_PERCENT = 90;
const MAX_BRIEF_CHARACTERS = 10_000;

const callsIn = (records) => records.flatMap((record) => (record.isSidechain ? [] : blocksOf(record, 'tool_use')));

function filesOf(calls, cwd) {
  const paths = calls.flatMap(({ name, input }) =>
    FILE_TOOLS.has(name) ? (input.file_path ?? input.notebook_path ?? []) : [],
  );
  return new Set(paths.map((path) => (path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path)));
}

/** Each cut in order, with how many records it keeps and the calls that come next. */
function* cutsOf({ turns }) {
  const records = turns.flat();
  let kept = 0;
  for (const [index, turn] of turns.entries()) {
    for (const record of turn) {
      kept++;
      if (!record.isSidechain && blocksOf(record, 'tool_result').length > 0)
        yield { at: 'result', kept, next: callsIn(records.slice(kept)).slice(0, NEXT_CALLS) };
    }
    yield { at: 'turn-end', kept, next: callsIn(turns[index + 1] ?? []) };
  }
}

/** The project is empty, so a brief can know a file only from the conversation. */
function briefEveryCut(root, session) {
  const machine = new Machine(root, session.id);
  writeFileSync(join(machine.project, '.gitignore'), '');
  machine.commitEverything();
  const [records, path] = [session.turns.flat(), join(machine.home, `${session.id}.jsonl`)];
  return machine.withLibrary(async (project) => {
    const results = [];
    let written = 0;
    for (const { at, kept, next } of cutsOf(session)) {
      for (const record of records.slice(written, kept)) appendFileSync(path, `${JSON.stringify(record)}\n`);
      written = kept;
      const { text } = await project.brief((await project.save({ session: path })).id);
      const seen = filesOf(callsIn(records.slice(0, kept)), session.cwd);
      const wanted = [...filesOf(next, session.cwd)].filter((file) => seen.has(file));
      const missed = wanted.filter((file) => !text.includes(file));
      results.push({ at, place: `${session.id} after record ${kept}`, characters: text.length, wanted, missed });
    }
    return results;
  });
}

function shareNamed(cuts) {
  const wanted = cuts.flatMap((cut) => cut.wanted).length;
  const named = wanted - cuts.flatMap((cut) => cut.missed).length;
  const percent = (100 * named) / wanted;
  const telling = cuts.filter((cut) => cut.wanted.length > 0).length;
  return { percent, text: `${percent.toFixed(1)}%, ${named} of ${wanted} files, at ${telling} of ${cuts.length} cuts` };
}

export async function benchBrief(root) {
  const sessions = readCorpus('brief');
  if (!sessions) return;
  printHeading(`Already-seen files that the brief names, in ${sessions.length} real sessions`);
  const cuts = [];
  for (const session of sessions) cuts.push(...(await briefEveryCut(root, session)));

  const atTurnEnd = shareNamed(cuts.filter(({ at }) => at === 'turn-end'));
  printTarget({
    name: 'cut at each turn end, touched in the next turn',
    measured: atTurnEnd.text,
    target: `at least ${MIN_NAMED_PERCENT}%`,
    met: atTurnEnd.percent >= MIN_NAMED_PERCENT,
  });
  const insideTurns = shareNamed(cuts.filter(({ at }) => at === 'result'));
  printFigure(`cut after each tool result, touched in the next ${NEXT_CALLS} calls`, insideTurns.text);
  const longest = Math.max(...cuts.map(({ characters }) => characters));
  printTarget({
    name: 'longest brief',
    measured: `${longest} characters`,
    target: `under ${MAX_BRIEF_CHARACTERS}`,
    met: longest < MAX_BRIEF_CHARACTERS,
  });
  for (const { at, place, missed } of cuts)
    if (missed.length > 0) printFigure(`not named in ${place} (${at})`, missed.join(', '));
}
