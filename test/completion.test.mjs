// Presses Tab in real shells, on a terminal, and looks at the arguments that the command is then given.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CLI, machines } from './support/machine.mjs';
import { sql } from './support/store.mjs';
import { IS_THOROUGH } from './support/thorough.mjs';
import { runWarm } from './support/warm.mjs';

/** A branch, and so a pulled name, can hold all of these. */
const HOSTILE = 'laptop/$(>ran)`>ran`;\'"!x{a,b}(c)>ran';
const RECORD = 'printf "%s|" "$@" >> ~/typed; echo >> ~/typed';

const SHELLS = {
  bash: {
    start: 'bash --noprofile --rcfile ~/rc -i',
    files: { rc: `source <(quicksave completion bash)\nquicksave() { ${RECORD}; }` },
  },
  zsh: {
    start: 'zsh -d -i',
    files: {
      '.zshrc': `quicksave completion zsh > ~/.zfunc/_quicksave; fpath=(~/.zfunc $fpath)
        autoload -U compinit; compinit -u -D; quicksave() { ${RECORD}; }`,
      '.zfunc/.keep': '',
    },
  },
  fish: {
    start: 'fish -i',
    files: {
      '.config/fish/config.fish': `set fish_autosuggestion_enabled 0; quicksave completion fish | source
        function quicksave; ${RECORD.replace('"$@"', '$argv')}; end`,
      // Without this folder, fish reads every manual page in the background.
      '.local/share/fish/generated_completions/.keep': '',
    },
  },
};

const PRESSES = [
  ['mem\tforg\t', ['memory', 'forget']],
  ['load --on\tconv\t', ['load', '--only', 'conversation']],
  ['load my\t--agent=cod\t', ['load', 'my first save', '--agent=codex']],
  ["show 'my f\t", ['show', 'my first save']],
  ['load good@l\t', ['load', 'good@laptop']],
  ['load lap\t', ['load', HOSTILE]],
  ['load tas\t', ['load', 'task.qsave']],
  ['export --output=tas\t', ['export', '--output=task.qsave']],
];

function projectWithNames() {
  const project = machines().a.repository().write({ 'task.qsave': '' });
  const { id } = project.quicksave('save', 'my first save');
  for (const name of [HOSTILE, 'good@laptop', 'line\nbreak'])
    sql(project, "INSERT INTO pulled VALUES ('origin', 'w', 'head', ?, ?, ?, '', '')", name, name, id);
  return project;
}

for (const [shell, { start, files }] of Object.entries(SHELLS))
  test.runIf(shell === 'bash' || existsSync(`/usr/bin/${shell}`))(`Tab completes in ${shell}, and runs no name`, () => {
    const project = projectWithNames();
    project.machine.bin.write({ quicksave: { symlink: CLI } });
    const home = project.machine.home.write(files);
    // The last few depend the most on each shell's own script.
    const presses = shell === 'bash' || IS_THOROUGH ? PRESSES : PRESSES.slice(-3);
    const input = `${presses.map(([keys]) => `quicksave ${keys}\n`).join('')}exit\n`;
    const env = { TERM: 'xterm', LANG: 'C.UTF-8' };
    const { stdout } = project.run('script', ['-qec', start, '/dev/null'], { input, env, timeout: 60_000 });
    expect(home.read('typed')?.trimEnd().split('\n'), stdout).toEqual(presses.map(([, args]) => `${args.join('|')}|`));
    expect(project.read('ran')).toBeNull();
  });

test('what is offered follows the command, and asking makes no store', () => {
  const project = projectWithNames();
  const { env, home } = project.machine;
  project.quicksave('remote', 'add', 'usb', home.inside('usb').path, '--no-encrypt');
  const elsewhere = project.machine.folder('elsewhere');
  const offered = (line, { path: cwd } = project) =>
    runWarm(CLI, ['tab', 'fish', '--', `quicksave ${line}`], { cwd, env })
      .stdout.trimEnd()
      .split('\n')
      .map((offer) => offer.split('\t')[0]);
  const expected = {
    re: ['words', 'report', 'remote'],
    'help remote p': ['words', 'prune'],
    'push ': ['words', 'my first save'],
    'push --a': ['words'],
    'push --remote ': ['words', 'usb'],
    'remote rm ': ['words', 'usb'],
    'remote add ': ['words'],
    'diff --stat 60a9 g': ['words', 'good@laptop'],
    'rm li': ['words'],
    'save -m ': ['words'],
    'export --layers policy,me': ['words', 'policy,memory'],
    'export -o ': ['files'],
    'effects resolve 60a9 ': ['words', 'done', 'failed'],
    'memory add Ship --scope u': ['words', 'user'],
    'once key -- make --': ['files'],
  };
  expect(Object.fromEntries(Object.keys(expected).map((line) => [line, offered(line)]))).toEqual(expected);
  expect(offered(`-C '${project.path}' rm m`, elsewhere)).toEqual(['words', 'my first save']);
  expect([offered('rm ', elsewhere), elsewhere.files(), existsSync(elsewhere.at('.quicksave'))]).toEqual([
    ['words'],
    {},
    false,
  ]);
});
