import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines, scratch, twoClones } from './support/machine.mjs';
import { fleet, folderRemote } from './support/remotes.mjs';
import { sampleOf } from './support/sample.mjs';
import { rewriteSaveFile, textOfSaveFile } from './support/save-file.mjs';
import { program } from './support/servers.mjs';
import { addRows, rowsIn, schema, withDatabase } from './support/sqlite.mjs';

useWarmHooks();

const RULES = { '.gitignore': '.env*\ndata/\next/\nnode_modules/\ndist/\ntarget/\n*.o\n', 'apps/web/index.js': '' };
const ignoredIn = (project, save = project.quicksave('save').id) =>
  project.quicksave('show', save).files.flatMap(({ path, change }) => (change === 'ignored' ? path : []));
const many = (count, name) => Object.fromEntries(Array.from({ length: count }, (_, at) => [name(at), `${at}`]));

function started(project = machines().a.repository(RULES)) {
  project.quicksave('init', '--agent', 'claude-code');
  const session = new HookedSession(project);
  session.start();
  session.prompt('Go on');
  const shell = (command) => {
    const call = session.beginCall(command);
    expect(project.run('sh', ['-c', command]).code).toBe(0);
    call.succeed();
  };
  return { project, session, shell };
}

/** Every version of the file that some save can give back. */
function versionsOf(project, path) {
  const holders = project.quicksave('list').filter(({ id }) => ignoredIn(project, id).includes(path));
  return holders.map(({ id }) => project.quicksave('load', id, '--path', path) && project.read(path));
}

describe('an ignored file outlives', () => {
  test.each(
    sampleOf([
      ['cp', '.env', 'cp .gitignore .env'],
      ['mv', 'apps/web/.env.local', 'mv apps/web/index.js apps/web/.env.local'],
      ['sed -i', 'data/notes.txt', 'sed -i s/real/fake/ data/notes.txt'],
      ['a redirection', '.env', ': > .env'],
      ['a script that does not name it', '.env', 'node -e "fs.writeFileSync(`.e` + `nv`, ``)"'.replaceAll('`', "'")],
    ]),
  )('%s, though it was made in the middle of the turn', (_, path, command) => {
    const { project, shell } = started();
    project.write({ [path]: 'real' });
    shell(command);
    expect(versionsOf(project, path)).toContain('real');
  });

  test("the agent's own tool for writing, which has no hook before it", () => {
    const { project, session, shell } = started();
    shell('echo generated > .env');
    project.write({ '.env': 'written over' });
    session.stop();
    expect(versionsOf(project, '.env')).toEqual(['written over', 'generated\n']);
  });

  test('a command in a plain folder', () => {
    const { project, shell } = started(machines().a.folder().write(RULES));
    project.write({ '.env': 'real' });
    shell('cp .gitignore .env');
    expect(versionsOf(project, '.env')).toContain('real');
  });

  test('cp, if it is a database that changed in the turn', () => {
    const { project, session, shell } = started();
    const file = project.inside('data').at('dev.db');
    withDatabase(file, schema('WAL'));
    session.stop();
    withDatabase(file, addRows(3));
    shell('cp .gitignore data/dev.db');
    project.quicksave('load', project.quicksave('list')[0].id, '--path', 'data');
    expect(rowsIn(file)).toBe(3);
  });

  test.each(['ext', 'dist'])('the deletion of its repository in %s, whose commits come back too', (folder) => {
    const { project, shell } = started();
    const inner = project.inside(`${folder}/tool`);
    inner.git('init', '--quiet', '--initial-branch', 'fix/lock');
    const commit = inner.commit({ 'a.txt': 'committed' });
    const state = inner.write({ 'b.txt': 'uncommitted' }).state();
    shell(`rm -rf ${folder}`);
    expect(project.quicksave('load').changes.map(({ path }) => path)).toEqual(
      ['.git', 'a.txt', 'b.txt'].map((name) => `${folder}/tool/${name}`),
    );
    expect([inner.state(), inner.git('rev-parse', 'HEAD'), inner.git('fsck', '--strict')]).toEqual([state, commit, '']);
  });
});

test('other new files, and logs, make no command wait for a save', () => {
  const { project, session, shell } = started(machines().a.repository({ '.gitignore': '*.log\n' }));
  session.turn('Start the server', { 'server.log': 'up\n' });
  const before = project.quicksave('list').length;
  shell('echo more >> server.log; echo work > new.txt');
  shell('true');
  expect(project.quicksave('list')).toHaveLength(before);
});

test('a save holds ignored work, and not what a tool can make again', () => {
  const project = machines().a.repository({ ...RULES, 'rust/Cargo.toml': '' });
  const work = ['.env', 'apps/web/.env.local', 'data/build/notes.md', 'data/target/labels.csv', 'target/list.txt'];
  const derived = [
    'node_modules/a/b.js',
    'dist/app.js',
    'rust/target/app',
    'main.o',
    'data/py/pyvenv.cfg',
    'data/py/lib/x.py',
  ];
  project.write(Object.fromEntries([...work, ...derived].map((path) => [path, path])));
  project.git('worktree', 'add', '--quiet', 'ext/side');
  expect(ignoredIn(project)).toEqual(work);
  expect(project.quicksave('status').unprotected).toEqual([]);
});

test('a new ignored file is found in a folder that had settled', async () => {
  const project = machines().a.repository(RULES).write({ '.env': '1' });
  await new Promise((resolve) => setTimeout(resolve, 2600));
  expect(ignoredIn(project)).toEqual(['.env']);
  expect(ignoredIn(project.write({ 'apps/web/.env': '2' }))).toEqual(['.env', 'apps/web/.env']);
  expect(ignoredIn(project.write({ 'apps/web/.env': null }))).toEqual(['.env']);
});

test('what is past the limits is named, crowds nothing out, and is not named to others', () => {
  const project = machines().a.repository(RULES);
  project.write({
    'data/big.bin': Buffer.alloc(6 << 20),
    ...many(5001, (at) => `data/rows/${at}`),
    'ext/a/b/key': 'k',
  });
  const { id, skipped } = project.quicksave('save');
  expect(ignoredIn(project, id)).toEqual(['ext/a/b/key']);
  expect(skipped).toEqual([
    { path: 'data/big.bin', reason: 'it is ignored, and over 5 MiB' },
    { path: 'data/rows', reason: 'it is ignored, and past the 5000 paths kept for such files' },
  ]);
  expect(project.quicksave('status').unprotected).toEqual(skipped);
  expect(textOfSaveFile(project.export())).not.toContain('big.bin');
});

test('a load puts back an ignored file that is missing or named, and undo reverses that', () => {
  const project = machines().a.repository(RULES);
  project.write({ '.env': { text: 'old', mode: 0o600 }, 'data/a': 'old', 'data/b': 'old' }).quicksave('save', 'old');
  const later = project.write({ '.env': null, 'data/a': 'new', 'data/b': 'new', 'data/c': 'new' }).files();
  const { changes, warnings } = project.quicksave('load', 'old');
  expect([changes, project.files()]).toEqual([[{ path: '.env', change: 'added' }], { ...later, '.env': '600 old' }]);
  expect(warnings).toEqual([expect.stringContaining('were left as they are: data/a, data/b.')]);
  project.quicksave('undo');
  expect(project.files()).toEqual(later);
  project.quicksave('load', 'old', '--path', 'data');
  expect(['a', 'b', 'c'].map((name) => project.read(`data/${name}`))).toEqual(['old', 'old', 'new']);
  project.quicksave('undo');
  expect(project.files()).toEqual(later);
});

test('a file is put back into an ignored repository only while that has not moved on', () => {
  const project = machines().a.repository(RULES);
  const inner = project.inside('ext/tool');
  inner.git('init', '--quiet');
  inner.commit({ 'old.sql': 'a migration' });
  project.quicksave('save', 'old');
  inner.write({ 'old.sql': null });
  project.quicksave('load', 'old');
  inner.git('mv', 'old.sql', 'new.sql');
  inner.git('commit', '--quiet', '--message', 'renamed');
  expect([project.quicksave('load', 'old').changes, inner.git('status', '--porcelain')]).toEqual([[], '']);
});

test('nor into a submodule that is not checked out', () => {
  const { a, server } = machines();
  const project = a.repository();
  project.git('submodule', 'add', '--quiet', server.repository(RULES).path, 'sub');
  project.git('commit', '--quiet', '--message', 'sub');
  project.write({ 'sub/.env': 'A=1' }).quicksave('save', 'one');
  project.quicksave('load', 'one', '--worktree', a.folder('side').path);
  a.folder('side').git('submodule', 'update', '--init', '--quiet');
  expect(a.folder('side').read('sub/.gitignore')).toBe(RULES['.gitignore']);
});

test('a merge does not write what is ignored into a file that git tracks', () => {
  const { here, there } = twoClones(RULES);
  there.write({ 'data/list.txt': 'theirs\n' }).git('add', '--force', 'data/list.txt');
  here.write({ 'data/list.txt': 'stays home\n' });
  expect(here.failure('load', there.export(), '--merge')).toMatchObject({
    code: 'in-the-way',
    paths: ['data/list.txt'],
  });
  expect(textOfSaveFile(here.export())).not.toContain('stays home');
});

describe('a merge puts nothing of an ignored file into one that travels', () => {
  const lines = Array.from({ length: 20 }, (_, at) => `line ${at}\n`).join('');
  const merging = (here, file) => JSON.parse(here.cli(['load', file, '--merge', '--json']).stdout);

  test.each([
    ['a file', 'theirs\n'],
    ['a link', { symlink: 'README.md' }],
  ])('where the save drops the rule, and has %s of that name', (_, theirs) => {
    const { here, there } = twoClones({ '.gitignore': 'local.cfg\n' });
    here.write({ 'local.cfg': 'stays home\n' });
    const { conflicts } = merging(here, there.write({ '.gitignore': '', 'local.cfg': theirs }).export());
    expect([conflicts, here.read('local.cfg')]).toEqual([['local.cfg'], 'stays home\n']);
    expect(Object.keys(here.files()).filter((path) => path.startsWith('local.cfg.from-save-'))).toHaveLength(1);
    expect(textOfSaveFile(here.export())).not.toContain('stays home');
  });

  test('where the save renames it', () => {
    const { here, there } = twoClones();
    there.quicksave('load', here.write({ 'old.md': lines }).export());
    here.write({ '.gitignore': 'old.md\n', 'old.md': `${lines}stays home\n` });
    merging(here, there.write({ 'old.md': null, 'new.md': lines }).export());
    expect([here.read('old.md'), here.read('new.md')]).toEqual([`${lines}stays home\n`, lines]);
  });
});

test('a load names what it was asked for and cannot give', () => {
  const project = machines().a.repository(RULES);
  const inner = project.inside('ext/tool');
  inner.git('init', '--quiet');
  inner.commit({ 'a.txt': '1' });
  inner.git('branch', 'unpushed');
  project.write({ 'data/big.bin': Buffer.alloc(6 << 20) }).quicksave('save', 'old');
  inner.git('branch', '--delete', 'unpushed');
  const warnings = (...args) => project.quicksave('load', 'old', ...args).warnings;
  for (const args of [[], ['--path', 'ext'], ['--path', 'ext/tool/.git']])
    expect(warnings(...args)).toEqual([expect.stringMatching(/^ext\/tool\/\.git differs .* move it aside/)]);
  expect(warnings('--path', 'data/big.bin')).toEqual([expect.stringContaining('the save does not hold it')]);
  project.write({ 'ext/tool/.git': null });
  expect([warnings(), inner.git('branch', '--list', 'unpushed').trim()]).toEqual([[], 'unpushed']);
});

test("no file is put back into a database server's folder, which comes back only whole", () => {
  const project = machines().a.repository(RULES);
  project.write({ 'data/pg/PG_VERSION': '15', 'data/pg/base/1': 'dropped since' }).quicksave('save', 'old');
  project.write({ 'data/pg/base/1': null }).quicksave('load', 'old');
  expect(project.read('data/pg/base/1')).toBeNull();
  project.write({ data: null }).quicksave('load', 'old');
  expect(project.read('data/pg/base/1')).toBe('dropped since');
});

test('local state is in no export, push or report, and a file that claims some is refused', () => {
  const { join } = fleet(folderRemote(), { files: RULES });
  const [here, there] = [join('laptop'), join('desktop')];
  here.write({ 'data/people.csv': 'a line that stays home', 'work.txt': 'travels' }).quicksave('save', 'first');
  here.write({ 'data/people.csv': 'another line that stays home' });
  const { safety } = here.quicksave('load', 'first', '--path', 'data/people.csv');
  const report = `${scratch()}/report.html`;
  for (const save of ['first', safety]) {
    here.quicksave('report', save, '-o', report);
    expect(textOfSaveFile(here.export(save, '--full')) + readFileSync(report, 'utf8')).not.toContain('stays home');
  }
  here.quicksave('push', 'first');
  there.quicksave('pull');
  there.quicksave('load', 'first');
  expect([there.read('work.txt'), there.read('data/people.csv'), ignoredIn(there, 'first')]).toEqual([
    'travels',
    null,
    [],
  ]);

  const claiming = rewriteSaveFile(here.export(), ({ manifests }) => {
    manifests.workspace.local = { files: [{ path: '.git/hooks/x', content: { type: 'folder' } }], units: [] };
  });
  expect(there.failure('load', claiming).exit).toBe(4);
});

describe("a version control system's own folder", () => {
  test.each(sampleOf(['.hg', '.jj', '.svn', '.bzr', 'sub/.sl']))('%s is not rewound, and does not travel', (folder) => {
    const { a, b } = machines();
    for (const project of [a.folder(), a.repository(undefined, 'in git')]) {
      project.write({ 'a.txt': '1', [`${folder}/store/one`]: 'first', [`${folder}/old`]: 'packed since' });
      project.quicksave('save', 'first');
      const later = {
        [`${folder}/store/one`]: 'rewritten',
        [`${folder}/store/two`]: 'second',
        [`${folder}/old`]: null,
      };
      const history = project.write(later).files();
      project.write({ 'a.txt': '2' }).quicksave('load', 'first');
      expect(project.files()).toEqual(history);
      const there = b.folder(project.path.split('/').at(-1));
      there.quicksave('load', project.export('--full'));
      expect([there.read('a.txt'), there.read(`${folder}/store/one`)]).toEqual(['1', null]);
    }
  });

  test('comes back if it is gone, and no undo takes it away again', () => {
    const project = machines().a.folder().write({ 'a.txt': '1', '.hg/store/one': 'first' });
    project.quicksave('save');
    project.write({ '.hg': null, 'a.txt': '2' }).quicksave('load');
    project.quicksave('undo');
    expect([project.read('a.txt'), project.read('.hg/store/one')]).toEqual(['2', 'first']);
  });

  test('in a save by the first release is written only where there is none', () => {
    const { a, b } = machines();
    const file = rewriteSaveFile(a.folder().write({ 'a.txt': '1' }).export(), ({ manifests, put }) => {
      manifests.workspace.files.unshift({
        path: '.hg/store',
        change: 'added',
        content: { type: 'file', mode: 0o644, ...put('old') },
      });
    });
    const there = b.folder();
    there.quicksave('load', file);
    expect(there.read('.hg/store')).toBe('old');
    there.write({ '.hg/store': 'new' }).quicksave('load', file, '--replace');
    expect(there.read('.hg/store')).toBe('new');
    expect(textOfSaveFile(there.export(there.quicksave('show', file).id))).not.toMatch(/"path":"\.hg\/store","change/);
  });

  test.skipIf(!program('hg'))(
    'of Mercurial keeps its commits, its ignore rules hold, and it does not take the store',
    () => {
      const project = machines().a.folder();
      const hg = (...args) => project.run(program('hg'), ['--config', 'ui.username=Test', ...args]).stdout;
      hg('init');
      const ignored = ['a/list.csv', 'out/x', 'top.txt', 'b.TMP'];
      project.write({
        '.hgignore': '^out/ # built\n(?i)\\.tmp$\nsyntax: glob\n*.csv\nrootglob:top.txt\n',
        'a/top.txt': '1',
      });
      project.write(Object.fromEntries(ignored.map((path) => [path, 'stays home']))).quicksave('save', 'early');
      hg('commit', '--addremove', '--message', 'first');
      project.quicksave('load', 'early');
      const travelling = project.quicksave('show', project.export()).files.map(({ path }) => `${path}\n`);
      expect([hg('files'), travelling.join(''), hg('log', '--template', '{desc}')]).toEqual([
        '.hgignore\na/top.txt\n',
        '.hgignore\na/top.txt\n',
        'first',
      ]);
    },
  );

  test('is ordinary work where git tracks it', () => {
    const project = machines().a.repository({ 'fixtures/.svn/entries': 'old' });
    project.quicksave('save', 'old');
    project.write({ 'fixtures/.svn/entries': 'new' }).quicksave('load', 'old');
    expect(project.read('fixtures/.svn/entries')).toBe('old');
  });
});

describe('after a load to before its rule', () => {
  const PLAN = '.quicksave/workspace.yaml';
  const CASES = [
    ['an ignored file', { '.gitignore': 'dump.sql\n' }, 'dump.sql'],
    ['an ignored folder', { 'app/.gitignore': 'uploads/\n' }, 'app/uploads/new [1].txt'],
    ['a file too large to be kept', { '.gitignore': '*.bin\n' }, 'big.bin', 6 << 20],
    ['an excluded folder', { [PLAN]: 'paths: {exclude: [customers/]}\n' }, 'customers/list.csv'],
    ['an excluded file', { [PLAN]: 'paths: {exclude: ["*.csv"]}\n' }, 'a [b] *.csv'],
  ];

  test.each(sampleOf(CASES))('%s stays on disk and at home', (_, rules, path, size = 0) => {
    const { a } = machines();
    const text = 'personal data'.padEnd(size);
    for (const project of [a.repository(), a.folder('plain')]) {
      project.write({ 'app/main.js': '1' }).quicksave('save', 'early');
      project.write({ ...rules, [path]: text }).quicksave('load', 'early');
      const { file, withheld } = project
        .write({ 'app/new.js': 'new work' })
        .quicksave('export', '-o', `${scratch()}/x.qsave`);
      expect(withheld).toEqual([expect.objectContaining({ reason: expect.stringContaining('until a load took') })]);
      expect(textOfSaveFile(file)).toContain('new work');
      expect(textOfSaveFile(file)).not.toContain('personal data');
      // Forward and back again, with and without a save between.
      for (const command of [['undo'], ['load', 'early'], ['save'], ['load', 'early']]) project.quicksave(...command);
      expect(textOfSaveFile(project.export())).not.toContain('personal data');
      expect(project.read(path) === text).toBe(true);
    }
  });

  test.each([CASES[2][1], { [PLAN]: 'paths: {exclude: ["*.bin"]}\n' }])(
    'the rule %j covers a renamed or new file too',
    (rules) => {
      const project = machines().a.repository();
      project.quicksave('save', 'early');
      project.write({ ...rules, 'old.bin': 'personal data' }).quicksave('load', 'early');
      project.write({ 'old.bin': null, 'renamed.bin': 'personal data' }).quicksave('save');
      expect(textOfSaveFile(project.write({ 'a/new.bin': 'personal data' }).export())).not.toContain('personal data');
      expect(textOfSaveFile(project.export('--include', 'a'))).toContain('personal data');
      const { withheld } = project.quicksave('export', '--dry-run', '--include', 'a');
      expect(withheld.map(({ path }) => path)).toEqual(['renamed.bin']);
    },
  );

  test.each(
    sampleOf([
      ['here', 'committed', []],
      ['here', 'not committed', []],
      ['into a new worktree', 'committed', ['--worktree', '../beside']],
      ['into a new worktree', 'not committed', ['--worktree', '../beside']],
    ]),
  )('a load %s keeps new files under a rule that was %s and covered nothing', (_, state, flags) => {
    const project = machines().a.repository();
    project.write({ 'app/main.js': '1' }).quicksave('save', 'early');
    const rules = { '.gitignore': '# Data\r\n*.csv\r\n!sample.csv\r\n', 'app/.gitignore': 'uploads/\n' };
    if (state === 'committed') project.commit(rules);
    project.write(rules).quicksave('load', 'early', ...flags);
    const loaded = project.inside(flags[1] ?? '.');
    loaded.write({ 'a.csv': 'personal data', 'app/uploads/b': 'personal data', 'sample.csv': 'for everyone' });
    expect(textOfSaveFile(loaded.export()).match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  test.each([
    ['an undo', (project) => project.quicksave('undo')],
    ['hand', (project) => project.write({ '.gitignore': '*.json\n' })],
  ])('an exception counts as soon as its rule is put back by %s', (_, putBack) => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ '.gitignore': '*.json\n*.csv\n', 'people.json': 'personal data' }).quicksave('load', 'early');
    putBack(project);
    project.write({ '.gitignore': `${project.read('.gitignore')}!schema.json\n` });
    project.write({ 'schema.json': 'for everyone', 'new.csv': 'personal data' });
    expect(textOfSaveFile(project.export()).match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  test('a merge, or a newer save in a new worktree, keeps no rule that the save took out', () => {
    const project = machines().a.repository({ '.gitignore': 'gen/\n' });
    project.quicksave('save', 'with-rule');
    project.write({ '.gitignore': '' }).quicksave('save', 'without');
    project.quicksave('load', 'with-rule');
    project.quicksave('load', 'without', '--worktree', '../beside');
    project.write({ other: '1' }).quicksave('load', 'without', '--merge');
    for (const loaded of [project, project.inside('../beside')])
      expect(textOfSaveFile(loaded.write({ 'gen/a': 'new work' }).export())).toContain('new work');
  });

  test('an excluded file that is then committed stops the export', () => {
    const { here } = twoClones();
    here.quicksave('save', 'early');
    here.write({ [PLAN]: 'paths: {exclude: [data/]}\n', 'data/list.csv': 'personal data' }).quicksave('load', 'early');
    here.commit({ 'data/list.csv': 'personal data' });
    here.quicksave('save');
    expect(here.failure('export', '-o', `${scratch()}/x.qsave`)).toMatchObject({ exit: 3, code: 'secret' });
  });

  test.each([CASES[1], CASES[3]])('%s stays at home after a time in the stash', (_, rules, path) => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ ...rules, [path]: 'personal data' }).quicksave('load', 'early');
    project.git('stash', '--include-untracked');
    project.write({ 'other.txt': '1' }).quicksave('save');
    project.git('stash', 'pop');
    expect(textOfSaveFile(project.export())).not.toContain('personal data');
  });

  test('a file stays at home when the load brings an exception to its rule', () => {
    const project = machines().a.repository({ '.gitignore': '*.csv\n' });
    project.write({ 'data/.gitignore': '!*.csv\n', 'data/sample.csv': 'for everyone' }).quicksave('save', 'early');
    project.write({ data: null }).write({ 'data/people.csv': 'personal data' }).quicksave('load', 'early');
    expect(textOfSaveFile(project.export())).not.toContain('personal data');
  });

  test('new work travels where the rule was taken out on purpose', () => {
    const { here, there } = twoClones({ '.gitignore': 'lib/\n' });
    here.write({ 'lib/old.js': 'personal data' });
    here.quicksave('load', there.write({ '.gitignore': '', 'lib/one.ts': 'for everyone' }).export());
    const text = textOfSaveFile(here.write({ 'lib/two.ts': 'new work' }).export());
    expect(text.match(/personal data|for everyone|new work/g).sort()).toEqual(['for everyone', 'new work']);
  });

  test('new files under a rule that covered nothing are saved and loaded as work, and travel once excepted', () => {
    const project = machines().a.repository({ 'lib/old.py': '1' });
    project.write({ 'lib/old.py': '2' }).quicksave('save', 'good');
    project.write({ '.gitignore': 'lib/\n' }).quicksave('load', 'good');
    project.write({ 'lib/new.py': 'new work' }).quicksave('save', 'next');
    project.write({ 'lib/new.py': 'broken', 'lib/junk.py': '' }).quicksave('load', 'next');
    expect([project.read('lib/new.py'), project.read('lib/junk.py')]).toEqual(['new work', null]);
    expect(project.quicksave('export', '--dry-run').withheld).toEqual([
      { path: 'lib/new.py', reason: expect.stringContaining('a rule that a load took away') },
    ]);
    expect(textOfSaveFile(project.write({ '.gitignore': '!lib/\n' }).export())).toContain('new work');
  });

  test.each([
    ['an undo, a save and an undo', [], [['undo'], ['save'], ['undo']]],
    ['a load from its worktree into the main one', ['--worktree', '../beside'], [['load', 'try']]],
  ])('a new file under a lost rule still stays at home after %s', (_, flags, commands) => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.commit({ '.gitignore': 'data/\n' });
    project.quicksave('load', 'early', ...flags);
    project
      .inside(flags[1] ?? '.')
      .write({ 'data/pay.csv': 'personal data' })
      .quicksave('save', 'try');
    for (const command of commands) project.quicksave(...command);
    expect(project.read('data/pay.csv')).toBe('personal data');
    expect(textOfSaveFile(project.export()) + textOfSaveFile(project.export('try'))).not.toMatch(
      /personal data|"shields"/,
    );
  });

  test.each(
    sampleOf([
      ['a load and an undo', [['load', 'try'], ['undo']]],
      ['a load of one file', [['load', 'try', '--path', 'lib/theirs']]],
      ['a merge', [['load', 'try', '--merge']]],
    ]),
  )("another worktree's lost rule covers only its own files after %s", (_, commands) => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ '.gitignore': 'lib/\n' }).quicksave('load', 'early', '--worktree', '../beside');
    project.inside('../beside').write({ 'lib/theirs': 'personal data' }).quicksave('save', 'try');
    project.write({ '.gitignore': null, 'lib/mine': 'for everyone' });
    for (const command of commands) project.quicksave(...command);
    expect(textOfSaveFile(project.export()).match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  describe("with another worktree's save that has a file under a lost rule", () => {
    function withAttempt() {
      const project = machines().a.repository();
      project.quicksave('save', 'early');
      project.write({ '.gitignore': 'lib/\n' }).quicksave('load', 'early', '--worktree', '../beside');
      project.inside('../beside').write({ 'lib/a': 'personal data', other: '' }).quicksave('save', 'try');
      return project.write({ '.gitignore': null });
    }

    test.each(
      sampleOf([
        [[], {}],
        [['--merge'], {}],
        [[], { 'lib/a': 'personal data' }],
      ]),
    )('the file stays at home when it is loaded with %j over %j and renamed', (flags, files) => {
      const project = withAttempt().write(files);
      project.quicksave('load', 'try', ...flags);
      project.write({ 'lib/b': project.read('lib/a'), 'lib/a': null });
      expect(project.quicksave('export', '--dry-run').withheld.map(({ path }) => path)).toEqual(['lib/b']);
    });

    test.each([[[['load', 'try', '--path', 'other']]], [[['load', 'try'], ['undo']]]])(
      "this worktree's own file of that name travels after %j",
      (commands) => {
        const project = withAttempt().write({ 'lib/a': 'for everyone' });
        for (const command of commands) project.quicksave(...command);
        expect(textOfSaveFile(project.export())).toContain('for everyone');
      },
    );
  });

  test('a file stays at home when a load of the rule alone is undone', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ '.gitignore': 'data/\n' }).quicksave('save', 'late');
    project.quicksave('load', 'early');
    project.write({ 'data/pay.csv': 'personal data' }).quicksave('load', 'late', '--path', '.gitignore');
    project.quicksave('undo');
    expect(textOfSaveFile(project.export())).not.toContain('personal data');
  });

  test('a nested repository under a lost rule stays at home from a worktree that never lost it', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ '.gitignore': 'data/\n' }).quicksave('load', 'early', '--worktree', '../beside');
    const inner = project.inside('../beside/data/inner');
    inner.git('init');
    inner.commit({ a: '1' });
    inner.write({ b: 'personal data' });
    project.inside('../beside').quicksave('save', 'try');
    expect(textOfSaveFile(project.write({ '.gitignore': null }).export('try'))).not.toContain('personal data');
  });

  test('a rule that a load has brought back can be taken out for good at once', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ '.gitignore': 'gen/\n' }).quicksave('load', 'early');
    project.quicksave('undo');
    expect(textOfSaveFile(project.write({ '.gitignore': null, 'gen/a': 'new work' }).export())).toContain('new work');
  });

  test('an undo of an undo keeps the rule again', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ '.gitignore': '*.csv\n' }).quicksave('load', 'early');
    for (const command of ['undo', 'save', 'undo']) project.quicksave(command);
    expect(project.read('.gitignore')).toBe(null);
    expect(textOfSaveFile(project.write({ 'new.csv': 'personal data' }).export())).not.toContain('personal data');
  });

  test.each([
    ['a plain folder', '', []],
    ['a nested repository', 'lib/', ['init', 'lib']],
  ])('a new worktree keeps the rule of %s', (_, folder, start) => {
    const { a } = machines();
    const project = folder ? a.repository() : a.folder('plain');
    if (folder) project.git(...start);
    project.write({ [`${folder}a.py`]: 'for everyone' }).quicksave('save', 'early');
    project.write({ [`${folder}.gitignore`]: '*.csv\n' }).quicksave('load', 'early', '--worktree', '../beside');
    const beside = project.inside('../beside').write({ [`${folder}new.csv`]: 'personal data' });
    expect(textOfSaveFile(beside.export()).match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  test.each([{ '.gitignore': 'build/\n' }, { [PLAN]: 'paths: {exclude: [build/]}\n' }])(
    'an undo, or a newer save, gives work back as work after %j',
    (rules) => {
      const project = machines().a.repository();
      project.write(rules).quicksave('save', 'with-rule');
      project.write({ [Object.keys(rules)[0]]: null, 'build/run.sh': 'for everyone' }).quicksave('save', 'without');
      for (const back of [['undo'], ['load', 'without']]) {
        project.quicksave('load', 'with-rule');
        project.quicksave(...back);
        const text = textOfSaveFile(project.write({ 'build/new.sh': 'new work' }).export());
        expect(text.match(/for everyone|new work/g).sort()).toEqual(['for everyone', 'new work']);
        project.write({ 'build/new.sh': null });
      }
    },
  );

  test('an undo does not take back a rule that was written since its load', () => {
    const project = machines().a.repository();
    project.quicksave('save', 'early');
    project.write({ 'dump.sql': 'personal data' }).quicksave('load', 'early');
    project.write({ '.gitignore': 'dump.sql\n', 'dump.sql': 'personal data' }).quicksave('undo');
    expect(textOfSaveFile(project.export())).not.toContain('personal data');
  });

  test('an exclusion that the other machine took out covers only what was here', () => {
    const { here, there } = twoClones({ [PLAN]: 'paths: {exclude: ["*.csv"]}\n' });
    here.write({ 'data/a [b] *? .csv': 'personal data' });
    here.quicksave('load', there.write({ [PLAN]: 'paths: {}\n', 'data/shared.csv': 'for everyone' }).export());
    const travelling = () =>
      textOfSaveFile(here.export())
        .match(/personal data|for everyone|new work/g)
        .sort();
    here.write({ 'data/new.csv': 'new work' });
    expect(travelling()).toEqual(['for everyone', 'new work']);
    here.write({ [PLAN]: 'paths: {exclude: ["*.csv"]}\n' }).quicksave('save');
    here.write({ [PLAN]: null });
    expect(travelling()).toEqual(['for everyone', 'new work']);
    here.git('add', 'data');
    expect(travelling()).toEqual(['for everyone', 'new work', 'personal data']);
  });

  test.each(['add', 'commit'])('an ignored version is not written into a file after a git %s', (step) => {
    const { here } = twoClones({ '.gitignore': 'config.yml\n' });
    here.write({ 'config.yml': 'personal data' }).quicksave('save', 'early');
    here.write({ 'config.yml': 'template' }).git('add', '--force', 'config.yml');
    if (step === 'commit') here.git('commit', '--message', 'Add a template');
    expect(here.failure('load', 'early', '--path', 'config.yml')).toMatchObject({ code: 'in-the-way' });
    expect(here.read('config.yml')).toBe('template');
    here.write({ '.gitignore': '' }).git('rm', '--cached', 'config.yml');
    here.quicksave('load', 'early', '--path', 'config.yml');
    expect(here.read('config.yml')).toBe('personal data');
    expect(textOfSaveFile(here.export())).not.toContain('personal data');
  });

  test('two undos give work that arrived back as work', () => {
    const { here, there } = twoClones({ '.gitignore': 'gen/\n' });
    here.write({ 'gen/mine': 'personal data' });
    here.quicksave('load', there.write({ '.gitignore': '', 'gen/work': 'theirs' }).export());
    here.quicksave('undo');
    here.quicksave('undo');
    there.quicksave('load', here.write({ 'gen/work': 'edited', 'gen/new': 'new' }).export());
    expect(['work', 'new', 'mine'].map((name) => there.read(`gen/${name}`))).toEqual(['edited', 'new', null]);
  });

  test('a file that the other machine has made work of stays work', () => {
    const { here, there } = twoClones({ '.gitignore': '*.csv\n' });
    here.write({ 'private.csv': 'personal data' });
    here.quicksave('load', there.write({ '.gitignore': '', 'shared.csv': 'for everyone' }).export());
    expect(textOfSaveFile(here.export()).match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  test('a file travels once it is added or included, and a new one once its rule has come back and been removed', () => {
    const { here } = twoClones();
    const travelling = () => textOfSaveFile(here.export()).match(/text of \w+/g) ?? [];
    here.quicksave('save', 'early');
    const files = Object.fromEntries(['one', 'two', 'three'].map((name) => [`${name}.txt`, `text of ${name}`]));
    here.write({ '.gitignore': '*.txt\n', ...files }).quicksave('load', 'early');
    here.git('add', 'one.txt');
    expect(travelling()).toEqual(['text of one']);
    here.write({ [PLAN]: 'paths: {include: [two.txt]}\n' });
    expect(travelling().sort()).toEqual(['text of one', 'text of two']);
    here.write({ '.gitignore': '*.txt\n' }).quicksave('save');
    here.write({ '.gitignore': null, 'four.txt': 'text of four' });
    expect(travelling().sort()).toEqual(['text of four', 'text of one', 'text of two']);
  });

  test('so does a file that the save holds from before it was ignored', () => {
    const project = machines().a.repository().write({ 'dump.sql': 'personal data' });
    project.quicksave('save', 'early');
    project.write({ '.gitignore': 'dump.sql\n' });
    const report = `${scratch()}/report.html`;
    const sent = () =>
      project.quicksave('report', 'early', '-o', report) &&
      readFileSync(report, 'utf8') + textOfSaveFile(project.export('early'));
    expect(sent()).not.toContain('personal data');
    project.quicksave('load', 'early');
    expect(sent() + textOfSaveFile(project.export())).not.toContain('personal data');
  });

  test('and one that a load puts back where nothing ignores it', () => {
    const project = machines().a.repository().write({ '.gitignore': 'dump.sql\n', 'dump.sql': 'personal data' });
    project.quicksave('save', 'ignored');
    project.write({ '.gitignore': null, 'dump.sql': null }).quicksave('load', 'ignored', '--path', 'dump.sql');
    expect([project.read('dump.sql'), textOfSaveFile(project.export()).includes('personal data')]).toEqual([
      'personal data',
      false,
    ]);
  });
});

describe('a committed file that is ignored after git rm --cached', () => {
  function givenUp() {
    const { here, there } = twoClones({ 'config.yml': 'template' });
    here.quicksave('save', 'tracked');
    here.git('rm', '--cached', 'config.yml');
    here.write({ '.gitignore': 'config.yml\n', 'config.yml': 'personal data' }).quicksave('save', 'ignored');
    return { here, there };
  }
  const state = (project) => [project.read('config.yml'), project.git('status', '--short', 'config.yml')];
  const IGNORED = ['personal data', 'D  config.yml'];

  test('is compared with its committed version where the plan includes it', () => {
    const { here } = givenUp();
    here.write({ '.quicksave/workspace.yaml': 'paths: {include: [config.yml]}\n' });
    expect(here.cli(['diff', 'tracked']).stdout).toMatch(/modified +config\.yml/);
  });

  test('is not shown by a report of the safety save that holds it', () => {
    const { here } = givenUp();
    const { safety } = here.quicksave('load', 'tracked');
    here.quicksave('report', safety, '-o', 'report.html');
    expect(here.read('report.html')).toContain('config.yml');
    expect(here.read('report.html')).not.toContain('personal data');
  });

  test('travels as a deletion, and outlives the way back', () => {
    const { here, there } = givenUp();
    const file = here.export();
    expect(textOfSaveFile(file)).not.toContain('personal data');
    there.quicksave('load', file);
    expect(state(there)).toEqual(['template', 'D  config.yml']);
    here.quicksave('load', there.write({ more: '' }).export());
    expect(state(here)).toEqual(IGNORED);
    here.quicksave('undo');
    expect(state(here)).toEqual(IGNORED);
  });

  test.each([[['undo']], [['load', 'ignored']]])('comes back with %j, as ignored', (back) => {
    const { here } = givenUp();
    here.quicksave('load', 'tracked');
    expect(state(here)).toEqual(['template', '']);
    here.quicksave(...back);
    expect(state(here)).toEqual(IGNORED);
    expect(textOfSaveFile(here.export())).not.toContain('personal data');
  });

  test('outlives the undo of a load that commits its removal', () => {
    const { here, there } = givenUp();
    there.quicksave('load', here.export());
    there.git('add', '--all');
    there.git('commit', '--message', 'Stop tracking it');
    here.quicksave('load', there.export());
    here.quicksave('undo');
    expect(state(here)).toEqual(IGNORED);
  });

  test.each([[['undo']], [['load', 'ignored']]])('is not deleted by %j where no save holds it', (back) => {
    const { here } = twoClones({ 'node_modules/a.js': 'a' });
    here.quicksave('save', 'tracked');
    here.git('rm', '-r', '--cached', 'node_modules');
    here.write({ '.gitignore': 'node_modules\n' }).quicksave('save', 'ignored');
    here.quicksave('load', 'tracked');
    here.quicksave(...back);
    expect(here.read('node_modules/a.js')).toBe('a');
  });

  test('is shown as removed from git, and as held', () => {
    const { files } = givenUp().here.quicksave('show', 'ignored');
    expect(files.filter(({ path }) => path === 'config.yml')).toEqual([
      { path: 'config.yml', change: 'deleted', staged: true },
      { path: 'config.yml', change: 'ignored', staged: false },
    ]);
  });

  test('travels where it is asked for', () => {
    const { here, there } = givenUp();
    there.quicksave('load', here.quicksave('export', '--include', 'config.yml', '-o', '../asked.qsave').file);
    expect(state(there)).toEqual(IGNORED);
  });

  test('comes back where it is missing', () => {
    const { here } = givenUp();
    here.write({ 'config.yml': null }).quicksave('load', 'ignored');
    expect(state(here)).toEqual(IGNORED);
    here.quicksave('undo');
    expect(here.read('config.yml')).toBe(null);
  });

  test('is not merged, nor written into the tracked file', () => {
    const { here, there } = givenUp();
    there.commit({ 'config.yml': 'another template' });
    expect(here.failure('load', '--merge', there.export()).code).toBe('in-the-way');
    expect(state(here)).toEqual(IGNORED);
    here.quicksave('load', 'tracked');
    expect(here.failure('load', 'ignored', '--path', 'config.yml').code).toBe('in-the-way');
    expect(here.quicksave('load', 'ignored', '--keep-head').warnings).toEqual([expect.stringContaining('config.yml')]);
    expect(here.read('config.yml')).toBe('template');
    expect(textOfSaveFile(here.export())).not.toContain('personal data');
  });

  test.each(
    sampleOf([
      ['is still there', () => {}],
      ['has been deleted', (here) => here.write({ 'a.yml': null })],
      ['has been deleted in a commit', (here) => here.write({ 'a.yml': null }).git('commit', '-m', 'Untrack')],
      ['is ignored on another branch', (here) => here.git('switch', '--create', 'other')],
    ]),
  )('and %s is withheld from a save that had it as tracked, which a file that git still tracks is not', (_, then) => {
    const { here } = twoClones({ 'a.yml': 'template', 'b.yml': 'template' });
    here.write({ 'a.yml': 'personal data', 'b.yml': 'for everyone' }).quicksave('save', 'old');
    here.write({ '.gitignore': '*.yml\n' }).git('rm', '--cached', 'a.yml');
    then(here);
    const text = textOfSaveFile(here.quicksave('export', 'old', '-o', '../old.qsave').file);
    expect(text.match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  test.each(
    sampleOf([
      ['a file', 'data/a.yml', false],
      ['a folder', 'data', false],
      ['a file that was staged', 'data/a.yml', true],
    ]),
  )(
    'keeps its changes at home after a rewind to when %s was tracked, until they are committed',
    (_, path, isStaged) => {
      const { here } = twoClones({ 'data/a.yml': 'template', 'data/b.yml': 'template' });
      here.write({ 'data/a.yml': 'personal data' });
      if (isStaged) here.git('add', path);
      here.quicksave('save', 'old');
      here.write({ '.gitignore': `/${path}\n` }).git('rm', '-r', '--force', '--cached', path);
      here.quicksave('load', 'old');
      const sent = () => textOfSaveFile(here.export()).match(/personal data|for everyone|later work/g);
      here.write({ 'data/b.yml': path === 'data' ? 'personal data' : 'template', work: 'for everyone' });
      expect(sent()).toEqual(['for everyone']);
      here.write({ 'data/a.yml': 'cleaned', work: null }).git('commit', '--all', '-m', 'Clean');
      here.write({ 'data/a.yml': 'later work' });
      expect(sent()).toEqual(['later work']);
    },
  );

  const untrack = (here, rules) => here.write(rules).git('rm', '--force', '--cached', 'a.yml');
  const RULE = { '.gitignore': 'a.yml\n' };
  const rewind = (here) => here.quicksave('load', 'old');
  test.each(
    sampleOf([
      ['a rewind, with the rule in info/exclude', { '.git/info/exclude': 'a.yml\n' }, rewind],
      ['a rewind, once it is deleted', { ...RULE, 'a.yml': null }, rewind],
      [
        'a rewind and a pull that changes it',
        RULE,
        (here, there) => {
          rewind(here);
          there.commit({ 'a.yml': 'theirs' });
          here.git('fetch', there.path);
          here.git('reset', '--hard', 'FETCH_HEAD');
          here.write({ 'a.yml': 'personal data' }).quicksave('save', 'old');
        },
      ],
      [
        'a load into a new worktree',
        RULE,
        (here) => {
          here.quicksave('load', 'old', '--worktree', '../side');
          here.quicksave('save', 'old', '-C', '../side');
          return ['-C', '../side'];
        },
      ],
      [
        'a switch to a branch that still tracks it',
        RULE,
        (here) => {
          here.git('add', '.gitignore');
          here.git('commit', '-m', 'Untrack');
          here.git('switch', '--force', 'main');
        },
      ],
      [
        'an export from another worktree',
        RULE,
        (here) => {
          here.git('worktree', 'add', '../side', 'main');
          return ['-C', '../side'];
        },
      ],
    ]),
  )('keeps its old changes at home through %s', (_, rules, then) => {
    const { here, there } = twoClones({ 'a.yml': 'template' });
    here.git('switch', '--create', 'topic');
    here.write({ 'a.yml': 'personal data', work: 'for everyone' }).quicksave('save', 'old');
    untrack(here, rules);
    const flags = then(here, there);
    const { file } = here.quicksave('export', 'old', '-o', '../old.qsave', ...(Array.isArray(flags) ? flags : []));
    expect(textOfSaveFile(file).match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  test('keeps its changes at home after a rewind, where the rule was there all along', () => {
    const { here } = twoClones({ 'a.yml': 'template' });
    here.commit(RULE);
    here.write({ 'a.yml': 'personal data' }).quicksave('save', 'old');
    untrack(here, {});
    rewind(here);
    expect(textOfSaveFile(here.export())).not.toContain('personal data');
  });

  test.each([false, true])('stops travelling where a merge says so, committed there: %s', (isCommitted) => {
    const { here, there } = givenUp();
    if (isCommitted) here.git('commit', '-m', 'Untrack');
    there.commit({ work: 'work' });
    const { stdout } = there.write({ 'config.yml': 'their data' }).cli(['load', '--merge', here.export()]);
    expect([stdout, ...state(there)]).toEqual([
      expect.stringContaining('no longer travel'),
      'their data',
      'D  config.yml',
    ]);
    expect(textOfSaveFile(there.export())).not.toContain('their data');
  });

  test('is not one in an amended commit that its branch still tracks', () => {
    const { here } = twoClones({ '.gitignore': '*.jar\n' });
    here.git('switch', '--create', 'topic');
    here.write({ 'wrapper.jar': 'jar' }).git('add', '--force', 'wrapper.jar');
    here.git('commit', '-m', 'Add');
    here.quicksave('save', 'old');
    here.git('commit', '--amend', '-m', 'Add the wrapper');
    here.git('switch', 'main');
    expect(here.quicksave('export', 'old', '-o', '../old.qsave').commits).toBe(1);
  });

  test.each([false, true])(
    'leaves git here too in a merge that stays on our commit, committed there: %s',
    (isCommitted) => {
      const { here, there } = givenUp();
      if (isCommitted) here.git('commit', '-m', 'Untrack');
      there.commit({ work: 'work' });
      there.quicksave('load', '--merge', here.export());
      expect(state(there)).toEqual(['template', 'D  config.yml']);
      there.quicksave('undo');
      expect(state(there)).toEqual(['template', '']);
    },
  );

  test('is not one that a branch tracks in spite of a rule, while another branch is checked out', () => {
    const { here } = twoClones({ '.gitignore': '*.yml\n' });
    here.git('switch', '--create', 'topic');
    here.write({ 'a.yml': 'template' }).git('add', '--force', 'a.yml');
    here.git('commit', '-m', 'Add');
    here.write({ 'a.yml': 'for everyone' }).quicksave('save', 'old');
    here.git('switch', '--force', 'main');
    expect(textOfSaveFile(here.export('old'))).toContain('for everyone');
  });

  test('is work while no rule ignores it', () => {
    const { here, there } = twoClones({ 'config.yml': 'template' });
    here.git('rm', '--cached', 'config.yml');
    there.quicksave('load', here.write({ 'config.yml': 'for everyone' }).export());
    expect(state(there)).toEqual(['for everyone', 'D  config.yml\n?? config.yml']);
  });
});

describe('what has been ignored since a save', () => {
  const SOURCES = {
    'a file': (here) => here.write({ 'private/pay.csv': 'personal data' }),
    'a nested repository': (here) => {
      here.git('init', 'private');
      here.write({ 'private/pay.csv': 'personal data' }).git('-C', 'private', 'add', '.');
      here.git('-C', 'private', 'commit', '-m', 'Pay');
    },
  };
  test.each(
    sampleOf(
      Object.keys(SOURCES).flatMap((kind) => [
        [kind, []],
        [kind, ['--worktree', '../side']],
      ]),
    ),
  )('stays at home if it is %s, though it was deleted and a load %j brings it back', (kind, flags) => {
    const { here } = twoClones();
    SOURCES[kind](here);
    here.write({ work: 'for everyone' }).quicksave('save', 'old');
    here.write({ '.gitignore': 'private/\n', private: null });
    const sent = (...args) => {
      const { file, commits } = here.quicksave('export', '-o', '../task.qsave', ...args);
      return [textOfSaveFile(file).match(/personal data|for everyone/g), commits];
    };
    expect(sent('old')).toEqual([['for everyone'], 0]);
    here.quicksave('load', 'old', ...flags);
    expect(sent('-C', flags[1] ?? '.')).toEqual([['for everyone'], 0]);
  });

  test.each(
    sampleOf([
      ['staged', (here) => here.git('add', '--force', 'lib/u.js')],
      ['committed', (here) => [here.git('add', '--force', 'lib/u.js'), here.git('commit', '-m', 'Add')]],
      ['committed with its rule taken out', (here) => here.commit({ '.gitignore': '', 'lib/u.js': 'work' })],
    ]),
  )('is not work that was %s against an old rule, and lost to a reset', (_, add) => {
    const { here, there } = twoClones({ '.gitignore': 'lib/\n' });
    add(here.write({ 'lib/u.js': 'work' }));
    here.quicksave('save', 'old');
    here.git('reset', '--hard', 'origin/main');
    here.quicksave('load', 'old');
    there.quicksave('load', here.export());
    expect(there.read('lib/u.js')).toBe('work');
  });

  test('or excluded stays at home in a new worktree, even after git add', () => {
    const { here } = twoClones();
    SOURCES['a file'](here).write({ work: 'for everyone' }).quicksave('save', 'old');
    here.write({ '.quicksave/workspace.yaml': 'paths: {exclude: [private]}\n' });
    here.quicksave('load', 'old', '--worktree', '../side');
    here.git('-C', '../side', 'add', '--all');
    const { file } = here.quicksave('export', '-C', '../side', '-o', '../task.qsave');
    expect(textOfSaveFile(file).match(/personal data|for everyone/g)).toEqual(['for everyone']);
  });

  test('is not what its own branch stopped ignoring, while another is checked out', () => {
    const { here } = twoClones({ '.gitignore': '*.csv\n' });
    here.git('switch', '--create', 'topic');
    here.commit({ '.gitignore': '' });
    here.write({ 'a.csv': 'for everyone' }).quicksave('save', 'old');
    here.git('switch', 'main');
    expect(textOfSaveFile(here.export('old'))).toContain('for everyone');
  });

  test('is not a nested repository that a list of allowed names lets in', () => {
    const { here } = twoClones();
    SOURCES['a nested repository'](here);
    here.write({ '.gitignore': '*\n!*/\n!.gitignore\n' });
    expect(here.quicksave('export', '-o', '../task.qsave')).toMatchObject({ withheld: [], commits: 1 });
  });

  test("is not what the save stopped ignoring, though its branch's last commit still has the rule", () => {
    const { here } = twoClones({ '.gitignore': 'lib/\n' });
    here.write({ '.gitignore': '', 'lib/u.js': 'for everyone' }).quicksave('save', 'old');
    here.git('switch', '--create', 'topic');
    expect(textOfSaveFile(here.export('old'))).toContain('for everyone');
  });
});

describe('a shield', () => {
  const sent = (here) => textOfSaveFile(here.export()).match(/personal data|for everyone/g);

  test.each(['*.csv', 'data/'])("spares the save's own work, where only another branch has the rule %s", (rule) => {
    const { here } = twoClones({ '.gitignore': `${rule}\n` });
    here.git('switch', '--create', 'topic');
    here.commit({ '.gitignore': '' });
    here.write({ 'data/sample.csv': 'for everyone' }).quicksave('save', 'old');
    here.git('switch', 'main');
    here.write({ 'data/pay.csv': 'personal data' }).quicksave('load', 'old');
    expect(sent(here.write({ 'data/new.csv': 'personal data' }))).toEqual(['for everyone']);
  });

  test.each([
    ['committed', (here) => here.commit({})],
    ['not committed', () => {}],
  ])('covers a folder that a rewind makes git track again, where its removal was %s', (_, then) => {
    const { here } = twoClones({ 'data/a.yml': 'template' });
    here.write({ work: 'for everyone' }).quicksave('save', 'old');
    here.write({ '.gitignore': 'data/\n' }).git('rm', '-r', '--cached', 'data');
    then(here);
    here.quicksave('load', 'old');
    expect(sent(here.write({ 'data/a.yml': 'personal data', 'data/b.yml': 'personal data' }))).toEqual([
      'for everyone',
    ]);
  });

  test('does not reach into a nested repository that has been added to git', () => {
    const { here } = twoClones();
    here.git('init', 'lib');
    here.write({ 'lib/a.py': 'a' }).git('-C', 'lib', 'add', '.');
    here.git('-C', 'lib', 'commit', '-m', 'Start');
    here.quicksave('save', 'old');
    here.write({ '.gitignore': 'lib/\n', 'lib/new.py': 'for everyone' }).quicksave('load', 'old');
    expect(sent(here.write({ 'lib/new.py': 'for everyone' }))).toBe(null);
    here.git('add', 'lib');
    expect(sent(here)).toEqual(['for everyone']);
  });
});
