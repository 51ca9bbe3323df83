import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { inProject, unlessRefused } from './projects.mjs';
import { nested, ODD_VALUES, RUNS, spoilBytes, spoilJson, times } from './spoil.mjs';

const RUN = '.planning/loops/night';

export async function* cases({ random, runs, isFull }) {
  const { below, pick } = random;
  await inProject('.', 'sample', (project) => project.runs.init(RUN, { title: 'Night job' }));
  const sample = resolve('sample', RUN);
  const names = readdirSync(sample).filter((name) => name.includes('.'));
  const textOf = (name) => readFileSync(join(sample, name), 'utf8');
  const reading = (name, make) => (folder) =>
    inProject(folder, 'project', async (project) => {
      cpSync(sample, join(project.root, RUN), { recursive: true });
      writeFileSync(join(project.root, RUN, name), make());
      for (const call of ['check', 'resume', 'details']) await unlessRefused(project.runs[call](RUN));
      await unlessRefused(project.runs.list());
      await unlessRefused(project.runs.trace(RUN, { kind: 'note', summary: 'Still here' }));
    });

  for (let run = 0; run < runs; run++) {
    const name = pick(names);
    const lines = textOf(name).split('\n');
    const at = below(lines.length);
    const oddLine = () =>
      lines
        .with(
          at,
          lines[at].replace(/(?<=[:|] ).*|$/, () => pick(ODD_VALUES)),
        )
        .join('\n');
    const inShape = name.endsWith('.json') ? () => spoilJson(JSON.parse(textOf(name)), random) : oddLine;
    yield [`${name}, case ${run}`, reading(name, below(3) ? inShape : () => spoilBytes(textOf(name), random))];
  }

  const size = isFull ? 400_000 : 2000;
  for (const name of ['contract.md', 'rubric.yaml', 'trace.log'])
    for (const piece of isFull ? [...RUNS, '<!--', '# a\n', '- a: b\n', '| ', '```\n'] : [pick(RUNS)]) {
      const run = `${piece.repeat(size / piece.length)}x`;
      const make = () =>
        textOf(name).replace(/^(## Goal\n|# |(?=\d{4})|\w+: )/gm, (start, _, at) => (at < 400 ? start + run : start)) +
        run;
      yield [`${name} with a run of ${JSON.stringify(piece)}`, reading(name, make)];
    }
  const laughs = times(30, (at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`).join('\n');
  const features = times(size / 4, (at) => ({ id: `F${at}`, title: 'Part', status: 'pending' }));
  for (const [what, name, text] of [
    ['aliases that double', 'rubric.yaml', `a0: &a0 x\n${laughs}\naxes: *a30`],
    ['many keys', 'rubric.yaml', times(size / 4, (at) => `a${at}: 1\n`).join('')],
    ['many features', 'feature_list.json', JSON.stringify({ features })],
    ['many features alike', 'feature_list.json', JSON.stringify({ features: times(size / 4, () => 'Part') })],
    ['deep features', 'feature_list.json', `{"features":[${nested(size * 10)}]}`],
    ['deep nesting', 'state.json', `{"status":${nested(size)}}`],
    ['many entries', 'trace.log', '2026-01-02T03:04:05Z | agent | note | a | b | c\n'.repeat(size / 4)],
  ])
    yield [what, reading(name, () => text)];
  yield [
    'a file past the limit',
    (folder) =>
      inProject(folder, 'project', async (project) => {
        cpSync(sample, join(project.root, RUN), { recursive: true });
        truncateSync(join(project.root, RUN, 'contract.md'), 2 ** 33);
        await assert.rejects(project.runs.resume(RUN), /over the limit/);
      }),
  ];
}
