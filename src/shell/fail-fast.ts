// `bash -e` carries on after a failure early in an `&&` chain, behind `!`, or that ends a loop, and is off
// altogether inside whatever stands left of `&&` or `||`. This closes those gaps.
import { type AndOr, forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';

/**
 * Repeats the last exit code as a plain command, so that bash decides what follows: nothing in a condition or after
 * `set +e`. Bash 3 does not stop for a bare subshell, and the braces let a `fi` or `done` follow without a semicolon.
 */
const CHECK = '; { eval "(exit $?)"; }';

/** Ends a chain after an operand, which puts that under `-e`, and starts the rest with its exit code. */
const SPLIT = '; (exit $?)';
const FAILING_JUMP = /^(exit|return) [1-9]\d*$/;

/** The `break`, `exit 1` or the like that a command ends in. */
function lastWords(node: Statement['command'] | undefined): string {
  if (node?.type === 'BraceGroup') return lastWords(node.body.commands.at(-1)?.command);
  return node?.type === 'Command' ? [node.name, ...node.args].map((word) => word?.text).join(' ') : '';
}

function suffixFor({ command, background }: Statement): string {
  if (background || command.type === 'Command' || command.type === 'Function') return '';
  if (command.type === 'Pipeline') return command.prefixes.some(({ type }) => type === 'Negation') ? CHECK : '';
  if (command.type !== 'AndOr' || command.operators.at(-1) !== '&&') return CHECK;
  // What comes before a jump is its condition: `grep -q TODO notes && exit 1`, or `curl localhost && break`.
  const jump = lastWords(command.commands.at(-1));
  if (FAILING_JUMP.test(jump)) return ' || true';
  return /^(break|continue|return)( |$)/.test(jump) ? '' : CHECK;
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

/** The script, with its lines where they were, such that `bash -e` stops at any command that fails. Throws on bad syntax. */
export function failingFast(source: string): string {
  const statements = statementsOf(source);
  const insertions = [
    ...statements.map((statement) => ({ end: statement.command.end, text: suffixFor(statement) })),
    ...shieldedIn(statements)
      .filter(({ statement, chain, at }) => isDecisive(statement, chain, at))
      .map(({ end }) => ({ end, text: SPLIT })),
  ].sort((one, other) => one.end - other.end);
  const pieces = insertions.map(({ end, text }, at) => source.slice(insertions[at - 1]?.end ?? 0, end) + text);
  return pieces.join('') + source.slice(insertions.at(-1)?.end ?? 0);
}

/** The lines where a loop, group or function ends whose inner failures go unseen, though its own is handled. Throws on bad syntax. */
export function linesThatHideFailures(source: string): number[] {
  const hiding = shieldedIn(statementsOf(source)).filter(
    ({ statement, chain, at }) =>
      chain.operators.includes('||', at) &&
      !isDecisive(statement, chain, at) &&
      !/^(true|:)$/.test(lastWords(chain.commands.at(-1))),
  );
  return [...new Set(hiding.map(({ end }) => lineAt(source, end)))];
}
