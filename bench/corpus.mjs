// Real Claude Code sessions, from QUICKSAVE_CORPUS. They are read here without Quicksave, whose reading is under test.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const NOT_A_PROMPT = /^(\[Request interrupted|<local-command-std)/;

function blocksOf(record, type) {
  const content = record.message?.content ?? [];
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return blocks.filter((block) => block.type === type);
}

export function textOf(record) {
  return blocksOf(record, 'text')
    .map(({ text }) => text)
    .join('\n');
}

export function isPrompt(record) {
  if (record.type !== 'user' || record.isSidechain || record.isMeta || record.isCompactSummary) return false;
  return blocksOf(record, 'tool_result').length === 0 && !NOT_A_PROMPT.test(textOf(record));
}

/** Claude Code writes "No response requested." in the model's name when it resumes. */
export function isReply(record) {
  return record.type === 'assistant' && !record.isSidechain && record.message?.model !== '<synthetic>';
}

/** A turn runs from a prompt to the next. One that got no reply, such as `/exit`, is joined to its neighbour. */
function turnsOf(records) {
  const turns = [[]];
  for (const record of records) {
    if (isPrompt(record) && turns.at(-1).some(isReply)) turns.push([]);
    turns.at(-1).push(record);
  }
  const unanswered = turns.at(-1).some(isReply) ? [] : turns.pop();
  turns.at(-1)?.push(...unanswered);
  return turns;
}

function readSession(path) {
  const lines = readFileSync(path, 'utf8').split('\n').filter(Boolean);
  const records = lines.map((line) => JSON.parse(line));
  return { id: basename(path, '.jsonl'), cwd: records.find(({ cwd }) => cwd)?.cwd, turns: turnsOf(records) };
}

/** The sessions that have a turn. Null, after saying so, where there is no corpus. */
export function readCorpus(part) {
  if (!process.env.QUICKSAVE_CORPUS) {
    console.log(`\nSkipped \`${part}\`: set QUICKSAVE_CORPUS to a folder with real sessions in claude-code/*.jsonl.`);
    return null;
  }
  const folder = join(process.env.QUICKSAVE_CORPUS, 'claude-code');
  const names = readdirSync(folder).filter((name) => name.endsWith('.jsonl'));
  const sessions = names.sort().map((name) => readSession(join(folder, name)));
  if (sessions.every(({ turns }) => turns.length === 0)) throw new Error(`No session in ${folder} has a turn.`);
  return sessions.filter(({ turns }) => turns.length > 0);
}
