import type { TranscriptReader, TranscriptSink } from '../../model/agent.js';
import { clip, oneLine } from '../../model/text.js';
import type { CompactionBoundary, TranscriptFacts, Turn, Usage } from '../../model/turn.js';
import { Chain, type ChainState } from './chain.js';
import { readUserText } from './prompts.js';
import { blocksOf, type Fields, fieldsOf, parseRecord, textOf, textsOf } from './records.js';

/** Of a prompt, reply or summary in the normalised form. The raw transcript keeps all of it. */
const MAX_TEXT_LENGTH = 100_000;
const LINE_LENGTH = 200;
const MAX_SIDECAR_KEYS = 1000;
const TARGET_FIELDS = [
  'command',
  'file_path',
  'notebook_path',
  'url',
  'query',
  'pattern',
  'path',
  'description',
  'subject',
];
const EDITING_TOOLS = new Set(['Write', 'Edit', 'MultiEdit', 'NotebookEdit']);
const TITLE_FIELDS: Record<string, string> = { 'ai-title': 'aiTitle', 'custom-title': 'customTitle' };
const USAGE_FIELDS = {
  inputTokens: 'input_tokens',
  outputTokens: 'output_tokens',
  cacheReadTokens: 'cache_read_input_tokens',
  cacheWriteTokens: 'cache_creation_input_tokens',
} as const;

interface State {
  facts: TranscriptFacts;
  chain: ChainState;
  turn: Turn | null;
  boundary: CompactionBoundary | null;
  /** A slash command becomes a turn only if the model answers it. */
  command: { text: string; at: string | null } | null;
  /** One reply is written as several records, each repeating its usage so far. */
  counted: { messageId: string | null; usage: Usage };
  /** The file that each unanswered editing call is about. */
  edits: [callId: string, path: string][];
  hasCustomTitle: boolean;
}

function noUsage(): Usage {
  return { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
}

/** The end of a long reply says how the turn came out, so it is the start that goes. */
function endOf(reply: string): string {
  return reply.length > MAX_TEXT_LENGTH
    ? `…${reply.slice(1 - MAX_TEXT_LENGTH).replace(/^[\udc00-\udfff]/, '')}`
    : reply;
}

function initialState(): State {
  const counts = { turns: 0, boundaries: 0, messages: 0, reachableMessages: 0, badLines: 0, unsignedReasoning: 0 };
  return {
    facts: {
      ...counts,
      lastMessageId: null,
      midCall: false,
      title: null,
      lastPrompt: null,
      launchFolder: null,
      sidecarKeys: [],
    },
    chain: { recentIds: [], messagesBeforeBreak: 0 },
    turn: null,
    boundary: null,
    command: null,
    counted: { messageId: null, usage: noUsage() },
    edits: [],
    hasCustomTitle: false,
  };
}

/** Reads a transcript into turns, a line at a time, and can pick up where an earlier reader stopped. */
export class ClaudeCodeReader implements TranscriptReader {
  private readonly state: State;
  private readonly chain: Chain;

  constructor(
    private readonly sink: TranscriptSink,
    saved?: string,
  ) {
    this.state = saved ? (JSON.parse(saved) as State) : initialState();
    this.chain = new Chain(this.state.chain);
  }

  line(bytes: Buffer | null): void {
    const { facts } = this.state;
    const record = bytes && parseRecord(bytes);
    if (!record) {
      if (!bytes || /[^\s\ufeff]/.test(bytes.toString())) facts.badLines++;
      return;
    }
    this.noteSessionFacts(record);
    const id = textOf(record.uuid);
    if (id) this.chain.add(id, record.isSidechain ? null : textOf(record.parentUuid), facts.messages);
    if (record.isSidechain) return;
    if (record.subtype === 'compact_boundary')
      this.startBoundary(textOf(fieldsOf(record.compactMetadata).trigger), record);
    if (record.type !== 'user' && record.type !== 'assistant') return;
    facts.messages++;
    facts.lastMessageId = id;
    if (record.type === 'user') this.readUser(record);
    else this.readAssistant(record);
  }

  checkpoint(earlierBytes: () => Iterable<Buffer>): string {
    this.chain.settle(earlierBytes);
    return JSON.stringify(this.state);
  }

  finish(): TranscriptFacts {
    const { facts, turn, chain } = this.state;
    if (turn) this.emit(turn);
    const midCall = turn?.status === 'open' && turn.toolCalls.some(({ status }) => status === 'open');
    return { ...facts, midCall, reachableMessages: facts.messages - chain.messagesBeforeBreak };
  }

  private emit(turn: Turn): void {
    this.sink.turn({ ...turn, reply: endOf(turn.reply), files: [...new Set(turn.files)] });
  }

  private noteSessionFacts(record: Fields): void {
    const { state } = this;
    const { facts } = state;
    facts.launchFolder ??= textOf(record.cwd);
    const slug = textOf(record.slug);
    if (slug && facts.sidecarKeys.length < MAX_SIDECAR_KEYS && !facts.sidecarKeys.includes(slug))
      facts.sidecarKeys.push(slug);
    const title = textOf(record[TITLE_FIELDS[textOf(record.type) ?? ''] ?? '']);
    if (title && (record.type === 'custom-title' || !state.hasCustomTitle)) facts.title = oneLine(title, LINE_LENGTH);
    state.hasCustomTitle ||= record.type === 'custom-title';
  }

  private startBoundary(trigger: string | null, record: Fields): CompactionBoundary {
    const { facts } = this.state;
    this.state.boundary = {
      number: ++facts.boundaries,
      afterTurn: facts.turns,
      trigger,
      summary: '',
      at: textOf(record.timestamp),
    };
    this.sink.boundary(this.state.boundary);
    return this.state.boundary;
  }

  private startTurn(prompt: string, at: string | null): Turn {
    const { state } = this;
    if (state.turn) this.emit(state.turn.status === 'open' ? { ...state.turn, status: 'interrupted' } : state.turn);
    state.facts.lastPrompt = oneLine(prompt, LINE_LENGTH);
    state.facts.title ??= state.facts.lastPrompt || null;
    state.command = null;
    state.edits = [];
    const empty = { reply: '', toolCalls: [], files: [], usage: noUsage() };
    state.turn = {
      number: ++state.facts.turns,
      prompt: clip(prompt, MAX_TEXT_LENGTH),
      ...empty,
      status: 'open',
      startedAt: at,
      endedAt: at,
    };
    return state.turn;
  }

  private readUser(record: Fields): void {
    const { state } = this;
    const blocks = blocksOf(record);
    const at = textOf(record.timestamp);
    if (record.isCompactSummary) {
      // Older versions write the summary with no boundary record before it.
      const boundary = state.boundary ?? this.startBoundary(null, record);
      this.sink.boundary({ ...boundary, summary: clip(textsOf(blocks).join('\n'), MAX_TEXT_LENGTH) });
      state.boundary = null;
      return;
    }
    const results = blocks.filter((block) => block.type === 'tool_result');
    for (const result of results) this.closeCall(result, at);
    if (record.isMeta || results.length > 0) return;
    const said = readUserText(blocks);
    if (said.kind === 'prompt') this.startTurn(said.text, at);
    if (said.kind === 'command') state.command = { text: clip(said.text, MAX_TEXT_LENGTH), at };
    if (said.kind === 'interruption' && state.turn) state.turn.status = 'interrupted';
  }

  private closeCall(result: Fields, at: string | null): void {
    const { turn, edits } = this.state;
    const call = turn?.toolCalls.findLast(({ id }) => id === result.tool_use_id);
    if (!turn || !call) return;
    call.status = result.is_error ? 'failed' : 'done';
    turn.endedAt = at ?? turn.endedAt;
    const path = edits.find(([id]) => id === call.id)?.[1];
    if (path !== undefined && !result.is_error) turn.files.push(path);
    this.state.edits = edits.filter(([id]) => id !== call.id);
  }

  private readAssistant(record: Fields): void {
    const { state } = this;
    const message = fieldsOf(record.message);
    const at = textOf(record.timestamp);
    // The program writes "No response requested." in the model's name when it resumes.
    if (message.model === '<synthetic>' && !record.isApiErrorMessage) return;
    const turn = state.command
      ? this.startTurn(state.command.text, state.command.at)
      : (state.turn ?? this.startTurn('', at));
    turn.endedAt = at ?? turn.endedAt;
    this.countUsage(turn, message);
    for (const block of blocksOf(record)) {
      if (block.type === 'tool_use') this.openCall(turn, block);
      if (block.type === 'thinking' && !block.signature) state.facts.unsignedReasoning++;
      if (block.type !== 'text') continue;
      const text = clip(textOf(block.text) ?? '', MAX_TEXT_LENGTH);
      turn.reply += turn.reply && text ? `\n\n${text}` : text;
      if (turn.reply.length > 2 * MAX_TEXT_LENGTH) turn.reply = endOf(turn.reply);
      turn.status = message.stop_reason === 'tool_use' ? 'open' : 'completed';
    }
    if (record.isApiErrorMessage) turn.status = 'failed';
  }

  private openCall(turn: Turn, block: Fields): void {
    const input = fieldsOf(block.input);
    const [id, name] = [textOf(block.id) ?? '', textOf(block.name) ?? ''];
    const target = TARGET_FIELDS.map((field) => textOf(input[field])).find((value) => value !== null) ?? '';
    turn.toolCalls.push({ id, name, target: oneLine(target, LINE_LENGTH), status: 'open' });
    turn.status = 'open';
    if (EDITING_TOOLS.has(name) && target) this.state.edits.push([id, target]);
  }

  private countUsage(turn: Turn, message: Fields): void {
    const messageId = textOf(message.id);
    const counted =
      messageId !== null && messageId === this.state.counted.messageId ? this.state.counted.usage : noUsage();
    const usage = noUsage();
    for (const field of Object.keys(USAGE_FIELDS) as (keyof Usage)[]) {
      usage[field] = Math.max(Number(fieldsOf(message.usage)[USAGE_FIELDS[field]]) || 0, counted[field]);
      turn.usage[field] += usage[field] - counted[field];
    }
    this.state.counted = { messageId, usage };
  }
}
