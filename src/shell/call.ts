import { posix } from 'node:path';
import type { OutsideAction } from '../model/action.js';
import { MAX_FOLDER_LENGTH, requireWithin } from './limits.js';

/** What a command is given on standard input. */
export interface Input {
  text: string;
  /** False where `text` only describes the commands that produce it. */
  isLiteral: boolean;
  files: string[];
}

/** One program being run, with quotes removed and known variables filled in. */
export interface Call {
  /** The program's name without its folder. */
  program: string;
  /** The program as it was named. */
  path: string;
  args: string[];
  /** The whole command as written, wrappers included. */
  text: string;
  env: Record<string, string>;
  folder: string;
  input: Input | null;
  /** The targets of its redirections. */
  redirected: string[];
  /** The files that its standard output goes to. */
  outputs: { path: string; appends: boolean }[];
  /** What goes there, where this stands for a group of commands. */
  printed?: Input;
  /** Files that reach its arguments through `$(cat FILE)`. */
  quotedFiles: string[];
  /** Set where it runs on another host or in a container, whose paths are not ours. */
  elsewhere: { name: string; mayShareFiles: boolean } | null;
  /** Set under `quicksave once`, which keeps its own record. */
  recordsItself: boolean;
  /** Set where it is no program, but a part of PowerShell. */
  meaning?: Meaning;
}

export interface Meaning {
  effect?: Effect | null;
  /** The paths that it deletes or empties. */
  destroys?: string[];
}

/** The part of an action that depends on the program. */
export type Effect = Pick<OutsideAction, 'kind' | 'target' | 'payload'> &
  Partial<Pick<OutsideAction, 'files' | 'push' | 'doubtfulExitCodes' | 'isCode'>>;

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

/** A lookup table from rows whose keys may each list several names. */
export function byName<Value>(rows: Record<string, Value>): ReadonlyMap<string, Value> {
  return new Map(Object.entries(rows).flatMap(([names, value]) => [...wordSet(names)].map((name) => [name, value])));
}

/** Where `path` is, seen from `folder`. A path that starts with `~` or a variable is taken to be absolute. */
export function within(folder: string, path: string): string {
  requireWithin(folder.length, MAX_FOLDER_LENGTH);
  return posix.normalize(/^[/~$]/.test(path) ? path : `${folder}/${path}`).replace(/(?<=.)\/$/, '');
}

/** How much text a call takes from its surroundings, which each command that shares it reads again. */
export const inheritedSize = ({ env, input, folder, args }: Call) =>
  Object.entries(env).join().length +
  (input ? input.text.length + input.files.length : 0) +
  folder.length * args.length;

/** The same call with `words` as its command line. */
export function running(call: Call, [path = '', ...args]: string[]): Call {
  const program = posix
    .basename(path)
    .replace(/\.(exe|cmd)$/, '')
    .replace(/^(python|pypy)[\d.]*$/, 'python');
  return { ...call, program, path, args };
}
