// Work begun in any agent on one machine carries on in any agent on another. All the agents are the real programs.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AGENTS, succeeded } from './support/agents/all.mjs';
import { runProgram, TOKEN } from './support/library.mjs';
import { machines } from './support/machine.mjs';
import { isSampled } from './support/sample.mjs';

// Each output is worked out by its command, so that only a tool's result can have put it in a request.
const WORK = `echo "price=$((6 * 7))" > prices.txt; echo "stock-$((100 + 23)) in $PWD"; cat .env`;
const NEXT_WORK = 'echo "seen $(cat prices.txt) in $PWD"';

/** A program that records its own session through the library. */
const custom = {
  name: 'custom',
  instructionFile: 'AGENTS.md',
  install: () => undefined,
  run(project, prompt, { replies: [{ shell: command }, reply] }) {
    const messages = [
      { role: 'user', text: prompt },
      { role: 'assistant', text: '', calls: [{ id: 'call 1', name: 'run', input: { command }, kind: 'shell' }] },
      { role: 'tool', id: 'call 1', text: project.run('sh', ['-c', command]).stdout },
      { role: 'assistant', text: reply },
    ];
    const { code, stderr } = runProgram(
      project,
      `await (await project.sessions.open('shop')).append(...${JSON.stringify(messages)})`,
    );
    return { ok: code === 0, output: stderr, rejections: [] };
  },
};

const SOURCES = [...AGENTS, custom];

describe.each(SOURCES)('from $name', (source) => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'quicksave-test-')));
  const file = join(root, 'task.qsave');
  const { a, server } = machines(root);
  const origin = server.repository({ '.gitignore': '.env\n', [source.instructionFile]: 'Prices are in pence.\n' });
  afterAll(() => rmSync(root, { recursive: true, force: true }));

  beforeAll(async () => {
    source.install(a);
    const here = a.clone(origin).write({ '.env': `GITHUB_TOKEN=${TOKEN}\n` });
    succeeded(
      await source.run(here, 'Count the teapots', { replies: [{ shell: WORK }, 'There are plenty of teapots.'] }),
    );
    here.quicksave('export', '-o', file);
    a.destroy();
  });

  test.each(AGENTS.filter((_, at) => isSampled(at + SOURCES.indexOf(source), 3)))('to $name', async (target) => {
    const { b } = machines();
    target.install(b);
    const there = b.clone(origin, 'other place');
    const { session, resume, conversion } = there.quicksave('load', file, '--agent', target.name);
    expect(resume).toEqual(target.resume(session.id));
    expect(conversion?.from).toBe(source === target ? undefined : source.name);

    const { firstSent, lastSent } = succeeded(
      await target.run(there, 'Carry on', { resume, replies: [{ shell: NEXT_WORK }, 'Carried on.'] }),
    );
    expect(firstSent).toMatch(/Count the teapots.*stock-123 in .*There are plenty of teapots\..*Carry on/);
    expect(firstSent).toContain(`stock-123 in ${there.path}`);
    expect(lastSent).toContain(`seen price=42 in ${there.path}`);
    expect(firstSent).toMatch(/Prices are in pence|instructions are in \w+\.md, which you are not given/);
    expect([TOKEN, a.path].filter((text) => lastSent.includes(text))).toEqual([]);

    const { agent, turns } = there.quicksave('sessions', 'show', session.id);
    expect([agent, ...turns.map(({ prompt, reply, toolCalls }) => [prompt, reply, toolCalls.length])]).toEqual([
      target.name,
      ['Count the teapots', 'There are plenty of teapots.', 1],
      ['Carry on', 'Carried on.', 1],
    ]);
  });
});
