// `bash -e` carries on after a failure early in an `&&` chain, behind `!`, or that ends a loop, and is off
// altogether inside whatever stands left of `&&` or `||`. This closes those gaps.
import { type AndOr, forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';
import { shellCommand } from '../model/text.js';
import { strictNegation } from './negation.js';

/**
 * Repeats the last exit code as a plain command, so that bash decides what follows: nothing in a condition or after
 * `set +e`. Bash 3 does not stop for a bare subshell, and the braces let a `fi` or `done` follow without a semicolon.
 */
const CHECK = '; { eval "(exit $?)"; }';

/** Ends a chain after an operand, which puts that under `-e`, and starts the rest with its exit code. */
const SPLIT = '; (exit $?)';
const FAILING_JUMP = /^(exit|return) [1-9]\d*$/;
const IGNORES = /^(true|:)$/;
const LOOPS = /^(For|ArithmeticFor|While|Select)$/;

/** The `break`, `exit 1` or the like that a command ends in. */
function lastWords(node: Statement['command'] | undefined): string {
  if (node?.type === 'BraceGroup') return lastWords(node.body.commands.at(-1)?.command);
  return node?.type === 'Command' ? [node.name, ...node.args].map((word) => word?.text).join(' ') : '';
}

const jumps = (words: string): boolean => FAILING_JUMP.test(words) || /^(break|continue|return)( |$)/.test(words);

function suffixFor({ command, background }: Statement): string {
  if (background || command.type === 'Command' || command.type === 'Function') return '';
  if (command.type === 'Pipeline') return command.prefixes.some(({ type }) => type === 'Negation') ? CHECK : '';
  if (command.type !== 'AndOr' || command.operators.at(-1) !== '&&') return CHECK;
  // What comes before a jump is its condition: `grep -q TODO notes && exit 1`, or `curl localhost && break`.
  const jump = lastWords(command.commands.at(-1));
  if (FAILING_JUMP.test(jump)) return ' || true';
  return jumps(jump) ? '' : CHECK;
}

/** In the order of their ends. A substitution is left alone, since `-e` does not reach into it. */
function statementsIn(node: SyntaxNode, found: Statement[] = []): Statement[] {
  forEachChild(node, (child) => {
    if (child.type !== 'Script') statementsIn(child, found);
  });
  if (node.type === 'Statement') found.push(node);
  return found;
}

/** Whether it is, or pipes, a loop, a group or a call of one of the script's functions. */
function hasSteps(node: SyntaxNode, functions: ReadonlySet<string>): boolean {
  if (node.type === 'Pipeline') return node.commands.some((command) => hasSteps(command, functions));
  return node.type === 'Command' ? functions.has(node.name?.text ?? '') : statementsIn(node).length > 0;
}

/** Whether the chain can only fail once this operand has, with nothing else to run first. */
function isDecisive(statement: Statement, { commands, operators }: AndOr, at: number): boolean {
  const [rest, last] = [operators.slice(at), commands.at(-1)];
  if (statement.background || rest.slice(0, -1).includes('||')) return false;
  if (rest.at(-1) === '&&') return suffixFor(statement) === CHECK;
  return last?.type === 'Command' && FAILING_JUMP.test(lastWords(last));
}

/** The operands that hold several commands, and that bash would run without `-e`. */
function shieldedIn(
  statements: readonly Statement[],
): { statement: Statement; chain: AndOr; at: number; end: number }[] {
  const functions = new Set(
    statements.flatMap(({ command }) => (command.type === 'Function' ? command.name.text : [])),
  );
  return statements.flatMap((statement) => {
    const chain = statement.command;
    if (chain.type !== 'AndOr') return [];
    return chain.commands
      .slice(0, -1)
      .flatMap((operand, at) => (hasSteps(operand, functions) ? { statement, chain, at, end: operand.end } : []));
  });
}

const lineAt = (source: string, position: number): number => source.slice(0, position).split('\n').length;

function statementsOf(source: string): Statement[] {
  const script = parse(source);
  const [error] = script.errors ?? [];
  if (error) throw new SyntaxError(`${error.message}, on line ${lineAt(source, error.pos)}`);
  return statementsIn(script);
}

/** Text that takes the place of what is from `pos` to `end`. */
interface Edit {
  pos: number;
  end: number;
  text: string;
}

const insertion = (end: number, text: string): Edit => ({ pos: end, end, text });

/** Those of each `!` that asserts something. In a condition, as in `while ! curl`, any failure is a fair "no". */
function negationEdits(node: SyntaxNode, source: string): Edit[] {
  const edits: Edit[] = [];
  const isJump = node.type === 'AndOr' && node.operators.at(-1) === '&&' && jumps(lastWords(node.commands.at(-1)));
  forEachChild(node, (child) => {
    const isCondition = ('clause' in node && child === node.clause) || (isJump && child !== node.commands.at(-1));
    if (!isCondition && child.type !== 'Script') edits.push(...negationEdits(child, source));
  });
  if (node.type !== 'Pipeline' || node.commands.length === 0) return edits;
  const negations = node.prefixes.filter(({ type }) => type === 'Negation');
  const last = negations.at(-1);
  if (!last || negations.length % 2 === 0) return edits;
  const [before, after] = strictNegation(node, source);
  return [...edits, { pos: last.pos, end: last.end, text: before }, insertion(node.end, after)];
}

/** The script, with its lines where they were, such that `bash -e` stops at any command that fails. Throws on bad syntax. */
export function failingFast(source: string): string {
  const statements = statementsOf(source);
  const edits = [
    ...parse(source).commands.flatMap((statement) => negationEdits(statement, source)),
    ...statements.map((statement) => insertion(statement.command.end, suffixFor(statement))),
    ...shieldedIn(statements)
      .filter(({ statement, chain, at }) => isDecisive(statement, chain, at))
      .map(({ end }) => insertion(end, SPLIT)),
  ].sort((one, other) => one.end - other.end);
  const pieces = edits.map(({ pos, text }, at) => source.slice(edits[at - 1]?.end ?? 0, pos) + text);
  return pieces.join('') + source.slice(edits.at(-1)?.end ?? 0);
}

/** Whether a command in it can fail and be followed by another. `functions` has those not yet looked into. */
function runsOn(node: SyntaxNode, functions: Map<string, SyntaxNode>): boolean {
  if (node.type === 'Command') {
    const name = node.name?.text ?? '';
    const body = functions.get(name);
    return body !== undefined && functions.delete(name) && runsOn(body, functions);
  }
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => void children.push(child));
  // Each but the last must lead out of the list when it fails, or be unable to.
  const steps = children.filter((child) => child.type === 'Statement').slice(0, -1);
  return LOOPS.test(node.type) || steps.some(mayFailUnseen) || children.some((child) => runsOn(child, functions));
}

function mayFailUnseen({ command }: Statement): boolean {
  const isHandled = command.type === 'AndOr' && command.operators.at(-1) === '||';
  const words = lastWords(isHandled ? command.commands.at(-1) : command);
  if (command.type === 'Command' && command.redirects.some(({ operator }) => !operator.includes('&'))) return true;
  return !(isHandled ? FAILING_JUMP.test(words) || IGNORES.test(words) : /^(echo|printf|local) /.test(words));
}

/** What bash runs with `-e` off, since it is a condition, less what `failingFast` mends and what is said not to matter. */
function conditionsIn(statements: readonly Statement[]): SyntaxNode[] {
  const found: SyntaxNode[] = shieldedIn(statements)
    .filter(
      ({ statement, chain, at }) =>
        !isDecisive(statement, chain, at) && !IGNORES.test(lastWords(chain.commands.at(-1))),
    )
    .flatMap(({ chain, at }) => chain.commands[at] ?? []);
  const visit = (node: SyntaxNode): void => {
    if ('clause' in node) found.push(node.clause);
    if (node.type === 'Pipeline' && node.prefixes.some(({ type }) => type === 'Negation')) found.push(node);
    forEachChild(node, (child) => void (child.type === 'Statement' || visit(child)));
  };
  for (const statement of statements) visit(statement);
  return found;
}

/** The lines where a condition ends whose inner failures go unseen. Throws on bad syntax. */
export function linesThatHideFailures(source: string): number[] {
  const statements = statementsOf(source);
  const functions = statements.flatMap(({ command }) =>
    command.type === 'Function' ? [[command.name.text, command] as const] : [],
  );
  const hiding = conditionsIn(statements).filter((node) => runsOn(node, new Map(functions)));
  return [...new Set(hiding.map(({ end }) => lineAt(source, end)))].sort((a, b) => a - b);
}

/** To go before a script, on its first line. The file is left with the line that it had come to when it failed. */
export function notingLine(file: string): string {
  const note = `echo $LINENO >|${shellCommand(file)}`;
  return `${shellCommand('trap', note, 'DEBUG')}; ${shellCommand('trap', `[[ $- != *e* ]] || { trap - DEBUG; ${note}; }`, 'ERR')}; `;
}

/** The outermost command that has this line, or else all of them. */
export function commandOnLine(source: string, line: number): string {
  const found = statementsOf(source).filter(
    ({ pos, end }) => lineAt(source, pos) <= line && line <= lineAt(source, end),
  );
  const [start, end] = [Math.min(...found.map(({ pos }) => pos)), Math.max(...found.map((one) => one.end))];
  return (found.length > 0 ? source.slice(start, end) : source).trim();
}
