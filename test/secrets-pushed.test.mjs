// A value that was pushed before it was known to be a secret.
import { expect, test } from 'vitest';
import { fleet, folderRemote } from './support/remotes.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { Transcript } from './support/transcript.mjs';

const PASSWORD = 'Zk83hQp1Lm92Xw';
const ENV = `DB_PASSWORD=${PASSWORD}\n`;

function pair() {
  const remote = folderRemote();
  const { join } = fleet(remote, { files: { '.gitignore': '.env\n' } });
  const packs = async () => [...(await remote.objects()).keys()].filter((key) => key.startsWith('packs/'));
  return { a: join('laptop'), b: join('desktop'), packs };
}

const pulledNames = (project) =>
  project
    .quicksave('pull')
    .saves.map(({ name }) => name)
    .sort();

test.each([
  ['a .env file', (a) => a.write({ '.env': ENV }), []],
  ['the conversation', (_, transcript) => transcript.turn(ENV), []],
  ['a .env file, when another slot is pushed', (a) => a.write({ '.env': ENV }).quicksave('save', 'other'), ['other']],
])('the next push replaces a slot once %s gives its secret away', async (_, reveal, args) => {
  const { a, b, packs } = pair();
  const transcript = new Transcript(a).turn(`Try ${PASSWORD}`);
  a.write({ 'try.js': `connect('${PASSWORD}')`, 'fine.js': 'work' }).quicksave('save', 'early');
  expect(a.quicksave('push').warnings).toEqual([]);
  const before = await packs();
  a.write({ 'try.js': null });
  reveal(a, transcript);
  expect(a.quicksave('push', ...args).warnings).toEqual([
    expect.stringMatching(/secret \(DB_PASSWORD\).*were deleted/),
  ]);
  expect((await packs()).filter((key) => before.includes(key))).toEqual([]);
  expect(a.quicksave('push', ...args).warnings).toEqual([]);

  b.quicksave('pull');
  b.quicksave('load', 'early@laptop');
  expect([b.read('try.js'), b.read('fine.js')]).toEqual([null, 'work']);
  expect(textOfSaveFile(b.export())).not.toContain(PASSWORD);
  expect(b.quicksave('remote', 'verify').ok).toBe(true);
});

test.each([
  ['has been removed here', (a) => a.write({ 'try.js': PASSWORD }), (a) => a.quicksave('rm', 'early')],
  ['has it in a commit', (a) => a.commit({ 'try.js': PASSWORD }), (a) => a.git('reset', '--quiet', '--hard', 'HEAD~')],
])('a slot that %s is taken off the remote', (_, plant, leave) => {
  const { a, b } = pair();
  plant(a);
  a.quicksave('save', 'early');
  a.quicksave('push');
  a.write({ 'try.js': null }).quicksave('save');
  leave(a);
  expect(a.write({ '.env': ENV }).quicksave('push').warnings).toContainEqual(
    expect.stringContaining('early@laptop held a secret'),
  );
  expect(pulledNames(b)).toEqual(['laptop/main']);
});

test('a new secret that was never pushed costs no prune', async () => {
  const { a, packs } = pair();
  a.quicksave('save', 'early');
  a.quicksave('push');
  const before = await packs();
  expect(a.write({ '.env': ENV, 'more.js': 'work' }).quicksave('push').warnings).toEqual([]);
  expect(await packs()).toEqual(expect.arrayContaining(before));
});

test('an automatic push sends no commit with a secret, and says why', () => {
  const { a, b } = pair();
  a.commit({ 'settings.yml': `password: ${PASSWORD}\n` });
  a.quicksave('save');
  a.quicksave('remote', 'set', 'cloud', '--auto-push');
  a.cli(['push', '--automatic']);
  expect(JSON.stringify(a.quicksave('remote', 'list'))).toContain('--include-commits');
  expect(pulledNames(b)).toEqual([]);
});
