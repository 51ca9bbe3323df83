// One machine's copy of a project as people really have it: with databases, ignored files and secrets.
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { machines } from '../machine.mjs';
import { textOfSaveFile } from '../save-file.mjs';
import { addRows, DRIVER, schema, withDatabase } from '../sqlite.mjs';
import { sessionPath } from '../transcript.mjs';
import { stateOf, World } from './world.mjs';

export const IGNORE_RULES = '.env\nlocal/\n*-wal\n*-shm\n';
const DATABASES = ['app.db', 'local/dev.db'];
const IGNORED = /^(\.env$|local\/|private\/dump-)/;
const CREDENTIALS = /^private\/settings-/;

const pick = (files, isWanted) => Object.fromEntries(Object.entries(files).filter(([path]) => isWanted(path)));

/** What a database holds, read from a copy so that its logs stay as they are. */
function rowsOf(project, path) {
  const copy = `${project.machine.env.TMPDIR}/rows.db`;
  for (const suffix of ['', '-wal'].filter((one) => existsSync(project.at(path + one))))
    cpSync(project.at(path + suffix), copy + suffix);
  const rows = withDatabase(
    copy,
    '',
    'SELECT * FROM pragma_integrity_check',
    'SELECT group_concat(substr(v, 1, 4)) FROM t',
  );
  rmSync(copy);
  return rows.join(' ');
}

/** As `stateOf`, with each database's rows in place of its files. */
export function deskStateOf(project) {
  const state = stateOf(project);
  const files = pick(state.files, (path) => !/-(wal|shm)$/.test(path));
  for (const path of Object.keys(files).filter((one) => /\.db(\.from-|$)/.test(one)))
    files[path] = rowsOf(project, path);
  return { ...state, files };
}

/** The part of a state that must reach another machine. */
export function travelling({ files, ...git }) {
  return { ...git, files: pick(files, (path) => !IGNORED.test(path) && !CREDENTIALS.test(path)) };
}

export const ignoredIn = ({ files }) => pick(files, (path) => IGNORED.test(path));

export class Desk extends World {
  /** Text that must never leave this machine. */
  homebound = [];

  constructor(seed, project, name, origin) {
    super(`${seed} ${name}`, [project]);
    Object.assign(this, { name, origin });
  }

  present() {
    return { state: deskStateOf(this.here), prompts: [...this.prompts] };
  }

  useGit() {
    super.useGit(['private']);
  }

  /** Half of the time the writer dies, and leaves its rows in the log. */
  writeRows() {
    const file = this.here.at(this.random.pick(DATABASES));
    const script = schema('WAL') + addRows(this.random.integer(1, 40));
    this.here.inside('local');
    if (this.chance(50)) return void withDatabase(file, script);
    const program =
      'new (require(process.argv[1]).DatabaseSync)(process.argv[2]).exec(process.argv[3]); process.kill(process.pid, 9)';
    expect(this.here.run('node', ['-e', program, DRIVER, file, script]).signal).toBe('SIGKILL');
  }

  /** Git would put a database under a log that is not its own. */
  closeDatabases() {
    for (const path of DATABASES.filter((one) => this.here.read(one) !== null))
      withDatabase(this.here.at(path), 'PRAGMA schema_version');
  }

  keptHome(text) {
    this.homebound.push(text);
    return text;
  }

  writeIgnored() {
    const text = this.keptHome(`personal-${this.random.hex(6)}`);
    const choices = [
      { 'local/notes.txt': text },
      { 'local/deep/more.txt': text },
      { 'local/notes.txt': null },
      // A load to before this takes the rule away.
      { 'private/.gitignore': 'dump-*\n', [`private/dump-${this.name}.sql`]: text },
    ];
    this.here.write(this.random.pick(choices));
  }

  plantSecret() {
    const secret = this.keptHome(`Zq${this.random.hex(5)}7Kx${this.random.hex(3)}W`);
    const encoded = this.keptHome(Buffer.from(secret).toString('base64'));
    const [path, text] = this.random.pick([
      ['.env', `DB_PASSWORD=${secret}\n`],
      [`private/settings-${this.name}.yml`, `smtp:\n  password: ${secret}\n`],
      [null, `mysql -u root -p${secret} shop`],
    ]);
    this.transcript.turn(`Sign in with ${secret}`, `In the header that is ${encoded}`);
    if (path) this.here.write({ [path]: text });
    this.transcript.call('Bash', { command: path ? `cat ${path}` : text }, path ? text : 'ok').assistant('Done.');
  }

  /** Runs a check on a copy of the project and its store, so that checking changes nothing. */
  inCopy(check) {
    const copy = this.here.machine.folder('copy');
    cpSync(this.here.path, copy.path, { recursive: true, verbatimSymlinks: true });
    check(copy);
    rmSync(copy.path, { recursive: true });
  }

  /** Rule 1: a save gives back all that it held, even once the ignored files are gone. */
  expectHeld(id) {
    this.inCopy((copy) => {
      copy.write(Object.fromEntries(Object.keys(ignoredIn(stateOf(copy))).map((path) => [path, null])));
      const { session } = copy.quicksave('load', id, '--replace');
      const { state, prompts } = this.promised.get(id);
      expect(deskStateOf(copy), `the files of ${id}`).toEqual(state);
      expect(readFileSync(sessionPath(copy, session.id), 'utf8').match(/Prompt \w{8}/g)).toEqual(prompts);
    });
  }

  /** Rule 1: what the last load replaced can be had back. */
  expectUndoable(before) {
    this.inCopy((copy) => {
      copy.quicksave('undo');
      expect(deskStateOf(copy), 'the files after an undo').toEqual(before);
    });
  }

  expectNothingHomeboundIn(text) {
    expect(this.homebound.filter((one) => text.includes(one))).toEqual([]);
  }

  /** Rule 3: an export now would carry no secret and no ignored file, and all the other work. */
  expectExportsRightly() {
    this.inCopy((copy) => {
      const file = copy.export(copy.quicksave(...this.saveCommand).id);
      this.expectNothingHomeboundIn(textOfSaveFile(file));
      const fresh = machines().a.clone(this.origin);
      const { session } = fresh.quicksave('load', file);
      expect(deskStateOf(fresh), 'the files that arrive').toEqual(travelling(deskStateOf(copy)));
      expect(readFileSync(sessionPath(fresh, session.id), 'utf8').match(/Prompt \w{8}/g)).toEqual(this.prompts);
      fresh.machine.destroy();
    });
  }
}
