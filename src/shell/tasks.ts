// Commands whose meaning lies in a name that the project chose: package scripts, make targets and script files.
import { posix } from 'node:path';
import { byName, type Call, running, within, wordSet } from './call.js';
import { has, readArguments, valuesOf } from './options.js';

interface Task {
  /** Such as `npm` or `make`. Empty for a script that is run directly. */
  runner: string;
  name: string;
}

const PACKAGE_OPTIONS = '--prefix --workspace -F --filter -C --dir --cwd --loglevel';
const PACKAGE_MANAGERS = byName({ npm: wordSet(`${PACKAGE_OPTIONS} -w`), 'pnpm yarn bun': wordSet(PACKAGE_OPTIONS) });
const TASK_RUNNERS = wordSet('make gmake just task rake turbo nx composer mise');
const RUNNER_OPTIONS = wordSet('-C --directory -f --file --justfile -d -o -I --filter');
const INTERPRETERS = wordSet('node tsx ts-node python ruby php perl source .');
const INTERPRETER_OPTIONS = wordSet('-e --eval -p --print -c -r --require --import --loader -W -X');
const SCRIPT_FILE = /\.(sh|bash|ps1|py|rb|pl|[cm]?[jt]s)$/;

/** Turns `python manage.py migrate` into `manage.py migrate`. Any other call stays as it is. */
export function withoutInterpreter(call: Call): Call {
  if (!INTERPRETERS.has(call.program)) return call;
  const read = readArguments(call.args, INTERPRETER_OPTIONS, true);
  const runsFile =
    read.operands.length > 0 && !has(read, '-e', '--eval', '-p', '--print', '-c', '--check', '--test', '-l');
  return runsFile ? running(call, read.operands) : call;
}

function packageScript({ program, args }: Call, valued: ReadonlySet<string>): string | undefined {
  const { operands } = readArguments(args, valued);
  const [verb = '', name] = operands.slice(program === 'yarn' && operands[0] === 'workspace' ? 2 : 0);
  if (verb === 'run' || verb === 'run-script') return name;
  if (program === 'npm') return /^(t|tst|test)$/.test(verb) ? 'test' : undefined;
  // `pnpm deploy` is a built-in command that only copies a package.
  return program === 'pnpm' && verb === 'deploy' ? undefined : verb;
}

export function tasksOf(call: Call): Task[] {
  const runner = call.program;
  const valued = PACKAGE_MANAGERS.get(runner);
  if (valued) return [packageScript(call, valued) ?? []].flat().map((name) => ({ runner, name }));
  if (runner === 'deno' && call.args[0] === 'task') return [{ runner, name: call.args[1] ?? '' }];
  if (TASK_RUNNERS.has(runner)) {
    const read = readArguments(call.args, RUNNER_OPTIONS);
    if (has(read, '-n', '--just-print', '--list', '--show', '--dry', '-T')) return [];
    const names = read.operands.filter((word) => !word.includes('=') && word !== 'run');
    // Only make and rake take several tasks. The others take one, and then its arguments.
    return names.slice(0, /ake$/.test(runner) ? undefined : 1).map((name) => ({ runner, name }));
  }
  const { path, program } = withoutInterpreter(call);
  const isScript = SCRIPT_FILE.test(program) || (path.includes('/') && !/^\/(usr\/)?s?bin\//.test(path));
  return isScript ? [{ runner: '', name: posix.normalize(path) }] : [];
}

/** The words of a task's name: `scripts/deploy-prod.sh` has `deploy` and `prod`. */
export const nameWords = ({ name }: Task): string[] =>
  posix
    .basename(name)
    .replace(SCRIPT_FILE, '')
    .toLowerCase()
    .split(/[:_.-]/);

/** Where a package manager or make works, after its own option for that. */
export function taskFolder({ program, args, folder }: Call): string {
  const valued = PACKAGE_MANAGERS.get(program) ?? (program === 'make' ? RUNNER_OPTIONS : undefined);
  if (!valued) return folder;
  return valuesOf(readArguments(args, valued), '--prefix', '-C', '--dir', '--directory', '--cwd').reduce(
    within,
    folder,
  );
}
