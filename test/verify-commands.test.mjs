import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commandOnLine, failingFast, linesThatHideFailures, notingLine } from '../src/shell/fail-fast.ts';
import { machines, scratch } from './support/machine.mjs';
import { RUN, withRun } from './support/runs.mjs';
import { sitting, standIn, turnsOn } from './support/stand-in.mjs';

function run(commands) {
  const options = { cwd: scratch(), env: { PATH: process.env.PATH }, encoding: 'utf8' };
  return spawnSync('bash', ['--norc', '-eo', 'pipefail', '-c', failingFast(commands)], options);
}

function verify(commands) {
  const { status, stdout } = run(commands);
  return [status, stdout];
}

test.each([
  ['(exit 3) && true', 3],
  ['true && false && true; true', 1],
  ['false || false && true # a comment', 1],
  ['false &&\n  true', 1],
  ['! true', 1],
  ['time ! echo é😀 | grep -q é', 1],
  ['false && exit 0', 1],
  ['grep -q b <<END && true\na\nEND', 1],
  ['for n in 1 2; do [ $n = 2 ] && true; done', 1],
  ['for n in 1 2; do false && break; done', 1],
  ['if true; then\n  ! true\n  true\nfi', 1],
  ['(false && true; true)', 1],
  ['{ false && true; true; } | cat', 1],
  ['case a in a) false && true ;; esac', 1],
  ['check() { ! true; true; }\ncheck', 1],
  ['true && exit 4', 4],
  ['for n in 1 2; do [ $n = 2 ]; done && echo all', 1],
  ['(cd .; false; true) && echo ok', 1],
  ['true && { false; true; } > log &&\n  echo ok', 1],
  ['false || { false; true; } | cat && echo ok', 1],
  ['{ grep -q b; true; } <<END && echo ok\na\nEND', 1],
  ['check() { false; true; }; check || exit 1', 1],
  ['check() { false; true; }; all() { A=1 check a && echo ok || return 1; }; all', 1],
])('%j fails, though another line follows', (commands, code) => {
  expect(verify(`${commands}\necho went on`)).toEqual([code, '']);
});

test.each([
  ['mkdir web && cd web\nname=$(basename "$PWD") && true\necho $name', 'web\n'],
  ['true && cat <<END\na && b\n$(false && true; echo c)\nEND\necho `true && echo \\`echo d\\``', 'a && b\nc\nd\n'],
  ['false && true || echo else\n! false', 'else\n'],
  ['if false && true; then echo no; elif ! true; then echo no; else { echo yes; } fi', 'yes\n'],
  ['set +e\n(exit 3) && true\necho $?', '3\n'],
  ['for n in 1 2 3; do\n  [ $n = 1 ] && continue\n  [ $n = 3 ] && break\n  echo $n\ndone', '2\n'],
  ['for n in 1 2; do false && { echo found; exit 1; }; done', ''],
  ['check() { true && echo in; }\nexport -f check\nbash -c check', 'in\n'],
  ['{ false; echo a; } || true\n{ false; echo b; } && false || true', 'a\nb\n'],
  ['check() { false; }; if check && true; then echo no; fi; check && exit 1; check || echo else', 'else\n'],
  ['up() { false; }; for n in 1 2; do up && break; echo $n; done', '1\n2\n'],
  ['set +e\n{ false; (exit 3); } && echo no\necho $?', '3\n'],
  ['{ name=a; } && (true) && echo $name || exit 1', 'a\n'],
  ['false && true &\necho "a; b" \\\n  c', 'a; b c\n'],
])('%j passes', (commands, printed) => {
  expect(verify(commands)).toEqual([0, printed]);
});

/** A `curl` that ends with this status, and asks no server. */
const curlEnding = (status) => `curl() { return ${status}; }\n`;

test.each([
  ['! grep X missing', '2'],
  ['! grep -q X missing 2>/dev/null && echo clean', '2'],
  ['true && ! grep X missing || exit 1', '2'],
  ['check() { ! grep X missing; }; export -f check; bash -c check', '2'],
  ['for n in 1; do time ! test 1 -eq one; done', '2'],
  ['! no-such-program', '127'],
  ['touch plain; ! ./plain', '126'],
  ["! sh -c 'kill $$'", '143'],
  ['! git diff --quiet HEAD~1 HEAD -- a', '12[89]'],
  ['! cat missing | grep X', '1,1'],
  ['! grep X missing | grep -v Y', '2,1'],
  ['! grep X missing | tee log', '2,0'],
  ['! grep X < missing', 'unreadable-input'],
  ['touch a; ! echo a | xargs grep X', '0,123'],
  [`${curlEnding(7)}! curl -sSf localhost`, '7'],
  [`${curlEnding(6)}! curl localhost`, '6'],
])('%j fails, since it judged nothing', (commands, status) => {
  expect(run(`${commands}\necho went on`)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(new RegExp(`status ${status}, which is not a plain "no".*\\n.*: (status=0|test -z)`)),
  });
});

test.each(['! seq 999999 | grep -q 1', "! sh -c 'echo X; exit 1' | grep -q X", '! [[ a = a ]]', '! (true | true)'])(
  '%j fails, since the answer is yes',
  (commands) => expect(run(`${commands}\necho went on`)).toMatchObject({ status: 1, stdout: '', stderr: '' }),
);

test.each([
  'echo a > f; ! grep X f; ! grep X < f; ! cat f | grep X; ! grep X f | grep -v Y; ! grep X f | head -1',
  '! grep X <<END # a comment\na\nEND',
  '! test -e missing; ! [ -e missing ]; ! [[ -e missing ]]; ! ((0)); ! (false | true); ! { false; }',
  '! ls missing; ! LC_ALL=C /bin/ls *.orig | grep .; ! cat missing',
  '! command -v no-such-program',
  'echo a > a; echo b > b; ! git diff --no-index --quiet a b',
  "echo a > a; : > b; ! diff a b | grep '^>'",
  `${curlEnding(22)}! curl -fsS localhost`,
  `${curlEnding(7)}! curl -s localhost`,
  '! grep X missing || true',
  'if ! (exit 2); then true; fi; while ! ls up > list; do touch up; done; for n in 1; do ! (exit 7) && continue; false; done',
  'status=0; (exit 2) || status=$?; test $status = 2',
])('%j passes, as a plain no or in a condition', (commands) => expect(verify(commands)).toEqual([0, '']));

test.each([
  '(a; b) || { cat log; exit 1; }',
  '{ a\n b; } || echo fallback',
  'for n in 1 2; do a; done || b',
  'check() { a; b; }; all() { check; }; all || b',
  'if { a; b; }; then c; else exit 1; fi',
  'if a; then b; elif c; d; then e; fi',
  'until (a; b) | cat; do sleep 1; done',
  '! { a; b; }',
  'f() { echo a > log; b; }; if f; then c; fi',
  'for n in 1 2; do { a; b; } && break; done',
])('%j cannot be judged', (commands) => expect(linesThatHideFailures(commands)).toHaveLength(1));

test.each([
  '(a; b) || true',
  '(a; b) || exit 1',
  '(a; b) && c',
  'a || { cat log; exit 1; }',
  '(cd web && a) || b',
  'up() { echo trying; a || return 1; b; }; until up; do sleep 1; done',
  'if a && b; then c; d; fi',
])('%j can be judged', (commands) => expect(linesThatHideFailures(commands)).toEqual([]));

test.each([
  ['true\ncd web && npm test\ntrue', 'cd web && npm test'],
  ['true\n(false)\ntrue', '(false)'],
  ['check() {\n  false\n}\ntrue\ncheck', 'check'],
  ['set +e\nfalse\ntest -e x || exit 3\ntrue', 'test -e x || exit 3'],
  ['trap "echo bye" EXIT\ntrue\n! true\ntrue', '! true'],
  ['true\nfor n in 1; do\n  false\ndone\ntrue', 'for n in 1; do\n  false\ndone'],
])('the command that fails in %j is named', (commands, failing) => {
  const file = `${scratch()}/it's a line`;
  spawnSync('bash', ['--norc', '-eo', 'pipefail', '-c', notingLine(file) + failingFast(commands)], { cwd: scratch() });
  expect(commandOnLine(commands, Number(readFileSync(file, 'utf8')))).toBe(failing);
});

test('a failed verification shows its command and its output wherever the verdict is, and no secret', () => {
  const { a } = machines();
  const password = 'Zk83hQp1Lm92Xw';
  const project = a.repository({ '.gitignore': '.env\n' }).write({ 'api/.env': `DB_PASSWORD=${password}\n` });
  const command = `sh -c '. api/.env; seq 99; echo "no table for $DB_PASSWORD"; exit 7' && true`;
  withRun(project, { verify: `true\n${command}\ngit status --short` });
  standIn(a, { doer: `echo "DONE: it is ${password}"` });
  const { status, verdict, told } = sitting(project, '--max-reworks', '0');
  expect([status, verdict.verify]).toMatchObject(['failed', { passed: false, exitCode: 7, command }]);
  const pages = ['evaluator.md', 'artifacts/report.html'].map((name) => project.read(`${RUN}/${name}`));
  for (const text of [...pages, project.cli(['run', 'status']).stdout])
    expect(text).toMatch(/sh -c .*api\/\.env.*\s99\s+no table for \[REDACTED/s);
  expect([project.run('grep', ['-rl', password, RUN]).stdout, told.includes(password)]).toEqual(['', false]);
});

test.each([
  ['if true; then', /cannot be read/],
  ['true\n{ false; true; } || echo fallback', /cannot be judged: on line 2/],
])('%j is refused before any work, and `run check` says so', (verify, cause) => {
  const { a } = machines();
  const project = withRun(a.repository(), { verify });
  standIn(a);
  expect(project.failure('run', 'start', RUN).message).toMatch(cause);
  expect(project.quicksave('run', 'check', RUN).warnings.join()).toMatch(cause);
  expect(turnsOn(a)).toEqual([]);
});
