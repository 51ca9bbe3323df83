// Carrying a conversation from one agent to another: what is kept, what is given up, and what the user is told.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fit, tokensIn } from '../src/sessions/handover/fit.ts';
import { legalMessages } from '../src/sessions/handover/legal.ts';
import { toNeutral } from '../src/sessions/handover/neutral.ts';
import { putNeutral, readNeutral } from '../src/sessions/handover/stored.ts';
import { openEmptyStore } from '../src/store/open-store.ts';
import { withDraft } from '../src/store/store-draft.ts';
import { handedOver } from './support/handover.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { rewriteSaveFile } from './support/save-file.mjs';
import { Transcript } from './support/transcript.mjs';

const NOW = Date.parse('2026-06-01T00:00:00Z');
const SEEDED = { seed: Number(process.env.QUICKSAVE_SEED ?? 1), numRuns: Number(process.env.QUICKSAVE_RUNS ?? 200) };

const text = fc.oneof(
  fc.constantFrom('', ' \n', 'half \ud83d', 'word '.repeat(3000), '語'.repeat(3000), '😀'.repeat(900)),
  fc.string({ unit: 'binary' }),
);
const at = fc.constantFrom('', 'yesterday', '2020-01-01T00:00:00Z', '2025-01-01T00:00:00Z', '2099-01-01T00:00:00Z');
const label = fc.oneof(fc.constantFrom('', 'same', 'mcp.a/b', '9', 'call|fc_1', 'x'.repeat(90)), fc.string());
const call = fc.record({ id: label, name: label, input: fc.record({ text }), output: text, isError: fc.boolean() });
const conversation = fc.array(
  fc.oneof(
    fc.record({ role: fc.constant('user'), text, at }),
    fc.record({ role: fc.constant('assistant'), text, at, calls: fc.array(call, { maxLength: 3 }) }),
  ),
  { maxLength: 12 },
);
const callsIn = (messages) => messages.flatMap(({ calls = [] }) => calls);

function expectLegal(messages) {
  const calls = callsIn(messages);
  expect(messages[0]?.role ?? 'user').toBe('user');
  expect(messages.filter((message) => message.text.trim() === '' && !message.calls?.length)).toEqual([]);
  expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length);
  for (const { id, name, output } of calls)
    expect(`${id} ${name} ${output.trim()}`).toMatch(/^[\w-]{1,40} [a-z_][\w-]{0,63} ./is);
  expect(JSON.stringify(messages)).not.toMatch(/(?<!\\)\\ud[89a-f]/);
  const times = messages.map((message) => Date.parse(message.at));
  expect([...times, NOW]).toEqual([...times, NOW].toSorted((a, b) => a - b));
}

test('any conversation is made legal for every API, and loses no call and no word', () => {
  fc.assert(
    fc.property(conversation, (given) => {
      const legal = legalMessages(given, NOW);
      expectLegal(legal);
      expect(callsIn(legal)).toHaveLength(callsIn(given).length);
      const said = legal.map((message) => message.text).join();
      for (const message of given) expect(said).toContain(message.text.toWellFormed().trim());
      expect(legalMessages(legal, NOW)).toEqual(legal);
    }),
    SEEDED,
  );
});

test('any conversation is fitted to its budget, keeps its last prompt, and is changed only if it says so', () => {
  fc.assert(
    fc.property(conversation, fc.integer({ min: 500, max: 40_000 }), (given, budget) => {
      const legal = legalMessages(given, NOW);
      const { messages, tokens, shortened, dropped } = fit(legal, budget);
      const texts = [...messages.map((message) => message.text), ...callsIn(messages).map(({ output }) => output)];
      expect(tokensIn(texts.join(''))).toBeLessThanOrEqual(tokens);
      expect(tokens).toBeLessThanOrEqual(budget);
      const lastPrompt = (all) => all.findLast(({ role }) => role === 'user')?.at;
      expect(lastPrompt(messages)).toBe(lastPrompt(legal));
      const isAdmitted = Object.values({ ...shortened, ...dropped }).some((amount) => amount > 0);
      expect(isAdmitted).toBe(JSON.stringify(messages) !== JSON.stringify(legal));
      expectLegal(legalMessages(messages, NOW));
    }),
    SEEDED,
  );
});

describe('load --agent', () => {
  const log = (turn) => `${'line\n'.repeat(1000)}needle${turn}\n${'line\n'.repeat(1000)}`;
  function longSession() {
    const project = machines().a.repository();
    const transcript = new Transcript(project);
    for (let turn = 1; turn <= 8; turn++)
      transcript.user(`Read log ${turn}`).call('Bash', { command: 'cat log' }, log(turn)).assistant(`Read ${turn}.`);
    return project;
  }

  test('old tool output goes first, both user and model are told, and search still finds it', () => {
    const project = longSession();
    const { conversion, warnings } = project.quicksave('load', '--agent', 'pi', '--budget-tokens', '20000');
    expect(conversion).toMatchObject({ from: 'claude-code', budgetTokens: 20_000, dropped: { turns: 0 } });
    expect(conversion.estimatedTokens).toBeLessThanOrEqual(20_000);
    expect(warnings).toContainEqual(expect.stringMatching(/To fit 20000 tokens, Quicksave shortened 3 tool outputs/));
    const [session] = Object.values(project.machine.home.inside('.pi').files());
    expect(session.match(/needle\d/g)).toEqual(['needle4', 'needle5', 'needle6', 'needle7', 'needle8']);
    expect(session).toMatch(/Read log 1.*shortened 3 tool outputs/s);
    expect(project.quicksave('search', 'needle1')).toMatchObject([{ turn: 1, agent: 'claude-code' }]);
  });

  test('a dry run, and each bad option, leave no session and no save', () => {
    const project = longSession();
    expect(project.quicksave('load', '--agent', 'Codex', '--dry-run').resume[0]).toBe('codex');
    for (const [flags, cause] of [
      ['--agent vim', /no agent "vim".*opencode/],
      ['--agent pi --only files', /--agent starts a session/],
      ['--agent pi --fresh --budget-tokens 9000', /--fresh leaves behind/],
      ['--agent pi --budget-tokens lots', /--budget-tokens/],
      ['--budget-tokens 9000', /Add --agent/],
      ['--agent pi --budget-tokens 10 --dry-run', /too small.*Give at least \d+/],
    ]) {
      const { exit, message, hint } = project.failure('load', ...flags.split(' '));
      expect([exit, `${message} ${hint}`]).toEqual([2, expect.stringMatching(cause)]);
    }
    expect(Object.keys(project.machine.home.files()).filter((path) => /^\.(codex|pi)/.test(path))).toEqual([]);
    expect(project.quicksave('list')).toEqual([]);
  });

  test('a conversation that has been through every agent that keeps files is whole, with each rule said once', () => {
    const project = machines().a.repository();
    const thought = { type: 'thinking', thinking: 'PRIVATE THOUGHT', signature: 'c2ln' };
    new Transcript(project)
      .user('Count the teapots. Never use tabs.')
      .assistant([thought])
      .call('mcp__stock__count', { of: 'teapots' }, 'stock-123')
      .assistant('There are plenty.');
    expect(project.quicksave('load', '--agent', 'codex').conversion.dropped.reasoning).toBe(1);
    for (const agent of ['pi', 'gemini']) project.quicksave('load', '--agent', agent);
    const session = handedOver(project);
    expect(session).toMatch(/Count the teapots.*"name":"mcp__stock__count".*stock-123.*There are plenty/s);
    expect(session).not.toContain('PRIVATE THOUGHT');
    expect(session.match(/\[turn 1\] Count the teapots/g)).toHaveLength(1);
    expect(project.quicksave('sessions', 'show')).toMatchObject({ agent: 'claude-code', turns: [{ number: 1 }] });
  });

  test('--fresh gives another agent the brief alone', () => {
    const project = longSession();
    expect(project.quicksave('load', '--agent', 'pi', '--fresh').conversion).toBeNull();
    const [session] = Object.values(project.machine.home.inside('.pi').files());
    expect([session.includes('Read log 8'), session.includes('needle')]).toEqual([true, false]);
  });

  test.each([
    [{ 'CLAUDE.md': 'Be brief.' }, true],
    [{ 'CLAUDE.md': 'Be brief.', 'AGENTS.md': 'Be kind.' }, true],
    [{ 'CLAUDE.md': '@AGENTS.md\r\n', 'AGENTS.md': 'Be kind.' }, false],
    [{ 'AGENTS.md': 'Be kind.' }, false],
  ])('with %j, Codex is pointed to the instructions that it would miss: %s', (files, isPointed) => {
    const project = machines().a.repository(files);
    new Transcript(project).turn('Hello');
    project.quicksave('load', '--agent', 'codex');
    const [session] = Object.values(project.machine.home.inside('.codex/sessions').files());
    expect(/instructions are in CLAUDE\.md/.test(session)).toBe(isPointed);
  });
});

describe('the neutral form in a save file', () => {
  function carried(change) {
    const { here, there } = twoClones();
    new Transcript(here).turn(`Look at ${here.at('a.txt')}`, 'It is empty.');
    return { there, file: rewriteSaveFile(here.export(), change) };
  }

  test('--convert uses it when the native form can no longer be read', () => {
    const { there, file } = carried(({ manifests: { sessions }, put }) => {
      Object.assign(sessions.files[0], put('{"a format":"of the future"}\n'));
    });
    expect(handedOver(there, file, '--convert')).toMatch(new RegExp(`Look at ${there.at('a.txt')}.*It is empty`, 's'));
  });

  test('it carries the conversation of an agent that this build has never heard of', () => {
    const { there, file } = carried(({ envelope, manifests: { sessions } }) => {
      sessions.agent = envelope.metadata.summary.session.agent = 'newcomer';
    });
    expect(there.quicksave('load', file).warnings).toContainEqual(expect.stringContaining('with --agent'));
    expect(handedOver(there, file)).toContain('It is empty.');
  });

  test('a malformed one is refused before anything is written', () => {
    const { there, file } = carried(({ manifests: { sessions }, put }) => {
      sessions.neutral = put('{"isCompacted":"perhaps"}\n');
    });
    expect(there.failure('load', file, '--agent', 'pi')).toMatchObject({ exit: 4 });
    expect(there.machine.home.inside('.pi').files()).toEqual({});
  });
});

test('a newer Claude Code is warned of only once it writes a record that is not understood', () => {
  const project = machines().a.repository();
  const transcript = new Transcript(project).user('Hello', { version: '9.0.0' }).raw('{"type":"new-bookkeeping"}\n');
  expect(project.quicksave('save').warnings).toEqual([]);
  transcript.assistant([{ type: 'hologram' }]);
  expect(project.quicksave('save').warnings).toEqual([expect.stringContaining('Claude Code with "hologram" records')]);
});

test.each([false, true])(
  'a long conversation is stored as if it were held whole (compacted: %s)',
  async (isCompacted) => {
    const turn = (number) => [
      { type: 'prompt', text: `Prompt ${number}` },
      { type: 'call', id: `call-${number}`, name: 'Read', input: { number } },
      // Each is answered a turn late, so that some are open whenever messages are set aside.
      { type: 'result', id: `call-${number - 1}`, output: `Output ${number - 1}`, isError: false },
      { type: 'reply', text: 'Done.' },
    ];
    const half = (first) => Array.from({ length: 900 }, (_, number) => turn(first + number)).flat();
    const steps = [...half(0), ...(isCompacted ? [{ type: 'compaction', summary: 'So far' }] : []), ...half(900)];
    const stored = await withDraft(openEmptyStore([]), async ({ objects }) =>
      readNeutral(objects.read(putNeutral(objects, steps).object)),
    );
    expect(stored.messages.length).toBeGreaterThan(2000);
    expect(stored).toEqual(toNeutral(steps));
  },
);
