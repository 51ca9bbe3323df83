// Random sequences of commands on three machines, beside a model that knows what each save holds. Two rules are checked
// after every step: nothing is lost, and no secret leaves while all other work arrives.
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fleet, folderRemote } from '../support/remotes.mjs';
import { Desk, deskStateOf, IGNORE_RULES, ignoredIn, travelling } from '../support/torture/desk.mjs';
import { FIRST_FILES, IS_FULL_SIZE, SEED } from '../support/torture/world.mjs';

const nth = (desk, number) =>
  desk.promised.size > 0 ? [...desk.promised.keys()].at(number % desk.promised.size) : desk.save();

function untouched({ here }, act) {
  const before = deskStateOf(here);
  const result = act();
  expect(deskStateOf(here)).toEqual(before);
  return result;
}

/** Runs a load, and checks that it can be undone. Gives the state before it and after it. */
function displacing(desk, ...args) {
  const before = deskStateOf(desk.here);
  const { error, safety } = JSON.parse(desk.here.warm(args).stdout);
  const after = deskStateOf(desk.here);
  expect(error).toBeUndefined();
  if (safety === null) expect(after).toEqual(before);
  else desk.expectUndoable(before);
  desk.displaced = isDeepStrictEqual(before, after) ? null : before;
  return { before, after };
}

/** Gives the name by which the other machine can load a new save of this one's. */
function send(from, to, number) {
  const id = from.save();
  if (number % 2) return { id, name: untouched(from, () => from.here.export(id)) };
  untouched(from, () => from.here.quicksave('push', id));
  if (number % 3 === 0) from.here.quicksave('remote', 'prune');
  untouched(to, () => to.here.quicksave('pull'));
  return { id, name: id };
}

const STEPS = {
  edit: (desk) => desk.edit(),
  talk: (desk) => desk.talk(),
  database: (desk) => desk.writeRows(),
  ignored: (desk) => desk.writeIgnored(),
  secret: (desk) => desk.plantSecret(),
  git(desk) {
    desk.closeDatabases();
    desk.useGit();
  },
  save: (desk, number) => untouched(desk, () => desk.save(...(number % 2 ? [`${desk.name}-${number % 3}`] : []))),
  rm: (desk, number) => untouched(desk, () => desk.remove(nth(desk, number))),
  gc: (desk) => untouched(desk, () => desk.here.quicksave('gc')),
  load(desk, number) {
    const id = nth(desk, number);
    const { before, after } = displacing(desk, 'load', id);
    const { state } = desk.promised.get(id);
    expect(after).toEqual({ ...state, files: { ...state.files, ...ignoredIn(before) } });
  },
  undo(desk) {
    const { displaced } = desk;
    if (!displaced) return;
    const { before, after } = displacing(desk, 'undo');
    expect(travelling(after)).toEqual(travelling(displaced));
    for (const [path, content] of Object.entries(ignoredIn(after)))
      expect([ignoredIn(before)[path], displaced.files[path]]).toContain(content);
  },
  take(desk, number, other) {
    const { id, name } = send(other, desk, number);
    const { before, after } = displacing(desk, 'load', name, '--replace');
    expect([travelling(after), ignoredIn(after)]).toEqual([
      travelling(other.promised.get(id).state),
      ignoredIn(before),
    ]);
  },
  merge(desk, number, other) {
    const news = [desk, other].map((one) => {
      const [path, text] = [`${one.name}-${one.random.hex(3)}.txt`, one.text(5)];
      one.here.write({ [path]: text });
      return [path, text];
    });
    const { before, after } = displacing(desk, 'load', send(other, desk, number).name, '--merge');
    expect([news.map(([path]) => [path, desk.here.read(path)]), ignoredIn(after)]).toEqual([news, ignoredIn(before)]);
  },
};

const KINDS = [...Object.keys(STEPS), 'edit', 'database', 'ignored', 'git', 'save', 'load', 'load', 'merge'];
// The first machine gets half of the steps, so that some histories are deep.
const step = fc.tuple(fc.constantFrom(...KINDS), fc.constantFrom(0, 0, 1, 2), fc.nat(99));

function play(seed, steps) {
  const remote = folderRemote();
  const { origin, join } = fleet(remote, { files: { ...FIRST_FILES, '.gitignore': IGNORE_RULES } });
  const desks = ['laptop', 'desktop', 'server'].map((name) => new Desk(seed, join(name), name, origin));
  for (const desk of desks) {
    const { signingKey } = desk.here.quicksave('key');
    for (const other of desks.filter((one) => one !== desk))
      other.here.quicksave('trust', signingKey, '--name', desk.name);
  }
  for (const [kind, at, number] of steps) {
    const [desk, other] = [desks[at], desks[(at + 1 + (number >> 6)) % 3]];
    STEPS[kind](desk, number, other);
    if (desk.promised.size > 0) desk.expectHeld(nth(desk, number + 1));
    desk.expectExportsRightly();
  }
  for (const desk of desks) {
    desk.expectSound();
    for (const id of desk.promised.keys()) desk.expectHeld(id);
    const arrived = Object.values({ ...desk.here.files(), ...desk.here.machine.home.files() }).join();
    for (const other of desks.filter((one) => one !== desk)) other.expectNothingHomeboundIn(arrived);
  }
}

test('after any sequence of steps on three machines, nothing is lost, no secret leaves, and all other work arrives', () => {
  const length = IS_FULL_SIZE ? 60 : 30;
  fc.assert(fc.property(fc.nat(), fc.noBias(fc.array(step, { minLength: length, maxLength: length })), play), {
    seed: SEED,
    numRuns: Number(process.env.QUICKSAVE_RUNS ?? (IS_FULL_SIZE ? 10 : 1)),
    endOnFailure: true,
  });
}, 3_600_000);
