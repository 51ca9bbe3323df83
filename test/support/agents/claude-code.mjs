// Claude Code, as the tests that every agent shares drive it.
import { CLAUDE, openClaude, runClaude } from '../claude-code.mjs';
import { toolCall } from '../model.mjs';

const blockOf = (reply) => (reply.shell === undefined ? reply : toolCall('Bash', { command: reply.shell }));
const scripted = (reply) => (body) => blockOf(typeof reply === 'function' ? reply(body) : reply);

export const claudeCode = {
  name: 'claude-code',
  instructionFile: 'CLAUDE.md',
  resume: (sessionId) => ['claude', '--resume', sessionId],
  install: (machine) => void machine.bin.write({ claude: { symlink: CLAUDE } }),

  /** Headless, it has no trust step. */
  async approve() {},

  run: (project, prompt, { resume, replies = [] } = {}) =>
    runClaude(project, prompt, { resume, replies: replies.map(scripted) }),

  async compact(project, sessionId, prompt) {
    const claude = await openClaude(project, { resume: claudeCode.resume(sessionId) });
    await claude.say('/compact', ['<summary>SUMMARY</summary>']);
    const result = await claude.say(prompt);
    const [code] = await claude.close();
    return { ...result, ok: code === 0 };
  },
};
