import type { ToolCall } from '../model/turn.js';

/** How pi, Codex, opencode and Gemini CLI tell the model of Esc, and Claude Code of a call that it dropped. */
const HALTED =
  /(?:^|\n)(?:Command aborted|aborted by user(?: after \S+)?|User aborted the command\n<\/shell_metadata>)$|^\[Operation Cancelled\]|^<tool_use_error>Cancelled: parallel/;

/** It did not get to its end, which says nothing of whether it works. */
export const wasHalted = ({ stopped, status, output = '' }: ToolCall): boolean =>
  stopped === true || (status === 'failed' && HALTED.test(output));
