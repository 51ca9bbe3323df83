import type { Command } from 'commander';
import { formatSpend } from '../../model/spend.js';
import { ago, count, oneLine, shortId } from '../../model/text.js';
import type { SessionDetails, SessionInfo } from '../../sessions/catalog.js';
import { addCommand, perform } from '../command.js';
import { styled, type Terminal } from '../terminal.js';

const LINE_LENGTH = 300;

/** Ids that start with the time are alike for sessions begun within a minute, and a short one would then name neither. */
function labelOf(id: string, sessions: SessionInfo[]): string {
  const short = shortId(id);
  return sessions.some((other) => other.id !== id && other.id.startsWith(short)) ? id : short;
}

function printList(out: Terminal, sessions: SessionInfo[]): void {
  const rows = sessions.map(({ id, agent, turns, updatedAt, saved, live, title }) => {
    const held = saved ? (live ? 'yes' : 'only in saves') : 'no';
    return [labelOf(id, sessions), agent, ago(updatedAt), String(turns), held, oneLine(title ?? '', 60)];
  });
  if (rows.length === 0) out.line('This project has no sessions yet. Start your agent in this folder first.');
  else out.table([['SESSION', 'AGENT', 'ACTIVE', 'TURNS', 'SAVED', 'TITLE'], ...rows]);
}

/** Nothing is shortened, since a brief sends the agent here for what it has left out. */
function printPrompts(out: Terminal, { turns, takenBack }: SessionDetails): void {
  const rewound = new Set(takenBack);
  for (const { number, prompt, automatic, remarks = [] } of turns) {
    if (rewound.has(number)) continue;
    for (const text of [...(automatic || prompt === '' ? [] : [prompt]), ...remarks])
      for (const [at, line] of text.split(/\r?\n/).entries())
        out.line(at === 0 ? styled('cyan', `[turn ${number}] `) : '  ', line);
  }
}

function printSession(
  out: Terminal,
  { agent, id, title, turns, boundaries, snapshots, badLines, spend }: SessionDetails,
): void {
  out.line(styled('bold', title ?? 'Untitled'));
  out.line(
    styled(
      'dim',
      `${agent} session ${id}, ${count(turns.length, 'turn')}${badLines > 0 ? `, ${count(badLines, 'unreadable line')}` : ''}`,
    ),
  );
  if (spend.tokens > 0) out.line(styled('dim', `Spent ${formatSpend(spend)}`));
  for (const { number, prompt, reply, toolCalls, files, status, save } of turns) {
    out.line();
    out.line(
      styled('cyan', `${number}. `),
      oneLine(prompt, LINE_LENGTH),
      status === 'completed' ? '' : styled('yellow', ` (${status})`),
      save === null ? '' : styled('dim', `  [save ${shortId(save)}]`),
    );
    if (toolCalls.length > 0)
      out.line(
        '   ',
        styled(
          'dim',
          `${count(toolCalls.length, 'tool call')}${files.length > 0 ? `, editing ${files.join(', ')}` : ''}`,
        ),
      );
    if (reply) out.line('   ', oneLine(reply, LINE_LENGTH));
    for (const { trigger } of boundaries.filter(({ afterTurn }) => afterTurn === number))
      out.line(styled('dim', `   -- compacted${trigger ? ` (${trigger})` : ''} --`));
  }
  const told = snapshots.filter(({ sections }) => sections.length > 0);
  if (told.length > 0) out.line();
  out.list(
    'What Quicksave told the agent',
    told.map(({ at, occasion, sections }) => `${ago(at)}, on ${occasion}: ${sections.map(({ id }) => id).join(', ')}`),
  );
}

export function addSessions(program: Command): void {
  const sessions = addCommand(program, 'sessions', "list, show, rename or forget this project's agent sessions");
  const list = async (_options: unknown, command: Command): Promise<void> => {
    await perform(command, (project) => project.sessions.list(), printList);
  };
  sessions.action(list);
  addCommand(sessions, 'list', 'list the sessions, most recently active first').action(list);
  addCommand(sessions, 'show [id]', "show a session's turns")
    .option('--prompts', 'show only what you said, in full')
    .action(async (id: string | undefined, { prompts }: { prompts?: boolean }, command: Command) => {
      await perform(command, (project) => project.sessions.show(id), prompts ? printPrompts : printSession);
    });
  addCommand(sessions, 'rename <id> <title...>', 'give a session a title').action(
    async (id: string, words: string[], _options: unknown, command: Command) => {
      await perform(
        command,
        (project) => project.sessions.rename(id, words.join(' ')),
        (out, session) => out.line(`Session ${shortId(session.id)} is now "${session.title}".`),
      );
    },
  );
  addCommand(sessions, 'rm <id>', 'take a session off the list').action(
    async (id: string, _options: unknown, command: Command) => {
      await perform(
        command,
        (project) => project.sessions.rm(id),
        (out, session) =>
          out.line(
            `Session ${shortId(session.id)} is off the list. The agent's own copy, and saves that hold it, are untouched.`,
          ),
      );
    },
  );
}
