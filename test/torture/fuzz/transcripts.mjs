// Whatever a transcript holds, it must be saved whole, and what is exported of it must be readable.
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { TOKEN } from '../../support/library.mjs';
import { inProject, unlessRefused } from './projects.mjs';
import { nested, RUNS, spoilBytes, spoilJson, times } from './spoil.mjs';
import { FORMATS, writeTranscript } from './transcript-samples.mjs';

/** opencode is left out, since only its own program can write its sessions. */
const TARGETS = ['claude-code', 'codex', 'pi', 'gemini'];

export function* cases({ format, random, runs, isFull }) {
  const { below, pick } = random;
  const linesOf = (cwd, talk) => FORMATS[format].records(cwd, talk).map((record) => JSON.stringify(record));
  const moving = (make) => async (folder) => {
    const output = join(folder, 'task.qsave');
    await inProject(folder, 'here', async (project) => {
      const session = writeTranscript(folder, make(project.root));
      const bytes = readFileSync(session);
      const saved = await project.save({ session });
      assert.equal(saved.session?.agent, format, saved.warnings.join());
      await project.brief();
      await project.search('push');
      await project.export({ save: saved.id, output });
      assert(readFileSync(session).equals(bytes));
    });
    await inProject(folder, 'there', async (project) => {
      await project.load(output, { agent: pick(TARGETS.filter((name) => name !== format)) });
      await unlessRefused(project.load(output));
    });
    for (const name of ['.claude', '.codex', '.pi', '.gemini'])
      rmSync(join(homedir(), name), { recursive: true, force: true });
  };
  const spoiled = (line) => (below(8) ? spoilJson(JSON.parse(line), random) : spoilBytes(line, random));

  // A sound first line says whose transcript it is. Each record then comes both as it was and spoiled.
  const manySpoiled = (cwd) =>
    linesOf(cwd).flatMap((line, at) => [
      ...times(at && below(12), () => spoiled(line)),
      line,
      ...times(below(4), () => spoiled(line)),
    ]);
  for (let run = 0; run < runs; run++) yield [`case ${run}`, moving(manySpoiled)];

  const call = (command, output = command, id = 'c', answers = id) => ({ id, answers, command, output });
  const withInput = (value) => (cwd) =>
    linesOf(cwd, { calls: [call('MARK', cwd)] }).map((line) =>
      line.replace(/\\?"MARK\\?"/, (mark) => (mark[0] === '"' ? value : value.replaceAll('"', '\\"'))),
    );
  const size = isFull ? 200_000 : 20_000;
  // All formats share the code that this reaches, so one is enough for the short slice.
  if (isFull || format === 'codex') yield ['deep input', moving(withInput(nested(size / 4, '{"a":["/a",', ']}')))];
  if (!isFull) return;

  const runsOf = RUNS.map((piece) => `${piece.repeat(size / piece.length)}x`);
  yield ['runs in calls', moving((cwd) => linesOf(cwd, { calls: runsOf.map((run, at) => call(run, run, `c${at}`)) }))];
  yield ['runs in prompts', moving((cwd) => runsOf.flatMap((run) => linesOf(cwd, { prompt: `Never ${run}` })))];
  const unanswered = times(30_000, (at) => call(`ls ${at}`, '', `c${at}`, `r${at}`));
  yield ['many calls in a turn', moving((cwd) => linesOf(cwd, { calls: unanswered }))];
  yield ['many tiny lines', moving((cwd) => [...linesOf(cwd), '{}\n\n'.repeat(size / 8)])];
  yield [
    'a line past the limit',
    moving((cwd) => linesOf(cwd, { calls: [call('ls', `${TOKEN} ${'a b\n'.repeat(7e6)}${TOKEN}`)] })),
  ];
  yield ['a line that is all nesting', moving(withInput(nested(15e6)))];
}
