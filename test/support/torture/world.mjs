// A project on two machines with a remote between them, and a record of all that Quicksave has promised to keep.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { Random } from '../../../bench/random.mjs';
import { fleet, folderRemote } from '../remotes.mjs';
import { sessionPath, Transcript } from '../transcript.mjs';

export const IS_FULL_SIZE = process.env.QUICKSAVE_TORTURE === 'full';
export const SEED = Number(process.env.QUICKSAVE_SEED ?? 1);
const NAMES = ['a.txt', 'b.txt', 'src/c.js', 'src/deep/d.js', 'notes', 'notes/e.md', 'é f.txt'];

const digest = (text) => createHash('sha256').update(text, 'latin1').digest('hex').slice(0, 16);

/** The files, the index and the commit. A load may have to choose another branch, so that is left out. */
export function stateOf(project) {
  const files = Object.entries(project.files()).map(([path, content]) => [path, digest(content)]);
  return {
    files: Object.fromEntries(files),
    index: project.git('ls-files', '--stage'),
    commit: project.git('rev-parse', 'HEAD'),
  };
}

export const FIRST_FILES = { 'a.txt': 'base\n', 'src/c.js': 'base\n' };

function twoMachines() {
  const { join } = fleet(folderRemote(), { files: FIRST_FILES });
  const [here, there] = [join('laptop'), join('desktop')];
  const { machine, signingKey } = here.quicksave('key');
  there.quicksave('trust', signingKey, '--name', machine);
  return [here, there];
}

export class World {
  /** By id, what each acknowledged save held. */
  promised = new Map();
  prompts = [];

  constructor(seed, [here, there] = twoMachines()) {
    this.random = new Random(`${SEED}/${seed}`);
    Object.assign(this, { here, there });
    this.transcript = new Transcript(this.here);
    this.talk();
  }

  chance(percent) {
    return this.random.integer(1, 100) <= percent;
  }

  /** Words, so that nothing in it is taken for a secret. */
  text(words) {
    return `${this.random.many(words, words, () => `w${this.random.integer(0, 99_999)}`).join(' ')}\n`;
  }

  edit() {
    const path = this.random.pick(NAMES);
    const kinds = [
      () => this.text(5),
      () => this.text(3000),
      () => ({ text: this.text(5), mode: 0o755 }),
      () => ({ symlink: `target-${this.random.hex(2)}` }),
      () => null,
    ];
    // A file and a folder take turns at this name.
    if (path === 'notes/e.md') this.here.write({ notes: null });
    this.here.write({ [path]: this.chance(4) ? this.text(500).repeat(400) : this.random.pick(kinds)() });
  }

  talk() {
    this.prompts.push(`Prompt ${this.random.hex(4)}`);
    this.transcript.turn(this.prompts.at(-1), this.text(200));
  }

  /** It neither adds nor cleans away the paths in `spared`. */
  useGit(spared = []) {
    const commands = [
      ['add', '--all', '--', '.', ...spared.map((path) => `:!${path}`)],
      ['add', '--update'],
      ['commit', '--quiet', '--allow-empty', '--message', 'work'],
      ['commit', '--quiet', '--allow-empty', '--all', '--message', 'work'],
      ['switch', '--quiet', '--create', `topic-${this.random.hex(4)}`],
      ['reset', '--quiet', '--hard'],
      ['reset', '--quiet'],
      ['clean', '--quiet', '--force', '-d', ...spared.flatMap((path) => ['--exclude', path])],
      ['-c', 'gc.reflogExpireUnreachable=now', 'gc', '--quiet', '--prune=now'],
    ];
    this.here.git(...this.random.pick(commands));
  }

  work() {
    this.random.many(1, 3, () => this.edit());
    this.talk();
    if (this.chance(40)) this.useGit();
  }

  get saveCommand() {
    return ['save', '--session', this.transcript.path];
  }

  present() {
    return { state: stateOf(this.here), prompts: [...this.prompts] };
  }

  save(...slot) {
    const { id } = this.here.quicksave(...this.saveCommand, ...slot);
    this.promised.set(id, this.present());
    return id;
  }

  anySave() {
    return this.promised.size > 0 ? this.random.pick([...this.promised.keys()]) : this.save();
  }

  remove(id) {
    this.here.quicksave('rm', id);
    this.promised.delete(id);
  }

  /** Loads the save, or a copy of it by another name, and checks its files and its conversation. */
  expectLoads(id, { project = this.here, name = id } = {}) {
    const { session } = project.quicksave('load', name, '--replace');
    const { state, prompts } = this.promised.get(id);
    expect(stateOf(project), `the files of ${id}`).toEqual(state);
    expect(readFileSync(sessionPath(project, session.id), 'utf8').match(/Prompt \w{8}/g)).toEqual(prompts);
  }

  expectSound(project = this.here) {
    const { code, stdout } = project.warm(['verify']);
    expect([code, JSON.parse(stdout).problems]).toEqual([0, []]);
    if (project !== this.here) return;
    expect(project.quicksave('list').map(({ id }) => id)).toEqual(expect.arrayContaining([...this.promised.keys()]));
    expect(readFileSync(this.transcript.path, 'utf8').match(/Prompt \w{8}/g)).toEqual(this.prompts);
  }

  expectAllLoad() {
    for (const id of this.promised.keys()) this.expectLoads(id);
  }
}
