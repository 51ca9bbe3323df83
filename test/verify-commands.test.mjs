import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { failingFast } from '../src/shell/fail-fast.ts';
import { machines, scratch } from './support/machine.mjs';
import { RUN, withRun } from './support/runs.mjs';
import { sitting, standIn, turnsOn } from './support/stand-in.mjs';

function verify(commands) {
  const options = { cwd: scratch(), env: { PATH: process.env.PATH }, encoding: 'utf8' };
  const { status, stdout } = spawnSync('bash', ['-eo', 'pipefail', '-c', failingFast(commands)], options);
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

test('a run is not completed by the line after a chain that failed', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { verify: 'cd web && npm test\ngit status --short' });
  standIn(a);
  expect(sitting(project, '--max-reworks', '0')).toMatchObject({
    status: 'failed',
    verdict: { verify: { passed: false, exitCode: 1 } },
  });
});

test('commands that cannot be read are refused before any work', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { verify: 'if true; then' });
  standIn(a);
  expect(project.failure('run', 'start', RUN).message).toContain('cannot be read');
  expect(turnsOn(a)).toEqual([]);
});

test('`run check` warns of a group whose failures a fallback would not see', () => {
  const verify = ['(a; b) || true', '(a; b) || exit 1', 'a || echo no', '(a; b) || { cat log; exit 1; }'].join('\n');
  const { stdout, stderr } = withRun(machines().a.repository(), { verify }).cli(['run', 'check', RUN]);
  expect((stdout + stderr).match(/line \d+ of the verify commands/g)).toEqual(['line 4 of the verify commands']);
});
