import type { TranscriptSink } from '../model/agent.js';
import { clip, headOf, oneLine, wordsOf } from '../model/text.js';
import type {
  CompactionBoundary,
  Goal,
  ModelRequest,
  Subagent,
  ToolCall,
  TranscriptFacts,
  Turn,
  Usage,
} from '../model/turn.js';
import { ownWords } from './own-words.js';

/** Of a reply or summary in the normalised form. The raw transcript keeps all of it. */
export const MAX_TEXT_LENGTH = 100_000;
/** The brief looks for rules anywhere in what the user said, so far more of that is kept. */
export const MAX_PROMPT_LENGTH = 1_000_000;
export const LINE_LENGTH = 200;
/** Of the calls in one turn whose inputs a reader holds until their results come. */
export const MAX_OPEN_CALLS = 1000;
export const MAX_PLAN_LENGTH = 6000;
/** Of a turn's remarks, the things that it made, and the subagents that are running. */
const MAX_LISTED = 100;
const MAX_GOAL_LENGTH = 8000;

export interface LogState {
  facts: TranscriptFacts;
  turn: Turn | null;
  briefings: number;
  subagents?: Subagent[];
}

export function noUsage(): Usage {
  return { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
}

export function addUsage(total: Usage, more: Usage): void {
  for (const field of Object.keys(total) as (keyof Usage)[]) total[field] += more[field] || 0;
}

export function noteRequest(turn: Turn, { inputTokens, cacheReadTokens, cacheWriteTokens }: Usage): void {
  const sent = (inputTokens || 0) + (cacheReadTokens || 0) + (cacheWriteTokens || 0);
  if (sent > 0) turn.contextTokens = sent;
}

export function emptyLog(): LogState {
  const counts = { turns: 0, boundaries: 0, messages: 0, reachableMessages: 0, badLines: 0, unsignedReasoning: 0 };
  const unknown = { lastMessageId: null, lastStepId: null, model: null, title: null, lastPrompt: null };
  return {
    facts: { ...counts, ...unknown, midCall: false, launchFolder: null, sidecarKeys: [] },
    turn: null,
    briefings: 0,
  };
}

/** The end of a long reply says how the turn came out, so it is the start that goes. */
function endOf(reply: string): string {
  return reply.length > MAX_TEXT_LENGTH
    ? `…${reply.slice(1 - MAX_TEXT_LENGTH).replace(/^[\udc00-\udfff]/, '')}`
    : reply;
}

/** Gathers what a reader finds into turns, and hands each to the sink when the next begins. */
export class TurnLog {
  /** The latest of the current turn's calls with each id. */
  private readonly calls: Map<unknown, ToolCall>;

  constructor(
    private readonly sink: TranscriptSink,
    private readonly state: LogState,
  ) {
    this.calls = new Map(state.turn?.toolCalls.map((call) => [call.id, call]));
  }

  callWith(id: unknown): ToolCall | undefined {
    return this.calls.get(id);
  }

  noteUnreadable(line: Buffer | null): void {
    if (!line || /[^\s\ufeff]/.test(line.toString())) this.state.facts.badLines++;
  }

  startTurn(
    message: string,
    at: string | null,
    given: { follows?: string | null; isAutomatic?: boolean; isDelegated?: boolean } = {},
  ): Turn {
    const { state } = this;
    const { text: prompt, plan, feedback, ...said } = ownWords(message);
    const [follows, isAutomatic] = [given.follows ?? null, given.isAutomatic || given.isDelegated || said.isAutomatic];
    if (state.turn) state.turn.mayGoOn = undefined;
    if (state.turn) this.emit(state.turn.status === 'open' ? { ...state.turn, status: 'interrupted' } : state.turn);
    if (!isAutomatic || plan) state.facts.lastPrompt = oneLine(prompt, LINE_LENGTH);
    state.facts.title ??= state.facts.lastPrompt || null;
    this.calls.clear();
    const empty = { reply: '', toolCalls: [], files: [], usage: noUsage() };
    state.turn = {
      number: ++state.facts.turns,
      prompt: clip(prompt, MAX_PROMPT_LENGTH),
      ...empty,
      status: 'open',
      startedAt: at,
      endedAt: at,
      ...(isAutomatic && { automatic: true }),
      ...(given.isDelegated && !said.isAutomatic && { delegated: true }),
      ...(follows !== null && { follows }),
      ...(plan && { plan: headOf(plan, MAX_PLAN_LENGTH) }),
    };
    if (feedback) this.addRemark(feedback);
    return state.turn;
  }

  addReply(turn: Turn, whole: string, isFinal: boolean): void {
    const text = clip(whole, MAX_TEXT_LENGTH);
    turn.reply += turn.reply && text ? `\n\n${text}` : text;
    if (turn.closingLength !== undefined) turn.closingLength += text.length + (turn.closingLength > 0 ? 2 : 0);
    if (turn.reply.length > 2 * MAX_TEXT_LENGTH) turn.reply = endOf(turn.reply);
    turn.status = isFinal ? 'completed' : 'open';
  }

  openCall(turn: Turn, call: ToolCall): void {
    turn.toolCalls.push(call);
    this.calls.set(call.id, call);
    turn.status = 'open';
    turn.closingLength = 0;
    turn.mayGoOn = undefined;
  }

  /** Takes the place of the turn's last request if it has the same id. */
  addRequest(request: ModelRequest): void {
    if (!Object.values(request.usage).some((tokens) => tokens > 0) && !request.usd) return;
    this.sink.request?.(request);
    const { turn } = this.state;
    if (!turn) return;
    turn.requests ??= [];
    if (request.id !== undefined && turn.requests.at(-1)?.id === request.id) turn.requests.pop();
    turn.requests.push(request);
  }

  addRemark(message: string): void {
    const [{ turn }, { text, isAutomatic }] = [this.state, ownWords(message)];
    if (turn && !isAutomatic)
      turn.remarks = [...(turn.remarks ?? []), clip(text, MAX_PROMPT_LENGTH)].slice(-MAX_LISTED);
  }

  addCreated(things: readonly string[]): void {
    const { turn } = this.state;
    if (turn && things.length > 0) turn.created = [...new Set([...(turn.created ?? []), ...things])].slice(-MAX_LISTED);
  }

  /** Without the call that started it, the subagent has ended. A path may be given by its last part. */
  noteSubagent(id: string, call?: ToolCall): void {
    const { turn, subagents = [] } = this.state;
    const others = subagents.filter((one) => one.id !== id && !one.id.endsWith(`/${id}`));
    if (!turn || (!call && others.length === subagents.length)) return;
    turn.subagents = call ? [...others, { id, task: call.target }].slice(-MAX_LISTED) : others;
    this.state.subagents = turn.subagents;
  }

  endTurn(turn: Turn, status: Turn['status'], failure?: string | null): void {
    turn.status = status;
    if (status === 'failed' && failure) turn.failure = wordsOf(failure, LINE_LENGTH);
  }

  setGoal(goal: Goal | null): void {
    this.state.facts.goal = goal ? { ...goal, objective: headOf(goal.objective, MAX_GOAL_LENGTH) } : undefined;
  }

  addBriefing(text: string): void {
    const { turns: afterTurn, boundaries: afterBoundary } = this.state.facts;
    const number = ++this.state.briefings;
    this.sink.briefing?.({ number, afterTurn, afterBoundary, text: clip(text, MAX_TEXT_LENGTH) });
  }

  addBoundary(trigger: string | null, summary: string, at: string | null): CompactionBoundary {
    const { facts } = this.state;
    const number = ++facts.boundaries;
    const boundary = { number, afterTurn: facts.turns, trigger, summary: clip(summary, MAX_TEXT_LENGTH), at };
    this.sink.boundary?.(boundary);
    return boundary;
  }

  finish(): TranscriptFacts {
    const { facts, turn } = this.state;
    if (turn) this.emit(turn);
    const midCall = turn?.status === 'open' && turn.toolCalls.some(({ status }) => status === 'open');
    return { ...facts, midCall, reachableMessages: facts.messages };
  }

  private emit(turn: Turn): void {
    this.sink.turn?.({ ...turn, reply: endOf(turn.reply), files: [...new Set(turn.files)] });
  }
}
