// A shell script in Claude Code's place, for tests of the supervisor that need many turns and nothing of an agent.
import { RUN, scored } from './runs.mjs';

/**
 * `doer` and `evaluator` are shell commands, which are given `$prompt`, `$item` and `$session` and print a reply of one line.
 * One that starts with `Error: ` is the program's own. Its arguments are in `~/arguments`.
 * Each turn's item, or `review`, is added to `~/turns`.
 */
export function standIn(machine, { doer = 'echo Done.', score = 1, evaluator = '' } = {}) {
  const text = `#!/bin/sh
prompt=$(cat)
echo "$@" > ~/arguments
item=$(echo "$prompt" | sed -n '3s/^F00\\([0-9]\\): .*/\\1/p')
session=$(printf '44444444-4444-4444-8444-%012d' $$)
echo '{"type":"system","subtype":"init","session_id":"'$session'"}'
case "$prompt" in
  'You are the evaluator'*) echo review >> ~/turns; reply=$(${evaluator}\necho '${scored(score).split('\n')[2]}');;
  *) echo "\${item:-prompt}" >> ~/turns; reply=$(${doer}\n);;
esac
[ "\${reply#Error: }" = "$reply" ] && failed=false || failed=true
printf '{"type":"result","is_error":'$failed',"total_cost_usd":0.25,"result":"%s"}\\n' "$(echo "$reply" | sed 's/"/\\\\"/g')"
`;
  machine.bin.write({ claude: { text, mode: 0o755 } });
}

export const turnsOn = (machine) => machine.home.read('turns')?.trim().split('\n') ?? [];

/** One sitting, to its end. */
export function sitting(project, ...flags) {
  const { code, stdout, stderr } = project.cli(['run', 'start', RUN, ...flags, '--json']);
  return { code, told: stderr, ...JSON.parse(stdout || '{}') };
}
