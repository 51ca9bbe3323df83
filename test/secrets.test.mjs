import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { secretsInCredentialFile } from '../src/secrets/credential-files.ts';
import { ProjectSecrets } from '../src/secrets/filter.ts';
import { isCredentialFile } from '../src/secrets/names.ts';
import { machines, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { sessionPath, Transcript } from './support/transcript.mjs';

// Made up here, so that no scanner finds a key in this file.
const noise = (length) => 'a1B2c3D4e5F6g7H8i9J0kLmNoPqRsTuVwXyZ'.repeat(9).slice(0, length);
const GITHUB_TOKEN = `ghp_${noise(36)}`;
const PRIVATE_KEY = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
  type: 'pkcs8',
  format: 'pem',
});

describe('keys are known by their shape', () => {
  const filter = new ProjectSecrets([]);
  const redacted = (text) => filter.redact(text, filter.find(text));

  test.each([
    'x-api-key:',
    'X-Api-Key:',
    'X-API-KEY:',
    'x-token:',
    'X-Token:',
    'PRIVATE-TOKEN:',
    'Authorization: Basic',
    'Authorization: token',
  ])('in the header %s', (header) => {
    expect(redacted(`curl -H '${header} ${noise(12)}'`)).toContain(
      `'${header} [REDACTED by Quicksave: key in a header`,
    );
  });

  test.each([
    GITHUB_TOKEN,
    `github_pat_${noise(82)}`,
    `npm_${noise(36)}`,
    `xoxb-1234567890-${noise(24)}`,
    `sk-ant-api03-${noise(93)}AA`,
    `sk-ant-oat01-${noise(60)}`,
    `sk-${noise(20)}T3BlbkFJ${noise(20)}`,
    `sk-proj-${noise(48)}`,
    `lin_api_${noise(40)}`,
    `SG.${noise(22)}.${noise(43)}`,
    `shpat_${noise(32)}`,
    `ops_${Buffer.from(JSON.stringify({ secretKey: noise(102) })).toString('base64')}`,
    `AKIA${noise(16).toUpperCase()}`,
    `sk_live_${noise(24)}`,
    `AIza${noise(35)}`,
    `glpat-${noise(20)}`,
    `hf_${noise(34)}`,
    `eyJ${noise(20)}.eyJ${noise(30)}.${noise(43)}`,
  ])('%s', (key) => {
    expect(redacted(`before\n${key} after`)).toMatch(/^before\n\[REDACTED by Quicksave: [^\]]+\] after$/);
  });

  test.each([
    ['postgres://app:', 's3cr3t!pw', '@db.example.com/app'],
    ['aws_secret_access_key = ', noise(40), ''],
    ['Authorization: Bearer ', noise(32), ''],
    ['SMTP_PASSWORD=', 'correct-horse', '\n'],
  ])('%s…', (before, secret, after) => {
    expect(redacted(before + secret + after).replace(/\[REDACTED.*\]/, '…')).toBe(`${before}…${after}`);
  });

  test.each([
    'task-management-dashboard-component-overview-2024',
    'postgres://user:password@localhost:5432/db',
    'postgres://shop:shop@db',
    'postgresql://jo:randompassword@localhost',
    'mysql://me:PASSWORD_HERE@host',
    'https://example.com:8080/a@b',
    'API_KEY=your-api-key-here',
    'TOKEN=$GITHUB_TOKEN',
    'MAX_TOKEN_LENGTH=10000000',
    'API_KEY=os.getenv("API_KEY")',
    '-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----',
    'AKIAIOSFODNN7EXAMPLE',
  ])('but not %s', (text) => expect(redacted(text)).toBe(text));
});

test('the credentials in a .env file are told from its settings, however it was saved', () => {
  const lines = [
    'PORT=3000',
    'DEBUG=true',
    'NODE_ENV=production',
    'API_URL=https://api.example.com/v1',
    'TOKEN_TTL=3600000',
    'TOKEN_STORAGE=localStorage',
    'SORT_KEY=created_at',
    'PASSWORD_HASHER=argon2id',
    'SECRETS_BACKEND=file',
    'AUTH0_DOMAIN=dev-a1b2.example.com',
    'MAX_TOKENS=100000',
    'POSTGRES_PASSWORD=postgres',
    'KEY_FILE=./keys/server.pem',
    `SECRET=\${OTHER}`,
    'MODEL=claude-sonnet-4-5-20250929',
    '',
    '# a comment',
    'export DB_PASSWORD="swordfish" # ours',
    'smtp_pass = lion',
    'ADMIN_PASSWORD=abc#123',
    '# OLD_SECRET=retired-value',
    'DATABASE_URL=postgres://app:p%40ss1@db/app',
    `VENDOR=${noise(32)}`,
  ];
  const expected = ['swordfish', 'lion', 'abc#123', 'retired-value', 'p%40ss1', 'p@ss1', noise(32)].sort();
  for (const text of [lines.join('\n'), `\ufeff${lines.toReversed().join('\r\n')}\r\n`]) {
    expect([...new Set(secretsInCredentialFile('.env', Buffer.from(text)).map(({ value }) => value))].sort()).toEqual(
      expected,
    );
  }
});

test('credential files are known by their whole names', () => {
  const secret = [
    '.env',
    'services/api/.env.production',
    'prod.env',
    '.ENV',
    'deploy/id_ed25519',
    '.aws/credentials',
    'config/secrets.yml',
    'cert.p12',
  ];
  const plain = [
    'src/tokenizer.ts',
    '.env.example',
    '.env.local.sample',
    'secrets.py',
    'env.ts',
    '.env.d.ts',
    'id_rsa.pub',
    'credentials.example.json',
    'docs/passwords.md',
  ];
  expect([...secret, ...plain].filter(isCredentialFile)).toEqual(secret);
});

test('an export withholds files with credentials, says why, and a load leaves them alone', () => {
  const { here, there } = twoClones({ '.gitignore': 'local/\ndist/\n', 'config.js': 'base\n' });
  const travelling = {
    'src/tokenizer.ts': 'export const token = 1;\n',
    '.env.example': 'DB_PASSWORD=changeme\nPORT=3000\n',
  };
  here.write({ 'config.js': `token = "${GITHUB_TOKEN}"\n` }).git('add', 'config.js');
  here.write({
    ...travelling,
    'config.js': 'harmless now\n',
    'a/b/.env': 'X_PASSWORD=Vx81kq\n',
    'local/.env': 'DB_PASSWORD=swordfish\n',
    'notes.md': 'It is swordfish.',
    'deep/key.txt': PRIVATE_KEY,
    'dist/out.js': '',
  });
  here.write({
    'big.log': `${'x'.repeat(2 ** 20 - 10)} ${GITHUB_TOKEN}`,
    '.claude/settings.local.json': '{"permissions":"granted"}',
  });

  const { withheld, ignored, bytes } = here.quicksave('export', '--dry-run');
  expect(Object.fromEntries(withheld.map(({ path, reason }) => [path, reason]))).toEqual({
    'a/b/.env': 'its name marks it as a credentials file',
    'big.log': 'it holds a secret (GitHub token)',
    'config.js': 'it holds a secret (GitHub token)',
    'deep/key.txt': 'it holds a secret (private key)',
    'notes.md': 'it holds a secret (DB_PASSWORD)',
    '.claude/settings.local.json': 'local to this machine, so never read',
  });
  expect([ignored.map(({ path }) => path), bytes, here.quicksave('list')]).toEqual([['dist', 'local'], 0, []]);

  const file = here.export();
  expect(textOfSaveFile(file)).not.toMatch(/swordfish|ghp_|PRIVATE KEY|granted/);
  const own = { 'a/b/.env': 'X=theirs\n', '.claude/settings.local.json': '{}' };
  expect(
    there
      .write(own)
      .quicksave('load', file)
      .missing.map(({ path }) => path),
  ).toEqual(['a/b/.env', 'big.log', 'config.js', 'deep/key.txt', 'notes.md']);
  for (const [path, text] of Object.entries({ ...travelling, ...own, 'config.js': 'base\n' }))
    expect(there.read(path)).toBe(text);
});

test('--include carries a withheld or ignored file, but never a permission grant', () => {
  const { here, there } = twoClones({ '.gitignore': '.env\n' });
  here.write({ '.env': 'PASSWORD=swordfish\n', 'keys/a.pem': PRIVATE_KEY, '.claude/settings.local.json': '{}' });
  there.quicksave('load', here.export());
  expect(there.quicksave('load', here.export('--include', '.env', '--include', 'keys')).missing).toEqual([]);
  expect([there.read('.env'), there.read('keys/a.pem')]).toEqual(['PASSWORD=swordfish\n', PRIVATE_KEY]);
  for (const path of ['.claude/settings.local.json', 'typo'])
    expect(here.failure('export', '--dry-run', '--include', path).exit).toBe(2);
});

test("the agent's own folder is never read, even inside the project", () => {
  const here = machines()
    .a.repository()
    .write({ 'agent/.credentials.json': 'signed-in', 'agent/settings.json': 'granted' });
  here.machine.env.CLAUDE_CONFIG_DIR = here.at('agent');
  expect(here.quicksave('show', here.quicksave('save').id)).toMatchObject({
    files: [],
    skipped: [{ path: 'agent/.credentials.json' }, { path: 'agent/settings.json' }],
  });
});

test('a password in a remote address stays home', () => {
  const { here } = twoClones();
  here.git('remote', 'set-url', 'origin', 'https://me:swordfish@example.com/app.git');
  expect(textOfSaveFile(here.export())).not.toContain('swordfish');
});

test('every string of a conversation is redacted in the export, and none in the local save', () => {
  const { here, there } = twoClones({ '.gitignore': '.env\n' });
  const password = 'qu"o\\te-pässword';
  here.write({ '.env': `DB_PASSWORD='${password}'\nPIN_CODE_PASSWORD=lion\nPORT=3000\n` });
  const keyLines = PRIVATE_KEY.trim().split('\n');
  const untouched = [
    { type: 'thinking', thinking: '', signature: `Eq/${GITHUB_TOKEN}/==` },
    { type: 'redacted_thinking', data: `Eq/${GITHUB_TOKEN}` },
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: `iV/${GITHUB_TOKEN}/` } },
  ];
  const transcript = new Transcript(here)
    .turn(`${'Long '.repeat(36)}${GITHUB_TOKEN}`, 'A million on port 3000, but no lion.')
    .assistant(untouched)
    .assistant([{ type: 'thinking', thinking: `It is ${password}`, signature: 'c2lnbmVk' }])
    .call('Bash', { command: `login ${password}`, id: password, signature: password }, JSON.stringify({ password }))
    .call('Read', {}, keyLines.map((line, index) => `  ${index + 1}\t${line}`).join('\n'))
    .user('x', { toolUseResult: { [password]: 1, structuredPatch: [{ lines: keyLines.map((line) => `+${line}`) }] } })
    .raw(
      `{"type":"unknown-kind","note":"${GITHUB_TOKEN}","big":12345678901234567890}\n{"type":"user","text":"torn\\n${GITHUB_TOKEN}`,
    );
  const exact = readFileSync(transcript.path);
  here.quicksave('save', '-m', `use ${GITHUB_TOKEN}`);

  const { file, redactions } = here.quicksave('export', '-o', '../task.qsave');
  const carried = untouched.reduce(
    (text, block) => text.replace(JSON.stringify(block), 'UNTOUCHED'),
    textOfSaveFile(file),
  );
  expect(carried.match(/UNTOUCHED/g)).toHaveLength(3);
  for (const secret of ['ghp_', 'pässword', 'c2lnbmVk', ...keyLines.slice(1, -1)])
    expect(carried).not.toContain(secret);
  expect(carried).toMatch(/A million on port 3000, but no \[REDACTED.*"big":12345678901234567890/s);
  expect(redactions).toBe(17);
  there.quicksave('load', file);
  expect(readFileSync(sessionPath(there, transcript.id), 'utf8').split('\n')).toHaveLength(
    exact.toString().split('\n').length,
  );

  here.machine.home.write({ '.claude': null });
  here.quicksave('load');
  expect(readFileSync(transcript.path).equals(exact)).toBe(true);
});

test('a value is redacted from an old save after its .env file has changed', () => {
  const here = machines().a.repository().write({ '.env': 'PASSWORD=the-old-one\n' });
  new Transcript(here).turn('It is the-old-one');
  const { id } = here.quicksave('save');
  expect(textOfSaveFile(here.write({ '.env': null }).export(id))).not.toContain('the-old-one');
});

test.each([
  ["ADMIN_PASSWORD='$ummer2024x'", '$ummer2024x'],
  ['ROOT_PASSWORD=my-Xk29vq-secret', 'my-Xk29vq-secret'],
  ['SERVICE_CREDENTIALS={"user":"app","password":"Zx81kq"}', 'Zx81kq'],
  ['DBPASS=swordfish', 'swordfish'],
  ['DB_PASSWORD_READONLY=correct-horse-battery', 'correct-horse-battery'],
  ['SESSION_SECRET_V2=blueelephantdances', 'blueelephantdances'],
  ['PUBLIC_DB_PASSWORD=Xk9mQ2vLp8', 'Xk9mQ2vLp8'],
  ['DB_PASSWORD=48213', '48213'],
  ['API_KEY=abc123x', 'abc123x'],
  ['PASSWORD={Tr0ub4dor}', '{Tr0ub4dor}'],
  ['SMTP_PASS_PROD=swordfish', 'swordfish'],
  ['MNEMONIC="ripe pear under stone"', 'ripe pear under stone'],
  ['BASIC_AUTH_HEADER="Basic YXBwOnB3"', 'YXBwOnB3'],
  ['STORAGE="AccountName=app;AccountKey=Zx81/kq==;Suffix=x"', 'Zx81/kq=='],
  ['DB=app:Zx81kq@tcp(db:3306)/app', 'Zx81kq'],
  ['DB="host=db password=Zx81kq user=app"', 'Zx81kq'],
  [`RPC_URL=https://example.com/v2/${noise(32)}`, noise(32)],
  ['PASSWORD=pä55wörd', 'pä55wörd'.normalize('NFD')],
  ['MYSQL_PASSWORD=hunter2', 'hunter2'],
])('the credential in %s is redacted on its own', (line, credential) => {
  const filter = new ProjectSecrets(secretsInCredentialFile('.env', Buffer.from(line)));
  const text = `login -p${credential} now`;
  expect(filter.redact(text, filter.find(text))).toMatch(/^login -p\[REDACTED.*\] now$/);
});

test('settings files that assign a credential are withheld, and templates, code and manuals are not', () => {
  const held = {
    '.env~': 'A_TOKEN=Vx81kq\n',
    'env.production': 'A_TOKEN=Vx81kq\n',
    '.mcp.json': `{"mcpServers":{"x":{"env":{"API_KEY":"${noise(32)}"}}}}`,
    'app.yml': 'db:\n  password: Xk9mQ2vLp8zR4w # prod\n',
    Dockerfile: 'ENV DB_PASSWORD=Xk9mQ2vLp8zR4w\n',
    'deploy.js': 'fetch("https://admin:wonderful@build.internal/")',
    'setenv.sh': 'export DB_PASSWORD=Zx81kqPw77\r\n',
    '.npmrc': '//registry.example.com/:_password=Wng4MWtxUHc3Nw==\n',
    'terraform.tfvars': 'db_password = "Zx81kqPw77"\n',
    '.env': 'JWT_SECRET=dev-only-not-secret\nDB_PASSWORD=changeme123\nSTRIPE_KEY=Yq72mnRt55xx\n',
    'leaky/.env.example': 'STRIPE_KEY=Yq72mnRt55xx\n',
  };
  const travelling = {
    '.env.example': 'JWT_SECRET=dev-only-not-secret\nDATABASE_URL=postgresql://jo:letmein@localhost/db\n',
    'deploy.sh': 'export DB_PASSWORD=$1\nTOKEN=$(cat token)\n',
    'values.yaml':
      'existingSecret: app-tls-v2\nmax_token: 10000000\nproxy_pass: backend:8080\nauth-token: 5.0.2-beta.1\n',
    'run.sh': 'password=/run/secrets/db1\n',
    'url.test.js': 'parse("https://alice:wonder@example.com/")',
    'api/.env.example': 'DB_PASSWORD=changeme123\nURL=postgres://user:pass123@db/app\n',
    'login.py': 'password = form_field_2\n',
    'README.md': 'DB_PASSWORD=example123\n',
  };
  const { withheld } = machines()
    .a.folder()
    .write({ ...held, ...travelling })
    .quicksave('export', '--dry-run');
  expect(withheld.map(({ path }) => path)).toEqual(Object.keys(held).sort());
});

test("a password that is also the project's name is redacted only where it is assigned", () => {
  const { a, b } = machines();
  const [here, there] = [a.folder('shop'), b.folder()];
  here.write({ '.env': 'POSTGRES_PASSWORD=shop\n', 'package.json': '{"name":"shop"}' });
  const { id } = new Transcript(here).turn(`Open the shop in ${here.path}`, 'POSTGRES_PASSWORD=shop');
  there.quicksave('load', here.export());
  expect(there.read('package.json')).toBe('{"name":"shop"}');
  expect(there.quicksave('sessions', 'show', id).turns).toMatchObject([
    { prompt: `Open the shop in ${there.path}`, reply: expect.stringMatching(/^\[REDACTED/) },
  ]);
});

test('--include says which credentials a folder brings along', () => {
  const here = machines().a.folder().write({ 'config/.env': 'A_TOKEN=Vx81kq\n', 'config/app.json': '{}' });
  expect(here.quicksave('export', '--dry-run', '--include', 'config').warnings).toEqual([
    expect.stringContaining('config/.env holds credentials'),
  ]);
});

test('a value is redacted after it has gone from a committed .env file', () => {
  const { here } = twoClones({ '.env': 'PASSWORD=the-old-one\n' });
  new Transcript(here).turn('It is the-old-one');
  expect(textOfSaveFile(here.write({ '.env': null }).export())).not.toContain('the-old-one');
});

test('permission grants in a commit are named on both sides, and not put in place', () => {
  const { here, there } = twoClones();
  here.commit({ '.claude/settings.local.json': '{"permissions":{"allow":["Bash"]}}' });
  const { file, warnings } = here.quicksave('export', '-o', '../task.qsave');
  for (const said of [warnings, there.quicksave('load', file).warnings])
    expect(said).toEqual([expect.stringContaining('.claude/settings.local.json')]);
  expect(there.read('.claude/settings.local.json')).toBe(null);
});

test("a secret that is a key in a record's own data is redacted too, and a short one changes no field's name", () => {
  const here = machines().a.repository().write({ '.env': 'DB_PASSWORD=message\n' });
  new Transcript(here).user('Count the calls', { callsByToken: { [GITHUB_TOKEN]: 3 } }).assistant('Done.');
  const text = textOfSaveFile(here.export());
  expect(text).not.toContain(GITHUB_TOKEN);
  expect(text).toContain('"message":{"role":"user"');
});

test("a value that only another worktree's ignored files hold is redacted too", () => {
  const here = machines().a.repository({ '.gitignore': '.env\n.mcp.json\n' });
  const server = { command: 'db', env: { DB_TOKEN: 'kiwi8Lion3otter5' } };
  here.write({ '.env': 'DB_PASSWORD=plum7Tiger9zebra\n', '.mcp.json': JSON.stringify({ mcpServers: { db: server } }) });
  new Transcript(here).turn('Try plum7Tiger9zebra, or else kiwi8Lion3otter5');
  here.quicksave('save', 'asked');
  const beside = here.machine.folder('beside');
  here.git('worktree', 'add', '--quiet', beside.path);
  const text = textOfSaveFile(beside.quicksave('export', 'asked', '-o', '../asked.qsave').file);
  expect(text).toMatch(/Try \[REDACTED/);
  expect(text).not.toMatch(/plum7Tiger9zebra|kiwi8Lion3otter5/);
});
