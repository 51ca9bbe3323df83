// Fires the hooks that `init` has wired, the way that Claude Code does, for tests that do not need the real program.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { CLI } from './machine.mjs';
import { Transcript } from './transcript.mjs';
import { canRunWarm, runWarm } from './warm.mjs';

let areHooksWarm = false;

/** Runs this file's hooks in its warm process, for tests of what hooks do and not of how they are started. */
export function useWarmHooks() {
  areHooksWarm = true;
}

export function hookCommand(project, event) {
  const groups = JSON.parse(project.read('.claude/settings.local.json')).hooks[event];
  return groups.flatMap(({ hooks }) => hooks).find(({ command }) => command.includes('quicksave')).command;
}

function runHook(project, command, { input, env }) {
  const [args, all] = [/hook [\w-]+ \w+/.exec(command)?.[0].split(' '), { ...project.machine.env, ...env }];
  return areHooksWarm && canRunWarm(args, all)
    ? runWarm(CLI, args, { cwd: project.path, env: all, stdin: input })
    : project.run('sh', ['-c', command], { input, env });
}

/** A session, with an idle process standing in for its agent. `wired` is the checkout whose settings it reads. */
export class HookedSession {
  constructor(project, { wired = project, id, env = {} } = {}) {
    Object.assign(this, { project, wired, env, transcript: new Transcript(project, { id }) });
    this.id = this.transcript.id;
    this.agent = spawn('sleep', ['600'], { stdio: 'ignore' });
    onTestFinished(() => this.crash());
  }

  async crash() {
    if (this.agent.exitCode !== null || this.agent.signalCode !== null) return;
    await new Promise((ended) => this.agent.on('exit', ended).kill('SIGKILL'));
  }

  /** Gives the exit code, and what the hook said to the model and to the user. */
  fire(event, fields = {}, { input, env } = {}) {
    const { project, id, transcript } = this;
    const common = { session_id: id, transcript_path: transcript.path, cwd: project.path, hook_event_name: event };
    const { code, stdout, stderr } = runHook(project, hookCommand(this.wired, event), {
      input: input ?? JSON.stringify({ ...common, ...fields }),
      env: { CLAUDE_PROJECT_DIR: project.path, CLAUDE_PID: String(this.agent.pid), ...this.env, ...env },
    });
    const { systemMessage, hookSpecificOutput: said = {} } = stdout === '' ? {} : JSON.parse(stdout);
    return { code, stderr, toUser: systemMessage, toModel: said.additionalContext, ask: said.permissionDecisionReason };
  }

  start(source = 'startup') {
    return this.fire('SessionStart', { source });
  }

  prompt(text) {
    const said = this.fire('UserPromptSubmit', { prompt: text });
    this.transcript.user(text);
    return said;
  }

  /** Announces a shell call. The test does what the command would, then calls `succeed`, `fail` or `deny`. */
  beginCall(command, tool = 'Bash', input = { command }) {
    const call = { tool_name: tool, tool_input: input, tool_use_id: `toolu_${randomUUID().replaceAll('-', '')}` };
    this.transcript.assistant([{ type: 'tool_use', id: call.tool_use_id, name: tool, input }]);
    const end = (content, isError, ownEvent) => {
      const said = ownEvent && this.fire(ownEvent.name, { ...call, ...ownEvent.fields });
      this.transcript.user([{ type: 'tool_result', tool_use_id: call.tool_use_id, content, is_error: isError }]);
      const batch = this.fire('PostToolBatch', { tool_calls: [{ ...call, tool_response: content }] });
      return said ?? batch;
    };
    return {
      ...this.fire('PreToolUse', call),
      id: call.tool_use_id,
      succeed: (stdout = '') =>
        end(stdout, false, { name: 'PostToolUse', fields: { tool_response: { stdout, stderr: '' } } }),
      fail: (error = 'Exit code 1') => end(error, true, { name: 'PostToolUseFailure', fields: { error } }),
      deny: () => end(`Permission to use ${tool} has been denied.`, true, null),
    };
  }

  stop(reply = 'Done.') {
    this.transcript.assistant(reply);
    return this.fire('Stop', { last_assistant_message: reply });
  }

  /** A whole turn that writes `files`. */
  turn(prompt, files = {}, reply = 'Done.') {
    this.prompt(prompt);
    this.project.write(files);
    return this.stop(reply);
  }

  end(reason = 'other') {
    return this.fire('SessionEnd', { reason });
  }
}
