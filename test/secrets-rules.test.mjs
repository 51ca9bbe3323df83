import { describe, expect, test } from 'vitest';
import { secretsInFile } from '../src/model/secrets.ts';
import { secretsInCredentialFile } from '../src/secrets/credential-files.ts';
import { ProjectSecrets } from '../src/secrets/filter.ts';

// Made up here, with no vendor's prefix, so that no scanner finds a key in this file.
const KEY = 'Zq81mXv72LpTn04RkWb93Hs5';
const HEX = 'd59bcf119e94962ad21201924882027a';
const DIGITS = '80417295530861947202';

const filter = new ProjectSecrets([]);
const redacted = (text) => filter.redact(text, filter.find(text)).replace(/\[REDACTED[^\]]*\]/g, '§');
const isWithheld = (path, text) => secretsInFile(path, [Buffer.from(text)], filter).length > 0;

describe.each([
  [
    'under a bare `key` among credentials',
    HEX,
    ['credentials:\n  key: §', '{"username":"me","key":"§"}', 'GET /v1?key=§&q=Oslo'],
  ],
  ['of digits alone', DIGITS, ['"apiKey": "§"', 'api_key: §', 'my API key is §']],
  [
    'on the line after its name',
    KEY,
    [
      'Password:\r\n§\r\n',
      'Here is the API key:\n\n§',
      'Your token:\n```\n§\n```',
      'client_secret: >-\n  §\nuser: app',
      "const apiKey =\n  '§';",
      'SECRET_KEY = (\n    "§"\n)',
      'tool --token \\\n  §',
    ],
  ],
  ['with braces', 'x7Kq{9mZ}2Lp4', ['password: §', '  db_password: § # prod\nuser: app']],
  ['with one bracket', 'k9Zq(7mX2Lp4v', ['password: §\n', 'db.password=§']],
  ['of letters alone', 'hjtogxblxvokibroywwrevid', ['api_key = "§"', 'password: §']],
  [
    'that is a word, among the settings of a login',
    'marmalade',
    [
      'production:\n  username: shop\n  password: §\n',
      '  password: §\r\n  host: db.acme.io\r\n',
      '  username: <%= ENV["U"] %>\n  password: § # staging',
      '+  username: "root"\n+  password: §',
      '12-  username: Administrator\n13:  password: §',
      'username: JohnSmith\npassword: "§"',
      '   username: shop\n-  password: old\n+  password: §',
      'db.yml:  host: db\ndb.yml:  password: §',
      'host: https://db.acme.io:5432\npassword: §',
      'username: !secret mqtt_user\npassword: §',
      'port:      5432\npassword:  §',
      '     3→  - user: root\n     4→    password: §',
    ],
  ],
  ['of hex with few letters', HEX, ['access_token=§', 'https://§@o1.ingest.acme.io/2']],
  [
    "in a language's own syntax",
    KEY,
    [
      "SECRET_KEY = b'§'",
      'var jwtKey = []byte("§")',
      'var apiKey string = "§"',
      'char password[] = "§";',
      'props.setPassword("§");',
      'requests.get(url, auth=("svc", "§"))',
      '<string name="api_key">§</string>',
      '<key>API_KEY</key>\n<string>§</string>',
    ],
  ],
  [
    'in a command',
    KEY,
    [
      'twine upload -u me -p § dist/*',
      'sqlplus scott/§@db',
      'curl -u §: https://acme.io',
      'echo § | docker secret create db -',
    ],
  ],
  [
    'in a column of a table',
    KEY,
    [
      'id,email,api_key\r\n1,a@acme.io,\r\n2,b@acme.io,§\r\n',
      '\ufeff"Name","Password"\n"Doe, J","§"',
      'User name;Secret access key\nci;§',
      '     1→id,token\n     2→7,§',
      'id\ttoken\n7\t§',
      'id,token\n\n7,§',
      'service,env,api_key\nmaps,dev,none\n\nmaps,staging,TBD\nmaps,prod,§',
      'username,password\n\nadmin,password\n\nApple ID,TBD\nbob,§',
      'id|token\n6|\n\n7|§',
      'id,token\n6,\n\nid,token\n7,§',
      'api_key\n§\n',
      'id\ttoken\tnote\n5\t\t"He said\n6\t§\tplain\n7\t\t"She said',
      'id\tnote\ttoken\n5\t"He said\t§',
      'id,size,token\n5,"big,\n6,small,§\n7,27",',
      `id  api_key\n--  -------\n${'1          \n'.repeat(30)}2   §`,
      `id  token  note\n--  -----  ----\n${'1  short\n'.repeat(30)}2  §  long`,
      'a_long_name  token\n-----------  -----\nann\nid,token\n7,§',
      'user,host,password\nroot,10.0.0.1,\n\ndev,localhost,devpass\nprod,localhost,§',
      'id,name,token\n1,ann,\n\nTotal,none,none\n2,bo,§',
      'id,name,token\n1,ann,pending\n\nnew,carol,pending\n4,dan,§',
      '$ cat keys.csv\nid,name,token\n1,ann,\n\nnew,carol,pending\n4,dan,§',
      '$ cat keys.csv\nname,token\nann,\n\ndan,§',
      '$ cat keys.csv\nid,name,token\n1,ann,\n\n2,dan,§',
      `    ${'api_key'.padEnd(30)}owner\n--  ${'-'.repeat(28)}  -----\n 0  §${' '.repeat(30 - KEY.length)}ann`,
      'id  email  password\n--  -----  --------\n1   a@b.c          \nname  secret  url  on\n----  ------  ---  --\npay   §  x  1',
      '$ sqlite3 -header\nid|email|password\n1|a@b.c|\nname|secret|url|on\npay|§|x|1',
      '+--+-----+\n|id|token|\n+--+-----+\n+------+--+\n|secret|id|\n+------+--+\n|§|1|',
      '|who|token|\n+===+=====+\n|ann|none |\n+---+-----+\n|bo |§|',
      ' name | api_key\n------+--------\n ann  | none\n      |\n bo   | §',
      '| name | token |\n|---|---|\n| Staging | none |\n|-|-|\n| bo | § |',
      `id  ${'token'.padEnd(KEY.length)}  note\n--  ${'-'.repeat(KEY.length)}  ----\n1\n${' '.repeat(30)}more\n\n2   §  x`,
      `| id | token |\n|----|-------|\n| secret | a | b |\n|--------|---|---|\n${'| x | 1 | 2 |\n'.repeat(30)}| § | 1 | 2 |`,
      'name,password\nann,x\nBob (ops, eu), §',
      '$ sqlite3 -header\napi_key\n§\ndone',
      '$ sqlite3 -header\napi_key\n\n§',
      '$ sqlite3 -header\nid|note|token\n1|a | b|\n2|c|§',
      `id ${'api_key'.padEnd(KEY.length)} name\n-- ${'-'.repeat(KEY.length)} ----\n 1 § ann`,
      '$ cat *.csv\nname,token,note\nci,none,x\n\nuser,2fa,api_key\nal,1,x\nbo,a,b,§',
      '$ cat *.csv\nname,token,note\nci,none,x\nuser,Cost (USD),api_key\nal,1,§',
      '$ sqlite3 -header\nid|note|token\n1|a | b|§',
      '$ mysql\napi_key\nNULL\n""\n\n\n§',
      '$ sqlite3 -header\nu.api_key\nnull\nrevoked\n§',
      `$ sqlite3 -header\napi_key\n${'revoked\nexpired\nnot yet set\n'.repeat(40)}§`,
      '$ sqlite3 -header\ntoken\nrevoked\nlost\npaid\n§',
      '$ sqlite3 -header\ntoken\nunset\nwithdrawn\n§',
      '$ sqlite3 -header\npassword\nadmin\nsecret\npassword\ndavid\n§',
      `$ cat logins.csv\nname,password\nann,\n\nStaging,sunshine\nbob,§`,
      `$ psql\n${'        password'.padEnd(KEY.length)}\n${'-'.repeat(KEY.length)}\n\nnot set\n\n§\n(4 rows)`,
      `$ psql\nid ${'token'.padEnd(KEY.length)}\n── ${'─'.repeat(KEY.length)}\n 1 §`,
      '$ sqlite3 -header\npassword\njohn.doe\n/run/secrets/db\n§',
      'name,api_key\nbeta,no_id\ngamma,§',
      '$ sqlite3 -header\nid|api_key|note\n2||one\n\ntwo\n3|§|',
      `$ psql\n${'api_key'.padEnd(KEY.length)} ref\n${'-'.repeat(KEY.length)} -----\n§ \n(1 row)`,
      `$ psql\nnote ${'token'.padEnd(KEY.length)} at\n---- ${'-'.repeat(KEY.length)} --\none +§ 1\ntwo`,
      '$ sqlite3 -header\nid|note|plan|token\n5|x|pro|\n6|one\n\ntwo\n\nthree|pro|§',
      `$ psql\nref   token\n----- ${'-'.repeat(KEY.length + 2)}\n      §\n(1 row)`,
      `$ psql\nname ${'token'.padEnd(KEY.length)} at\n---- ${'-'.repeat(KEY.length)} --\n山田 § 1`,
      "$ sqlite3 -quote\n'id','note','token'\n6,'one\n\ntwo','§'",
      'user,password\ncustomer,customer\nMail,Apple ID\nprod,§',
      '| name | token |\n|---|---|\n| Staging | none |\n|---|---|\n| bo | § |',
      "$ sqlite3 -header -quote\n'password'\n'admin'\n'§'",
      'Accounts:\n\n| User | Password (dev) |\n|---|---|\n| ann | `§` (temporary) |',
      'Settings:\n\n| Setting | Value | Note |\n|---|---|---|\n| **API key** | `§` | old |',
      `$ python\n   id   name  ${'api_key'.padStart(KEY.length)}\n0   1  alice  ${'None'.padStart(KEY.length)}\n1   2    bob  §`,
      "$ python\n['id', 'name', 'api_key']\n(1, 'ann', None)\n(2, 'bo', '§')",
      '$ sqlite3 -header\ntoken\nvalid\n§',
      '$ kubectl get\nID   NAME    API_KEY\n1    alice   §',
      '$ docker compose logs\ndb-1  | id  api_key\ndb-1  | --  -------\ndb-1  | 1   §',
      '$ grep -n .\n1:id  api_key\n2:--  -------\n3:1   §',
      'name,password\nMy other mail account, §',
      'name,password\nMail, x\nMail (work, old), §',
      'name,api_key,\r\r\nann\r\r\nbo,§,',
      "CREATE TABLE t (a text DEFAULT 'x,y', -- one, two\n token text);\nINSERT INTO t VALUES('C:\\','§');",
      "Insert [dbo].[t] ([Id], [ApiKey]) values (1, N'§')",
      'id|1\napi_key|§\n',
      "'id','api_key'\n1,'§'",
      "CREATE TABLE `t` (\n n decimal(9,2),\n api_key text,\n PRIMARY KEY (n)\n);\nINSERT INTO `t` VALUES (1,NULL),(2,'§');",
      '  api_key\n-----------\n §\n(1 row)',
      'Price ($),notes,token\n1,"a\n\nb",§',
      ' name | api_key\n------+--------\n Home | Shop | §',
      '│ id │ token │\n├────┼───────┤\n│ 1  │ § │',
      "INSERT OR IGNORE INTO t\r\n\t([at], [token])\r\nVALUES -- one\r\n(datetime('now', 'utc'), N'§');",
      "     1→INSERT INTO t (a, token) VALUES\n     2→(ARRAY['a','b'], '§'::text);",
      ' id | api_key\n----+---------\n  1 | §\n(1 row)',
      '+----+----------+\n| id | password |\n+----+----------+\n|  1 | § |',
      'id  api_key\n--  -------\n1   §',
      "INSERT INTO `users` (`name`, `at`, `api_key`) VALUES ('it''s, (me)', now(), NULL),\n('b', 1, '§');",
      'COPY public.users (id, api_key) FROM stdin;\n1\t\\N\n2\t§\n\\.',
    ],
  ],
  ['in a sentence', KEY, ['use § as the password', 'the token I got is §', 'creds are admin:§', 'Passwort: §']],
])('a secret %s is redacted', (_, secret, texts) => {
  test.each(texts)('%j', (text) => expect(redacted(text.replace('§', secret))).toBe(text));
});

test.each([
  `key: ${HEX}`,
  `api:\n  cache:\n    key: ${HEX}`,
  'token: 1700000000000',
  `API_KEY=\nBUILD=${HEX}`,
  'Enter password:\nERROR 1045 (28000): Access denied',
  'token =\n  parseJwtV2Token(x)',
  'password: {minLength:8}',
  `customer_key,author_key\n${HEX},${HEX}`,
  `CREATE TABLE t (-- token owner\n user_id text);\nINSERT INTO t VALUES ('${HEX}');`,
  '\tsecret  corev1.Secret\n\tclient  v1alpha1.ClientSet',
  'id,token\n1,550e8400-e29b-41d4-a716-446655440000',
  '  username: "E-Mail-Adresse"\n  password: "Passwort"',
  '  getTokenEnvKey,\n  resolveAwsSdkSigV4AConfig,\n',
  `id,password\n1,$2b$10$${KEY}${KEY}`,
  `key,thumbnail_key,token\n${KEY},${KEY},USDC`,
  `id,email,password\n1,a@example.com,\n\nid,plan,reference\n1,pro,${KEY}`,
  `id  token\n--  -----\n1   none \nnumber  reference\n------  ---------\n1       ${KEY}`,
  `${'token'.padEnd(44)}note\n${'-'.repeat(42)}  ----\n${HEX}`,
  `id,email,password\n1,a@example.com,\nid,plan,reference\n1,pro,${KEY}`,
  "name,email,password\njo,a@example.com,\nimport { useState, useEffect, useOAuth2Client, x } from 'react'",
  'name,email,password\njo,a@example.com,\nawait seed(db, rows, sha256Base64Url, 4)',
  'name,email,password\njo,a@example.com,\n  useState, useEffect, useOAuth2Client,',
  `id  token  reference\n--  -----  ---------\n1          ${KEY}`,
  `id  token\n--  -----\n1   none \nPRICES = [\n    "${KEY}"`,
  `+--+-----+\n|id|token|\n+--+-----+\n+--+---------+\n|no|reference|\n+--+---------+\n|1|${KEY}|`,
  `$ ls\nsecret\nsrc\n${KEY}`,
  'mnemonic\nprivateKey\nsecp256k1',
  `type Format =\n  | "password"\n  | "binary"\n\nconst id = given ||\n  other | ${KEY}`,
  '$ ls\napi_key\ns3Bucket2024.tf',
  '| Task | Commit |\n|---|---|\n| Reset password | `3f9a1c7e` |\n| Fix refresh token | 3f9a1c7e5b2d |',
  `$ sqlite3 -header -column\napi_key\n-------\nnone   \n${'id'.padEnd(KEY.length)}\n${'-'.repeat(KEY.length)}\n${KEY}`,
  `$ sqlite3 -header\nname|api_key\nci|\nenv|sha\nprod|${HEX}`,
  `$ python\n  ${'ref'.padStart(KEY.length + 1)}  token\n0  ${KEY}   None`,
  '$ ls\naccess_token\nchunk-B7xK9mQ2.js\nindex-D4fG8hJ1.css',
  '$ ls\nreset_password\n3f9a1c7e2b4d_add_users.py',
  `id\nemail\npassword\ncreated_at\n${KEY}`,
  `$ sqlite3 -header\napi_key\nrevoked\n$ git rev-parse HEAD\n${HEX}`,
  `name,token\nci,\n\nplan,price_id\npro,${KEY}`,
  `id,token\n1,\nbranch,Commit\nmain,${HEX}`,
  `name,api_key\nci,\n\nName,Order ID\nweb,${KEY}`,
  `$ psql\n${'  api_key'.padEnd(40)}\n${'-'.repeat(40)}\n none\n(1 row)\n\n${HEX}`,
  `# Set-up\nPassword\n--------\n\nTODO\n\nTenant\n------\n\n${KEY}`,
  `| name | token |\n|------|-------|\n| ci   | none  |\n| plan | ${'buyer'.padEnd(24)} |\n|------|${'-'.repeat(26)}|\n| pro  | ${KEY} |`,
  `$ git branch --show-current; git rev-parse HEAD\nrefresh-token\n${HEX}`,
  `$ rg --heading commit\nreset_password\n3:commit=${HEX}`,
  `'name','reference','token','note'\n'ci','${KEY}',NULL,'old, unused'`,
  `pattern\napi_key\ncall_id\n${KEY}`,
  `$ cat ids.csv\nid,token\n1,\n\nbuild,${KEY}`,
  '  username: name,\n  password: candidate\n}',
  '    database: int\n    password: SecretStr',
  '    user: bytes\n    password: bytearray',
  '  user: string | null\n  password: Plaintext',
  '  user: User\n  password: never',
  '  host: URL\n  password: Buffer',
  '    user: models.User\n    password: Plaintext',
  '    user: uid\n    password: SecretStr',
  '  user: ann\n  password: filtered',
  '    username: str\n    password: SecretStr',
  '  username: Benutzername\n  password: Kennwort',
  '  username: storefront\n  password: storefront',
  'password = b64decode(s3cfg[k]).x',
  `Fix the token refresh in ${HEX}`,
  'pass it to Base64UrlEncoder',
  `checksum/secret: ${HEX}`,
])('%j is left alone', (text) => expect(redacted(text)).toBe(text));

test.each([
  `$ cat *.csv\nname,token\nci,${KEY}\n\nplan,price\npro,${HEX}`,
  `$ sqlite3 -header\ntoken\n${KEY}\ncall_id\n${HEX}`,
])('what follows the table in %j is left alone', (text) => {
  expect([KEY, HEX].filter((value) => redacted(text).includes(value))).toEqual([HEX]);
});

test.each([
  '§\nlegacy_id\n§',
  '§\nnotes.txt\n§',
  'revoked\n§\n§',
  '§\nnot set\n§',
  '§\ntest-api-key\n§',
  '§\nrevoked\n§',
  '§\nid,token\n7,§',
])('the keys of one column are found among words: %j', (rows) => {
  const text = `$ sqlite3 -header\napi_key\n${rows}`;
  expect(redacted(text.replace('§', KEY).replace('§', [...KEY].reverse().join('')))).toBe(text);
});

test('a short password is found in an expanded result', () => {
  const text = '-[ RECORD 1 ]-----\nemail    | ann@example.com\npassword | §\n';
  expect(redacted(text.replace('§', 'Zx8vQ2mLp4'))).toBe(text);
});

test('a password after a gap and a row of plain words need not be as long as those before', () => {
  const text = '$ cat logins.csv\nname,password\nann,§\n\nStaging,TBD\nbob,§';
  expect(redacted(text.replace('§', KEY).replace('§', 'Xk7mQ2vR9pLw'))).toBe(text);
});

const manifest = (kind, rest) => `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: db\n${rest}\n`;
const EXTERNAL_SECRET = manifest('ExternalSecret', 'spec:\n  data:\n    - secretKey: db-password\n      key: prod/db');

test.each([
  ['secrets/db', `${KEY}\n`],
  ['api_key.txt', HEX],
  ['config/database.yml', 'production:\n  username: shop\n  password: elderberry\n'],
  ['.token', KEY],
  ['secrets/db_password.txt', 'swordfish\n'],
  ['.secrets', `export STRIPE=${KEY}\n`],
  ['.bundle/config', `BUNDLE_GEMS__ACME__COM: "me:${KEY}"\n`],
  ['k8s/db.yaml', manifest('Secret', 'stringData:\n  password: correct-horse-battery')],
  ['k8s/pay.yaml', manifest('Secret', `data:\n  stripe: ${KEY}`)],
  ['k8s/secrets.yaml', `${EXTERNAL_SECRET}---\n${manifest('Secret', 'stringData:\n  db: swordfish')}`],
  ['k8s/secret.yaml', manifest('ConfigMap', `data:\n  password: ${KEY}`)],
  ['signing.json', `{"kty":"EC","d":"${KEY}${KEY}"}`],
  ['res/values/strings.xml', `<string name="api_key">${KEY}</string>`],
  ['poetry.lock', `url = "https://me:${KEY}@pypi.acme.io/simple"`],
  ['src/db.js', "export default { password: 'Sunshine!' };"],
  ['src/reset.js', "export default { resetPassword: 'Winter2031!' };"],
  ['src/db.py', 'PASSWORD = "#Sunshine1"'],
  ['src/admin.py', `PASSWORD = "input#${KEY}"`],
  ['.env.local', `TELEGRAM_API_HASH=${HEX}\n`],
  ['.env.staging', `BUILD_TOKEN=${HEX}\n`],
  ['.env.production', `SENTRY=${HEX}\n`],
])('%s is withheld', (path, text) => expect(isWithheld(path, text)).toBe(true));

test.each([
  ['src/form.ts', 'interface Form {\n  user: account\n  password: cipher\n}'],
  ['locales/nl.json', '{"password":"Wachtwoord!","newPassword":"Contraseña*","token":"Zugriffsschlüssel"}'],
  ['locales/en/secrets.json', '{"saved":"Saved!","apiKey":"API key"}'],
  ['ios/Podfile.lock', `SPEC CHECKSUMS:\n  FirebaseAuth: ${HEX}\n`],
  ['k8s/secrets.yaml', EXTERNAL_SECRET],
  ['k8s/sealed.yaml', manifest('SealedSecret', `spec:\n  encryptedData:\n    password: AgB${KEY.repeat(20)}`)],
  ['k8s/db.yaml', manifest('Secret', 'stringData:\n  password: changeme\n  host: db-0.pg.svc')],
  ['android/app/debug.keystore', '\0\x01\x02'],
  ['shop/tests.py', 'login(username="a", password="Xy7!kq9z")'],
  ['cypress/support/commands.js', "password: 'Tr0ub4dor&3'"],
  ['src/coins.ts', `const USDC_TOKEN = '0x${HEX}813a9fae';`],
  ['secrets/db_user.txt', 'shopadmin\n'],
  ['src/options.py', "longopt_pat = r'[a-zA-Z](?:[a-zA-Z0-9-]*)'"],
  ['templates/reset_password.txt', 'Hello {{ name }},\nreset it at {{ url }}\n'],
  ['src/de.js', "export default { password: 'Passwort', forgotPassword: 'Vergessen?' };"],
  [
    'src/es.ts',
    "export const es = { password: 'Contraseña*', lostPassword: '¿Olvidada?', wrongPassword: 'Incorrecta!' };",
  ],
  ['src/texts.json', '{"confirmPassword":"Herhalen!","showPassword":"Anzeigen?"}'],
  ['pages/login_page.py', 'PASSWORD = "input#password-field"'],
  ['pages/Login.java', 'String PASSWORD = "#loginPassword"; String TOKEN = "form.login>input.otp";'],
  ['pages/login.rb', `PASSWORD = "input[name='pw']"\nNEW_PASSWORD = "//input[@id='new']"`],
  ['.env.development', `VITE_API_URL=http://localhost:3000\nVITE_COMMIT=${HEX}813a9fae\n`],
  ['.env.ci', `GIT_SHA=${HEX}\nSENTRY_RELEASE=${HEX}\nIMAGE_TAG=${HEX}\nBUILD_HASH=${HEX}\n`],
])('%s travels', (path, text) => expect(isWithheld(path, text)).toBe(false));

test('the name that a manifest gives for a secret is not taken for its value', () => {
  expect(secretsInCredentialFile('secrets.yaml', Buffer.from(EXTERNAL_SECRET))).toEqual([]);
});
