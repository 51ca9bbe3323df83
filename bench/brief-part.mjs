// Cut at each turn's end in a real session, does the brief have the files and the rules, and little else?
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readSessions } from './brief/sessions.mjs';
import { Machine } from './machine.mjs';
import { printFigure, printHeading, printTarget } from './report.mjs';

const MAX_BRIEF_CHARACTERS = 10_000;
const SPILLED_PATH = /\S*\/(?:tool-results|tool-output|tasks\/\w+\.output|pi-bash-)\S*/g;
/** A shorter line may be in a log by chance. */
const LEAST_JUNK_LINE = 12;

const plain = (text) => text.replaceAll('\\"', '"').replace(/\s+/g, ' ').trim();
const hashOf = (path) => createHash('sha256').update(path).digest('hex').slice(0, 12);
const sectionOf = ({ sections }, id) => sections.find((section) => section.id === id)?.text ?? '';

/** The project is empty, so a brief can know a file only from the conversation. */
function briefsOf(root, name, texts) {
  const machine = new Machine(root, `of-${name}`);
  writeFileSync(join(machine.project, '.gitignore'), '');
  machine.commitEverything();
  const path = join(machine.home, name);
  return machine.withLibrary(async (project) => {
    const briefs = [];
    for (const text of texts) {
      writeFileSync(path, text());
      briefs.push(await project.brief((await project.save({ session: path })).id));
    }
    return briefs;
  });
}

function junkIn(brief, junk) {
  const all = plain(junk.join('\n'));
  const lines = sectionOf(brief, 'instructions').split(/\n|\[…\]|\[turn \d+\]/);
  const pasted = lines.map(plain).filter((line) => line.length >= LEAST_JUNK_LINE && all.includes(line));
  return [...pasted, ...(brief.text.match(SPILLED_PATH) ?? [])].join('').length;
}

const rulesIn = (brief, rules) =>
  rules.map((rule) => [rule, plain(sectionOf(brief, 'instructions')).includes(plain(rule))]);

async function measure(root, { name, records, textOf, rules, junk, written }) {
  const starts = records.flatMap(({ startsTurn }, at) => (startsTurn ? at : []));
  const cuts = [...starts.slice(1), records.length];
  const briefs = await briefsOf(
    root,
    name,
    cuts.map((count) => () => textOf(count)),
  );
  const found = { edited: [], touched: [], rules: rulesIn(briefs.at(-1), rules), junk: 0, lengths: [] };
  for (const [at, brief] of briefs.entries()) {
    const [before, next] = [records.slice(0, cuts[at]), records.slice(cuts[at], cuts[at + 1] ?? 0)];
    const [seen, touched] = [before, next].map(
      (some) => new Set(some.flatMap(({ edited, read }) => [...edited, ...read])),
    );
    const listed = /^Edited, latest first: (.*)/m.exec(brief.text)?.[1].replace(/ \(.*?\)/g, '') ?? '';
    const hashes = new Set(listed.split(', ').map(hashOf));
    const edited = before.flatMap((record) => record.edited.map(hashOf));
    for (const hash of new Set([...edited, ...written.flatMap(([line, hash]) => (line <= cuts[at] ? hash : []))]))
      found.edited.push([`${name} ${hash}`, hashes.has(hash)]);
    for (const file of touched) if (seen.has(file)) found.touched.push([`${name} ${file}`, brief.text.includes(file)]);
    found.junk += junkIn(brief, junk);
    found.lengths.push(brief.text.length);
  }
  return found;
}

function printShare(name, results, least) {
  const kept = results.filter(([, isKept]) => isKept).length;
  const percent = (100 * kept) / results.length;
  const measured = `${percent.toFixed(1)}%, ${kept} of ${results.length}`;
  if (least) printTarget({ name, measured, target: `at least ${least}%`, met: percent >= least });
  else printFigure(name, measured);
  for (const missed of new Set(results.flatMap(([what, isKept]) => (isKept ? [] : what))))
    if (process.env.QUICKSAVE_VERBOSE) printFigure('  missed', missed);
}

export async function benchBrief(root) {
  const sessions = readSessions();
  if (sessions.length === 0) return console.log('\nSkipped `brief`: set QUICKSAVE_REAL_SESSIONS or QUICKSAVE_CORPUS.');
  const results = [];
  for (const session of sessions) results.push(await measure(root, session));
  const all = (key) => results.flatMap((result) => result[key]);
  const sum = (key) => all(key).reduce((total, one) => total + one, 0);

  printHeading(`The brief, at ${all('lengths').length} turn ends of ${sessions.length} real sessions`);
  printShare('edited files listed as edited', all('edited'), 93);
  printShare('already-seen files that the next turn touches', all('touched'), 95);
  printShare('rules and decisions kept at the end', all('rules'), 95);
  // None of them is long enough to need much cutting.
  const parts = sessions.filter(({ name }) => /^(claude-code-|[\da-f]{8}-)/.test(name));
  const joined = () => parts.map(({ textOf, records }) => textOf(records.length)).join('');
  const [brief] = await briefsOf(root, 'joined.jsonl', [joined]);
  printShare(
    `the same, with ${parts.length} sessions joined into one`,
    rulesIn(
      brief,
      parts.flatMap(({ rules }) => rules),
    ),
  );
  const junk = (100 * sum('junk')) / sum('lengths');
  printTarget({ name: 'junk', measured: `${junk.toFixed(2)}% of characters`, target: 'under 1%', met: junk < 1 });
  const longest = Math.max(...all('lengths'), brief.text.length);
  const target = `under ${MAX_BRIEF_CHARACTERS}`;
  printTarget({
    name: 'longest brief',
    measured: `${longest} characters`,
    target,
    met: longest < MAX_BRIEF_CHARACTERS,
  });
}
