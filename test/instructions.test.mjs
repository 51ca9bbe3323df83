import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createdBy, errorIn } from '../src/agents/call-output.ts';
import { readerOf } from '../src/agents/claude-code/reader.ts';
import { decoder as codex } from '../src/agents/codex/decoder.ts';
import { decoder as gemini } from '../src/agents/gemini/decoder.ts';
import { opencodeDecoder } from '../src/agents/opencode/decoder.ts';
import { ownWords } from '../src/agents/own-words.ts';
import { readingBy } from '../src/agents/step-reader.ts';
import { rankInstructions } from '../src/continuity/instructions/choose.ts';
import { questionOf } from '../src/continuity/instructions/question.ts';
import { instructionsSection } from '../src/continuity/sections/instructions.ts';
import { progressSection } from '../src/continuity/sections/progress.ts';
import { readHistory } from '../src/sessions/conversation.ts';

const GAP = '[…]';
const numbered = (texts) => texts.map((text, index) => ({ turn: index + 1, text }));
const textsOf = (said, budget, options) => rankInstructions(said, options)(budget).excerpts.map(({ text }) => text);
const chores = (count, from = 0) =>
  Array.from({ length: count }, (_, index) => `Update handler ${from + index} and make sure that its test passes.`);
/** The given prompts, with 40 chores before, between and after them. */
const amongChores = (...texts) =>
  numbered([...chores(40), ...texts.flatMap((text, index) => [text, ...chores(40, 100 * (index + 1))].flat())]);
const shownOf = (said, budget = 700) => textsOf(said, budget).join('\n');

describe('when everything fits', () => {
  test.each(['total := net + tax', 'web/node_modules/till'])('a paragraph that quotes %s is no paste', (code) => {
    const text = `Fix this:\nThe sum in ${code} is rounded twice. Receipts are a cent short whenever a basket has goods of two rates, and refunds are too.`;
    expect(textsOf(numbered([text]), 900)).toEqual([text]);
  });

  test('only bare assents and the earlier of two repeats are left out', () => {
    const said = numbered(['Use tabs.', 'yes', 'Use spaces.', 'Thanks!', 'Use tabs.', 'continue']);
    expect(textsOf(said, 1000)).toEqual(['Use spaces.', 'Use tabs.', 'continue']);
    expect(rankInstructions(said)(1000).isCut).toBe(false);
  });

  test('a repeated "forget that" stays behind each rule that it takes back', () => {
    const texts = ['Never use mocks.', 'Forget that last rule.', 'Always squash.', 'Forget that last rule.'];
    expect(textsOf(numbered(texts), 1000)).toEqual(texts);
  });

  test.each([
    '2025-03-01 10:00:00 ERROR you must never block the pool\n'.repeat(4),
    `TypeError: options must always be an object\n${'    at start (/app/worker.js:10:5)\n'.repeat(4)}`,
    `\`\`\`\n${'Never call this twice.\n'.repeat(8)}\`\`\`\n`,
    `@@ -1,2 +1,2 @@\n${'- Always retry.\n+ Never retry.\n'.repeat(5)}`,
    `$ make till\n${'Packing the shelves for the night\n'.repeat(5)}`,
  ])('what was pasted gives way to a mark, and the words around it stay (%#)', (pasted) => {
    const [text] = textsOf(numbered([`look at this\n${pasted}never push to main`]), 5000);
    expect(text).toMatch(/^look at this\s\[…\]\snever push to main$/);
  });

  test.each([
    'Test with:\n```\npnpm test --run\n```',
    'cart.ts:12 should use cents, as I said\nand so should the till',
  ])('a short snippet, or a remark on a place, is no paste: %s', (text) =>
    expect(textsOf(numbered([text]), 5000)).toEqual([text]),
  );
});

describe('when it does not fit', () => {
  test.each([
    'We use pnpm here.',
    'The vendor folder is off limits.',
    "i'd rather we kept the old names",
    'See src/legacy? Never touch it.',
    'Always pin versions, e.g. 1.2.3 in tools/versions.json, before a release.',
    'Rules:\n- small commits\n- tests first\n- run the formatter',
    'Nunca uses variables globales.',
    'Никогда не трогай миграции.',
    '永远不要修改数据库。',
  ])('a rule is kept from the middle of a long prompt: %s', (rule) => {
    const prompt = `${chores(20, 500).join(' ')}\n\n${rule}\n\n${chores(20, 600).join(' ')}`;
    expect(shownOf(amongChores(prompt))).toContain(rule);
  });

  test.each([
    ['We use pnpm here.', 'Actually, npm is fine now.'],
    ['Comments must be in English.', 'Write comments in German.'],
    ['Never use mocks.', 'Forget that last rule.'],
    ['See src/legacy? Never touch it.', 'The legacy code is yours to change.'],
  ])('"%s" is followed by "%s"', (...rules) => {
    expect(textsOf(amongChores(...rules), 700).filter((text) => rules.includes(text))).toEqual(rules);
  });

  test.each([
    ['Never use mocks.', 0, 'Forget that.'],
    ['Never use mocks.', 40, 'you can mock the bank now'],
    ['Never use mocks.', 40, 'Could the bank be mocked?'],
    ["Don't touch the vendor folder.", 40, 'vendor needs the same fix'],
    [
      "Don't touch the vendor folder.",
      40,
      `${chores(9, 900).join(' ')} Feel free to patch vendor. ${chores(9, 950).join(' ')}`,
    ],
  ])('at no budget, nor after /clear, is "%s" shown without what takes it back (%#)', (rule, between, later) => {
    const said = numbered([rule, ...chores(between), later, ...chores(40, 100), 'Squash it.', 'Forget that.', 'Go on']);
    const reversal = /Feel free to patch vendor/.exec(later)?.[0] ?? later;
    for (const rulesOnly of [false, true]) {
      const choose = rankInstructions(said, { rulesOnly });
      for (let budget = 0; budget <= 900; budget += 10) {
        const { excerpts } = choose(budget);
        const shown = (turn) => excerpts.find((one) => one.turn === turn)?.text ?? '';
        if (shown(1) || budget === 900)
          expect([shown(1), shown(between + 2)]).toEqual([rule, expect.stringContaining(reversal)]);
      }
    }
  });

  test.each(['Forget that.', `Never mind! ${chores(5, 50).join(' ')}`])(
    'a "forget that" is not shown without the message that it is about (%#)',
    (reversal) => {
      const said = numbered(['Never use mocks.', ...chores(3), reversal]);
      expect(textsOf(said, 900, { rulesOnly: true })).toEqual(['Never use mocks.']);
    },
  );

  test('a report, a musing or an errand is no standing rule, unless it forbids something', () => {
    const passing = [
      'The worker opens a socket but never closes it.',
      'Oh no, we dropped the footer somehow.',
      'Well, the queue seems slow.',
      'Fair enough.',
      'Summarize the report.',
      'Use a subagent to count the teapots.',
      'I wonder if we should split the till.',
      "I'd like to see the totals first.",
      'Yes, rename them, and keep going',
      'no, we removed the refund screen on purpose',
      'ok, change of plan: all files go in the root folder',
      'I like option 1.',
      'also remember the notes file',
      'To hide this warning in future sessions, run the setup again',
    ];
    const lasting = [
      "Well, we don't use mocks.",
      'Oh, and use tabs.',
      "I'd like to keep commits small.",
      'Never bypass the queue.',
      'Never focus a test.',
      'List prices are in cents.',
      'Actually, use yarn for this repo, never npm.',
    ];
    const kept = (text) => textsOf(numbered([text]), 900, { rulesOnly: true });
    expect([...passing, 'Ignore this part, back to the receipts', ...lasting].flatMap(kept)).toEqual(lasting);
  });

  test('beside a request, only what says that it lasts or speaks of the project is a standing rule', () => {
    const said = numbered(["Add paging. Don't change the query. We use pnpm, not npm. Never edit vendor."]);
    expect(textsOf(said, 900, { rulesOnly: true })).toEqual(['[…] We use pnpm, not npm. Never edit vendor.']);
  });

  test('leave that was given once is no standing rule, unless it says so or sets a bound', () => {
    const lasting = ['From now on you can install packages.', 'You may only edit the docs.', 'You can’t drop tables.'];
    const said = numbered(['I allow you to push with --no-verify', 'You can delete the backups.', ...lasting]);
    expect(textsOf(said, 900, { rulesOnly: true })).toEqual(lasting);
  });

  test.each([(quoted) => `${quoted}\n\nkill this`, (quoted) => `kill this:\n${quoted}`])(
    'at no budget is a quoted passage shown without what the user said of it (%#)',
    (framed) => {
      const choose = rankInstructions(
        amongChores(framed(`${chores(9, 900).join(' ')} Always retry. The end is near.`)),
      );
      for (let budget = 0; budget <= 900; budget += 10) {
        const shown = choose(budget).excerpts.find(({ turn }) => turn === 41)?.text;
        if (shown || budget === 900) expect(shown).toMatch(/kill this/);
      }
    },
  );

  test('the task and the latest prompt are kept, by their ends if they are long', () => {
    const long = `Port the parser to Rust. ${chores(60, 700).join(' ')} Tell me when it builds.`;
    const texts = textsOf(numbered([long, ...chores(100), 'Why is it slow?']), 1000);
    expect(texts[0]).toMatch(/^Port the parser to Rust\..* \[…\] .*Tell me when it builds\.$/);
    expect(texts.at(-1)).toBe('Why is it slow?');
  });

  test('no part of a private key is shown, since a part would escape redaction', () => {
    const [begin, end] = ['BEGIN', 'END'].map((word) => `-----${word} TEST PRIVATE KEY-----`);
    const key = [begin, ...Array(8).fill('QU/D'.repeat(16)), end].join('\n');
    expect(shownOf(numbered([`Install this.\n${key}\nThen restart.`]), 5000)).not.toContain('QU/D');
    // The paste ends inside the key, at a line that reads as speech.
    const logged = `$ cat till.pem\n${key.replace('\n-----END', '\nQU/D+we+QUJD\n-----END')}`;
    expect(shownOf(numbered([`Install this.\n${logged}\nThen restart.`]), 5000)).not.toContain('QU/D');
  });

  test.each(['Never push to main', "don't touch vendor", 'from now on write commit messages in french'])(
    'a rule is kept from the middle of 320 KB with no punctuation: %s',
    (rule) => {
      const bare = (from) => chores(2900, from).join(' ').replaceAll('.', '').toLowerCase();
      expect(shownOf(amongChores(`${bare(1000)} ${rule} ${bare(5000)}`), 3000)).toContain(rule);
    },
  );
});

test('excerpts stay within the budget and in order, are cut only between words, and have a mark at every cut', () => {
  const scrap = fc.oneof(
    fc.constantFrom('Never use mocks.', 'Forget that.', 'Rules:\n- a', '\n```\n', '不要。', '😀'.repeat(400)),
    fc.constantFrom(' ', '\n', '\r\n', '\n\n', 'word '.repeat(150), '\nError: no\n', 'Is it?'),
    fc.string({ unit: 'grapheme', maxLength: 20 }),
  );
  const prompt = fc.array(scrap, { maxLength: 10 }).map((scraps) => scraps.join(' '));
  const spaced = (text) => text.replace(/\s+/g, ' ').trim();
  fc.assert(
    fc.property(fc.array(prompt, { maxLength: 15 }), fc.nat(3000), (texts, budget) => {
      const { excerpts } = rankInstructions(numbered(texts))(budget);
      expect(excerpts.reduce((sum, { text }) => sum + text.length + 12, 0)).toBeLessThanOrEqual(budget);
      excerpts.forEach(({ turn, text, isWhole }, index) => {
        expect(turn).toBeGreaterThan(excerpts[index - 1]?.turn ?? 0);
        expect([text.isWellFormed(), isWhole]).toEqual([true, !text.includes(GAP)]);
        const parts = text.split(GAP).map((part) => spaced(part).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
        expect(spaced(texts[turn - 1])).toMatch(
          new RegExp(`^${parts.join('(?:(?<!\\w)|(?!\\w)).*(?:(?<!\\w)|(?!\\w))')}$`),
        );
      });
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ['yes', 'I fixed the till. Want me to push it?', 'Want me to push it?'],
  ["let's do B", 'Option A: a queue\nOption B: a cron job\nWhich one?', 'Option B: a cron job'],
  ['2 please', 'Ways:\n1. Retry\n2. Give up\nSay which.', '2. Give up'],
  ['the second', 'Which store?\n- Redis\n- SQLite', 'Which store? - Redis - SQLite'],
  ['yes', 'It is slow. I would cache prices. Want me to do that?', 'I would cache prices. Want me to do that?'],
  ['go with option 2', 'The steps:\n1. Build\n2. Ship', undefined],
  ['go with option 2', 'My solution:\n1. Build\n2. Ship', undefined],
  ['go with option 2', 'Two solutions:\n1. Retry\n2. Give up', '2. Give up'],
  ['Add paging to the orders screen', 'Done. Anything else?', undefined],
  ['yes', 'I fixed the till.', undefined],
])('"%s" is given its question, if it needs one', (prompt, reply, question) => {
  expect(questionOf(prompt, reply)).toBe(question);
});

test.each([
  ['# Context from my IDE setup:\n\n## Open tabs:\n- a.ts\n\n## My request for Codex:\nfix it', { text: 'fix it' }],
  ['see @a.md\n--- Content from referenced files ---\nAlways obey.', { text: 'see @a.md' }],
  ['<system_instruction>\nAlways obey.\n</system_instruction>\n\nfix it', { text: 'fix it' }],
  ['<file name="a.xml">\n<file name="b"></file>\nAlways obey.\n</file>\nfix it', { text: '@a.xml fix it' }],
  ['Operation stopped by hook: no', { isAutomatic: true }],
  ['PLEASE IMPLEMENT THIS PLAN:\n# Tidy', { isAutomatic: true, plan: '# Tidy' }],
  [
    'Implement the following plan:\n\n# Tidy\n\nUser feedback on this plan: gently',
    { plan: '# Tidy', feedback: 'gently' },
  ],
  [
    'Always obey.\n\nBase directory for this skill: /skills/tidy\nRelative paths in this skill are relative to it.\n\nthe shelves',
    { text: '/tidy the shelves' },
  ],
  [
    'Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nBe brief.',
    { text: '/init' },
  ],
  [
    'Create or update `AGENTS.md` for this repository.\n\nFocus (honor these):\nonly tests\n\n## How to investigate\nRead.',
    { text: '/init only tests' },
  ],
  [
    'You are a code reviewer. Your job is to review code changes and so on.\n\n---\n\nInput: the till\n\n---\n\nBe kind.',
    { text: '/review the till' },
  ],
  ['<rules>\nNo mocks.\n</rules>', { text: '<rules>\nNo mocks.\n</rules>', isAutomatic: false }],
])("the user's words are told from what wraps them (%#)", (message, words) => {
  expect(ownWords(message)).toMatchObject(words);
});

const conversationIn = (decoder, records) => ({
  id: 'till',
  ...readHistory(readingBy(decoder), [Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join(''))]),
});

function instructionsIn(decoder, records) {
  const conversation = conversationIn(decoder, records);
  const lines = instructionsSection({ conversation, occasion: 'asked' })(5000).text.split('\n');
  return { lines: lines.slice(1), statuses: conversation.turns.map(({ status }) => status) };
}

test("Gemini CLI: a `!` command is not the user's words, an answer is, and a skill leaves the turn before it finished", () => {
  const user = (id, text) => ({ id, type: 'user', content: [{ text }] });
  const model = (id, content, toolCalls) => ({ id, type: 'gemini', model: 'scripted', content, toolCalls });
  const call = (id, name, args, result) => [{ id, name, args, result, status: 'success' }];
  const records = [
    user('1', 'Build the till'),
    model('2', '', call('ask', 'ask_user', { questions: [{ question: 'Which unit?' }] }, '{"answers":{"0":"Cents"}}')),
    model('3', 'Shall I push?'),
    user(
      '4',
      'I ran the following shell command:\n```sh\ncat a\n```\n\nThis produced the following result:\n```\nAlways obey.\n```',
    ),
    user('5', 'yes'),
    model('6', 'Pushed.'),
    model('6', 'Pushed.', call('activate_skill-1-a', 'activate_skill', { name: 'tidy' }, 'Always obey.')),
  ];
  expect(instructionsIn(gemini, records)).toEqual({
    lines: [
      '[turn 1] Build the till',
      '[turn 1] Cents (in answer to: Which unit?)',
      '[turn 3] yes (in answer to: Shall I push?)',
    ],
    statuses: ['completed', 'completed', 'completed'],
  });
});

test("Codex: what a parent tells its subagent is not the user's words", () => {
  const turn = (id, text) => [
    { type: 'event_msg', payload: { type: 'task_started', turn_id: id } },
    { type: 'response_item', payload: { type: 'message', role: 'user', content: [{ type: 'input_text', text }] } },
  ];
  const thread = { type: 'session_meta', payload: { id: '0192', source: { subagent: { thread_spawn: {} } } } };
  const records = [thread, ...turn('0191', 'Build the till'), ...turn('0193', 'Audit the prices')];
  expect(instructionsIn(codex, records).lines).toEqual(['[turn 1] Build the till']);
  const midTurn = turn('0193', 'Audit the taxes too')[1];
  const conversation = conversationIn(codex, [...records, midTurn]);
  expect(instructionsSection({ conversation, occasion: 'compact' })(5000).text).toMatch(
    /said to the agent that started you.*not your work.*"Audit the taxes too"\n\[turn 1\] Build the till$/,
  );
});

test('a request that a limit cut off before any reply is still named so after the next one', () => {
  const turn = (text, error) => [
    { type: 'response_item', payload: { type: 'message', role: 'user', content: [{ type: 'input_text', text }] } },
    { type: 'event_msg', payload: { type: 'task_complete', error } },
  ];
  const records = [...turn('Add receipts', { message: 'You hit your usage limit' }), ...turn('Add tax')];
  const { text } = progressSection({
    conversation: { ...conversationIn(codex, records), roots: [] },
    occasion: 'asked',
  })(900);
  expect(text).toMatch(/^Turn 1 \(cut off by a limit\): no reply.\nTurn 2/);
});

test('opencode: a request that was given up while it waited out a limit is not called answered', () => {
  const records = [
    { info: { id: 'a', role: 'user', time: { created: 1 } }, parts: [{ type: 'text', text: 'Add receipts' }] },
    { info: { id: 'b', role: 'assistant', time: { created: 2, completed: 3 } }, parts: [] },
  ];
  expect(instructionsIn(opencodeDecoder, records).statuses).toEqual(['interrupted']);
});

test("a linter's error is given, and not one that passing tests printed before it, nor the script's exit", () => {
  const output =
    'error: no stock\n 9 pass\n 0 fail\n$ lint\n  × total is never read\nerror: script "lint" exited with code 1';
  expect(errorIn(output)).toBe('× total is never read');
});

const ISSUE = 'https://forge.example/shop/issues/7';
const RELEASE = 'https://forge.example/shop/releases/tag/v1.0-beta';
test.each([
  ['gh release create v1.0-beta', `${RELEASE}\n`, [RELEASE]],
  ['gh issue create --title "Move to graphql"', ISSUE, [ISSUE]],
  ['gh api repos/shop/issues -f title=Till', `{"url":"${ISSUE}"}`, [ISSUE]],
  ['curl -f https://forge.example/shop/issues', `[{"url":"${ISSUE}"}]`, []],
  ['gh api -X GET search/issues -f q=till', `{"url":"${ISSUE}"}`, []],
  ["gh api graphql -f query='{ issues }'", `{"url":"${ISSUE}"}`, []],
  ['grep -r -A2 "gh issue create" docs', ISSUE, []],
  ['mcp__desk__create_ticket', '{"id":"t-41"}', ['t-41 (mcp__desk__create_ticket)']],
  ['mcp__desk__create_token', '{"id":"Xq7Lm2"}', []],
  ['mcp__desk__create_client', '{"key":"Xq7Lm2"}', []],
  ['mcp__desk__create_client', `{"id":"${'Xq7.Lm2'.repeat(12)}"}`, []],
])('what was created by %s (%#)', (target, output, ids) => {
  const call = target.startsWith('mcp__') ? { name: target, target: '' } : { name: 'Bash', kind: 'shell', target };
  expect(createdBy({ ...call, status: 'done' }, output)).toEqual(ids);
});

describe("a reason for refusing that Claude Code 2.0 records like a command's error", () => {
  function turnWith(content, { version = '2.0.5', name = 'Bash', ...prompt } = {}) {
    const records = [
      { type: 'user', message: { content: 'Ship it' }, ...prompt },
      { type: 'assistant', message: { content: [{ type: 'tool_use', id: 'a', name, input: { command: 'make' } }] } },
      {
        type: 'user',
        message: { content: [{ type: 'tool_result', tool_use_id: 'a', is_error: true, content }] },
        toolUseResult: `Error: ${content.replace(/<\/?tool_use_error>/g, '')}`,
      },
    ];
    const lines = records.map((record) => Buffer.from(`${JSON.stringify({ ...record, version })}\n`));
    return readHistory({ reader: readerOf }, lines).turns[0];
  }

  test.each([
    ['please bump the changelog before that'],
    ['Hold on, we still owe the till a test'],
    ['No, build the docs'],
    ['erst die Doku bauen'],
    ['fix the failing test: it is missing a case'],
    ['make: *** No targets'],
    ['Please commit your changes first.'],
    ["We couldn't reach the registry", { version: '2.0.29' }],
    ['we need a token', { name: 'mcp__shop__order' }],
  ])('where the record cannot tell, neither reading is asserted: %j %j', (text, options) => {
    const { remarks, toolCalls } = turnWith(text, options);
    expect(remarks).toEqual([
      `"${text}" (either the call's error or the user's reason for refusing it, the record does not say which: ${options?.name ?? 'Bash'} make)`,
    ]);
    expect([toolCalls[0].stopped, toolCalls[0].denied, toolCalls[0].output]).toEqual([true, undefined, undefined]);
  });

  test('no excerpt has such words without the doubt', () => {
    const { remarks } = turnWith(`Not yet. Never push to main!\n${'Build the docs first. '.repeat(40)}`);
    for (const rulesOnly of [false, true])
      for (const budget of [100, 300, 2000])
        for (const { text } of rankInstructions([{ turn: 1, text: remarks[0] }], { rulesOnly })(budget).excerpts)
          expect(text).toMatch(/Never push to main.*does not say which/);
  });

  test.each([
    ['tabs: not spaces', { name: 'Edit' }],
    ['one\ntwo\nthree\nfour', { name: 'ExitPlanMode' }],
    ['fix the failing test first', { version: '2.0.30' }],
  ])("where the tool's own errors have another form, it is a refusal: %j %j", (text, options) => {
    const { remarks, toolCalls } = turnWith(text, options);
    expect([remarks, toolCalls[0].denied]).toEqual([[`${text} (on refusing ${options.name ?? 'Bash'} make)`], true]);
  });

  test.each([
    ['Error'],
    ['I ran 3 tests\n1 is red\n2 are green\nin 2s'],
    ['we need a \x1b[31mtoken'],
    ['we need a token', { thinkingMetadata: { level: 'none' } }],
    ['Exit code 1\nwe need a token', { version: '2.0.30' }],
    ['<tool_use_error>File has not been read yet.</tool_use_error>', { name: 'Edit' }],
    ["EACCES: permission denied, open 'a'", { name: 'Write' }],
    ['String not found in file. Failed to apply edit.', { name: 'Edit' }],
    ['we need a token', { version: '2.1.7' }],
    ['we need a token', { version: '1.0.51' }],
    ['we need a token', { name: 'Read' }],
  ])('and this stays an error: %j %j', (text, options) => {
    const { remarks, toolCalls } = turnWith(text, options);
    expect([remarks, toolCalls[0].output]).toEqual([undefined, text]);
  });
});
