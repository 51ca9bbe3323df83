// Looks into the scripts that a command runs, for what they send.
import { posix } from 'node:path';
import { type Call, type Effect, within, wordSet } from './call.js';
import { testRunner } from './checks.js';
import { effectsOf } from './effects.js';
import { looksLikeFile } from './files.js';
import { codeEffect, commandsIn } from './inline-code.js';
import { normalForm, sentFiles, withInput } from './normal-form.js';
import { guessArguments, onlyRehearses } from './options.js';
import { stepsOf } from './script.js';
import { nameWords, taskFolder, tasksOf, withoutInterpreter } from './tasks.js';

/** The text of a file, by its path from where the command starts. Null if there is none, or it is too large for a script. */
export type ReadScript = (path: string) => string | null;

type Task = ReturnType<typeof tasksOf>[number];

const MOST_FILES = 50;
const TESTS = wordSet('test tests __tests__ spec specs e2e smoke');
/** These are run again and again, and often share code with what sends. */
const ROUTINE = wordSet(
  'build compile lint format fmt check typecheck coverage bench dev serve server runserver watch preview',
);
const ASKING = wordSet('list ls status show get help validate verify');
const SENDING = wordSet('and to post publish deploy release send notify announce share upload push');
const SERVES = /^[^#/\n]*(\.(listen|serve_forever)|\b(app|uvicorn)\.run|\b(Bun|Deno)\.serve)\(/m;
const IS_SHELL = /^([^\n]*\.(ba|z)?sh\n|[^\n]*\n#!.*\b(ba|z|da|k)?sh\b|([^\n]*\/)?[^./\n]*\n(?!#!))/;
/** In a script, a path that starts so is mostly from its own folder, as with `$(dirname "$0")`. */
const COMPUTED_FOLDER = /^\$(\(.*\)|\{.*\}|\w+)/;

const pythonFiles = (name: string): string[] =>
  ['.py', '/__init__.py'].map((end) => (name.startsWith('..') ? '../' : './') + name.replaceAll('.', '/') + end);

const LANGUAGES = [
  {
    interpreter: 'python',
    sign: /^[^\n]*\.py\n|\n#!.*\bpython/,
    imports: /^[ \t]*(?:from ([\w.]+) )?import (\([^()]*\)|.*)/gm,
    filesOf: ([, from, names = '']: string[]) =>
      [from ?? [], (names.match(/[\w.]+/g) ?? []).map((name) => (from ? `${from.replace(/\.$/, '')}.${name}` : name))]
        .flat()
        .flatMap(pythonFiles),
  },
  {
    interpreter: 'node',
    sign: /^[^\n]*\.[cm]?[jt]s\n|\n#!.*\b(node|tsx|bun|deno)\b/,
    imports: /(?:\bfrom |\bimport ?\(?|\brequire\()['"](\.[^'"\n]+)/g,
    filesOf: ([, name = '']: string[]) => [
      name,
      ...['.js', '.ts', '/index.js', '/index.ts'].map((end) => name.replace(/\.js$/, '') + end),
    ],
  },
];

const languageOf = (start: string) => LANGUAGES.find(({ sign }) => sign.test(start));
const startOf = (path: string, code: string): string => `${path}\n${code.split('\n', 1)}`;

/** With those that `python -m`, Bun and Deno run. */
function scriptsOf(call: Call): Task[] {
  const { program, args, text } = call;
  if (/\bpython[\d.]* (-\w )*-m /.test(text))
    return ['.py', '/__main__.py'].map((end) => ({ runner: '', name: call.path.replaceAll('.', '/') + end }));
  const [file = ''] = args.filter((word, at) => !/^(-|run$)/.test(word) && args[at - 1] !== '--env-file');
  const runsFile = /^(bun|deno)$/.test(program) || (program === 'node' && args.includes('--env-file'));
  return runsFile && /\.[cm]?[jt]s$/.test(file) ? [{ runner: '', name: posix.normalize(file) }] : tasksOf(call);
}

/** Whether its name, or the subcommand that it is given, says that it tests, builds, serves or only looks. */
function isRoutine(task: Task, call: Call): boolean {
  const words = nameWords(task);
  const [first = '', ...rest] = words;
  // The folders above the project say nothing of a script.
  const folders = task.name.split('/').slice(/^[/~]/.test(task.name) ? -2 : 0, -1);
  if ([first, ...rest.slice(-1), ...folders].some((word) => TESTS.has(word))) return true;
  if (words.some((word) => SENDING.has(word)) && ROUTINE.has(first)) return false;
  const [verb = ''] = /ake$/.test(task.runner) ? [] : argumentsOf(task, call);
  return ROUTINE.has(first) || [ROUTINE, ASKING, TESTS].some((verbs) => verbs.has(verb));
}

function argumentsOf({ runner, name }: Task, call: Call): string[] {
  const at = call.args.findIndex((word) => (runner ? word : posix.normalize(word)) === name);
  return (at < 0 ? withoutInterpreter(call).args : call.args.slice(at + 1)).filter((word) => word !== '--');
}

/** The commands that a package script or a make target stands for. */
function recipeOf(runner: string, name: string, folder: string, read: ReadScript): string {
  if (/^(npm|pnpm|yarn|bun)$/.test(runner)) {
    const { scripts } = JSON.parse(read(within(folder, 'package.json')) ?? '{}');
    return ['pre', '', 'post'].map((when) => scripts?.[when + name] ?? '').join('\n');
  }
  const makefile = (runner === 'make' && read(within(folder, 'Makefile'))) || '';
  const values = new Map([...makefile.matchAll(/^(\w+) *[:?]?= *(.*)/gm)].map(([, key, value]) => [key, value]));
  return (makefile.split(/\n(?!\t)/).find((one) => one.startsWith(`${name}:`)) ?? '')
    .replace(/^[^:]*:(.*)/, 'make $1')
    .replace(/^\t[@-]*/gm, '')
    .replace(/\$[({](\w+)[)}]/g, (whole, key) => values.get(key) ?? (key === 'MAKE' ? 'make' : whole));
}

class Search {
  private readonly seen = new Set<string>();

  constructor(private readonly read: ReadScript) {}

  /** `home` is the folder of the script that makes the call. */
  inTasksOf(call: Call, from: string, home = from): Effect[] {
    if (call.elsewhere || testRunner(call)) return [];
    const at = (folder: string, path: string): string =>
      COMPUTED_FOLDER.test(path) ? within(home, path.replace(COMPUTED_FOLDER, '.')) : within(folder, path);
    const folder = at(from, taskFolder(call));
    return scriptsOf(call).flatMap((task) => {
      const { runner, name } = task;
      if (isRoutine(task, call) || !this.isNew(`${folder} ${runner} ${name}`)) return [];
      if (runner) return this.inCommands(recipeOf(runner, name, folder, this.read), folder);
      return this.inScript(at(folder, name), folder, !nameWords(task).some((word) => SENDING.has(word)));
    });
  }

  private inScript(path: string, folder: string, mayBeServer: boolean): Effect[] {
    const code = this.read(path);
    if (code === null) return [];
    const start = startOf(path, code);
    if (languageOf(start))
      return mayBeServer && SERVES.test(code) ? [] : this.inModule(path, [posix.dirname(path), folder]);
    return IS_SHELL.test(start) && !code.includes('\0') ? this.inCommands(code, folder, posix.dirname(path)) : [];
  }

  /** Python also imports from `roots`, the last of which is where it runs. */
  private inModule(path: string, roots: string[]): Effect[] {
    const code = this.seen.has(path) ? null : this.read(path);
    const language = code !== null && languageOf(startOf(path, code));
    if (!language || !this.isNew(path)) return [];
    const own = codeEffect(language.interpreter, code);
    if (own) return [own];
    const started = commandsIn(code).flatMap((command) => this.inCommands(command, roots.at(-1) ?? '.'));
    if (started.length > 0) return started;
    const folders = [...new Set([posix.dirname(path), ...(language.interpreter === 'python' ? roots : [])])];
    return [...code.matchAll(language.imports)]
      .flatMap(language.filesOf)
      .flatMap((name) => folders.flatMap((folder) => this.inModule(within(folder, name), roots)));
  }

  private inCommands(commands: string, folder: string, home = folder): Effect[] {
    return stepsOf(commands)
      .filter(({ call }) => !call.recordsItself && !onlyRehearses(call))
      .flatMap(({ call }) => [...effectsOf(call, []), ...this.inTasksOf(call, folder, home)]);
  }

  private isNew(key: string): boolean {
    return this.seen.size < MOST_FILES && !this.seen.has(key) && Boolean(this.seen.add(key));
  }
}

function sentBy(call: Call, read: ReadScript): Effect[] {
  try {
    return new Search(read).inTasksOf(call, '.');
  } catch {
    // A broken package.json, or a script past the parser's bounds, must not hide the rest of the command.
    return [];
  }
}

/** One for each kind of effect that the call's script can have. The script and the files that it is given count as what is sent. */
export function scriptEffects(call: Call, read: ReadScript): Effect[] {
  const sent = sentBy(call, read);
  const task = scriptsOf(call).find((one) => !isRoutine(one, call));
  if (!task) return [];
  const args = task.runner ? call.args.filter((word) => word !== 'run') : argumentsOf(task, call);
  // A file counts by its content, so the way to it makes no difference, as from another folder or machine.
  const shown = args.map((word) => (looksLikeFile(word) ? posix.basename(word) : word));
  return [...new Set(sent.map(({ kind }) => kind))].map((kind) => ({
    kind,
    target: `what ${task.runner ? `${task.runner} ${task.name}` : posix.basename(task.name)} sends`,
    payload: withInput(call, normalForm(call, guessArguments(shown))),
    files: sentFiles(call, [...(task.runner ? [] : [task.name]), ...args.filter(looksLikeFile)]),
    isCode: true,
  }));
}
