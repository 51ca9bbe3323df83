// What PowerShell's cmdlets do.
import { posix } from 'node:path';
import { byName, type Effect, type Meaning, within, wordSet } from './call.js';
import { isVerb, kindByName } from './cmdlet-rules.js';
import type { Word } from './powershell-syntax.js';
import { requestEffect } from './request.js';
import { normalSql, sqlWrites } from './sql.js';

type Given = ReadonlyMap<string, Word>;

interface Cmdlet {
  /** The parameters that matter. The first `positions` of them may be given with no name. */
  parameters: string;
  positions: number;
  effect?(given: Given, piped: string): Effect | null;
}

const SWITCH =
  /^(use(?!r)|skip|allow|no(?!t|de)|disable|preserve|passthru|resume|force|recurse|verbose|debug|whatif|confirm|bodyashtml|raw$|wait$|append$)/;
/** These change how a cmdlet reports or signs in, and not what it does. */
const INCIDENTAL =
  /^(error|warning|information|progress)(action|variable)$|^(ea|wa|ev|outvariable|asjob|credential|accesskey|secretkey|sessiontoken|accesstoken)$/;
const CMDLET_NAME = /^[a-z]+-[a-z]\w*$/i;
const PARAMETER = /^-([a-z]\w*)(?::(.+)|:?)$/is;
const SENT_FILES = wordSet('file infile inputfile filepath templatefile templateparameterfile archivepath zipfilename');
const THIS_COMPUTER = /^(\.|localhost|127\.0\.0\.1|\$env:computername|)$/i;
const READ_FILE = /\b(?:Get-Content|Get-Item|gc) (?:-Raw )?(?:-(?:Literal)?Path )?([^\s()|;]+)/gi;

const textIn = (given: Given, name: string): string => given.get(name)?.value ?? '';
export const asPath = (path: string): string => within('.', path.replaceAll('\\', '/'));
const pathsIn = (given: Given, ...names: string[]): string[] =>
  names
    .flatMap((name) => textIn(given, name).split(','))
    .filter((path) => /^[^$(]+$/.test(path))
    .map(asPath);
export const filesReadBy = (text: string): string[] =>
  Array.from(text.matchAll(READ_FILE), ([, path = '']) => asPath(path));
const payloadOf = (given: Given): string =>
  Array.from(given, ([name, { value }]) => `${name}=${value}`)
    .sort()
    .join('\n');

function request(given: Given, piped: string): Effect | null {
  const method = (textIn(given, 'custommethod') || textIn(given, 'method')).replace(/^.*::|\)$/g, '');
  if (/^(default)?$/i.test(method)) return null;
  const body = textIn(given, 'body') || textIn(given, 'form') || textIn(given, 'payload') || piped;
  const headers = Array.from(given.get('headers')?.entries ?? [], ([name, { value }]) => `${name}: ${value}`);
  const files = [...pathsIn(given, 'infile'), ...filesReadBy(body)];
  return requestEffect({ method, url: textIn(given, 'uri') || textIn(given, 'path'), headers, body, files }, []);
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

function query(given: Given): Effect | null {
  const [sql, files] = [textIn(given, 'query'), pathsIn(given, 'inputfile', 'file')];
  // A file cannot be read from here, and most that are fed to a database change it.
  if (!sqlWrites(sql) && files.length === 0) return null;
  const place = ['serverinstance', 'sqlinstance', 'database'].map((name) => textIn(given, name)).filter(Boolean);
  return { kind: 'migration', target: ['sqlcmd', ...place].join(' '), payload: normalSql(sql), files };
}

function transfer(given: Given): Effect | null {
  if (!/^upload/i.test(textIn(given, 'transfertype'))) return null;
  const [url, files] = [textIn(given, 'destination'), pathsIn(given, 'source')];
  return requestEffect({ method: 'POST', url, headers: [], body: '', files }, []);
}

const CMDLETS = byName<Cmdlet>({
  'invoke-restmethod invoke-webrequest irm iwr curl wget': {
    parameters: 'uri method custommethod body form infile headers',
    positions: 1,
    effect: request,
  },
  'invoke-azrestmethod invoke-azrest invoke-mggraphrequest invoke-mgrestmethod invoke-jiramethod': {
    parameters: 'uri method path body payload headers',
    positions: 1,
    effect: request,
  },
  'invoke-sqlcmd invoke-dbaquery': {
    parameters: 'query inputfile file serverinstance sqlinstance database',
    positions: 1,
    effect: query,
  },
  'start-bitstransfer': { parameters: 'source destination transfertype', positions: 2, effect: transfer },
  'send-mailmessage': { parameters: 'to subject body smtpserver from cc bcc attachments', positions: 4, effect: mail },
  'publish-module publish-script publish-psresource': {
    parameters: 'path literalpath name requiredversion repository',
    positions: 1,
    effect: publication,
  },
  'remove-item ri del erase rd rmdir clear-content clc': { parameters: 'path literalpath', positions: 1 },
});

const parameterIn = (word: Word | undefined) => (word?.isBare && PARAMETER.exec(word.value)) || null;

/** A parameter's name may be in any case, and cut short. Without a list of them, all are kept. Null for a dry run. */
export function bind(args: readonly Word[], cmdlet?: Pick<Cmdlet, 'parameters' | 'positions'>): Given | null {
  const [names, given, operands] = [cmdlet && [...wordSet(cmdlet.parameters)], new Map<string, Word>(), [] as Word[]];
  const rest = args.reduce<Word[]>((words, word) => {
    const list = words.at(-1)?.value.endsWith(',') ? words.pop() : undefined;
    words.push(list ? { ...list, value: list.value + word.value } : word);
    return words;
  }, []);
  rest.reverse();
  for (let word = rest.pop(); word; word = rest.pop()) {
    const [, written, attached] = parameterIn(word) ?? [];
    const name = written?.toLowerCase();
    if (name === undefined) operands.push(word);
    else if (name === 'whatif' && !/false/i.test(attached ?? '')) return null;
    else if (!SWITCH.test(name)) {
      const isSwitch = attached === undefined && (rest.length === 0 || parameterIn(rest.at(-1)));
      const value = attached === undefined && !isSwitch ? rest.pop() : { ...word, value: attached ?? '' };
      const known = names ? names.find((one) => one.startsWith(name)) : !INCIDENTAL.test(name) && name;
      if (known && value) given.set(known, value);
    }
  }
  operands.reverse();
  for (const name of names?.slice(0, cmdlet?.positions) ?? operands.map((_, at) => String(at))) {
    const value = given.get(name) ?? operands.pop();
    if (value) given.set(name, value);
  }
  return given;
}

function namedEffect(name: string, given: Given, piped: string): Effect | null {
  const isRemote = ['computername', 'cimsession', 'tosession'].some((one) => !THIS_COMPUTER.test(textIn(given, one)));
  const kind = kindByName(name, isRemote);
  const isDownload = given.has('localfile') || given.has('localfolder');
  if (!kind || isDownload) return null;
  const payload = [payloadOf(given), piped].join('\n').trim();
  return {
    kind,
    target: name.toLowerCase(),
    payload,
    files: [...pathsIn(given, ...SENT_FILES), ...filesReadBy(payload)],
  };
}

/** Null where the name is a program's. */
export function cmdletMeaning(name: string, args: readonly Word[], piped: string): Meaning | null {
  const cmdlet = CMDLETS.get(name.toLowerCase());
  // These are aliases in Windows PowerShell. The real programs have no `-Method`.
  if (/^(curl|wget)$/i.test(name) && !args.some(({ value }) => /^-Method\b/i.test(value))) return null;
  if (!cmdlet && !(CMDLET_NAME.test(name) && isVerb(name.split('-')[0] ?? ''))) return null;
  const given = bind(args, cmdlet);
  if (!given) return {};
  if (cmdlet && !cmdlet.effect) return { destroys: pathsIn(given, 'path', 'literalpath') };
  return { effect: cmdlet?.effect ? cmdlet.effect(given, piped) : namedEffect(name, given, piped) };
}
