// Claude Code, as the tests that every agent shares drive it.
import { setTimeout as sleep } from 'node:timers/promises';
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
  call: ([tool, input]) => toolCall(tool, input),
};

export const claudeCode = {
  name: 'claude-code',
  instructionFile: 'CLAUDE.md',
  resume: (sessionId) => ['claude', '--resume', sessionId],
  install: (machine) => void machine.bin.write({ claude: { symlink: CLAUDE } }),

  ui: {
    program: 'claude',
    prepare({ machine: { home }, path }) {
      const read = (name) => JSON.parse(home.read(name) ?? '{}');
      const { projects, ...state } = read('.claude.json');
      const answers = {
        hasCompletedOnboarding: true,
        theme: 'dark',
        customApiKeyResponses: { approved: ['dummy'], rejected: [] },
        projects: { ...projects, [path]: { ...projects?.[path], hasTrustDialogAccepted: true } },
      };
      // Auto mode would ask the model about each call.
      const permissions = { defaultMode: 'acceptEdits', allow: ['Bash', 'Monitor'] };
      home.write({
        '.claude.json': JSON.stringify({ ...state, ...answers }),
        '.claude/settings.json': JSON.stringify({ permissions, ...read('.claude/settings.json') }),
      });
    },
    questions: [
      [/Make auto mode your default/i, 'Down', 'Enter'],
      [/Exit and stop tasks/, 'Enter'],
    ],
    ready: /shift\+tab to cycle|\? for shortcuts/,
    busy: /esc to interrupt|running .* hook/i,
    quit: '/exit',
    asks: /Do you want to proceed/,
    async rewind(terminal) {
      // A UI that is still starting up may drop one of the two.
      await terminal.until(async () => {
        await terminal.press('Escape', 'Escape');
        for (let look = 0; look < 20 && !/Rewind/.test(terminal.screen); look++) await sleep(100);
        return /Rewind/.test(terminal.screen);
      });
      await terminal.answer(/Rewind/, 'Up', 'Enter');
      await terminal.answer(/Restore conversation/, 'Enter');
      // Keys are dropped until the restore has ended.
      await terminal.until(() => !/Rewind|Restor(e|ing)/.test(terminal.screen));
    },
  },

  /** Headless, it has no trust step. */
  async approve() {},

  async serve(_machine, script) {
    // Its UI asks for a title, in a request with no tools.
    const aside = ({ tools }) => (tools?.length ? null : '{"title":"A title"}');
    const model = await startModel({ aside, script: asking(script, history, FORMS) });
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
