// Looks into the scripts that a command runs, for what they send.
import { posix } from 'node:path';
import { type Call, type Effect, within } from './call.js';
import { testRunner } from './checks.js';
import { effectsOf } from './effects.js';
import { looksLikeFile } from './files.js';
import { codeEffect } from './inline-code.js';
import { normalForm, sentFiles, withInput } from './normal-form.js';
import { guessArguments, onlyRehearses } from './options.js';
import { stepsOf } from './script.js';
import { taskFolder, tasksOf, withoutInterpreter } from './tasks.js';

/** The text of a file, by its path from where the command starts. Null if there is none, or it is too large for a script. */
export type ReadScript = (path: string) => string | null;

const MOST_FILES = 50;
const IS_TEST = /(^|[/._-])(tests?|specs?)[/._-]/;

const LANGUAGES = [
  {
    interpreter: 'python',
    sign: /^[^\n]*\.py\n|\n#!.*\bpython/,
    imports: /^\s*(?:from|import) \.?([\w.]+)/gm,
    filesOf: (name: string) => ['.py', '/__init__.py'].map((end) => name.replaceAll('.', '/') + end),
  },
  {
    interpreter: 'node',
    sign: /^[^\n]*\.[cm]?[jt]s\n|\n#!.*\b(node|tsx|bun|deno)\b/,
    imports: /(?:\bfrom |\bimport ?\(?|\brequire\()['"](\.[^'"\n]+)/g,
    filesOf: (name: string) => [name, ...['.js', '.ts'].map((end) => name.replace(/\.js$/, '') + end)],
  },
];

/** The commands that a package script or a make target stands for. */
function recipeOf(runner: string, name: string, folder: string, read: ReadScript): string {
  if (/^(npm|pnpm|yarn|bun)$/.test(runner)) {
    const { scripts } = JSON.parse(read(within(folder, 'package.json')) ?? '{}');
    return ['pre', '', 'post'].map((when) => scripts?.[when + name] ?? '').join('\n');
  }
  const rules = runner === 'make' ? read(within(folder, 'Makefile'))?.split(/\n(?!\t)/) : [];
  const rule = rules?.find((one) => one.startsWith(`${name}:`)) ?? '';
  return rule.replace(/^.*/, '').replace(/^\t[@-]*/gm, '');
}

class Search {
  private readonly seen = new Set<string>();

  constructor(private readonly read: ReadScript) {}

  inTasksOf(call: Call, from: string): Effect[] {
    if (call.elsewhere || testRunner(call)) return [];
    const folder = within(from, taskFolder(call));
    return tasksOf(call).flatMap(({ runner, name }) => {
      if (!this.isNew(`${folder} ${runner} ${name}`)) return [];
      if (runner) return this.inCommands(recipeOf(runner, name, folder, this.read), folder);
      return IS_TEST.test(name) ? [] : this.inFile(within(folder, name), folder);
    });
  }

  private inFile(path: string, folder: string): Effect[] {
    const code = this.read(path);
    if (code === null || !this.isNew(path)) return [];
    const language = LANGUAGES.find(({ sign }) => sign.test(`${path}\n${code.split('\n', 1)}`));
    if (!language) return this.inCommands(code, folder);
    const own = codeEffect(language.interpreter, code);
    if (own) return [own];
    return [...code.matchAll(language.imports)]
      .flatMap(([, name = '']) => language.filesOf(name))
      .flatMap((name) => this.inFile(within(posix.dirname(path), name), folder));
  }

  private inCommands(commands: string, folder: string): Effect[] {
    return stepsOf(commands)
      .filter(({ call }) => !call.recordsItself && !onlyRehearses(call))
      .flatMap(({ call }) => [...effectsOf(call, []), ...this.inTasksOf(call, folder)]);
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
  const kinds = new Set(sentBy(call, read).map(({ kind }) => kind));
  const [task] = tasksOf(call);
  const { args } = withoutInterpreter(call);
  const scripts = task && !task.runner ? [task.name] : [];
  return [...kinds].map((kind) => ({
    kind,
    target: `what ${[task?.runner, task?.name].filter(Boolean).join(' ')} sends`,
    payload: withInput(call, normalForm(call, guessArguments(args))),
    files: sentFiles(call, [...scripts, ...args.filter(looksLikeFile)]),
  }));
}
