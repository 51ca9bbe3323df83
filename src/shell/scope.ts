import type { SyntaxNode } from 'unbash';
import { type Call, within, wordSet } from './call.js';
import type { Spend } from './limits.js';
import { readArguments, splitAt } from './options.js';

/** What a shell remembers from one command to the next. */
export interface Scope extends Pick<Call, 'env' | 'folder' | 'input' | 'elsewhere' | 'recordsItself'> {
  /** The text that the positions in the syntax tree refer to. */
  source: string;
  variables: Map<string, string>;
  functions: Map<string, { body: SyntaxNode; source: string }>;
  earlierFolders: string[];
  stopsOnError: boolean;
  pipefail: boolean;
  shellDepth: number;
  spend: Spend;
}

export const newScope = (spend: Spend): Scope => ({
  env: {},
  folder: '.',
  input: null,
  elsewhere: null,
  recordsItself: false,
  source: '',
  variables: new Map(),
  functions: new Map(),
  earlierFolders: [],
  stopsOnError: false,
  pipefail: false,
  shellDepth: 0,
  spend,
});

/** A copy whose changes do not reach the original, as in a subshell. */
export function subscope(scope: Scope, changes: Partial<Scope> = {}): Scope {
  const { variables, functions, earlierFolders } = scope;
  scope.spend('characters', variables.size + functions.size + earlierFolders.length);
  const copies = { variables: new Map(variables), functions: new Map(functions), earlierFolders: [...earlierFolders] };
  return { ...scope, ...copies, ...changes };
}

const DECLARES = wordSet('export declare local readonly typeset');

/** Applies a builtin that changes the shell itself. */
export function remember({ program, args }: Call, scope: Scope): void {
  if (program === 'cd' || program === 'pushd' || program === 'popd') {
    const [to = '~'] = readArguments(args).operands;
    const from = scope.folder;
    scope.folder = program === 'popd' || to === '-' ? (scope.earlierFolders.pop() ?? from) : within(from, to);
    if (program !== 'popd') scope.earlierFolders.push(from);
  } else if (program === 'set') {
    for (const [at, word] of args.entries()) {
      if (/^[-+][a-z]+$/.test(word) && word.includes('e')) scope.stopsOnError = word.startsWith('-');
      if (word === 'pipefail') scope.pipefail = args[at - 1]?.startsWith('-') ?? false;
    }
  } else if (program === 'unset' || program === 'read') {
    for (const name of args) scope.variables.delete(name);
  } else if (DECLARES.has(program)) {
    const exported = { ...scope.env };
    for (const [name, given] of args.map((word) => splitAt(word, '='))) {
      const value = given ?? scope.variables.get(name);
      if (value === undefined) continue;
      scope.variables.set(name, value);
      if (program === 'export') exported[name] = value;
    }
    scope.env = exported;
  }
}

export function callIn({ env, folder, input, elsewhere, recordsItself }: Scope, program: string): Call {
  const inherited = { env, folder, input, elsewhere, recordsItself };
  return {
    ...inherited,
    program,
    path: program,
    args: [],
    text: program,
    redirected: [],
    outputs: [],
    quotedFiles: [],
  };
}
