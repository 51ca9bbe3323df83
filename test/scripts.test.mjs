// What a run's guard makes of the scripts that a command runs.
import { expect, test } from 'vitest';
import { stateAfter } from '../src/effects/outcome.ts';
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
    scripts: {
      share: 'tsc',
      postshare: 'bin/share',
      build: 'tsc',
      test: 'bin/share',
      dev: 'bin/share',
      'lint:js': 'bin/share',
      'test:watch': 'bin/share',
      'build-and-share': 'bin/share',
    },
  }),
  'broken/package.json': '{',
  Makefile:
    'PY = python3\nsite:\n\thugo\nannounce: site\n\t@python3 mail.py\nship: site tell\ntell:\n\t$(PY) mail.py\n',
  'app.js': 'import "./lib/send.js";\napp.listen(3000);\n',
  'build.js': 'import "./lib/send.js";\n',
  'tools/each.py': 'import os\nfrom blog import (\n  api,\n)\n',
  'tools/go.sh': 'cd "$(dirname "$0")"\npython3 post.py\n',
  'tools/via.sh': 'DIR=$(cd "$(dirname "$0")" && pwd)\npython3 "$DIR/post.py"\n',
  'curl.sh': 'curl -d a=1 https://example.com\n',
  'run.py': 'subprocess.run(["curl", "-d", "a b", "https://example.com"], check=True)\n',
  'run.js': '// execSync("npm publish")\nexecSync("git push", { stdio: "inherit" });\n',
  'notes.rb': 'mail = 1\n',
  '/home/me/test-blog/tools/notify.py': 'requests.post(url)\n',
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
  ['npm run dev; npm run lint:js; npm run test:watch; node build.js; node app.js & ruby notes.rb', ''],
  ['python3 notify.py list; npm run share -- status', ''],
  ['npm run build-and-share; python3 /home/me/test-blog/tools/notify.py', 'http,http'],
  ['python3 tools/each.py; python3 -m tools.post; sh tools/go.sh; sh tools/via.sh', 'http,http,http,http'],
  ['bun lib/send.ts; deno run -A lib/send.ts; node --env-file .env lib/send.ts', 'http,http,http'],
  ['make ship', 'message'],
  ['python3 run.py; node run.js', 'http,push'],
  ['sed -i s/a/b/ notify.py && python3 notify.py; cp mail.py copy.py; python3 copy.py', 'http,message'],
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

test('a script is the same from any folder, and a timeout of its curl leaves it in doubt', () => {
  const [one, other] = ['python3 tools/post.py tools/a.md', 'cd tools && python post.py a.md'].flatMap(actionsOf);
  expect(one).toMatchObject({ target: other.target, payload: other.payload });
  const timeout = { outcome: 'failed', exitCode: 28, output: 'curl: (28) Operation timed out' };
  expect(stateAfter(timeout, actionsOf('sh curl.sh')[0])).toBe('in-doubt');
});

test.each([
  ['cd docs && for f in *.md; do wc -w "$f"; done | sort -n; git log -3; mkdir -p a/b', undefined],
  ['quicksave run trace . --kind note --summary "npm test"', undefined],
  [
    'set -e; export A=1; while read -r f; do fmt "$f" || continue; done < list; expr 1 + 2; command -v jq || exit',
    undefined,
  ],
  ['node --version; git stash list; git worktree list; git config user.name; git check-ignore a', undefined],
  ['script/test', 'script/test'],
  ['gh pr view 1; gh pr checkout 1', 'gh pr checkout 1'],
  ['env A=1 ./tidy', 'env A=1 ./tidy'],
  ['ls; npm run format', 'npm run format'],
  ['echo "$(python3 -c pass)"', 'python3 -c pass'],
  ['git stash', 'git stash'],
  ['find . -name "*.md" -exec prettier --write {} +', expect.stringContaining('prettier')],
  ['quicksave once key -- ./tidy', expect.stringContaining('./tidy')],
])('in %s, what could write anywhere is %s', (command, opaque) => {
  expect(opaqueCommandIn(command)).toEqual(opaque);
});

test.each([
  ["KeyError: 'id'", 'in-doubt'],
  ['requests.exceptions.ReadTimeout', 'in-doubt'],
  ['SyntaxError: Unexpected end of JSON input', 'in-doubt'],
  ['HTTP Error 502: Bad Gateway', 'in-doubt'],
  ["ModuleNotFoundError: No module named 'requests'", 'failed'],
  ['[Errno 111] Connection refused', 'failed'],
  ['401 Client Error: Unauthorized', 'failed'],
])('code that fails with %s is %s', (output, state) => {
  const actions = ['python3 notify.py', 'python3 -c "requests.post(url)"'].flatMap(actionsOf);
  expect(actions.map((one) => stateAfter({ outcome: 'failed', exitCode: 1, output }, one))).toEqual([state, state]);
});
