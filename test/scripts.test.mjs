// What a run's guard makes of the scripts that a command runs.
import { expect, test } from 'vitest';
import { opaqueCommandIn, readShell } from '../src/shell/read-shell.ts';

const FILES = {
  'notify.py': 'import requests\nrequests.post("https://example.com", json={})\n',
  'tools/post.py': 'from blog.api import publish\npublish()\n',
  'tools/blog/api.py': 'def publish():\n    urlopen(Request(url, data=body))\n',
  'mail.py': 'smtplib.SMTP("example.com").send_message(note)\n',
  'fetch.py': '# requests.post(url)\nprint(requests.get(url), "requests.post(url)")\n',
  'bin/share': '#!/usr/bin/env node\nrequire("../lib/send.js")\n',
  'lib/send.ts': 'axios.put(url, body)\n',
  'all.sh': 'set -e\ncd tools && python3 post.py\ngit push\n',
  'loop.sh': './loop.sh\n',
  'test/api.js': 'fetch(url, { method: "POST" })\n',
  'package.json': JSON.stringify({
    scripts: { share: 'tsc', postshare: 'bin/share', build: 'tsc', test: 'bin/share' },
  }),
  'broken/package.json': '{',
  Makefile: 'site:\n\thugo\nannounce: site\n\t@python3 mail.py\n',
};
const actionsOf = (command) => readShell(command, undefined, (path) => FILES[path] ?? null).actions;

test.each([
  ['python3 notify.py', 'http'],
  ['uv run notify.py', 'http'],
  ['cd tools && python post.py one.md', 'http'],
  ['python3 mail.py', 'message'],
  ['bin/share', 'http'],
  ['bash all.sh', 'http,push'],
  ['npm run share', 'http'],
  ['make announce', 'message'],
  ["cat > new.py <<'END'\nrequests.post(url)\nEND\npython3 new.py", 'http'],
  ['(cd broken && npm run share); git push', 'push'],
  ['python3 fetch.py; python3 missing.py; cat notify.py; ./loop.sh; make site; npm run build', ''],
  ['npm test; node test/api.js', ''],
  ['python3 notify.py --dry-run; quicksave once key -- python3 notify.py', ''],
])('%s sends: %s', (command, kinds) => {
  expect(
    actionsOf(command)
      .map(({ kind }) => kind)
      .join(),
  ).toBe(kinds);
});

test('a script counts with the files that it is given, and its success does not say that it sent them', () => {
  expect(actionsOf('python3 notify.py one.md')).toMatchObject([
    { target: 'what notify.py sends', files: ['notify.py', 'one.md'], ifCallSucceeds: 'in-doubt' },
  ]);
});

test.each([
  ['cd docs && for f in *.md; do wc -w "$f"; done | sort -n; git log -3; mkdir -p a/b', undefined],
  ['quicksave run trace . --kind note --summary "npm test"', undefined],
  ['ls; npm run format', 'npm run format'],
  ['echo "$(python3 -c pass)"', 'python3 -c pass'],
  ['git stash', 'git stash'],
  ['find . -name "*.md" -exec prettier --write {} +', expect.stringContaining('prettier')],
  ['quicksave once key -- ./tidy', expect.stringContaining('./tidy')],
])('in %s, what could write anywhere is %s', (command, opaque) => {
  expect(opaqueCommandIn(command)).toEqual(opaque);
});
