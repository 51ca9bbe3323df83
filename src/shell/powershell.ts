// Flattens a PowerShell script into the commands that it runs. The programs among them are read as in any shell.
import { type Call, type Input, running, wordSet } from './call.js';
import { asPath, bind, cmdletMeaning, filesReadBy } from './cmdlets.js';
import { methodEffect } from './dotnet.js';
import { chain, type Link, mark, type Step, stepOf } from './flow.js';
import { type Command, commandsOf, type Word } from './powershell-syntax.js';
import { callIn, remember, type Scope } from './scope.js';
import { outputOf } from './words.js';

const KEYWORDS =
  wordSet(`if elseif else switch for foreach while do until try catch finally trap function filter param begin process
  end throw break continue % ? select where sort`);
const STARTS_PROCESS = /^(start-process|saps)$/i;
/** The call may succeed though such a command fails, or has yet to finish. */
const HIDES_OUTCOME = /Async\(|\s-AsJob\b|\s-(ErrorAction|ea)[\s:]+(SilentlyContinue|Ignore|0)\b/i;
const REDIRECTION = /^([\d*]?)(>>?)(.*)$/;

type Values = (name: string) => string;
type Equivalent = [names: RegExp, parameters: string, call: (value: Values, piped: string) => Partial<Call>];

const writing = (appends: boolean) => (value: Values, piped: string) => ({
  program: 'echo',
  args: [value('value') || piped],
  outputs: [{ path: asPath(value('path') || value('filepath')), appends }],
});

/** The cmdlets that bear on a later command, as the programs that do the same. */
const EQUIVALENTS: Equivalent[] = [
  [/^(set-location|sl|cd|chdir)$/i, 'path literalpath', (value) => ({ program: 'cd', args: [pathIn(value)] })],
  [/^(push-location|pushd)$/i, 'path literalpath', (value) => ({ program: 'pushd', args: [pathIn(value)] })],
  [/^pop-location$/i, 'path', () => ({ program: 'popd', args: [] })],
  [/^(get-content|gc)$/i, 'path literalpath', (value) => ({ program: 'cat', args: [pathIn(value)] })],
  [/^(write-output|echo)$/i, 'inputobject', (value) => ({ program: 'echo', args: [value('inputobject')] })],
  [/^(set-content|out-file)$/i, 'path value filepath', writing(false)],
  [/^add-content$/i, 'path value', writing(true)],
];

const pathIn = (value: Values): string => asPath(value('path') || value('literalpath') || '~');

/** The name of what it runs, without its module, and its arguments. An expression has no name. */
function invoked({ words }: Command): [name: string, args: Word[]] {
  const isCalled = words.length > 1 && /^(&|\.|return)$/i.test(words[0]?.value ?? '');
  const [first, ...args] = words.slice(isCalled ? 1 : 0);
  const name = first && (first.isBare || isCalled) ? first.value.replace(/^\[void\]|^\w[\w.]*\\(?=\w+-\w+$)/i, '') : '';
  return [/^[$[(@\d-]/.test(name) && !/[\\/][\w.-]+$/.test(name) ? '' : name, args];
}

function withoutRedirections(words: readonly Word[]): [args: Word[], outputs: Call['outputs']] {
  const [args, outputs, rest] = [[] as Word[], [] as Call['outputs'], words.toReversed()];
  for (let word = rest.pop(); word; word = rest.pop()) {
    const [, stream, operator, attached] = (word.isBare && REDIRECTION.exec(word.value)) || [];
    const path = operator && (attached || rest.pop()?.value);
    if (!operator && word.value !== '--%') args.push(word);
    if (path && /^[1*]?$/.test(stream ?? '') && !/^(&|\$null)/i.test(path))
      outputs.push({ path: asPath(path), appends: operator === '>>' });
  }
  return [args, outputs];
}

const asArgument = ({ value, isBlock }: Word): string =>
  isBlock ? '{}' : /^@?\.{1,2}\\/.test(value) ? value.replaceAll('\\', '/') : value;

/** The command line that a cmdlet hands on to a program, or to PowerShell itself. */
function startedBy(name: string, args: Word[], piped: string): string[] | null {
  if (/^(invoke-expression|iex)$/i.test(name))
    return ['pwsh', '-Command', bind(args, { parameters: 'command', positions: 1 })?.get('command')?.value ?? piped];
  const given = STARTS_PROCESS.test(name) && bind(args, { parameters: 'filepath argumentlist args', positions: 2 });
  if (!given) return null;
  const list = (given.get('argumentlist') ?? given.get('args'))?.value.replace(/^\((.*)\)$/s, '$1') ?? '';
  const words = list.match(/"[^"]*"|[^\s,]+/g)?.map((word) => word.replace(/^"|"$/g, '')) ?? [];
  return [given.get('filepath')?.value ?? '', ...words];
}

function callOf(command: Command, input: Input | null, scope: Scope): Call {
  const { text, piped, method } = command;
  const [name, words] = invoked(command);
  const [args, outputs] = withoutRedirections(words);
  const base = { ...callIn(scope, name), text, input, outputs, args: args.map(asArgument) };
  if (method) {
    const effect = methodEffect(method, scope.source);
    if (effect) scope.spend('characters', scope.source.length);
    return { ...base, program: ':', meaning: { effect } };
  }
  if (!name) return { ...base, program: 'echo', args: command.words.map(({ value }) => value), meaning: {} };
  const [, parameters, equivalent] = EQUIVALENTS.find(([names]) => names.test(name)) ?? [];
  const given = parameters && bind(args, { parameters, positions: 2 });
  if (given) return { ...base, ...equivalent?.((one) => given.get(one)?.value ?? '', piped), meaning: {} };
  const started = startedBy(name, args, piped);
  const meaning = started ? null : KEYWORDS.has(name.toLowerCase()) ? {} : cmdletMeaning(name, args, piped);
  if (meaning) return { ...base, meaning };
  const [path = '', ...rest] = started ?? [name, ...base.args];
  const program = /[\\/]/.test(path) ? path.replaceAll('\\', '/') : path.toLowerCase();
  return running({ ...base, quotedFiles: filesReadBy(rest.join(' ')) }, [program, ...rest]);
}

/** `walkProgram` gives the steps of a program, which may be a wrapper or another shell. */
export function powerShellSteps(scope: Scope, walkProgram: (call: Call) => Step[]): Step[] {
  let before: Call | undefined;
  const read = commandsOf(scope.source, scope.spend).map((command) => {
    const call = callOf(command, command.joint === '|' && before ? outputOf(before) : null, scope);
    scope.spend('characters', call.input?.text.length ?? 0);
    if (call.meaning) remember(call, scope);
    before = call;
    const steps = call.meaning ? [stepOf(call)] : walkProgram(call);
    // It does not pass on the program's exit code.
    mark(steps, 'mayBeSkipped', STARTS_PROCESS.test(invoked(command)[0]));
    return { command, call, steps };
  });
  const all = chain(
    read.map(
      ({ command: { joint }, steps }): Link => ({ steps, joint: joint === '&&' || joint === '||' ? joint : ';' }),
    ),
  );
  const runsProgram = read.some(({ call }) => !call.meaning);
  const lastOwn = read.findLastIndex(({ call }) => call.meaning);
  for (const [at, { command, call, steps }] of read.entries()) {
    // A script goes on after a cmdlet's error, a timeout ends it with the same code as a refusal, and the exit code of a
    // program would stand for the whole script's.
    if (call.meaning && command.isLast && !runsProgram && !HIDES_OUTCOME.test(command.text))
      for (const step of steps) Object.assign(step, { isMasked: false, mayBeSkipped: command.joint === '||' });
    else mark(steps, 'mayBeSkipped', command.isInBlock || call.meaning !== undefined);
    mark(steps, 'sharesFailure', command.isInBlock || at <= lastOwn);
  }
  return all;
}
