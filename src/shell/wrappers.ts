// Looks through the programs that only run another one.
import { type Call, running, within, wordSet } from './call.js';
import { MAX_WRAPPERS, requireWithin } from './limits.js';
import { type Arguments, has, lastValue, readArguments, splitAt, valuesOf } from './options.js';
import { commandsAmong, matters } from './unknown-wrappers.js';
import {
  CONTAINER_GLOBAL_OPTIONS,
  CONTAINER_OPTIONS,
  PACKAGE_BINARIES,
  SHELLS,
  SSH_OPTIONS,
  WRAPPERS,
  type Wrapper,
} from './wrapper-rules.js';

/** A program to run or, with `script`, a shell and what it is given to run. */
interface Inner {
  call: Call;
  script?: string;
  scriptArgs?: string[];
  isPowerShell?: boolean;
}

/** Null where the call is no wrapper after all. */
type Opener = (call: Call) => Inner[] | null;

const SHELL_OPTIONS = wordSet('-o -O --rcfile --init-file --command');
const SCRIPT_OPTIONS = wordSet('-c --command --run');
const POWERSHELL_OPTIONS = /^(ex|ep$|w|inp|if$|o|config|settings|custom|psconsole|v)/;
const PYTHON_OPTIONS = wordSet('-W -X -c');

const withEnv = (call: Call, assignments: string[]): Call => ({
  ...call,
  env: {
    ...call.env,
    ...Object.fromEntries(assignments.map((one) => splitAt(one, '=')).map(([name, value]) => [name, value ?? ''])),
  },
});

function commandAfter(call: Call, { verbs, valued, skips = 0 }: Wrapper): Arguments | null {
  const own = readArguments(call.args, valued, true);
  const [first = '', ...rest] = own.operands;
  // `yarn vitest` and `pnpm run vitest` stand for `exec`.
  if (/^(pnpm|yarn|bun)$/.test(call.program)) {
    const words = first === 'run' ? rest : own.operands;
    if (PACKAGE_BINARIES.has(words[0] ?? '')) return { ...own, operands: words };
  }
  const hasVerb = verbs ? verbs.test(first) : call.program === 'dotenv' && first === 'run';
  if (!hasVerb) return verbs ? null : { ...own, operands: own.operands.slice(skips) };
  const afterVerb = readArguments(rest, valued, true);
  return { options: [...own.options, ...afterVerb.options], operands: afterVerb.operands };
}

function openListed(call: Call, wrapper: Wrapper): Inner[] | null {
  const read = commandAfter(call, wrapper);
  if (!read || has(read, '--help', '--version', ...(wrapper.inertWith ?? []))) return null;
  const moved = { ...call, folder: valuesOf(read, ...(wrapper.folderFrom ?? [])).reduce(within, call.folder) };
  const script = lastValue(read, ...(wrapper.scriptFrom ?? []));
  if (script !== undefined) return [{ call: moved, script }];
  const split = call.program === 'env' ? lastValue(read, '-S', '--split-string') : undefined;
  if (split !== undefined) return [{ call: moved, script: [split, ...read.operands].join(' ') }];
  const start = read.operands.findIndex((word) => !/^\w+=|^--$/.test(word));
  if (start < 0) return null;
  const [program = '', ...args] = read.operands.slice(start);
  // What xargs reads becomes arguments, and tells one run from another.
  if (call.program === 'xargs' && call.input) {
    const items = `$(${[call.input.text, ...call.input.files].join(' ').trim()})`;
    const placeholder = lastValue(read, '-I');
    const at = placeholder ? args.findIndex((word) => word.includes(placeholder)) : -1;
    if (at < 0) args.push(items);
    else
      args[at] = (args[at] ?? '').replace(placeholder ?? '', () => (call.input?.isLiteral ? call.input.text : items));
    Object.assign(moved, { input: null, quotedFiles: [...call.quotedFiles, ...call.input.files] });
  }
  const assignments = read.operands.slice(0, start).filter((word) => word !== '--');
  const unversioned = program.replace(/(?<=\w)@[\w.^~-]+$/, '');
  return [
    {
      call: running(withEnv(moved, assignments), [unversioned, ...args.filter((word, at) => at > 0 || word !== '--')]),
    },
  ];
}

const scriptOnInput = (call: Call): Inner[] | null =>
  call.input?.isLiteral ? [{ call: { ...call, input: null }, script: call.input.text }] : null;

const openShell: Opener = (call) => {
  const read = readArguments(call.args, SHELL_OPTIONS, true);
  if (has(read, '-n', '--help', '--version')) return null;
  if (has(read, '--command')) return [{ call, script: lastValue(read, '--command') }];
  if (has(read, '-c')) return [{ call, script: read.operands[0] ?? '', scriptArgs: read.operands.slice(2) }];
  if (has(read, '-s') || (read.operands[0] ?? '-') === '-') return scriptOnInput(call);
  return [{ call: running(call, read.operands) }];
};

/** Its options may be in any case, and cut short. */
const openPowerShell: Opener = (call) => {
  const opened = (script: string, folder: string): Inner[] => [
    { call: { ...call, args: [], folder }, script, isPowerShell: true },
  ];
  let { folder } = call;
  const onInput = () => (call.input?.isLiteral ? opened(call.input.text, folder) : null);
  for (let at = 0; at < call.args.length; at++) {
    const name = /^(?:--?|\/)([a-z?]+)$/i.exec(call.args[at] ?? '')?.[1]?.toLowerCase();
    const rest = call.args.slice(name ? at + 1 : at);
    const is = (whole: string, ...short: string[]) =>
      name !== undefined && (whole.startsWith(name) || short.includes(name));
    const isCommand = is('command') || (!name && call.program !== 'pwsh');
    if (rest[0] === '-') return onInput();
    if (isCommand) return opened(rest.join(' '), folder);
    if (is('commandwithargs', 'cwa')) return opened(rest[0] ?? '', folder);
    if (is('encodedcommand', 'ec')) return opened(Buffer.from(rest[0] ?? '', 'base64').toString('utf16le'), folder);
    if (is('file') || !name)
      return [
        {
          call: running(
            { ...call, folder },
            rest.map((word, place) => (place ? word : word.replaceAll('\\', '/'))),
          ),
        },
      ];
    if (is('help', '?')) return null;
    if (name !== 'w' && is('workingdirectory', 'wd')) folder = within(folder, (rest[0] ?? '').replaceAll('\\', '/'));
    if (POWERSHELL_OPTIONS.test(name)) at++;
  }
  return onInput();
};

const openSsh: Opener = (call) => {
  const [host, ...rest] = readArguments(call.args, SSH_OPTIONS, true).operands;
  if (host === undefined) return null;
  const { operands } = readArguments(rest, SSH_OPTIONS, true);
  const remote = { ...call, args: [], env: {}, elsewhere: { name: host.toLowerCase(), mayShareFiles: false } };
  return operands.length > 0 ? [{ call: remote, script: operands.join(' ') }] : scriptOnInput(remote);
};

const openContainer: Opener = (call) => {
  const afterOptions = (args: string[]) => readArguments(args, CONTAINER_GLOBAL_OPTIONS, true).operands;
  const words = afterOptions(call.args);
  const [verb, ...rest] = /^(compose|container)$/.test(words[0] ?? '') ? afterOptions(words.slice(1)) : words;
  if (verb !== 'exec' && verb !== 'run') return null;
  const read = readArguments(rest, CONTAINER_OPTIONS, true);
  const [name, ...command] = read.operands;
  if (command.length === 0 || has(read, '--help')) return null;
  const outer = call.elsewhere;
  const elsewhere = {
    name: `${outer ? `${outer.name} ` : ''}container ${name}`,
    mayShareFiles: outer?.mayShareFiles ?? true,
  };
  const inside = withEnv({ ...call, env: {}, elsewhere }, valuesOf(read, '-e', '--env'));
  return [{ call: running(inside, [...valuesOf(read, '--entrypoint'), ...command]) }];
};

const openFind: Opener = (call) => {
  const own: string[] = [];
  const commands: string[][] = [];
  let current = own;
  for (const word of call.args) {
    if (current === own && /^-(exec|ok)(dir)?$/.test(word)) {
      current = [];
      commands.push(current);
    } else if (current !== own && (word === ';' || word === '+')) current = own;
    else current.push(word);
  }
  if (commands.length === 0) return null;
  return [{ call: { ...call, args: own } }, ...commands.map((words) => ({ call: running(call, words) }))];
};

const openPython: Opener = (call) => {
  const at = call.args.indexOf('-m');
  const before = readArguments(call.args.slice(0, Math.max(at, 0)), PYTHON_OPTIONS);
  if (at < 0 || before.operands.length > 0 || has(before, '-c')) return null;
  return [{ call: running(call, call.args.slice(at + 1)) }];
};

const openQuicksave: Opener = (call) => {
  const at = call.args.indexOf('--');
  if (at < 0 || !call.args.slice(0, at).includes('once')) return null;
  return [{ call: running({ ...call, recordsItself: true }, call.args.slice(at + 1)) }];
};

/** These take a script by an option, which may come after their operands. */
const openByOption: Opener = (call) => {
  const script = lastValue(readArguments(call.args, SCRIPT_OPTIONS), ...SCRIPT_OPTIONS);
  return script === undefined ? null : [{ call, script }];
};

const OPENERS = new Map<string, Opener>([
  ...['su', 'runuser', 'script', 'nix-shell'].map((name): [string, Opener] => [name, openByOption]),
  ...[...SHELLS].map((name): [string, Opener] => [name, openShell]),
  ...['pwsh', 'powershell', 'PowerShell'].map((name): [string, Opener] => [name, openPowerShell]),
  ['eval', (call) => [{ call, script: call.args.join(' ') }]],
  ['trap', (call) => [{ call, script: call.args[0] ?? '' }]],
  ['ssh', openSsh],
  ['docker', openContainer],
  ['docker-compose', openContainer],
  ['podman', openContainer],
  ['find', openFind],
  ['python', openPython],
  ['quicksave', openQuicksave],
]);

function unwrapKnown(call: Call, depth: number, otherwise: (call: Call) => Inner[]): Inner[] {
  requireWithin(depth, MAX_WRAPPERS);
  const wrapper = WRAPPERS.get(call.program);
  const opened = wrapper ? openListed(call, wrapper) : OPENERS.get(call.program)?.(call);
  return (
    opened?.flatMap((inner) => (inner.script === undefined ? unwrapKnown(inner.call, depth + 1, otherwise) : inner)) ??
    otherwise(call)
  );
}

function openUnknown(call: Call): Inner[] {
  for (const command of commandsAmong(call)) {
    const inner = unwrapKnown(command, 0, (one) => [{ call: one }]);
    if (inner.some((one) => one.script !== undefined || matters(one.call))) return inner;
  }
  return [{ call }];
}

export function unwrap(call: Call): Inner[] {
  return unwrapKnown(call, 0, openUnknown);
}
