import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../dist/index.js';
import { standings } from '../src/saves/retention.ts';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { CLI, machines } from './support/machine.mjs';
import { bytesIn, sql, storeFolder } from './support/store.mjs';
import { Transcript } from './support/transcript.mjs';

useWarmHooks();

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const NO_ROOM = { maxBytes: 1 };

const noise = (bytes) => randomBytes(bytes / 2).toString('hex');
const fileSize = (folder) => bytesIn(storeFolder(folder));
const idsIn = async (project) => (await project.list()).map(({ id }) => id);
const contentOf = (folder) =>
  sql(folder, 'SELECT hash FROM chunks UNION SELECT id FROM links UNION SELECT id FROM saves WHERE envelope NOT NULL');

async function opened(folder, options) {
  folder.machine.enter();
  const project = await open(folder.path, options);
  onTestFinished(() => project.close());
  /** `init` makes an autosave as a hook does, without a process. */
  const autosave = async (files) => folder.write(files) && (await project.init()).save.id;
  return { project, autosave };
}

function setClock(ms) {
  vi.useFakeTimers({ toFake: ['Date'], now: ms });
  onTestFinished(() => vi.useRealTimers());
}

/** Past the floor of recent saves. */
const laterBy = (ms) => setClock(Date.now() + ms);

test('the ring keeps every save for a day, one an hour for a week, one a day for 90 days, then one a week', () => {
  const now = Date.UTC(2026, 0, 1);
  const save = (ageMs, metadata, worktree = 'main') => ({
    envelope: {
      timestamp: new Date(now - ageMs).toISOString(),
      metadata: { id: String(ageMs), kind: 'auto', summary: {}, ...metadata },
    },
    imported: false,
    worktree,
    endangeredAt: metadata?.trigger ? new Date(now - ageMs).toISOString() : null,
  });
  const worktrees = new Set(['main', 'quiet worktree']);
  const ring = Array.from({ length: 118 * 24 * 6 }, (_, at) => save(at * 600_000 + 1));
  const standing = standings(ring, new Set(), worktrees, now);
  const ages = [...standing].filter(([, stands]) => stands !== 'spare').map(([id]) => Number(id));
  const within = (from, to) => ages.filter((age) => age > from * DAY && age < to * DAY).length;
  expect([within(0, 1), within(1, 7), within(7, 90), within(91, 118)]).toEqual([144, 144, 83, 4]);

  const old = 20 * DAY + HOUR;
  const special = [
    [save(old + 2, { kind: 'manual' }), 'always'],
    [save(old + 3, { id: 'head' }), 'always'],
    [{ ...save(old + 4), imported: true }, 'always'],
    [save(old + 5, { summary: { check: { passed: false } } }), 'spare'],
    [save(old + 6, { summary: { check: { passed: true } } }), 'always'],
    [save(old + 7, { summary: { check: { passed: true } } }), 'spare'],
    [save(old + 8, { summary: { session: { id: 'talk' } } }), 'precious'],
    [save(old + 9, { summary: { session: { id: 'talk' } } }), 'spare'],
    [save(old + 10, { trigger: 'before-destructive' }), 'precious'],
    [save(old + 11, {}, 'quiet worktree'), 'wanted'],
    [save(old + 12, { summary: { check: { passed: true } } }, 'removed worktree'), 'precious'],
    [save(old + 13, {}, 'removed worktree'), 'spare'],
    [save(old + 20 * DAY, { trigger: 'before-destructive' }), 'spare'],
  ];
  const all = [...ring, ...special.map(([one]) => one)].sort((a, b) =>
    b.envelope.timestamp.localeCompare(a.envelope.timestamp),
  );
  const found = standings(all, new Set(['head']), worktrees, now);
  expect(special.map(([{ envelope }]) => found.get(envelope.metadata.id))).toEqual(special.map(([, stands]) => stands));
});

test('the end of a session thins old autosaves, though never the newest hundred', async () => {
  const here = machines().a.folder();
  const { project, autosave } = await opened(here);
  const noon = Math.floor(Date.now() / DAY) * DAY - 30.5 * DAY;
  setClock(noon);
  const ids = [];
  for (let at = 0; at < 105; at++) {
    vi.setSystemTime(noon + at * 1000);
    ids.push(await autosave({ 'count.txt': String(at) }));
  }
  vi.useRealTimers();
  const session = new HookedSession(here);
  session.transcript.turn('Hello');
  expect(session.end()).toMatchObject({ code: 0, stderr: '' });
  expect((await idsIn(project)).slice(1)).toEqual(ids.slice(6).reverse());
  await project.load(ids[6], { only: 'files' });
  expect([here.read('count.txt'), (await project.verify()).ok]).toEqual(['6', true]);
});

test('under a cap the oldest go first and the store shrinks, though it is open elsewhere; a dry run only says so', async () => {
  const here = machines().a.repository();
  const { autosave } = await opened(here);
  const ids = [];
  laterBy(-2 * DAY);
  for (let at = 0; at < 6; at++) ids.push(await autosave({ 'data.bin': randomBytes(500_000) }));
  const [size, content] = [fileSize(here), contentOf(here)];
  expect(here.quicksave('gc')).toMatchObject({ removed: [], kept: 6 });
  const expected = { removed: ids.slice(0, 3).reverse(), kept: 3, warnings: [] };
  expect(here.quicksave('gc', '--max-size', '2.1MB', '--dry-run')).toMatchObject(expected);
  expect(here.failure('gc', '--max-size', '500').exit).toBe(2);
  expect(contentOf(here)).toEqual(content);
  expect(here.quicksave('gc', '--max-size', '2.1MB')).toMatchObject(expected);
  expect(size).toBeGreaterThan(3_000_000);
  expect(fileSize(here)).toBeLessThan(2.1 * 2 ** 20);
  expect(here.quicksave('verify')).toEqual({ ok: true, problems: [], saves: 3 });
});

test('with no room at all, what must never expire still loads', async () => {
  const here = machines().a.repository();
  here.git('worktree', 'add', '--quiet', '../side');
  const side = here.machine.folder('side');
  const [{ project, autosave }, beside] = [await opened(here), await opened(side)];
  const work = (text) => ({ 'work.txt': text });
  const gone = [await autosave(work('early')), await beside.autosave(work('side, early'))];
  const kept = { side: await beside.autosave(work('side')) };
  kept.named = (here.write(work('named')) && (await project.save({ slot: 'named' }))).id;
  kept.manual = (here.write(work('manual')) && (await project.save())).id;
  kept.unsaved = (here.write(work('unsaved')) && (await project.load('named'))).safety;
  gone.push((here.write(work('manual')) && (await project.load('named'))).safety);
  kept.undo = (here.write(work('undo')) && (await project.load('named'))).safety;
  const talk = new Transcript(here);
  for (const name of ['passed once', 'passed']) {
    talk.user('Test it').call('Bash', { command: 'npm test' }, '3 passed').assistant('Green.');
    gone.push(await autosave(work(name)));
  }
  kept.passed = gone.pop();
  talk.turn('Go on');
  gone.push(await autosave(work('later')));
  kept.head = await autosave(work('head'));
  here.machine.home.write({ '.claude': null });
  const output = noise(3_000_000);
  const once = ['once', 'report', '--', 'cat'];
  here.cli(once, { input: output });

  laterBy(2 * DAY);
  const { removed, warnings } = await project.gc(NO_ROOM);
  expect([removed.toSorted(), warnings]).toEqual([gone.toSorted(), [expect.stringContaining('still over its cap')]]);
  expect([(await project.verify()).problems, here.cli(once).stdout === output]).toEqual([[], true]);
  expect((await project.sessions.show(talk.id)).turns).toHaveLength(3);
  for (const [text, id] of Object.entries(kept)) {
    await project.load(id);
    expect(here.read('work.txt')).toBe(text);
  }
});

test('a session that only expired saves held leaves the list and the search; one with an older save steps back to it', async () => {
  const here = machines().a.repository();
  const { project, autosave } = await opened(here);
  const talk = new Transcript(here).turn('First kumquat');
  await project.save();
  talk.turn('Second kumquat');
  await autosave({});
  here.machine.home.write({ '.claude': null });
  new Transcript(here).turn('Other kumquat');
  await autosave({});
  here.machine.home.write({ '.claude': null });
  const latest = new Transcript(here).turn('Something else');
  await autosave({});
  expect(await project.search('kumquat')).toHaveLength(3);
  laterBy(2 * DAY);
  await project.gc(NO_ROOM);
  const turns = Object.fromEntries((await project.sessions.list()).map(({ id, turns }) => [id, turns]));
  expect(turns).toEqual({ [talk.id]: 1, [latest.id]: 1 });
  expect(await project.search('kumquat')).toMatchObject([{ text: 'First kumquat' }]);
});

test.each([
  ['envelope', `UPDATE saves SET envelope = substr(envelope, 1, 40) WHERE id = ?`],
  [
    'manifest',
    `UPDATE chunks SET data = x'00' WHERE hash = (SELECT envelope ->> '$.buckets.workspace.object' FROM saves WHERE id = ?)`,
  ],
  ['link', 'DELETE FROM links WHERE previous IN (SELECT hash FROM chunks) AND ? NOT NULL'],
])('one unreadable %s stops all deleting, until its save is removed', async (_, damage) => {
  const here = machines().a.repository();
  const { project, autosave } = await opened(here);
  const old = await autosave({ 'work.txt': 'old' });
  const broken = await autosave({ 'work.txt': randomBytes(3_500_000) });
  await autosave({ 'work.txt': 'head' });
  await project.rm(old);
  sql(here, damage, broken);
  const content = contentOf(here);
  expect(here.failure('gc')).toMatchObject({
    exit: 4,
    hint: expect.stringContaining(`quicksave rm ${broken.slice(0, 8)}`),
  });
  expect(contentOf(here)).toEqual(content);
  await project.rm(broken);
  expect([(await project.gc()).freedBytes > 3_000_000, (await project.verify()).ok]).toEqual([true, true]);
});

test('a save in another worktree keeps its content, whether it lands inside a gc or a gc lands inside it', async () => {
  const here = machines().a.repository();
  here.git('worktree', 'add', '--quiet', '../side');
  const side = here.machine.folder('side');
  let meanwhile = null;
  const onProgress = ({ done, total }) => {
    if (done === 0 || (total !== null && done < total)) return;
    const run = meanwhile;
    meanwhile = null;
    run?.();
  };
  const [{ project, autosave }, beside] = [await opened(here, { onProgress }), await opened(side, { onProgress })];
  const [first, second] = [{ 'data.txt': noise(3_000_000) }, { 'data.txt': noise(3_000_000) }];

  laterBy(-2 * DAY);
  const doomed = await autosave(first);
  await autosave({ 'data.txt': null });
  vi.useRealTimers();
  meanwhile = () => side.write(first).quicksave('save', 'first');
  expect((await project.gc(NO_ROOM)).removed).toEqual([doomed]);

  laterBy(-2 * DAY);
  await autosave(second);
  await autosave({ 'data.txt': null });
  vi.useRealTimers();
  let collected;
  meanwhile = () => {
    collected = here.quicksave('gc', '--max-size', '1KB');
  };
  side.write(second);
  await beside.project.save({ slot: 'second' });
  expect([collected.freedBytes > 1_000_000, (await project.verify()).problems]).toEqual([true, []]);
  for (const [slot, files] of Object.entries({ first, second })) {
    await beside.project.load(slot);
    expect(side.read('data.txt') === files['data.txt']).toBe(true);
  }
});

test('a gc during `once` does not take output that an expired save also held', async () => {
  const here = machines().a.repository();
  const { autosave } = await opened(here);
  const report = noise(3_000_000);
  laterBy(-2 * DAY);
  await autosave({ report });
  await autosave({ report: null });
  const script = 'cat; "$0" "$1" gc --max-size 1KB >&2';
  const args = ['once', 'report', '--', 'sh', '-c', script, process.execPath, CLI];
  const first = here.cli(args, { input: report });
  expect([first.code, first.stderr]).toEqual([0, expect.stringContaining('Removed 1 old save')]);
  expect(here.cli(args).stdout === report).toBe(true);
});

test('a store of the first version keeps its saves and gives space back, and gc makes no store where there is none', () => {
  const fixture = (name) => fileURLToPath(new URL(`fixtures/v1/${name}`, import.meta.url));
  const { a, b } = machines();
  a.folder().quicksave('load', fixture('task.qsave'));
  const here = b.clone(a.folder());
  expect([here.quicksave('gc').kept, existsSync(here.at('.git/quicksave'))]).toEqual([0, false]);
  here.write({ '.git/quicksave/state/runtime.db': gunzipSync(readFileSync(fixture('runtime.db.gz'))) });
  expect(here.quicksave('gc', '--max-size', '1KB')).toMatchObject({ removed: [], kept: 2 });
  here.write({ 'big.bin': randomBytes(2_000_000) }).quicksave('save', 'big');
  here.write({ 'big.bin': null }).quicksave('rm', 'big');
  here.quicksave('gc');
  expect([fileSize(here) < 1_000_000, here.quicksave('verify')]).toEqual([true, { ok: true, problems: [], saves: 2 }]);
  here.quicksave('load', 'second');
  expect([here.read('.env'), here.quicksave('sessions', 'show').turns.length]).toEqual(['PASSWORD=swordfish\n', 2]);
});

test('under a cap, the only copy of what rm deleted outlasts smaller autosaves', async () => {
  const here = machines().a.repository();
  const { project, autosave } = await opened(here);
  for (const name of ['one', 'two', 'three']) await autosave({ 'notes.txt': noise(400_000) + name });
  const doomed = await autosave({ 'notes.txt': null, 'work/big.txt': noise(2_000_000) });
  new HookedSession(here).fire('PreToolUse', { tool_name: 'Bash', tool_input: { command: 'rm -rf work' } });
  const head = await autosave({ work: null });
  laterBy(10 * DAY);
  await project.gc({ maxBytes: 1_650_000 });
  expect((await idsIn(project)).slice(0, 2)).toEqual([head, doomed]);
  expect((await idsIn(project)).length).toBeLessThan(5);
});

test("no cap takes a day's saves, nor for a week one that a destructive command ran on", async () => {
  const here = machines().a.repository();
  const { project, autosave } = await opened(here);
  const [plain, endangered] = [await autosave({ 'a.txt': noise(9000) }), await autosave({ 'a.txt': noise(9000) })];
  new HookedSession(here).fire('PreToolUse', { tool_name: 'Bash', tool_input: { command: 'rm a.txt' } });
  await autosave({ 'a.txt': null });
  const removed = [];
  for (const wait of [23 * HOUR, 2 * HOUR, 5 * DAY, 2 * DAY]) {
    laterBy(wait);
    removed.push((await project.gc(NO_ROOM)).removed);
  }
  expect(removed).toEqual([[], [plain], [], [endangered]]);
});

test('a hook leaves a save that it has no time to search for secrets, and says what removes it', async () => {
  const plan = 'retention: {maxStoreMb: 8, newestAutosaves: 1}\n';
  const here = machines().a.repository({ '.quicksave/workspace.yaml': plan });
  const { project, autosave } = await opened(here);
  laterBy(-2 * DAY);
  const archive = gzipSync(randomBytes(11 * 2 ** 20), { level: 0 });
  const slow = await autosave({ a: archive });
  await autosave({ a: 'small' });
  vi.useRealTimers();
  expect(new HookedSession(here).turn('Tidy', { a: null }).toUser).toMatch(/over its cap.*Run `quicksave gc`/);
  expect(await idsIn(project)).toContain(slow);
  expect(here.quicksave('gc').warnings).toEqual([]);
  expect(await idsIn(project)).not.toContain(slow);
});

test('a store that cannot get under its cap keeps what would free little, and the hook, status and gc say so', async () => {
  const here = machines().a.repository({ '.quicksave/workspace.yaml': 'retention: {maxStoreMb: 2}\n' });
  const { project, autosave } = await opened(here);
  laterBy(-2 * DAY);
  const [small, large] = [await autosave({ 'a.txt': 'small' }), await autosave({ 'a.txt': randomBytes(500_000) })];
  const huge = here.write({ 'a.txt': randomBytes(3_000_000) }).quicksave('save');
  vi.useRealTimers();
  const warning = new RegExp(`over its cap.*largest are ${huge.id.slice(0, 8)}`);
  expect(new HookedSession(here).turn('Tidy', { 'a.txt': null }).toUser).toMatch(warning);
  expect((await idsIn(project)).filter((id) => [small, large].includes(id))).toEqual([small]);
  expect(here.cli(['status']).stdout).toContain('over its cap');
  expect(here.quicksave('gc').warnings).toEqual([expect.stringMatching(warning)]);
  here.quicksave('rm', huge.id);
  expect([here.quicksave('gc').warnings, here.cli(['status']).stdout.includes('its cap')]).toEqual([[], false]);
});
