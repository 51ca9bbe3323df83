// What PowerShell's own cmdlets do. The programs that a script starts are read as in any shell.
import { posix } from 'node:path';
import type { OutsideAction, ShellReading } from '../model/action.js';
import { byName, type Effect, within, wordSet } from './call.js';
import { type Command, commandsOf, type Word } from './powershell-syntax.js';
import { requestEffect } from './request.js';

type Given = ReadonlyMap<string, Word>;

interface Cmdlet {
  /** The parameters that matter. The first `positions` of them may be given with no name. */
  parameters: string;
  positions: number;
  effect?(given: Given, piped: string): Effect | null;
}

const SWITCH =
  /^(use(?!ragent)|skip|allow|no(?!tes)|disable|preserve|passthru|resume|force|recurse|verbose|debug|whatif|confirm|bodyashtml)/;
const CMDLET_NAME = /^[a-z]+-[a-z]+$/i;
const READ_FILE = /\b(?:Get-Content|Get-Item|gc) (?:-Raw )?(?:-(?:Literal)?Path )?([^\s()|;]+)/gi;

const textIn = (given: Given, name: string): string => given.get(name)?.value ?? '';
const asPath = (path: string): string => within('.', path.replaceAll('\\', '/'));
const pathsIn = (given: Given, ...names: string[]): string[] =>
  names
    .flatMap((name) => textIn(given, name).split(','))
    .filter((path) => /^[^$(]+$/.test(path))
    .map(asPath);
const filesReadBy = (text: string): string[] => Array.from(text.matchAll(READ_FILE), ([, path = '']) => asPath(path));
const payloadOf = (given: Given): string =>
  Array.from(given, ([name, { value }]) => `${name}=${value}`)
    .sort()
    .join('\n');

function request(given: Given, piped: string): Effect | null {
  const method = (textIn(given, 'custommethod') || textIn(given, 'method')).replace(/^.*::|\)$/g, '');
  if (/^(default)?$/i.test(method)) return null;
  const body = textIn(given, 'body') || textIn(given, 'form') || piped;
  const headers = Array.from(given.get('headers')?.entries ?? [], ([name, { value }]) => `${name}: ${value}`);
  const files = [...pathsIn(given, 'infile'), ...filesReadBy(body)];
  return requestEffect({ method, url: textIn(given, 'uri'), headers, body, files }, []);
}

function mail(given: Given): Effect {
  const files = [...pathsIn(given, 'attachments'), ...filesReadBy(textIn(given, 'body'))];
  return { kind: 'message', target: `mail ${textIn(given, 'to')}`, payload: payloadOf(given), files };
}

function publication(given: Given): Effect {
  // A module's version is in the manifest that is named after its folder.
  const files = pathsIn(given, 'path', 'literalpath').map((path) =>
    /\.ps(d?1)$/i.test(path) ? path : `${path}/${posix.basename(path)}.psd1`,
  );
  return { kind: 'publish', target: textIn(given, 'repository') || 'PSGallery', payload: payloadOf(given), files };
}

const CMDLETS = byName<Cmdlet>({
  // The last two are aliases in Windows PowerShell. The real programs have no `-Method`.
  'invoke-restmethod invoke-webrequest irm iwr curl wget': {
    parameters: 'uri method custommethod body form infile headers',
    positions: 1,
    effect: request,
  },
  'send-mailmessage': { parameters: 'to subject body smtpserver from cc bcc attachments', positions: 4, effect: mail },
  'publish-module publish-script publish-psresource': {
    parameters: 'path literalpath name requiredversion repository',
    positions: 1,
    effect: publication,
  },
  'remove-item ri del erase rd rmdir clear-content clc': { parameters: 'path literalpath', positions: 1 },
});

/** A parameter's name may be in any case, and cut short. Null for a dry run. */
function bind(args: readonly Word[], { parameters, positions }: Cmdlet): Given | null {
  const [names, given, operands] = [[...wordSet(parameters)], new Map<string, Word>(), [] as Word[]];
  const rest = args.reduce<Word[]>((words, word) => {
    const list = words.at(-1)?.value.endsWith(',') ? words.pop() : undefined;
    words.push(list ? { ...list, value: list.value + word.value } : word);
    return words;
  }, []);
  for (let word = rest.shift(); word; word = rest.shift()) {
    const [, written, attached] = (word.isBare && /^-([a-z]\w*)(?::(.+)|:?)$/is.exec(word.value)) || [];
    const name = written?.toLowerCase();
    if (name === undefined) operands.push(word);
    else if (name === 'whatif' && !/false/i.test(attached ?? '')) return null;
    else if (!SWITCH.test(name)) {
      const value = attached === undefined ? rest.shift() : { ...word, value: attached };
      const known = names.find((one) => one.startsWith(name));
      if (known && value) given.set(known, value);
    }
  }
  for (const name of names.slice(0, positions)) {
    const value = given.get(name) ?? operands.shift();
    if (value) given.set(name, value);
  }
  return given;
}

/** The name of what it runs, without its module, and its arguments. */
function invoked({ words }: Command): [name: string, args: Word[]] {
  const isCalled = /^(&|return)$/i.test(words[0]?.value ?? '');
  const [first, ...args] = words.slice(isCalled ? 1 : 0);
  return [
    first && (first.isBare || isCalled) ? first.value.toLowerCase().replace(/^[\w.]+\\|^\[void\]/, '') : '',
    args,
  ];
}

/** Throws if the script is past the limits. */
export function readCmdlets(script: string): Omit<ShellReading, 'check'> {
  const reading: Omit<ShellReading, 'check'> = { actions: [], destroys: null };
  const commands = commandsOf(script);
  // The exit code of a program would stand for the whole script's.
  const runsProgram = commands
    .map((command) => invoked(command)[0])
    .some((name) => /^[a-z.]/.test(name) && !CMDLET_NAME.test(name) && !CMDLETS.has(name));
  for (const command of commands) {
    const [name, args] = invoked(command);
    const cmdlet = CMDLETS.get(name);
    const given = cmdlet && bind(args, cmdlet);
    if (!given) continue;
    if (!cmdlet.effect) {
      reading.destroys ??= { command: command.text, paths: [] };
      reading.destroys.paths.push(...pathsIn(given, 'path', 'literalpath'));
    }
    const effect = cmdlet.effect?.(given, command.piped);
    if (!effect) continue;
    reading.actions.push({
      files: [],
      ...effect,
      command: command.text,
      folder: '.',
      // A script goes on after a cmdlet's error, and a timeout ends it with the same code as a refusal.
      ifCallSucceeds: command.isLast && !runsProgram ? 'done' : 'in-doubt',
      ifCallFails: 'in-doubt',
      doubtfulExitCodes: [],
    });
  }
  return reading;
}

/** Whether this is PowerShell's alias, which was taken for the program of that name. */
export const isAlias = ({ command }: OutsideAction): boolean => /^(curl|wget)\s(.*\s)?-Method\b/is.test(command);
