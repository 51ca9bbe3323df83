// Sessions that other people recorded. QUICKSAVE_CORPUS names a folder with a folder of them for each agent.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { succeeded } from './support/agents/all.mjs';
import { claudeCode } from './support/agents/claude-code.mjs';
import { codex } from './support/agents/codex.mjs';
import { runClaude } from './support/claude-code.mjs';
import { twoClones } from './support/machine.mjs';
import { blocksOf } from './support/model.mjs';
import { isSampled } from './support/sample.mjs';
import { sessionFolder } from './support/transcript.mjs';

const corpus = process.env.QUICKSAVE_CORPUS && join(process.env.QUICKSAVE_CORPUS, 'claude-code');
const ids = corpus ? readdirSync(corpus).flatMap((name) => /^([0-9a-f-]{36})\.jsonl$/.exec(name)?.[1] ?? []) : [];
const NEXT_PROMPT = 'Carry on, please';

/** What the model was sent before the new prompt, with each machine's paths replaced by their roles. */
function historyOf({ requests }, roles) {
  const { messages } = requests[0];
  const end = messages.findLastIndex((message) => JSON.stringify(message).includes(NEXT_PROMPT));
  const blocks = messages
    .slice(0, end + 1)
    .flatMap((message) => blocksOf(message).map(({ cache_control, ...block }) => ({ role: message.role, ...block })));
  return blocks.map((block) =>
    roles.reduce((text, [path, role]) => text.replaceAll(path, role), JSON.stringify(block)),
  );
}

function rolesOf(project, home) {
  return [
    [project, '<project>'],
    // macOS has two names for its temporary folders.
    [project.replace(/^\/private/, ''), '<project>'],
    [project.replace(/[^a-zA-Z0-9]/g, '-'), '<folder>'],
    ...(home ? [[home, '<home>']] : []),
  ];
}

describe.skipIf(!corpus)('a recorded session sends the same history after a move', () => {
  test('the corpus has sessions', () => expect(ids.length).toBeGreaterThan(0));

  test.each(ids.filter((_, at) => isSampled(at, 3)))('%s', async (id) => {
    const { here, there } = twoClones();
    cpSync(corpus, sessionFolder(here), { recursive: true });
    const text = readFileSync(join(corpus, `${id}.jsonl`), 'utf8');
    const recordedIn = /"cwd":"([^"]+)"/.exec(text)?.[1];

    const saved = here.quicksave('save', '--session', id);
    const exported = here.quicksave('export', saved.id, '-o', here.machine.folder('..').at('task.qsave'));
    const loaded = there.quicksave('load', exported.file);
    const sidecarsOf = (folder) =>
      readdirSync(folder, { recursive: true })
        .filter((name) => name.includes('agent-'))
        .filter((name) => name.startsWith(id) || readFileSync(join(folder, name), 'utf8').includes(id));
    expect(sidecarsOf(sessionFolder(there)).sort()).toEqual(sidecarsOf(corpus).sort());
    expect(exported.redactions).toBe(0);

    const [original, moved] = await Promise.all([
      runClaude(here, NEXT_PROMPT, { resume: ['claude', '--resume', id] }),
      runClaude(there, NEXT_PROMPT, { resume: loaded.resume }),
    ]);
    if (recordedIn === undefined) {
      // It has no message, and the agent refuses the original too.
      expect([original.ok, moved.ok, saved.session.turns]).toEqual([false, false, 0]);
      expect(
        there.machine.home.read(join('.claude/projects', there.path.replace(/[^a-zA-Z0-9]/g, '-'), `${id}.jsonl`)),
      ).toBe(text);
      return;
    }
    expect(moved.ok, moved.output).toBe(true);
    expect(saved.session.turns).toBeGreaterThan(0);
    const recorded = rolesOf(recordedIn, /^\/(Users|home)\/[^/]+/.exec(recordedIn)?.[0]);
    const [sentHere, sentThere] = [
      [original, here],
      [moved, there],
    ].map(([run, { path, machine }]) => historyOf(run, [...rolesOf(path, machine.home.path), ...recorded]));
    expect(sentHere.length).toBeGreaterThan(2);
    expect(sentThere).toEqual(sentHere);
    expect(moved.rejections).toEqual([]);
    expect(moved.firstSent).not.toContain(`"${recordedIn}/`);
  });
});

const sessionFiles = corpus
  ? readdirSync(dirname(corpus), { withFileTypes: true })
      .filter((entry) => entry.isDirectory() && entry.name !== 'LICENSES')
      .flatMap(({ name: agent }) =>
        readdirSync(join(dirname(corpus), agent))
          .filter((name) => /^(?!agent-).*\.jsonl?$/.test(name))
          .map((name) => [agent, name]),
      )
  : [];
/** The start of a text as JSON has it, up to any path, since a load rewrites those. */
const startOf = (text) => JSON.stringify(/^[^/\\\n<]{0,60}/u.exec(text.trim())[0]).slice(1, -1);

describe.skipIf(!corpus)('a recorded session gives sensible turns, and loads into Claude Code and Codex', () => {
  test('the corpus has sessions of every agent', () =>
    expect(new Set(sessionFiles.map(([agent]) => agent)).size).toBe(5));

  test.each(sessionFiles.map((file, at) => [...file, at]))('%s %s', async (agent, name, at) => {
    const { here, there } = twoClones();
    codex.install(there.machine);
    const { session } = here.quicksave('save', '--session', join(dirname(corpus), agent, name));
    const { turns, boundaries, badLines, messages } = here.quicksave('sessions', 'show', session.id);
    expect([session.agent, badLines, turns.length > 0]).toEqual([agent, 0, messages > 0]);
    const calls = turns.flatMap(({ toolCalls }) => toolCalls);
    expect(
      turns.filter(({ prompt }) =>
        /^\s*(<(session_context|environment_context|system-reminder)|# AGENTS)/.test(prompt),
      ),
    ).toEqual([]);
    expect(
      turns.filter(({ status, reply, toolCalls }) => status === 'completed' && !reply && !toolCalls.length),
    ).toEqual([]);
    expect(calls.filter(({ id, name: tool }) => !id || !tool)).toEqual([]);
    expect(calls.filter(({ status }) => status === 'open').length).toBeLessThanOrEqual(1 + calls.length / 10);

    if (!isSampled(at, 3)) return;
    const file = here.export();
    const isInContext = ({ number }) => number > (boundaries.at(-1)?.afterTurn ?? 0);
    const last = turns.findLast((turn) => isInContext(turn) && turn.reply && turn.status === 'completed');
    // A session of Claude Code's own has been loaded into it above.
    for (const target of agent === 'claude-code' ? [codex] : [claudeCode, codex]) {
      const { resume } = there.quicksave('load', file, '--agent', target.name);
      const { firstSent } = succeeded(await target.run(there, NEXT_PROMPT, { resume }));
      const history = firstSent.split('[Quicksave] The conversation above')[0];
      expect(firstSent).toContain(NEXT_PROMPT);
      for (const text of last ? [last.prompt, last.reply] : []) expect(history).toContain(startOf(text));
    }
  });
});
