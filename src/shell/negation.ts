// `!` turns any failure into a success, so `! grep X missing-file` passes with nothing judged. Here only a plain "no" does.
import type { Pipeline, SyntaxNode } from 'unbash';
import { shellCommand } from '../model/text.js';
import { byName, type Call, wordSet } from './call.js';
import { stepsOf } from './script.js';

/** At the end of a pipeline, these only show or keep the answer of what comes before. */
const PASSES_ON = wordSet('tee cat head tail sort uniq wc cut tr sed nl column');
/** The statuses with which a search or a comparison gives its answer, which is no error early in a pipeline either. */
const SEARCHES = byName({ 'grep egrep fgrep zgrep rg ag ack pgrep diff cmp': '1', ls: '[12]' });
const ADVICE =
  'Mend what made it fail or, if that status is the one expected, write: status=0; COMMAND || status=$?; test $status = N';

interface Stage extends Pick<Call, 'program' | 'args'> {
  /** `xargs` exits alike whether what it ran said no, failed, or said no only to some of its input. */
  isRepeated: boolean;
}

function stageOf(node: SyntaxNode, source: string): Stage {
  if (node.type !== 'Command') return { program: '', args: [], isRepeated: false };
  const words = [node.name, ...node.args].map((word) => (word ? source.slice(word.pos, word.end) : ''));
  const { program = '', args = [] } = stepsOf(words.join(' ')).at(-1)?.call ?? {};
  return {
    program: program === 'git' && args.includes('grep') ? 'grep' : program,
    args,
    isRepeated: words[0] === 'xargs',
  };
}

/** As a pattern for `case`. With `-f`, curl is asked whether the server refuses, and without, whether one is there. */
function plainNo({ program, args }: Stage): string {
  if (program === 'curl') return args.some((word) => /^(-[a-zA-Z]*f|--fail(-with-body)?$)/.test(word)) ? '22' : '7';
  return program === 'wget' ? '8' : (SEARCHES.get(program) ?? '1');
}

/** A file that cannot be opened gives status 1 too. A name with a substitution is not run a second time. */
function inputChecks({ commands }: Pipeline): string[] {
  return commands
    .flatMap((command) => ('redirects' in command ? command.redirects : []))
    .flatMap((one) => (one.type === 'Redirect' && one.operator === '<' ? (one.target?.text ?? []) : []))
    .filter((name) => !/[(`\n]/.test(name))
    .map((name) => `{ test -r ${name} || qs_status=unreadable-input; }; `);
}

/** What takes the place of the pipeline's `!`, and what follows the pipeline. It needs no function, so it can be exported. */
export function strictNegation(pipeline: Pipeline, source: string): [before: string, after: string] {
  const stages = pipeline.commands.map((command) => stageOf(command, source));
  const asked = Math.max(
    stages.findLastIndex(({ program }) => !PASSES_ON.has(program)),
    0,
  );
  const yes = stages.map((_, at) => (at === asked ? '0' : '*')).join();
  const no = stages.map((stage, at) => {
    if (at === asked) return plainNo(stage);
    return SEARCHES.has(stage.program) ? `[0${plainNo(stage).replace(/\D/g, '')}]` : '0';
  });
  const note = `qs_status=${stages.length > 1 ? stages.map((_, at) => `\${PIPESTATUS[${at}]}`).join() : '$?'}`;
  const advice = stages[asked]?.isRepeated
    ? 'xargs does not pass on which it was. Search with grep -r or git grep, or test its output with: test -z "$(COMMAND)"'
    : ADVICE;
  const message = `The command behind ! ended with status %s, which is not a plain "no", so nothing was judged.\\n${advice}\\n`;
  const complain = `${shellCommand('printf', message)} "$qs_status" >&2`;
  const judge = `case $qs_status in (${no.join()}) ;; (${yes}) false ;; (*) ${complain}; false ;; esac`;
  return ['{', ` && ${note} || ${note}; ${inputChecks(pipeline).join('')}${judge}; }`];
}
