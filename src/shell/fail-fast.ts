// `bash -e` carries on after a failure early in an `&&` chain, behind `!`, or that ends a loop. This closes those gaps.
import { forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';

/**
 * Repeats the last exit code as a plain command, so that bash decides what follows: nothing in a condition or after
 * `set +e`. Bash 3 does not stop for a bare subshell, and the braces let a `fi` or `done` follow without a semicolon.
 */
const CHECK = '; { eval "(exit $?)"; }';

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
  if (/^(exit|return) [1-9]\d*$/.test(jump)) return ' || true';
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

/** The script, with its lines where they were, such that `bash -e` stops at any command that fails. Throws on bad syntax. */
export function failingFast(source: string): string {
  const script = parse(source);
  const [error] = script.errors ?? [];
  if (error) throw new SyntaxError(`${error.message}, on line ${source.slice(0, error.pos).split('\n').length}`);
  const statements = statementsIn(script);
  const pieces = statements.map(
    (statement, at) => source.slice(statements[at - 1]?.command.end ?? 0, statement.command.end) + suffixFor(statement),
  );
  return pieces.join('') + source.slice(statements.at(-1)?.command.end ?? 0);
}
