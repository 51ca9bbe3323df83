import { Rollout } from '../../test/support/rollout.mjs';
import { asTestProject } from './hosting.mjs';

const asInput = ({ id, command }) => ({ tool_name: 'Bash', tool_input: { command }, tool_use_id: id });

export class Codex {
  constructor(wired) {
    this.rollout = new Rollout(asTestProject(wired.machine));
    this.fire = (event, fields) => wired.fireQuietly(this.rollout, event, fields);
    wired.fire(this.rollout, 'SessionStart', { source: 'startup' });
  }

  prompt(prompt) {
    const ms = this.fire('UserPromptSubmit', { prompt });
    this.rollout.prompt(prompt);
    return ms;
  }

  call(call) {
    const { id, command, output } = call;
    const item = { name: 'exec_command', call_id: id, arguments: JSON.stringify({ cmd: command }) };
    this.rollout.item({ type: 'function_call', ...item });
    const beforeMs = this.fire('PreToolUse', asInput(call));
    const ending = { command: ['bash', '-lc', command], status: 'completed', aggregated_output: output, exit_code: 0 };
    this.rollout.event('item_completed', { item: { type: 'CommandExecution', id, ...ending } });
    const afterMs = this.fire('PostToolUse', { ...asInput(call), tool_response: output });
    this.rollout.item({ type: 'function_call_output', call_id: id, output });
    return [beforeMs, afterMs];
  }

  /** Codex marks the turn as complete only after this hook. */
  end(text) {
    this.rollout.item({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] });
    const ms = this.fire('Stop', { last_assistant_message: text });
    this.rollout.event('task_complete');
    return ms;
  }
}
