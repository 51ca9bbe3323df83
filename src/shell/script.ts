// Flattens a script's syntax tree into the commands that it runs, in order.
import { type Assignment, type Command, type If, type Pipeline, parse, type Statement, type SyntaxNode } from 'unbash';
import { type Call, type Input, inheritedSize, running } from './call.js';
import { chain, inSequence, isGate, type Link, mark, type Step, stepOf } from './flow.js';
import { MAX_SHELL_DEPTH, MAX_SYNTAX_DEPTH, newBudget, requireParsable, requireWithin } from './limits.js';
import { powerShellSteps } from './powershell.js';
import { callIn, newScope, remember, type Scope, subscope } from './scope.js';
import { type Expander, expandToFields, expandWord, outputOf, readRedirections, visitSubstitutions } from './words.js';
import { unwrap } from './wrappers.js';

/** Throws if the script is past the limits. */
export const stepsOf = (source: string, isPowerShell = false): Step[] =>
  walkSource(source, newScope(newBudget()), 0, isPowerShell);

function walkSource(source: string, scope: Scope, depth: number, isPowerShell = false): Step[] {
  requireParsable(source);
  requireWithin(scope.shellDepth, MAX_SHELL_DEPTH);
  if (isPowerShell) {
    const own = { ...scope, source, functions: new Map() };
    return powerShellSteps(own, (call) => walkCall(call, own, depth + 1));
  }
  scope.spend('characters', source.length);
  return walk(parse(source), { ...scope, source }, depth);
}

function walk(node: SyntaxNode, scope: Scope, depth: number): Step[] {
  requireWithin(depth, MAX_SYNTAX_DEPTH);
  const inner = (child: SyntaxNode, inScope = scope) => walk(child, inScope, depth + 1);
  const { expander, substituted } = newExpander(scope, depth);
  switch (node.type) {
    case 'Script':
    case 'CompoundList':
      return chain(node.commands.map((statement) => linkOf(statement, scope, depth + 1)));
    case 'AndOr':
      return chain(node.commands.map((one, at) => ({ steps: inner(one), joint: node.operators[at - 1] ?? ';' })));
    case 'Pipeline':
      return walkPipeline(node, scope, depth + 1);
    case 'Command':
      return walkCommand(node, scope, depth + 1);
    case 'Subshell':
      return inner(node.body, subscope(scope));
    case 'BraceGroup':
    case 'Coproc':
      return inner(node.body);
    case 'Redirected': {
      const { input = scope.input, ...targets } = readRedirections(node.redirects, expander);
      const steps = inner(node.command, subscope(scope, { input }));
      return inSequence(...substituted, [openingOf({ ...callIn(scope, ':'), ...targets }, steps, scope)], steps);
    }
    case 'If':
      return walkIf(node, scope, depth + 1);
    case 'While':
      return repeated([...inner(node.clause), ...mark(inner(node.body), 'mayBeSkipped')]);
    case 'For':
    case 'Select': {
      // The variable stands for all its values, so that loops over different lists read differently.
      const values = (node.wordlist ?? []).map((word) => expandWord(word, expander));
      scope.variables.set(node.name.value, values.length === 1 ? values.join() : `{${values.join()}}`);
      return inSequence(...substituted, repeated(inner(node.body)));
    }
    case 'ArithmeticFor':
      return repeated(inner(node.body));
    case 'Case': {
      visitSubstitutions(node.word, expander);
      const branches = node.items.flatMap(({ body }) => inner(body));
      return inSequence(...substituted, mark(branches, 'mayBeSkipped'));
    }
    case 'Function':
      scope.functions.set(node.name.value, { body: node.body, source: scope.source });
      return [];
    default:
      visitSubstitutions(node, expander);
      return inSequence(...substituted, [stepOf(callIn(scope, '['))]);
  }
}

/** A loop that fails may have done its work in earlier rounds. */
const repeated = (steps: Step[]) => mark(steps, 'sharesFailure');

function linkOf({ command, background }: Statement, scope: Scope, depth: number): Link {
  const joint = scope.stopsOnError ? '&&' : ';';
  // `set -e` does not stop for a chain that breaks off early.
  if (!background) return { steps: walk(command, scope, depth), joint, hidesBreak: command.type === 'AndOr' };
  const steps = walk(command, subscope(scope), depth);
  for (const flag of ['isFollowed', 'isMasked', 'isDetached'] as const) mark(steps, flag);
  return { steps, joint };
}

/** The step that opens the files to which a group of commands is redirected. */
function openingOf(call: Call, group: Step[], { spend }: Scope): Step {
  if (call.outputs.length === 0) return stepOf(call);
  const printed = outputOfAll(group);
  spend('characters', printed.text.length + printed.files.length);
  return stepOf({ ...call, printed });
}

function walkIf(node: If, scope: Scope, depth: number): Step[] {
  const clause = mark(walk(node.clause, scope, depth), 'isMasked');
  const rest = [node.then, ...node.elif.flatMap((one) => [one.clause, one.then]), ...(node.else ? [node.else] : [])];
  const branches = rest.flatMap((branch) => mark(walk(branch, scope, depth), 'mayBeSkipped'));
  return [...mark(clause, 'sharesFailure', isGate(branches)), ...mark(branches, 'isGated', isGate(clause))];
}

function walkPipeline({ commands, prefixes }: Pipeline, scope: Scope, depth: number): Step[] {
  let input = scope.input;
  const links = commands.map((command): Link => {
    const steps = walk(command, commands.length > 1 ? subscope(scope, { input }) : scope, depth);
    input = command.type === 'Command' ? outputOfAll(steps.slice(-1)) : outputOfAll(steps);
    scope.spend('characters', input.files.length);
    return { steps, joint: scope.pipefail ? 'pipefail' : ';' };
  });
  const isNegated = prefixes.some(({ type }) => type === 'Negation');
  return mark(mark(chain(links), 'isMasked', isNegated), 'sharesFailure', isNegated);
}

function outputOfAll(steps: Step[]): Input {
  const outputs = steps.map(({ call }) => outputOf(call));
  return {
    text: outputs.map(({ text }) => text).join('\n'),
    isLiteral: outputs.every(({ isLiteral }) => isLiteral),
    files: outputs.flatMap(({ files }) => files),
  };
}

function newExpander(scope: Scope, depth: number) {
  const substituted: Step[][] = [];
  const quotedFiles: string[] = [];
  const expander: Expander = {
    variable(name) {
      const value = scope.variables.get(name);
      scope.spend('characters', value?.length ?? 0);
      return value;
    },
    substitute(script) {
      const steps = walk(script, subscope(scope, { source: script.source ?? scope.source }), depth + 1);
      substituted.push(steps);
      const { text, isLiteral, files } = outputOfAll(steps);
      quotedFiles.push(...files);
      return isLiteral ? text.trimEnd() : undefined;
    },
  };
  return { expander, substituted, quotedFiles };
}

function walkCommand(node: Command, scope: Scope, depth: number): Step[] {
  scope.spend('commands', 1);
  const { expander, substituted, quotedFiles } = newExpander(scope, depth);
  const assigned = ({ name, value, append }: Assignment): [string, string] => {
    const words = (value.type === 'Word' ? [value] : value.elements).map((word) => expandWord(word, expander));
    return [name, (append ? (expander.variable(name) ?? `$${name}`) : '') + words.join(' ')];
  };
  const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) =>
    word.type === 'Word' ? expandToFields(word, expander) : assigned(word).join('='),
  );
  const assignments = node.prefix.filter((one) => one.type === 'Assignment').map(assigned);
  const { input = scope.input, ...targets } = readRedirections(node.redirects, expander);
  const env = assignments.length > 0 ? { ...scope.env, ...Object.fromEntries(assignments) } : scope.env;
  const text = scope.source.slice(node.pos, node.end);
  const call = running({ ...callIn(scope, ''), text, env, input, ...targets, quotedFiles }, node.name ? words : [':']);
  if (node.name) return inSequence(...substituted, walkCall(call, scope, depth));
  for (const [name, value] of assignments) scope.variables.set(name, value);
  // With no program to run, the exit code is that of the last substitution.
  return inSequence([stepOf(call)], ...substituted);
}

const positional = (args: string[]): [string, string][] => [
  ...args.map((value, at): [string, string] => [`${at + 1}`, value]),
  ['@', args.join(' ')],
];

function walkCall(outer: Call, scope: Scope, depth: number): Step[] {
  const defined = scope.functions.get(outer.path);
  if (defined) {
    const inFunction = subscope(scope, { source: defined.source, input: outer.input, env: outer.env });
    inFunction.functions.delete(outer.path);
    for (const [name, value] of positional(outer.args)) inFunction.variables.set(name, value);
    scope.spend('characters', defined.body.end - defined.body.pos);
    return walk(defined.body, inFunction, depth);
  }
  const parts = unwrap(outer).map(({ call, script, scriptArgs, isPowerShell }) => {
    if (script === undefined) {
      scope.spend('characters', inheritedSize(call));
      remember(call, scope);
      return [stepOf(call)];
    }
    const { env, folder, input, elsewhere, recordsItself } = call;
    const shell = subscope(scope, { env, folder, input, elsewhere, recordsItself, shellDepth: scope.shellDepth + 1 });
    if (call.program !== 'eval') {
      shell.variables = new Map([...Object.entries(env), ...(scriptArgs?.length ? positional(scriptArgs) : [])]);
      shell.stopsOnError = shell.pipefail = false;
      remember({ ...call, program: 'set' }, shell);
    }
    scope.spend('characters', shell.variables.size);
    const steps = walkSource(script, shell, depth, isPowerShell);
    return [openingOf({ ...call, program: ':', args: [] }, steps, scope), ...steps];
  });
  return inSequence(...parts);
}
