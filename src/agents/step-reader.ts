import { type SessionFormat, TRANSCRIPT, type TranscriptReader, type TranscriptSink } from '../model/agent.js';
import type { Decoder, ResultStep, Step } from '../model/step.js';
import { oneLine } from '../model/text.js';
import type { Passage, TranscriptFacts, Turn } from '../model/turn.js';
import { createdBy } from './call-output.js';
import { parseRecord } from './records.js';
import { attributed, reachIn } from './steps.js';
import { callText, closeCall, toToolCall } from './tool-calls.js';
import {
  addUsage,
  emptyLog,
  LINE_LENGTH,
  type LogState,
  MAX_OPEN_CALLS,
  noteRequest,
  noUsage,
  TurnLog,
} from './turn-log.js';

interface State<Own> extends LogState {
  decoder: Own;
  /** What each open call will have written if it succeeds. */
  writes: [callId: string, files: string[]][];
}

function passageOf(step: Step): Pick<Passage, 'kind' | 'text'> | null {
  switch (step.type) {
    case 'prompt':
    case 'remark':
      return { kind: 'prompt', text: step.text };
    case 'reply':
      return { kind: 'reply', text: step.text };
    case 'call':
      return { kind: 'call', text: callText(step.name, step.input) };
    case 'result':
      return { kind: 'output', text: step.output };
    case 'compaction':
      return { kind: 'summary', text: step.summary };
    default:
      return null;
  }
}

/** Reads a decoder's steps into turns, and can pick up where an earlier reader stopped. */
class StepReader<Own> implements TranscriptReader {
  private readonly state: State<Own>;
  private readonly log: TurnLog;

  constructor(
    private readonly decoder: Decoder<Own>,
    private readonly sink: TranscriptSink,
    saved?: string,
  ) {
    this.state = saved ? (JSON.parse(saved) as State<Own>) : { ...emptyLog(), decoder: decoder.initial(), writes: [] };
    this.log = new TurnLog(sink, this.state);
  }

  line(bytes: Buffer | null): void {
    const record = bytes && parseRecord(bytes);
    if (!record) this.log.noteUnreadable(bytes);
    for (const step of record ? this.decoder.decode(record, this.state.decoder).map(attributed) : []) {
      if (!step) continue;
      this.take(step, step.at ?? null);
      this.count(step);
    }
  }

  checkpoint(): string {
    return JSON.stringify(this.state);
  }

  finish(): TranscriptFacts {
    return this.log.finish();
  }

  private count(step: Step): void {
    const { facts } = this.state;
    const [passage, at] = [passageOf(step), step.at ?? null];
    if (passage?.text.trim()) this.sink.passage?.({ ...passage, turn: facts.turns, at });
    if (!passage && (step.type !== 'end' || step.status === 'completed')) return;
    // Made of what a restore leaves alone, unlike an agent's own ids.
    facts.lastMessageId = `${++facts.messages} ${at ?? ''}`;
    facts.lastStepId = facts.lastMessageId;
  }

  private take(step: Step, at: string | null): void {
    const { state, log } = this;
    const { turn, facts } = state;
    if (step.type === 'prompt') {
      log.startTurn(step.text, at, step);
      state.writes = [];
      facts.rewoundTo = undefined;
    } else if (step.type === 'rewind') facts.rewoundTo = step.follows ?? undefined;
    else if (step.type === 'reply') log.addReply(this.activeTurn(at), step.text, step.isFinal);
    else if (step.type === 'call') {
      log.openCall(this.activeTurn(at), toToolCall(step));
      if (step.files) state.writes = [...state.writes.slice(1 - MAX_OPEN_CALLS), [step.id, step.files]];
    } else if (step.type === 'result') this.takeResult(step, at);
    else if (step.type === 'goal') log.setGoal(step.goal);
    else if (step.type === 'subagent') log.noteSubagent(step.id, log.callWith(step.callId));
    else if (step.type === 'remark') log.addRemark(step.text);
    else if (step.type === 'briefing') log.addBriefing(step.text);
    else if (step.type === 'compaction') log.addBoundary(step.trigger, step.summary, at);
    else if (step.type === 'about') {
      const { title, model, launchFolder, unknownVersion } = step.facts;
      facts.launchFolder ??= launchFolder ?? null;
      if (title) facts.title = oneLine(title, LINE_LENGTH);
      if (model) facts.model = model;
      if (unknownVersion) facts.unknownVersion = oneLine(unknownVersion, LINE_LENGTH);
    } else if (turn && step.type === 'tasks') turn.tasks = step.tasks;
    else if (turn && step.type === 'end') log.endTurn(turn, step.status, step.failure);
    else if (step.type === 'usage') this.takeUsage(step, at);
  }

  private takeUsage({ type: _, isAside, ...request }: Step & { type: 'usage' }, at: string | null): void {
    const [{ turn, facts }, usage] = [this.state, noUsage()];
    addUsage(usage, request.usage);
    this.log.addRequest({ ...request, usage, model: request.model ?? facts.model ?? null, at });
    if (turn) addUsage(turn.usage, usage);
    if (turn && !isAside) noteRequest(turn, usage);
  }

  private activeTurn(at: string | null): Turn {
    const turn = this.state.turn ?? this.log.startTurn('', at);
    turn.endedAt = at ?? turn.endedAt;
    return turn;
  }

  private takeResult(result: ResultStep, at: string | null): void {
    const { state } = this;
    const call = this.log.callWith(result.id);
    if (!call) return;
    closeCall(call, result);
    this.log.addCreated(createdBy(call, result.output));
    const target = call.kind === 'edit' && call.target ? [call.fullTarget ?? call.target] : [];
    const written = state.writes.find(([id]) => id === call.id)?.[1] ?? target;
    state.writes = state.writes.filter(([id]) => id !== call.id);
    const { files } = this.activeTurn(at);
    if (call.status === 'done') for (const file of written) files.push(file);
  }
}

/** The reading half of an adapter, for an agent whose session is one transcript. */
export function readingBy<State>(
  decoder: Decoder<State>,
): Pick<SessionFormat, 'reader' | 'reach' | 'sidecars' | 'isTranscript' | 'tasksIn'> {
  return {
    reader: (sink, state) => new StepReader(decoder, sink, state),
    reach: (pin, laterBytes) => reachIn(decoder, pin, laterBytes),
    sidecars: () => [],
    isTranscript: (name) => name === TRANSCRIPT,
    tasksIn: () => null,
  };
}
