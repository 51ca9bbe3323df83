// SQLite stores a row's values side by side, and far from their columns' names.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { secretsInFile } from '../src/model/secrets.ts';
import { secretsInRows } from '../src/secrets/file-scan.ts';
import { ProjectSecrets } from '../src/secrets/filter.ts';
import { KnownValues } from '../src/secrets/known-values.ts';
import { scratch, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { withDatabase } from './support/sqlite.mjs';
import { Transcript } from './support/transcript.mjs';

// Made up here, and put together so that no scanner finds a key in this file.
const KEY = 'Zq81mXv72LpTn04RkWb93Hs5';
const HEX = 'd59bcf119e94962ad21201924882027a';
const GITHUB = `${'ghp'}_${KEY}Yc62uJd17Gfe`;
const row = (columns, ...values) =>
  `CREATE TABLE t(${columns}); INSERT INTO t VALUES (${values.map((value) => `'${value}'`)});`;

function bytesOf(script) {
  const file = join(scratch(), 'app.db');
  withDatabase(file, script);
  return readFileSync(file);
}

const foundIn = (bytes, path = 'app.db', surroundings = {}) =>
  secretsInFile(path, [bytes], new ProjectSecrets([], surroundings)).map(({ value }) => value);

test.each([
  ['a token between two values', GITHUB, row('a, b, c', 'github', GITHUB, 'repo')],
  ['a key with no fixed length', `${'sk'}_live_${KEY}`, row('a, b, c', 'stripe', `${'sk'}_live_${KEY}`, 'x')],
  [
    'a token that is cut by the end of a page',
    GITHUB,
    `PRAGMA page_size = 512; ${row('a, b', 'x'.repeat(500), GITHUB)}`,
  ],
  ['a token in UTF-16', GITHUB, `PRAGMA encoding = 'UTF-16be'; ${row('a, b', 'github', GITHUB)}`],
  [
    'a token in a deleted row',
    GITHUB,
    `PRAGMA secure_delete = OFF; ${row('a, b, c', 'github', GITHUB, 'repo')} DELETE FROM t;`,
  ],
  ['a password', KEY, row('name, password', 'ann', KEY)],
  ['an api_key of hex', HEX, row('name, api_key', 'ann', HEX)],
  ['a client secret of hex', HEX, row('name, "client secret"', 'ann', HEX)],
  ['a token in a database with a log', KEY, `PRAGMA journal_mode = WAL; ${row('name, accessToken', 'ann', KEY)}`],
  ['a setting', KEY, row('key, value', 'smtp_password', KEY)],
  ["the key of Django's tokens", HEX, row('key, user_id', HEX, 1).replaceAll(/\bt\b/g, 'authtoken_token')],
  ['the key of a table of keys', KEY, row('name, key', 'ci', KEY).replaceAll(/\bt\b/g, 'api_keys')],
  ['the value of a table of secrets', KEY, row('name, value', 'mail', KEY).replaceAll(/\bt\b/g, 'secrets')],
  ['a storage key among settings', KEY, row('name, value', 'azure_storage_key', KEY)],
  ['a setting in YAML', KEY, row('var, value', 'mailgun_api_key', `--- ${KEY}\n`)],
  ['a setting in JSON', KEY, row('key, value', 'mailgun_api_key', `"${KEY}"`)],
  ['a setting with its type', KEY, row('key, value', 'API_KEY', `{"__type__": "default", "__value__": "${KEY}"}`)],
  ['the seed of one-time codes', HEX, row('name, key', 'phone', HEX).replaceAll(/\bt\b/g, 'otp_totp_totpdevice')],
  ['a key of a service with "hash" in its name', KEY, row('hashnode_api_key', KEY)],
  ...['unlock_key', 'escrow_key', 'azure_storage_key'].map((column) => [column, KEY, row(column, KEY)]),
  ['a short password in JSON', 'Kq7mZ2xw9T', row('config, at', '{"password":"Kq7mZ2xw9T"}', '2026-05-01')],
  ['a password of words in JSON', 'Summer-Walrus-2026!', row('config', '{"password":"Summer-Walrus-2026!"}')],
  ['a password in an address', 'Kq7mZ2xw9T', row('url', 'postgres://app:Kq7mZ2xw9T@db.corp.io/app')],
  ["a key with its vendor's prefix", `shippo_${KEY}`, row('shippo_key', `shippo_${KEY}`)],
  ['a member of JSON', KEY, row('name, config', 'mail', `{"apiKey":"${KEY}"}`)],
  [
    'a table without rowids',
    KEY,
    `CREATE TABLE t(token, id PRIMARY KEY) WITHOUT ROWID; INSERT INTO t VALUES ('${KEY}', 1)`,
  ],
])('%s is found', (_, secret, script) => expect(foundIn(bytesOf(script))).toContain(secret));

test.each([
  ['bcrypt', row('password', `$2b$10$${KEY}${KEY}abcde`)],
  ['argon2', row('password', `$argon2id$v=19$m=65536,t=3,p=4$${KEY}$${KEY}`)],
  ["Django's hash", row('password', `pbkdf2_sha256$600000$${KEY}$${KEY}${KEY}=`)],
  ["Werkzeug's hash", row('password', `scrypt:32768:8:1$${KEY}$${HEX}`)],
  ['a bare digest', row('password', HEX + HEX)],
  ['a digest with its salt', row('password, salt', `${HEX}:${HEX}`, KEY)],
  ['columns that say hash', row('password_hash, hashed_token, token_digest, hashedPassword', KEY, KEY, KEY, KEY)],
  ['seeded passwords', row('password, token', 'password123', 'test-token-1')],
  ['ids', row('id, key, commit_sha, idempotency_key', KEY, KEY, HEX, KEY)],
  [
    'keys to look things up by',
    row('storage_key, fileKey, dedupe_key, cache_key, translation_key', KEY, KEY, HEX, KEY, HEX),
  ],
  ['keys of things', row('thumbnail_key, tenantKey, template_key, project_key', HEX, KEY, HEX, KEY)],
  ["a shop's ids", row('priceKey, product_key', `price_${KEY}`, `prod_${KEY.slice(0, 14)}`)],
  ["Django's unusable password", row('password', `!${KEY}Yc62uJd17GfeMq4x`)],
  [
    'a table of full-text search',
    "CREATE VIRTUAL TABLE t USING fts5(body); INSERT INTO t VALUES ('the token expired')",
  ],
])('%s is no reason to withhold a database', (_, script) => expect(foundIn(bytesOf(script))).toEqual([]));

test.each([
  ['a row is added', '', `INSERT INTO t VALUES ('bob', 'API_TOKEN=${KEY}')`],
  ['a row is changed', '', `UPDATE t SET note = 'API_TOKEN=${KEY}'`],
  ['a column gets a telling name', `UPDATE t SET note = '${KEY}'`, 'ALTER TABLE t RENAME note TO api_key'],
  ['a table is added', '', `CREATE TABLE u(token PRIMARY KEY) WITHOUT ROWID; INSERT INTO u VALUES ('${KEY}')`],
])('a database is searched by its difference from another version, where %s', (_, before, change) => {
  const first = `${row('name, note', 'ann', '')} CREATE TABLE s(token); INSERT INTO s VALUES ('${HEX}'); ${before};`;
  const rules = { values: new KnownValues([]), published: new Set(), harmless: new Set() };
  const against = (other) => secretsInRows('app.db', bytesOf(first + change), rules, other).map(({ value }) => value);
  expect(against(bytesOf(first))).toEqual([KEY]);
  for (const useless of [
    bytesOf(first).fill(0xff, 4096),
    bytesOf(`PRAGMA encoding = 'UTF-16le'; ${first}`),
    Buffer.from('text'),
  ])
    expect(against(useless).sort()).toEqual([KEY, HEX]);
});

test('a database is read inside an archive, and searched as bytes where it is damaged', () => {
  expect(foundIn(gzipSync(bytesOf(row('password', KEY))), 'app.db.gz')).toEqual([KEY]);
  const bytes = bytesOf(row('a, b', 'github', GITHUB));
  expect(foundIn(bytes.fill(0xff, 100, 4096))).toEqual([GITHUB]);
  expect(foundIn(bytes.subarray(0, 17))).toEqual([]);
});

test.each([
  ['cut short', (bytes) => bytes.subarray(0, -5000)],
  ["without its table's first page", (bytes) => bytes.fill(0, 4096, 8192)],
  ["without another table's first page", (bytes) => bytes.fill(0, 4 * 4096, 5 * 4096)],
  ['with a wrong header', (bytes) => bytes.fill(0xff, 16, 24)],
])("a database that is %s keeps its columns' names", (_, damage) => {
  const bytes = bytesOf(`
    CREATE TABLE users(id INTEGER PRIMARY KEY, bio TEXT, price DECIMAL(9, 2), "api_key" TEXT, UNIQUE (bio, id));
    CREATE TABLE settings(name PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE orders(id, note, price, reference);
    INSERT INTO users VALUES (1, printf('%.9000c', '-'), 2.5, '${KEY}');
    INSERT INTO settings VALUES ('smtp_password', 'Hv62pLs9Xe47Rb');
    WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
    INSERT INTO users SELECT i, 'person ' || i, 1, NULL FROM n;
    INSERT INTO orders SELECT id, bio, price, '${HEX}' FROM users;`);
  expect(foundIn(damage(bytes)).sort()).toEqual([KEY, 'Hv62pLs9Xe47Rb'].sort());
});

test.each(['UTF-8', 'UTF-16le'])('a row in %s is read though its end has been cut off', (encoding) => {
  const bytes = bytesOf(`PRAGMA encoding = '${encoding}'; CREATE TABLE users(api_key, avatar);
    CREATE TABLE filler AS SELECT zeroblob(30000); INSERT INTO users VALUES ('${KEY}', zeroblob(20000))`);
  expect(foundIn(bytes.subarray(0, -10_000))).toEqual([KEY]);
});

test('a table whose name is not stored as text is still read', () => {
  const bytes = bytesOf(row('password', KEY));
  // The record's header gives the types of `type` and `name`: one bit makes the second a blob.
  bytes[bytes.lastIndexOf(Buffer.of(23, 15, 15), 4096) + 1] = 14;
  expect(foundIn(bytes)).toEqual([KEY]);
});

test('no damage to its pages stops the search of a database', () => {
  const bytes = bytesOf(`${row('password, b', KEY, GITHUB)}; CREATE TABLE long AS SELECT zeroblob(9000)`);
  const damage = fc.array(fc.tuple(fc.nat(bytes.length / 4096 - 1), fc.integer({ min: 0, max: 120 }), fc.nat(255)));
  const isFound = (changes) => {
    const damaged = Buffer.from(bytes.subarray(0, -1));
    for (const [page, at, byte] of changes) damaged[page * 4096 + (page === 0 ? 16 : 0) + at] = byte;
    return foundIn(damaged).includes(GITHUB);
  };
  fc.assert(fc.property(damage, isFound), { seed: 1, numRuns: 200 });
});

test("a test's database may spell out a password, but no vendor's key", () => {
  expect(foundIn(bytesOf(row('password, b', KEY, GITHUB)), 'test/fixtures/app.db')).toEqual([GITHUB]);
});

test('many published values hide no new one', () => {
  const values = Array.from({ length: 300 }, (_, at) => `${KEY}${at}`);
  const bytes = bytesOf(`CREATE TABLE t(token); INSERT INTO t VALUES ${values.map((value) => `('${value}')`)}`);
  expect(foundIn(bytes, 'app.db', { published: new Set(values.slice(0, -1)) })).toEqual(values.slice(-1));
});

test('a table of sessions hides no key in a later table', () => {
  const sessions = Array.from({ length: 2000 }, (_, at) => `('${at}${HEX}')`);
  const found = foundIn(
    bytesOf(`CREATE TABLE s(session_key); INSERT INTO s VALUES ${sessions}; ${row('api_key', KEY)}`),
  );
  expect([found.length, found.at(-1)]).toEqual([2001, KEY]);
});

const sessions = (count) =>
  `CREATE TABLE s(session_key); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
   INSERT INTO s SELECT lower(hex(randomblob(16))) FROM n;`;

test('one of many session keys in an ignored database is redacted in every form', () => {
  const { here } = twoClones({ '.gitignore': '*.db\n' });
  withDatabase(here.at('app.db'), `${sessions(2000)} INSERT INTO s VALUES ('${HEX}'); ${row('api_key', KEY)}`);
  const transcript = new Transcript(here);
  const inBytes = Buffer.concat([Buffer.of(0xff, 0xfe), Buffer.from(HEX)]);
  const printed = [
    HEX,
    HEX.toUpperCase(),
    btoa(`7:${HEX}`),
    `v1/${inBytes.toString('base64url')}`,
    Buffer.from(HEX).toString('hex'),
    `a${inBytes.toString('hex').toUpperCase()}`,
    Buffer.from(KEY).toString('hex').toUpperCase(),
  ];
  for (const text of printed) transcript.call('Bash', { command: './query' }, `7|${text}`);
  const text = textOfSaveFile(here.export());
  expect(text).toContain('7|[REDACTED');
  expect(printed.filter((one) => text.includes(one))).toEqual([]);
});

test('a database with too many secrets to look for is refused, and the way out works though a save still holds it', () => {
  const { here } = twoClones({ '.gitignore': '*.db\n' });
  withDatabase(here.at('app.db'), sessions(201_000));
  here.quicksave('save');
  expect(here.failure('export', '-o', '../task.qsave')).toMatchObject({
    code: 'too-large',
    message: expect.stringContaining('app.db'),
  });
  here.write({ '.quicksave/workspace.yaml': 'paths: {exclude: [app.db]}\n', work: 'new work' }).quicksave('save');
  const { file, warnings } = here.quicksave('export', '-o', '../task.qsave');
  expect(textOfSaveFile(file)).toContain('new work');
  expect(warnings).toEqual([expect.stringContaining('Not all of app.db could be searched')]);
});

test('removing the save that has too many secrets says that they are not remembered', () => {
  const { here } = twoClones({ '.gitignore': '*.db\n' });
  withDatabase(here.at('app.db'), sessions(201_000));
  here.quicksave('save', 'old');
  here.write({ 'app.db': null }).quicksave('save');
  expect(here.cli(['rm', 'old']).stderr).toContain('more secrets in app.db than can be remembered');
  expect(here.quicksave('export', '--dry-run').warnings).toEqual([]);
});

test('an export withholds the database, and redacts what a query printed of it', () => {
  const { here } = twoClones();
  withDatabase(here.at('app.db'), row('name, api_key', 'ann', KEY));
  new Transcript(here).call('Bash', { command: 'sqlite3 app.db "select * from t"' }, `ann|${KEY}`);
  const { file, withheld } = here.quicksave('export', '-o', '../task.qsave');
  expect(withheld).toEqual([{ path: 'app.db', reason: 'it holds a secret (api_key)' }]);
  expect(textOfSaveFile(file)).not.toContain(KEY);
});
