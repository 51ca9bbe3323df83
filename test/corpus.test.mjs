// Sessions that other people recorded. QUICKSAVE_CORPUS names a folder with a `claude-code` folder of them.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runClaude } from './support/claude-code.mjs';
import { twoClones } from './support/machine.mjs';
import { blocksOf } from './support/model.mjs';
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

  test.each(ids)('%s', async (id) => {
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
