import { PID_VARIABLE } from '../../agents/hook-input.js';
import { PROBE_VARIABLE } from '../../model/hook.js';
import { SANDBOX_VARIABLE } from '../../model/limits.js';

/** What an agent, or Quicksave inside one, tells the commands that it starts. */
const OF_A_SESSION = [
  /^(CLAUDECODE|CLAUDE_(PID|PROJECT_DIR|ENV_FILE|PLUGIN_(ROOT|DATA)))$/,
  /^CLAUDE_CODE_(SESSION_ID|ENTRYPOINT|CHILD_SESSION|SSE_PORT|EXECPATH|MESSAGING_\w+)$/,
  /^CODEX_(SESSION_ID|THREAD_ID|TOOL_CALL_ID|CI|SANDBOX\w*)$/,
  /^(GEMINI_(CLI|SESSION_ID|PROJECT_DIR|CWD)|PI_SESSION_(ID|FILE)|OPENCODE(_PID)?)$/,
  /^QUICKSAVE_(LAUNCH_FOLDER|OPENCODE_SESSION|PLUGIN)$/,
  new RegExp(`^(${[PID_VARIABLE, PROBE_VARIABLE, SANDBOX_VARIABLE].join('|')})$`),
];

/** The user's environment, as it would be had no agent started this process. */
export function ownEnvironment(): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !OF_A_SESSION.some((names) => names.test(name))),
  );
}
