// Claude Code, as the tests that every agent shares drive it.
import { asking, served } from '../apis/script.mjs';
import { CLAUDE, claudeEnv, openClaude, runClaude } from '../claude-code.mjs';
import { blocksOf, startModel, toolCall } from '../model.mjs';

const blockOf = (reply) => (reply.shell === undefined ? reply : toolCall('Bash', { command: reply.shell }));
const scripted = (reply) => (body) => blockOf(typeof reply === 'function' ? reply(body) : reply);

const history = ({ messages }) =>
  messages
    .filter(({ role }) => role === 'user')
    .map(blocksOf)
    .flatMap((blocks) => blocks.map(({ type, text }) => ({ texts: [text], results: type === 'tool_result' ? 1 : 0 })));

const FORMS = {
  text: (text) => ({ type: 'text', text }),
  shell: (command) => toolCall('Bash', { command }),
  write: ([file_path, content]) => toolCall('Write', { file_path, content }),
};

export const claudeCode = {
  name: 'claude-code',
  instructionFile: 'CLAUDE.md',
  resume: (sessionId) => ['claude', '--resume', sessionId],
  install: (machine) => void machine.bin.write({ claude: { symlink: CLAUDE } }),

  /** Headless, it has no trust step. */
  async approve() {},

  async serve(_machine, script) {
    const model = await startModel({ script: asking(script, history, FORMS) });
    return served(model, { ...claudeEnv({ machine: {} }, model.url), CLAUDE_CODE_MAX_RETRIES: '0' });
  },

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
