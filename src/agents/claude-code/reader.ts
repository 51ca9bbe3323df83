import type { TranscriptReader, TranscriptSink } from '../../model/agent.js';
import { clip, oneLine } from '../../model/text.js';
import type { CompactionBoundary, Task, TranscriptFacts, Turn } from '../../model/turn.js';
import { createdBy } from '../call-output.js';
import { readTranscript } from '../read-transcript.js';
import { type Fields, fieldsOf, parseRecord, textOf, textsOf } from '../records.js';
import { withRecords } from '../steps.js';
import { closeCall } from '../tool-calls.js';
import {
  emptyLog,
  LINE_LENGTH,
  type LogState,
  MAX_OPEN_CALLS,
  MAX_PROMPT_LENGTH,
  MAX_TEXT_LENGTH,
  noteRequest,
  noUsage,
  TurnLog,
} from '../turn-log.js';
import { bookkeepingOf, callOf, outputOf, remarksIn, tasksAfter } from './calls.js';
import { Chain, type ChainState } from './chain.js';
import { passagesIn } from './passages.js';
import { briefingsIn, queuedText, readUserText } from './prompts.js';
import { afterOperation, type Queue, withoutRecorded } from './queue.js';
import { blocksOf, unknownTypeIn } from './records.js';
import { bareReason, howItWasHalted } from './refusals.js';
import { endedIn, launchedBy } from './subagents.js';
import { type Counted, countUsage, requestOf, totalIn } from './usage.js';

const MAX_SIDECAR_KEYS = 1000;
const START = 'start';
const TITLE_FIELDS: Record<string, string> = { 'ai-title': 'aiTitle', 'custom-title': 'customTitle' };

interface State extends LogState {
  /** What the first prompt follows, and whether it gave its position. */
  opening?: { follows: string; isCounted: boolean };
  chain: ChainState;
  boundary: CompactionBoundary | null;
  /** A slash command becomes a turn only if the model answers it. */
  command: { text: string; at: string | null; follows: string | null } | null;
  counted: Counted;
  /** The input of each unanswered call that changes the to-do list or puts up a plan. */
  bookkeeping: [callId: string, input: Fields][];
  tasks: Task[];
  hasCustomTitle: boolean;
  /** Only the terminal UI of 2.0 gives a prompt `thinkingMetadata`. */
  isInTerminal?: boolean;
  queue?: Queue;
}

function initialState(): State {
  return {
    ...emptyLog(),
    chain: { recentIds: [], messagesBeforeBreak: 0 },
    boundary: null,
    command: null,
    counted: { messageId: null, usage: noUsage() },
    bookkeeping: [],
    tasks: [],
    hasCustomTitle: false,
  };
}

/** Reads a transcript into turns, a line at a time, and can pick up where an earlier reader stopped. */
class ClaudeCodeReader implements TranscriptReader {
  /** The prompts that are chained to the turns which a rewind left behind, each with the parent that it should have. */
  readonly mischained = new Map<unknown, string | null>();
  private readonly state: State;
  private readonly chain: Chain;
  private readonly log: TurnLog;

  constructor(
    private readonly sink: TranscriptSink,
    saved?: string,
  ) {
    this.state = saved ? (JSON.parse(saved) as State) : initialState();
    this.log = new TurnLog(sink, this.state);
    this.chain = new Chain(this.state.chain);
  }

  line(bytes: Buffer | null): void {
    const { facts } = this.state;
    const record = bytes && parseRecord(bytes);
    if (!record) {
      this.log.noteUnreadable(bytes);
      return;
    }
    this.noteSessionFacts(record);
    const id = textOf(record.uuid);
    if (id) this.chain.add(id, record.isSidechain ? null : textOf(record.parentUuid), facts.messages);
    if (!record.isSidechain) this.readRecord(record);
    const at = textOf(record.timestamp);
    if (record.isSidechain && record.type === 'assistant') {
      const message = fieldsOf(record.message);
      this.log.addRequest(requestOf(message, countUsage(noUsage(), message), at));
    }
    const total = totalIn(record);
    if (total && this.state.turn) this.state.turn.totalSoFar = total;
    if (this.sink.passage) for (const said of passagesIn(record)) this.sink.passage({ ...said, turn: facts.turns, at });
  }

  checkpoint(earlierBytes: () => Iterable<Buffer>): string {
    this.chain.settle(earlierBytes);
    return JSON.stringify(this.state);
  }

  finish(): TranscriptFacts {
    this.takeDelivered(['remove']);
    const facts = this.log.finish();
    return { ...facts, reachableMessages: facts.messages - this.state.chain.messagesBeforeBreak };
  }

  private readRecord(record: Fields): void {
    const { facts } = this.state;
    const queued = queuedText(record);
    if (queued !== null) {
      this.noteRecorded(queued);
      this.log.addRemark(queued);
    }
    if (record.type === 'queue-operation') this.state.queue = afterOperation(this.state.queue ?? [], record);
    if (record.type === 'assistant') this.takeDelivered(['remove', 'dequeue']);
    this.noteProgress(record);
    for (const text of briefingsIn(record)) this.log.addBriefing(text);
    if (record.subtype === 'compact_boundary')
      this.state.boundary = this.log.addBoundary(
        textOf(fieldsOf(record.compactMetadata).trigger),
        '',
        textOf(record.timestamp),
      );
    if (record.type !== 'user' && record.type !== 'assistant') return;
    facts.messages++;
    facts.lastMessageId = textOf(record.uuid);
    const isStep = record.type === 'user' ? this.readUser(record) : this.readAssistant(record);
    if (isStep) facts.lastStepId = facts.lastMessageId ?? String(facts.messages);
  }

  private noteRecorded(text: string): void {
    this.state.queue &&= withoutRecorded(this.state.queue, text);
    this.takeDelivered(['remove']);
  }

  /** A message that has left the queue, and has not been recorded since, went to the model mid-turn. */
  private takeDelivered(ways: readonly unknown[]): void {
    const { queue = [], facts, turn } = this.state;
    for (const { text } of queue.filter(({ left }) => ways.includes(left))) {
      if (text === null) continue;
      this.log.addRemark(text);
      this.sink.passage?.({ kind: 'prompt', text, turn: facts.turns, at: turn?.endedAt ?? null });
    }
    this.state.queue &&= queue.filter(({ left }) => !ways.includes(left));
  }

  private noteProgress(record: Fields): void {
    const { turn, subagents } = this.state;
    if (subagents?.length) for (const id of endedIn(record)) this.log.noteSubagent(id);
    if (record.type === 'pr-link' && typeof record.prUrl === 'string') this.log.addCreated([record.prUrl]);
    if (turn && (record.subtype === 'stop_hook_summary' || record.subtype === 'turn_duration'))
      turn.mayGoOn = undefined;
  }

  private noteSessionFacts(record: Fields): void {
    const { state } = this;
    const { facts } = state;
    facts.launchFolder ??= textOf(record.cwd);
    const unknown = unknownTypeIn(record);
    if (unknown !== undefined) facts.unknownVersion = oneLine(withRecords('Claude Code', unknown), LINE_LENGTH);
    const goal = fieldsOf(record.attachment);
    if (goal.type === 'goal_status' && typeof goal.condition === 'string')
      this.log.setGoal(goal.met || goal.failed ? null : { objective: goal.condition, isActive: true });
    const slug = textOf(record.slug);
    if (slug && facts.sidecarKeys.length < MAX_SIDECAR_KEYS && !facts.sidecarKeys.includes(slug))
      facts.sidecarKeys.push(slug);
    const title = textOf(record[TITLE_FIELDS[textOf(record.type) ?? ''] ?? '']);
    if (title && (record.type === 'custom-title' || !state.hasCustomTitle)) facts.title = oneLine(title, LINE_LENGTH);
    state.hasCustomTitle ||= record.type === 'custom-title';
  }

  /** After a rewind to the very start, a prompt has no parent or is chained to the old end. Its position shows the rewind. */
  private followedBy(prompt: Fields): string | null {
    const { state } = this;
    const { promptIndex, turnIndex } = fieldsOf(prompt.turnPosition);
    const [parent, isFirst] = [textOf(prompt.parentUuid), promptIndex === 1 && turnIndex === 1];
    if (state.facts.turns === 0) {
      state.opening = { follows: parent ?? START, isCounted: isFirst };
      return state.opening.follows;
    }
    const isBack = isFirst && state.facts.boundaries === 0 && (parent === null || state.opening?.isCounted);
    if (!isBack || !state.opening) return parent;
    const { follows } = state.opening;
    if (parent !== null && parent !== follows) this.mischained.set(prompt.uuid, follows === START ? null : follows);
    return follows;
  }

  private startTurn(prompt: string, at: string | null, follows: string | null = null, isAutomatic = false): Turn {
    this.state.command = null;
    this.state.bookkeeping = [];
    return this.log.startTurn(prompt, at, { follows, isAutomatic });
  }

  /** Gives whether the record moved the work on. */
  private readUser(record: Fields): boolean {
    const { state } = this;
    const blocks = blocksOf(record);
    const at = textOf(record.timestamp);
    if (record.isCompactSummary) {
      // Older versions write the summary with no boundary record before it.
      const boundary = state.boundary ?? this.log.addBoundary(null, '', at);
      this.sink.boundary?.({ ...boundary, summary: clip(textsOf(blocks).join('\n'), MAX_TEXT_LENGTH) });
      state.boundary = null;
      return true;
    }
    const results = blocks.filter((block) => block.type === 'tool_result');
    for (const result of results) this.readResult(result, record);
    if (record.isMeta || results.length > 0) return results.length > 0;
    const said = readUserText(blocks);
    if ('text' in said) this.noteRecorded(said.text);
    if (said.kind === 'prompt') {
      state.isInTerminal = 'thinkingMetadata' in record;
      this.startTurn(said.text, at, this.followedBy(record), record.promptSource === 'system');
    }
    if (said.kind === 'briefing') this.log.addBriefing(said.text);
    if (said.kind === 'command')
      state.command = { text: clip(said.text, MAX_PROMPT_LENGTH), at, follows: this.followedBy(record) };
    if (said.kind === 'interruption' && state.turn) state.turn.status = 'interrupted';
    return said.kind === 'command' ? said.text.startsWith('!') : said.kind !== 'other';
  }

  private readResult(result: Fields, record: Fields): void {
    const { state } = this;
    const { turn } = state;
    const call = this.log.callWith(result.tool_use_id);
    if (!turn || !call) return;
    const [output, isError] = [outputOf(result), Boolean(result.is_error)];
    const bare = isError && !state.isInTerminal ? bareReason(call, output, record) : null;
    closeCall(call, { output, isError, ...(isError && howItWasHalted(call, output, record, bare)) });
    turn.endedAt = textOf(record.timestamp) ?? turn.endedAt;
    for (const remark of remarksIn(call, output, record, bare)) this.log.addRemark(remark);
    const input = state.bookkeeping.find(([id]) => id === call.id)?.[1];
    state.bookkeeping = state.bookkeeping.filter(([id]) => id !== call.id);
    if (isError) return;
    this.log.addCreated(createdBy(call, output));
    const subagent = launchedBy(call, record);
    if (subagent) this.log.noteSubagent(subagent, call);
    if (call.kind === 'edit' && call.target) turn.files.push(call.fullTarget ?? call.target);
    const tasks = input && tasksAfter(state.tasks, call.name, input, output);
    if (tasks) [turn.tasks, state.tasks] = [tasks, tasks];
    if (typeof input?.plan === 'string') turn.plan = input.plan;
  }

  private readAssistant(record: Fields): boolean {
    const { state } = this;
    const message = fieldsOf(record.message);
    const at = textOf(record.timestamp);
    // The program writes "No response requested." in the model's name when it resumes.
    if (message.model === '<synthetic>' && !record.isApiErrorMessage) return false;
    if (!record.isApiErrorMessage) state.facts.model = textOf(message.model) ?? state.facts.model;
    const turn = state.command
      ? this.startTurn(state.command.text, state.command.at, state.command.follows)
      : (state.turn ?? this.startTurn('', at));
    turn.endedAt = at ?? turn.endedAt;
    state.counted = countUsage(turn.usage, message, state.counted);
    noteRequest(turn, state.counted.usage);
    this.log.addRequest(requestOf(message, state.counted, at));
    // Older versions write each block before they know how its message ends.
    turn.mayGoOn = message.stop_reason === null || undefined;
    for (const block of blocksOf(record)) {
      if (block.type === 'tool_use') this.openCall(turn, block, textOf(record.cwd));
      if (block.type === 'thinking' && !block.signature) state.facts.unsignedReasoning++;
      if (block.type === 'text') this.log.addReply(turn, textOf(block.text) ?? '', message.stop_reason !== 'tool_use');
    }
    if (record.isApiErrorMessage) this.log.endTurn(turn, 'failed', textsOf(blocksOf(record)).join(' '));
    return true;
  }

  private openCall(turn: Turn, block: Fields, cwd: string | null): void {
    const folder = cwd === null || cwd === this.state.facts.launchFolder ? undefined : cwd;
    const [call, input] = [callOf(block, folder), bookkeepingOf(block)];
    this.log.openCall(turn, call);
    if (input) this.state.bookkeeping = [...this.state.bookkeeping.slice(1 - MAX_OPEN_CALLS), [call.id, input]];
  }
}

export function readerOf(sink: TranscriptSink, state?: string): TranscriptReader {
  return new ClaudeCodeReader(sink, state);
}

export function mischainedIn(transcript: Iterable<Buffer>): ReadonlyMap<unknown, string | null> {
  const reader = new ClaudeCodeReader({});
  readTranscript({ reader: () => reader }, transcript);
  return reader.mischained;
}
