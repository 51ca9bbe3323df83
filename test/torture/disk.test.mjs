// A disk that fills up part of the way through a command, and a store that cannot be written to.
import { expect, test } from 'vitest';
import { CLI } from '../support/machine.mjs';
import { storeFolder } from '../support/store.mjs';
import { TRIALS } from '../support/torture/trials.mjs';
import { IS_FULL_SIZE, World } from '../support/torture/world.mjs';

/** In a mount namespace of its own, it moves the whole machine to a small disk, runs the command, and moves it back. */
const ON_SMALL_DISK = `set -e
  machine=$1 project=$2 spare=$3 disk=$1-disk; shift 3
  mkdir -p "$disk" && mount -t tmpfs none "$disk" && cp -a "$machine/." "$disk"
  mount -o "remount,size=$(($(df --output=used "$disk" | tail -1) + spare))k" "$disk"
  mount --bind "$disk" "$machine"
  code=0; (cd "$project" && exec "$@") || code=$?
  umount --lazy "$machine" && find "$machine" -mindepth 1 -delete && cp -a "$disk/." "$machine"
  exit $code`;

/** Whether the command failed, which it must do in words that name the cause. */
function wasRefused({ code, stderr }, cause) {
  if (code === 0) return false;
  expect(stderr).toMatch(cause);
  expect(stderr).not.toMatch(/fault in Quicksave|damaged|\n {4}at /);
  return true;
}

function onFullDisk(random) {
  return ({ machine, path }, args) => {
    const spare = random.integer(0, random.pick([40, 200, 1000]));
    const script = ['sh', '-c', ON_SMALL_DISK, 'sh', machine.path, path, spare, process.execPath, CLI, ...args];
    const outcome = machine.home.run('unshare', ['--map-root-user', '--mount', ...script], { cwd: '/' });
    return wasRefused(outcome, /No space left|disk is full|ENOSPC|disk space/i);
  };
}

function withReadOnlyStore(project, args) {
  // Root writes anything, unless it gives up that power.
  const [program, ...flags] = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : ['env'];
  project.run('chmod', ['-R', 'a-w', storeFolder(project)]);
  const outcome = project.run(program, [...flags, process.execPath, CLI, ...args]);
  project.run('chmod', ['-R', 'u+w', storeFolder(project)]);
  return wasRefused(outcome, /permission|read-?only/i);
}

/** Tries each kind of command until it has been refused so many times. */
async function untilRefused(world, kinds, times, run) {
  for (const kind of kinds) {
    for (let refusals = 0; refusals < times; ) {
      world.work();
      await TRIALS[kind](world, (project, args) => {
        const isRefused = run(project, args);
        refusals += Number(isRefused);
        return isRefused;
      });
    }
  }
  world.expectAllLoad();
}

const KINDS = IS_FULL_SIZE ? Object.keys(TRIALS) : ['save', 'load'];

test.each(KINDS)(
  'a disk that fills up during %s loses nothing',
  (kind) => {
    const world = new World(`full disk ${kind}`);
    return untilRefused(world, [kind], IS_FULL_SIZE ? 10 : 1, onFullDisk(world.random));
  },
  900_000,
);

test('a read-only store refuses each command, and loses nothing', () =>
  untilRefused(new World('read-only'), KINDS, 1, withReadOnlyStore));
