// What people and git do to the folder of memories.
import { renameSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { open } from '../dist/index.js';
import { CLI, machines } from './support/machine.mjs';
import { add, bodies, edit, FOLDER } from './support/memory.mjs';

function withTwo() {
  const project = machines().a.repository();
  return {
    project,
    tea: add(project, 'Tea is green', '--title', 'Tea'),
    jam: add(project, 'Jam is red', '--title', 'Jam'),
  };
}

function worktreeOf(project, ...args) {
  const other = project.machine.folder('other');
  project.git('worktree', 'add', '--quiet', other.path, ...args);
  return other;
}

function commitMemories(project) {
  project.git('add', '--force', FOLDER);
  project.git('commit', '--quiet', '--message', 'Share memories');
}

const BOTH = ['Jam is red', 'Tea is green'];

describe('by hand', () => {
  const clean = '---\ntitle: Deploy: staging\ntype: procedure\nfiles:\n  - README.md\n---\nRun it.\nThen wait.\n';

  test.each([
    ['as it is', clean],
    ['with CRLF and a byte-order mark', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['with CR alone', clean.replaceAll('\n', '\r')],
    ['with no-break spaces', clean.replace(/^(\w+:| +-) /gm, (start) => start.replaceAll(' ', '\u00a0'))],
    [
      'with capitals, comments and blank lines',
      '\n---\n# mine\nTitle: "Deploy: staging"\n\nTYPE: Procedures # yes\nFiles: [./README.md]\n--- \n\n\nRun it.\nThen wait.',
    ],
    [
      'with tabs and no spaces',
      '---\ntitle:Deploy: staging\ntype:procedure\nfiles:\n\t- README.md\n---\nRun it.\nThen wait.',
    ],
  ])('a file %s is read, left as it is, and written again byte for byte', (_, text) => {
    const project = machines()
      .a.repository()
      .write({ [`${FOLDER}/My note.MD`]: text });
    const wanted = {
      title: 'Deploy: staging',
      type: 'procedure',
      files: ['README.md'],
      expires: 'files',
      body: 'Run it.\nThen wait.',
    };
    const { stdout, stderr } = project.cli(['memory', 'list', '--json']);
    expect([JSON.parse(stdout), stderr]).toMatchObject([[wanted], '']);
    expect(project.read(`${FOLDER}/My note.MD`)).toBe(text);
    project.git('clean', '-fdx');
    project.quicksave('list');
    expect(project.read(`${FOLDER}/My note.MD`)).toBe(text);
  });

  test('one with no front matter keeps its id through an edit, a rename and a move to a subfolder', () => {
    const project = machines()
      .a.repository()
      .write({ [`${FOLDER}/redis.md`]: 'It is flushed nightly. Do not rely on it.' });
    const [{ id, title }] = project.quicksave('memory', 'search', 'redis');
    expect(title).toBe('It is flushed nightly');
    edit(project, 'redis.md', 'nightly', 'weekly');
    expect(project.quicksave('memory', 'search', 'weekly')).toMatchObject([{ id }]);
    project.inside(`${FOLDER}/infra`);
    renameSync(project.at(FOLDER, 'redis.md'), project.at(FOLDER, 'infra/cache.md'));
    expect(project.quicksave('memory', 'list', '--all')).toMatchObject([{ id, state: 'active' }]);
    expect(project.read(`${FOLDER}/MEMORY.md`)).toContain('(infra/cache.md)');
    expect(project.quicksave('memory', 'show', id).history).toHaveLength(2);
  });

  test('a rename with an edit keeps the memory, and a copy is another', () => {
    const { project, tea } = withTwo();
    const text = project.read(`${FOLDER}/tea.md`);
    project.write({ [`${FOLDER}/tea.md`]: null, [`${FOLDER}/chai.md`]: text.replace('green', 'spiced') });
    expect(project.quicksave('memory', 'show', tea.id)).toMatchObject({ state: 'active', body: 'Tea is spiced' });
    project.write({ [`${FOLDER}/a-copy.md`]: text.replace('Tea is green', 'Mate is bitter') });
    edit(project, 'chai.md', 'spiced', 'hot');
    expect(bodies(project)).toEqual(['Jam is red', 'Mate is bitter', 'Tea is hot']);
    expect(project.cli(['memory']).stderr).toMatch(/a-copy\.md was read, but its id is that of another/);
    edit(project, 'a-copy.md', 'bitter', 'strong');
    expect(project.quicksave('memory', 'show', tea.id).body).toBe('Tea is hot');
    expect(bodies(project)).toEqual(['Jam is red', 'Mate is strong', 'Tea is hot']);
  });

  test('deleting a file forgets, says so, and putting it back remembers', () => {
    const { project, tea } = withTwo();
    const text = project.read(`${FOLDER}/tea.md`);
    project.write({ [`${FOLDER}/tea.md`]: null });
    expect(project.cli(['status']).stderr).toContain(`quicksave memory restore ${tea.id.slice(0, 8)}`);
    project.git('clean', '-fdx');
    expect([bodies(project), project.read(`${FOLDER}/tea.md`)]).toEqual([['Jam is red'], null]);
    project.write({ [`${FOLDER}/tea.md`]: text, [`${FOLDER}/jam.md`]: null });
    expect(project.quicksave('memory', 'list')).toMatchObject([{ id: tea.id }]);
    project.write({ [`${FOLDER}/tea.md`]: null });
    expect(bodies(project)).toEqual([]);
  });

  test.each([
    [
      '---\ntitle: Tea\nfiles: [a\n---\nTea is black',
      /tea\.md was not read: its front matter is not valid YAML at line [34]/,
    ],
    ['', /tea\.md was not read: it is empty/],
    [Buffer.from('\ufeffTea is black', 'utf16le'), /tea\.md was not read: it is not UTF-8 text/],
    ['x'.repeat(300_000), /tea\.md was not read: it is over 256 KiB/],
    [{ symlink: '../../README.md' }, /tea\.md was not read: it is a link/],
  ])('a broken file (%#) is named, is not overwritten, and costs no memory', (content, message) => {
    const { project, tea } = withTwo();
    const before = project.write({ [`${FOLDER}/tea.md`]: content }).read(`${FOLDER}/tea.md`);
    for (const _ of ['first', 'again'])
      expect(project.cli(['memory', 'list']).stderr.match(new RegExp(message, 'g'))).toHaveLength(1);
    expect(bodies(project)).toEqual(BOTH);
    expect(project.read(`${FOLDER}/tea.md`)).toBe(before);
    project.write({ [`${FOLDER}/tea.md`]: null }).write({ [`${FOLDER}/tea.md`]: 'Tea is mended' });
    expect(project.quicksave('memory', 'show', tea.id).body).toBe('Tea is mended');
    expect(project.cli(['memory', 'list']).stderr).toBe('');
  });

  test('a value that is not understood is named, and the memory is kept', () => {
    const project = machines()
      .a.repository()
      .write({ [`${FOLDER}/a.md`]: '---\ntype: rumour\ncreated: 01/02/2024\n---\nKept' });
    expect(project.cli(['memory', 'list']).stderr).toMatch(
      /type "rumour" is not one of fact.*"01\/02\/2024" is not a date/,
    );
    expect(bodies(project)).toEqual(['Kept']);
  });

  test('deleting several files names each memory with its id', () => {
    const { project, tea, jam } = withTwo();
    const { stderr } = project.write({ [`${FOLDER}/tea.md`]: null, [`${FOLDER}/jam.md`]: null }).cli(['memory']);
    expect(stderr).toMatch(/2 memories were deleted by hand, and are forgotten.*memory list --all.*memory restore ID/s);
    for (const { id, title } of [tea, jam]) expect(stderr).toContain(`"${title}" (${id.slice(0, 8)})`);
  });

  test('one with no front matter keeps its id through a rename with an edit', () => {
    const project = machines()
      .a.repository()
      .write({ [`${FOLDER}/d.md`]: 'Deploy on Fridays\n' });
    const [{ id }] = project.quicksave('memory', 'list');
    project.write({ [`${FOLDER}/d.md`]: null, [`${FOLDER}/deploy.md`]: 'Deploy on Fridays\nAsk first\n' });
    expect(project.quicksave('memory', 'list', '--all')).toMatchObject([
      { id, state: 'active', body: 'Deploy on Fridays\nAsk first' },
    ]);
  });

  describe('without permission', () => {
    const [program, ...flags] =
      process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : ['env'];
    const asUser = (project, ...args) => project.run(program, [...flags, process.execPath, CLI, ...args, '--json']);
    const listed = ({ stdout }) =>
      JSON.parse(stdout)
        .map(({ body }) => body)
        .sort();

    test('a folder that cannot be written is named, and catches up later', () => {
      const { project, jam } = withTwo();
      project.run('chmod', ['a-w', FOLDER]);
      const results = [['add', 'Figs'], ['forget', jam.id], ['list']].map((args) => asUser(project, 'memory', ...args));
      project.run('chmod', ['u+w', FOLDER]);
      for (const { code, stderr } of results)
        expect([code, stderr.match(/could not be written/g)?.length]).toEqual([0, 1]);
      for (const found of [listed(results[2]), bodies(project)]) expect(found).toEqual(['Figs', 'Tea is green']);
      expect([project.read(`${FOLDER}/figs.md`), project.read(`${FOLDER}/jam.md`)]).toEqual([expect.any(String), null]);
    });

    test.each([
      ['000', `${FOLDER}/sub`],
      ['444', `${FOLDER}/sub`],
      ['000', FOLDER],
    ])('after `chmod %s %s`, the folder is named and nothing is forgotten', (mode, path) => {
      const { project } = withTwo();
      bodies(project.write({ [`${FOLDER}/sub/n.md`]: 'Nuts' }));
      project.run('chmod', [mode, path]);
      const [added, list] = [asUser(project, 'memory', 'add', 'Figs'), asUser(project, 'memory', 'list')];
      project.run('chmod', ['755', path]);
      expect([added.code, list.stderr]).toEqual([0, expect.stringContaining(`${path} could not be read`)]);
      for (const found of [listed(list), bodies(project)])
        expect(found).toEqual(['Figs', 'Jam is red', 'Nuts', 'Tea is green']);
    });
  });

  test('what is written into the index is kept', () => {
    const { project } = withTwo();
    edit(project, 'MEMORY.md', '## Facts', 'My own line\n- [Plan](../../plan.md)\n## Facts');
    for (const text of ['Figs', 'Plums']) add(project, text);
    expect(project.read(`${FOLDER}/MEMORY.md`)).toMatch(
      /plums\.md.*Added by hand[^\n]*\n\nMy own line\n- \[Plan.*\n$/s,
    );
  });

  test('a folder that is a link is neither read nor written', () => {
    const project = machines().a.repository();
    const elsewhere = project.machine.folder('notes').write({ 'diary.md': 'Private' });
    project.write({ [FOLDER]: { symlink: elsewhere.path } });
    add(project, 'Kept in the store');
    expect(bodies(project)).toEqual(['Kept in the store']);
    expect(Object.keys(elsewhere.files())).toEqual(['diary.md']);
    expect(project.cli(['memory']).stderr).toContain('is not a real folder');
  });
});

describe('git', () => {
  test.each([
    ['git clean -fdx'],
    ['git clean -fdX'],
    ['git clean -fdx -e .gitignore'],
    ['git stash --all'],
    ['rm -rf .quicksave'],
    [`git add -f ${FOLDER}/tea.md && git reset --hard`],
    [`git add -f ${FOLDER}/tea.md && git stash`],
    [`git add -f ${FOLDER}/MEMORY.md ${FOLDER}/.gitignore && git commit -m x && git clean -fdx`],
    [`: > ${FOLDER}/.gitignore && git add ${FOLDER}/.gitignore ${FOLDER}/jam.md && git commit -m x && git clean -f`],
    [`git switch -c side && git add -f ${FOLDER}/tea.md && git commit -m x && git switch main`],
    [`git switch -c side && git add -f ${FOLDER} && git commit -m x && git switch main`],
    [
      `git config core.logAllRefUpdates false && rm -r .git/logs && git switch -c side && git add -f ${FOLDER}/tea.md && git commit -m x && git switch main`,
    ],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git revert --no-edit HEAD`],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git revert -n HEAD && git commit -m y`],
    [
      `seq 9 > n && git add n && git commit -m n && sed -i 1d n && git add -f n ${FOLDER}/tea.md && git commit -m x && echo 10 >> n && git commit -am y && git revert -n HEAD~1 && git commit --no-edit`,
    ],
    [
      `echo more >> README.md && git add -f README.md ${FOLDER}/tea.md && git commit -m x && git restore --source=HEAD~1 .`,
    ],
    [`echo edited >> ${FOLDER}/tea.md && git add -f ${FOLDER}/tea.md && git reset --hard`],
    [`git add -fN ${FOLDER}/tea.md && git reset --hard`],
    [`git add -f ${FOLDER}/tea.md && git gc && git reset --hard`],
    [`git add -f ${FOLDER}/tea.md && git restore --staged --worktree .`],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git restore --source=HEAD~1 .`],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git restore --source=HEAD~1 --staged --worktree .`],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git checkout --no-overlay HEAD~1 -- .`],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git read-tree -u --reset HEAD~1`],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git revert -n HEAD && git revert --quit`],
    [`git add -f ${FOLDER}/tea.md && git commit -m x && git show | git apply --reverse`],
    [`echo edited >> ${FOLDER}/tea.md && git add -f ${FOLDER}/tea.md && git commit -m x && git revert -n HEAD`],
    [`git add -f ${FOLDER} && git commit -m x && git rm ${FOLDER}/tea.md && git commit -m y`],
  ])('`%s` forgets nothing, and the files are written again', (command) => {
    const { project } = withTwo();
    const text = project.read(`${FOLDER}/tea.md`);
    expect(project.run('sh', ['-c', command]).code).toBe(0);
    expect(project.read(`${FOLDER}/tea.md`)).toBeNull();
    expect(bodies(project)).toEqual(BOTH);
    expect(project.read(`${FOLDER}/tea.md`)).toBe(text);
    expect(project.read(`${FOLDER}/MEMORY.md`)).toContain('tea.md');
  });

  test.each([
    [`: > ${FOLDER}/.gitignore && rm ${FOLDER}/tea.md`],
    [`echo 1 >> README.md && git commit -am x && rm ${FOLDER}/tea.md`],
    [`git add -f ${FOLDER}/jam.md && git commit -m x && rm ${FOLDER}/tea.md`],
  ])('`%s` is a deletion by hand', (command) => {
    const { project } = withTwo();
    expect(project.run('sh', ['-c', command]).code).toBe(0);
    expect(bodies(project)).toEqual(['Jam is red']);
  });

  test.each(['new.md', 'jam.md', 'MEMORY.md'])('a %s written after a clean does not hide the clean', (name) => {
    const { project } = withTwo();
    add(project, 'Figs');
    project.git('add', '--force', `${FOLDER}/figs.md`, `${FOLDER}/.gitignore`);
    project.git('commit', '--quiet', '--message', 'Share');
    project.git('clean', '-fdx');
    expect(bodies(project.write({ [`${FOLDER}/${name}`]: 'A note' }))).toContain('Tea is green');
  });

  test.each(['true', 'git commit -m y'])(
    'a squash of a branch that unshared a file, then `%s`, forgets nothing',
    (then) => {
      const { project } = withTwo();
      commitMemories(project);
      const unshare = `git switch -c side && git rm ${FOLDER}/tea.md && git commit -m x && git switch main`;
      expect([project.run('sh', ['-c', unshare]).code, bodies(project)]).toEqual([0, BOTH]);
      expect([project.run('sh', ['-c', `git merge --squash side && ${then}`]).code, bodies(project)]).toEqual([
        0,
        BOTH,
      ]);
    },
  );

  test.each([[[]], [['--amend']]])('an edit committed on a new branch (%j) revises one that never was', (flags) => {
    const { project } = withTwo();
    commitMemories(project);
    edit(project, 'tea.md', 'green', 'black');
    bodies(project);
    project.git('switch', '--quiet', '--create', 'side');
    edit(project, 'tea.md', 'black', 'white');
    project.git('commit', '--quiet', '--all', '--message', 'Edit', ...flags);
    expect(bodies(project)).toEqual(['Jam is red', 'Tea is white']);
  });

  test('an older branch brings back neither an old text nor a forgotten memory, and stays clean', () => {
    const { project, jam } = withTwo();
    commitMemories(project);
    project.git('branch', 'old');
    edit(project, 'tea.md', 'green', 'black');
    project.quicksave('memory', 'forget', jam.id);
    commitMemories(project);
    for (const branch of ['old', 'main', 'old']) {
      project.git('switch', '--quiet', branch);
      expect([bodies(project), project.git('status', '--porcelain')]).toEqual([['Tea is black'], '']);
    }
  });

  test("a clone takes in committed memories, and a pull brings a teammate's edit", () => {
    const { project, tea } = withTwo();
    commitMemories(project);
    const clone = machines().b.clone(project);
    expect(clone.quicksave('memory', 'show', tea.id)).toMatchObject({ body: 'Tea is green', source: { via: 'git' } });
    edit(project, 'tea.md', 'green', 'black');
    commitMemories(project);
    clone.git('pull', '--quiet');
    expect(bodies(clone)).toEqual(['Jam is red', 'Tea is black']);
  });

  describe('with a team', () => {
    function team() {
      const { project, tea } = withTwo();
      commitMemories(project);
      const clone = machines().b.clone(project);
      bodies(clone);
      return { project, clone, tea };
    }

    test('a pull that overwrites an edit made here keeps both', () => {
      const { project } = withTwo();
      const clone = machines().b.clone(project);
      clone.quicksave('load', project.export('--layers', 'memory'));
      edit(clone, 'tea.md', 'green', 'mine');
      bodies(clone);
      edit(project, 'tea.md', 'green', 'theirs');
      commitMemories(project);
      clone.git('pull', '--quiet');
      expect(bodies(clone)).toEqual(['Jam is red', 'Tea is mine', 'Tea is theirs']);
    });

    test('an old text that this store has never seen undoes nothing, by a switch or in a new worktree', () => {
      const { project } = withTwo();
      commitMemories(project);
      project.git('branch', 'old');
      edit(project, 'tea.md', 'green', 'black');
      commitMemories(project);
      const clone = machines().b.clone(project);
      bodies(clone);
      expect(bodies(worktreeOf(clone, 'origin/old'))).toEqual(['Jam is red', 'Tea is black']);
      clone.git('switch', '--quiet', 'old');
      expect(bodies(clone)).toEqual(['Jam is red', 'Tea is black']);
      expect(clone.cli(['memory']).stderr).toMatch(/tea\.md holds an older text/);
    });

    test("a teammate's successor supersedes, and an edit that they send back is no conflict", () => {
      const { project, clone } = team();
      add(project, 'Tea is white', '--title', 'Tea');
      edit(project, 'tea.md', 'white', 'pale');
      commitMemories(project);
      clone.git('pull', '--quiet');
      expect([bodies(clone), clone.git('status', '--porcelain')]).toEqual([['Jam is red', 'Tea is pale'], '']);
      edit(clone, 'tea.md', 'pale', 'clear');
      expect(project.quicksave('load', clone.export('--layers', 'memory')).memories.conflicts).toEqual([]);
      expect(bodies(project)).toEqual(['Jam is red', 'Tea is clear']);
    });

    test('a file that git is merging is not read, and a discarded edit is dropped', () => {
      const { project, clone } = team();
      for (const [place, colour] of [
        [project, 'black'],
        [clone, 'white'],
      ]) {
        edit(place, 'tea.md', 'green', colour);
        bodies(place);
        commitMemories(place);
      }
      expect(clone.run('git', ['pull', '--no-rebase']).code).toBe(1);
      expect(clone.cli(['memory']).stderr).toContain('git is merging it');
      clone.git('merge', '--abort');
      expect(bodies(clone)).toEqual(['Jam is red', 'Tea is white']);
      edit(clone, 'tea.md', 'white', 'wrong');
      expect(bodies(clone)).toContain('Tea is wrong');
      clone.git('restore', FOLDER);
      expect(bodies(clone)).toEqual(['Jam is red', 'Tea is white']);
    });

    test.each([
      [`git rm ${FOLDER}/tea.md`, 'git reset --hard'],
      ['git restore --source HEAD~1 .', 'git restore .'],
      ['git revert -n HEAD', 'git revert --abort'],
    ])('after `%s`, `%s` leaves the memory there', (command, undo) => {
      const { project } = withTwo();
      project.git('add', '--force', `${FOLDER}/tea.md`);
      project.git('commit', '--quiet', '--message', 'Share');
      expect([project.run('sh', ['-c', command]).code, bodies(project)]).toEqual([0, BOTH]);
      expect([project.run('sh', ['-c', undo]).code, bodies(project)]).toEqual([0, BOTH]);
    });

    test("where all are shared, nothing that is written again stands in git's way", () => {
      const { project } = withTwo();
      commitMemories(project.write({ [`${FOLDER}/.gitignore`]: '' }));
      project.git('switch', '--quiet', '--create', 'topic');
      add(project, 'Figs are new');
      commitMemories(project);
      project.git('switch', '--quiet', 'main');
      expect([bodies(project), project.git('status', '--porcelain')]).toEqual([['Figs are new', ...BOTH], '']);
      project.git('merge', '--quiet', 'topic');
      add(project, 'Plums are newer');
      project.git('stash', '--include-untracked');
      expect(bodies(project)).toHaveLength(4);
      project.git('stash', 'pop');
      expect(bodies(project)).toHaveLength(4);
    });

    test.each(['workspace', 'workspace,memory'])('a load of %s checks out committed memory files', (layers) => {
      const { project } = withTwo();
      const clone = machines().b.clone(project);
      commitMemories(project.write({ [`${FOLDER}/.gitignore`]: '' }));
      expect(clone.quicksave('load', project.export('--layers', layers)).warnings).toEqual([]);
      expect([bodies(clone), clone.git('status', '--porcelain')]).toEqual([BOTH, '']);
    });
  });

  test('a load leaves memory files alone even where git tracks them', () => {
    const { project } = withTwo();
    commitMemories(project);
    const save = project.quicksave('save');
    edit(project, 'tea.md', 'green', 'black');
    add(project, 'Figs are new');
    expect(project.quicksave('save').workspace.changedFiles).toBe(0);
    commitMemories(project);
    project.quicksave('load', save.id);
    expect(bodies(project)).toEqual(['Figs are new', 'Jam is red', 'Tea is black']);
    expect(project.read(`${FOLDER}/tea.md`)).toContain('black');
  });
});

describe('worktrees', () => {
  test('what is added, edited or forgotten in one holds in the other at once', () => {
    const { project, jam } = withTwo();
    const other = worktreeOf(project);
    expect(bodies(other)).toEqual(BOTH);
    edit(other, 'tea.md', 'green', 'black');
    other.write({ [`${FOLDER}/figs.md`]: 'Figs by hand' }).quicksave('memory', 'forget', jam.id);
    edit(other, 'figs.md', 'hand', 'foot');
    expect(bodies(project)).toEqual(['Figs by foot', 'Tea is black']);
    expect(['tea', 'figs', 'jam'].map((name) => project.read(`${FOLDER}/${name}.md`))).toEqual([
      expect.stringContaining('black'),
      'Figs by foot',
      null,
    ]);
    project.git('worktree', 'remove', other.path);
    expect(bodies(project)).toEqual(['Figs by foot', 'Tea is black']);
  });

  test('two edits of one memory are both kept', () => {
    const { project } = withTwo();
    const other = worktreeOf(project);
    bodies(other);
    edit(project, 'tea.md', 'green', 'black');
    edit(other, 'tea.md', 'green', 'white');
    expect(project.cli(['memory', 'list']).stderr).toContain('Both are kept');
    for (const place of [project, other]) {
      expect(bodies(place)).toEqual(['Jam is red', 'Tea is black', 'Tea is white']);
      expect(
        place
          .run('sh', ['-c', `cat ${FOLDER}/tea*.md`])
          .stdout.match(/black|white/g)
          .sort(),
      ).toEqual(['black', 'white']);
    }
    const [white] = project.quicksave('memory', 'search', 'white');
    expect(project.quicksave('memory', 'show', white.conflictsWith).body).toBe('Tea is black');
  });

  test("an edit in one does not dirty the other's tracked file", () => {
    const { project } = withTwo();
    commitMemories(project);
    const other = worktreeOf(project);
    bodies(other);
    edit(project, 'tea.md', 'green', 'black');
    expect(bodies(other)).toEqual(['Jam is red', 'Tea is black']);
    expect(other.git('status', '--porcelain', `${FOLDER}/tea.md`)).toBe('');
  });
});

test('after any run of edits, cleans and commands, in two worktrees, memory is what people left it', async () => {
  const step = fc.record({
    what: fc.constantFrom('add', 'write', 'edit', 'rename', 'delete', 'forget', 'clean', 'switch'),
    where: fc.nat(1),
    which: fc.nat(9),
  });
  const check = async (steps) => {
    const main = machines().a.repository();
    const places = [main, worktreeOf(main)];
    main.machine.enter();
    const libraries = await Promise.all(places.map(({ path }) => open(path)));
    const wanted = new Set();
    for (const [n, { what, where, which }] of steps.entries()) {
      const [place, { memory }] = [places[where], libraries[where]];
      const listed = await memory.list();
      const chosen = listed.length > 0 ? await memory.show(listed[which % listed.length].id) : null;
      const [name, text] = [chosen?.path.slice(place.path.length + 1), `Lesson ${n}`];
      if (what === 'add') await memory.add(text);
      if (what === 'write') place.write({ [`${FOLDER}/hand-${n}.md`]: text });
      if (what === 'clean') place.git('clean', '-fdx');
      if (what === 'switch') place.git('switch', '--quiet', '--create', `branch-${n}`);
      if (chosen && what === 'edit') place.write({ [name]: place.read(name).replace(chosen.body, text) });
      if (chosen && what === 'rename') renameSync(chosen.path, place.at(FOLDER, `renamed-${n}.md`));
      if (chosen && what === 'delete') place.write({ [name]: null });
      if (chosen && what === 'forget') await memory.forget(chosen.id);
      if (chosen && ['edit', 'delete', 'forget'].includes(what)) wanted.delete(chosen.body);
      if (['add', 'write'].includes(what) || (chosen && what === 'edit')) wanted.add(text);
    }
    for (const [index, { memory, close }] of libraries.entries()) {
      expect((await memory.list()).map(({ body }) => body).sort()).toEqual([...wanted].sort());
      const onDisk = places[index].run('grep', ['-rhx', '--exclude=MEMORY.md', 'Lesson [0-9]*', FOLDER]).stdout;
      expect(onDisk.split('\n').filter(Boolean).sort()).toEqual([...wanted].sort());
      close();
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 6, maxLength: 16 }), check), {
    seed: Number(process.env.QUICKSAVE_SEED ?? 1),
    numRuns: Number(process.env.QUICKSAVE_RUNS ?? 20),
  });
});
