// What a person typed, out of a message that their agent or editor has wrapped. A conversation that moves to another
// agent takes its wrappers along, so all are known here.

export interface OwnWords {
  text: string;
  /** The program wrote all of it. */
  isAutomatic: boolean;
  /** A plan of the agent's that the user approved, and what they said on doing so. */
  plan?: string;
  feedback?: string;
}

const OPENING_TAG = /^<(?:(file|skill) name="([^"\n]*)"[^>\n]*|(system[-_]\w+|ide_\w+)(?: [^>\n]*)?)>/gm;
/** The tags only mark a paste, which may well be the user's own notes. */
const PASTE_TAG = /<\/?pasted_content id="\w+">\n?/g;
const EDITOR_CONTEXT =
  /^\s*# (?:Context from my IDE setup|Files mentioned by the user):[\s\S]*?^## My request for Codex:\s*/m;
const PLAN_OPENING =
  /^(?:Implement the following plan:\n\n|PLEASE IMPLEMENT THIS PLAN:\n|A previous agent produced the plan below.*\n)/;
const PLAN_ENDING = /If you need specific details from before exiting plan mode[\s\S]*/;
const PLAN_FEEDBACK = '\n\nUser feedback on this plan: ';
const FROM_PROGRAM =
  /^\s*(?:<(?:task-notification|teammate-message|tick)\b|Stop hook feedback:|Operation stopped by hook:|Base directory for this skill:|This session is being continued from a previous conversation)/;

/** Gemini CLI tells the model of a `!` command, and of its output, in the user's name. */
const SHELL_REPORT = /^I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced the following result:\n/s;
/** opencode sends a skill's text, then this, and then what was typed after its name. */
const SKILL_ENDING = /\nBase directory for this skill: .*[/\\]([^/\\\n]+)\nRelative paths in this skill .*\n*/;
/** Codex and opencode record their own commands only as the prompts that they stand for. A group has the arguments. */
const BUILT_IN: [command: string, prompt: RegExp][] = [
  ['init', /^Generate a file named AGENTS\.md that serves as a contributor guide for this repository\.\n/],
  ['init', /^Create or update `AGENTS\.md` for this repository\.\n.*?\(honor these\):\n(.*?)\n## How to investigate/s],
  ['review', /^You are a code reviewer\. Your job is to review code changes .*?\nInput: ?(.*?)\n---\n/s],
];

export const isShellReport = (message: string): boolean => SHELL_REPORT.test(message);

/** An attached file or a skill is left as the user named it. */
function withoutBlocks(message: string): string {
  let [text, from] = ['', 0];
  const unclosed = new Set<string>();
  for (const { 1: kind, 2: name, 3: other, index } of message.matchAll(OPENING_TAG)) {
    const closing = `</${kind ?? other}>`;
    if (index < from || unclosed.has(closing)) continue;
    // A file may hold the closing tag too, but seldom on a line of its own.
    const lineEnd = message.indexOf('\n', index);
    const isOneLine = message.slice(index, lineEnd === -1 ? undefined : lineEnd).includes(closing);
    const alone = isOneLine || !kind ? -1 : message.indexOf(`\n${closing}`, index);
    const end = alone === -1 ? message.indexOf(closing, index) : alone + 1;
    if (end === -1) unclosed.add(closing);
    if (end === -1) continue;
    text += message.slice(from, index) + (kind ? `${kind === 'file' ? '@' : '/skill:'}${name} ` : '');
    from = end + closing.length;
    while (message[from] === '\n') from++;
  }
  return from === 0 ? message : (text + message.slice(from)).trim();
}

/** The slash command that the agent has expanded into this message. */
function commandBehind(message: string): string | undefined {
  const skill = SKILL_ENDING.exec(message);
  if (skill) return `/${skill[1]} ${message.slice(skill.index + skill[0].length)}`.trim();
  const [command, prompt] = BUILT_IN.find(([, known]) => known.test(message)) ?? [];
  return prompt && `/${command} ${prompt.exec(message)?.[1] ?? ''}`.trim();
}

export function ownWords(message: string): OwnWords {
  if (FROM_PROGRAM.test(message)) return { text: message, isAutomatic: true };
  const report = SHELL_REPORT.exec(message);
  if (report) return { text: `!${report[1]}`, isAutomatic: true };
  const command = commandBehind(message);
  if (command) return { text: command, isAutomatic: false };
  if (PLAN_OPENING.test(message)) {
    const [plan = '', feedback] = message.replace(PLAN_OPENING, '').split(PLAN_FEEDBACK);
    return { text: message, isAutomatic: true, plan: plan.replace(PLAN_ENDING, '').trim(), feedback };
  }
  const request = /^\s*# /.test(message) ? message.replace(EDITOR_CONTEXT, '') : message;
  const attached = request.includes('--- Content from')
    ? request.search(/^--- Content from referenced files ---$/m)
    : -1;
  const text = withoutBlocks(attached === -1 ? request : request.slice(0, attached).trim()).replace(PASTE_TAG, '');
  return text === '' && message !== '' ? { text: message, isAutomatic: true } : { text, isAutomatic: false };
}
