/** Those that a conversation can be carried on in. */
export const AGENT_TITLES = {
  'claude-code': 'Claude Code',
  codex: 'Codex',
  pi: 'pi',
  gemini: 'Gemini CLI',
  opencode: 'opencode',
  custom: 'Your own program',
};
