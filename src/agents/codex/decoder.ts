import type { Decoder, Step } from '../../model/step.js';
import type { Task } from '../../model/turn.js';
import { ownWords } from '../own-words.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { notUnderstood } from '../steps.js';
import { type Asking, answerSteps } from './answers.js';
import { finishedCall, resultOf, tasksOf } from './calls.js';
import { itemSteps } from './items.js';
import { withoutPreface } from './messages.js';
import { isSpawnNotice, subagentSteps } from './subagent-steps.js';
import { type UsageState, usageSteps } from './usage.js';

interface State extends UsageState, Asking {
  folder: string | null;
  /** Codex counts a compaction that the user asks for as a turn too, and that one is never `busy`. */
  turn: 'none' | 'started' | 'busy';
  prompts: number;
  /** The numbers of the latest prompts that have not been rolled back. */
  standing: number[];
  plan: { callId: string; tasks: Task[] } | null;
  /** Commands that have outlasted their call. `polledBy` is the latest call that asks after one. */
  running: { callId: string; process: string; polledBy?: string }[];
  isSpawned?: boolean;
  /** The id of a subagent's thread. Ids are in order of time, so a turn with an earlier one is a copy of its parent's. */
  subagentId?: string;
}

/** Of the calls that a script makes. */
const INNER_CALL_ID = /^exec-/;
/** Codex reports this for a command that it has killed on leaving. */
const KILLED = -1;
const MOST_REMEMBERED = 100;
const KNOWN_ITEM =
  /^(message|agent_message|reasoning|ghost_snapshot|additional_tools|configuration_update|.*_(call|output)|(context_)?compaction(_trigger|_summary)?)$/;
/** Records that the model is never sent. */
const BOOKKEEPING =
  /^(dynamic_tools_updated|inter_agent_communication(_metadata)?|token_usage_record|world_state|security_risk_score|realtime_item)$/;

const nextFollows = ({ standing }: State): string => `prompt ${standing.at(-1) ?? 0}`;

function promptStep(text: string, state: State): Step {
  // A remark counts as the user's, so a message from a subagent's parent starts a turn instead.
  if (state.turn === 'busy' && (!state.isSpawned || ownWords(text).isAutomatic)) return { type: 'remark', text };
  const follows = nextFollows(state);
  state.standing = [...state.standing, ++state.prompts].slice(-MOST_REMEMBERED);
  return { type: 'prompt', text, follows, isDelegated: state.isSpawned };
}

/** The call of a command that is still running stays open, so that it is not taken to have succeeded. */
function resultSteps(item: Fields, state: State): Step[] {
  const { result, process } = resultOf(item);
  if (isSpawnNotice(item)) state.isSpawned = true;
  const polled = state.running.find(({ polledBy }) => polledBy === result.id);
  if (process !== null) {
    if (state.running.some((command) => command.process === process)) return [result];
    state.running = [...state.running, { callId: result.id, process }].slice(-MOST_REMEMBERED);
    return [];
  }
  state.running = state.running.filter((command) => command !== polled);
  const tasks = state.plan?.callId === result.id && !result.isError ? state.plan.tasks : null;
  return [
    ...(polled ? [{ ...result, id: polled.callId }] : []),
    result,
    ...(tasks ? [{ type: 'tasks', tasks } as const] : []),
  ];
}

function responseSteps(record: Fields, state: State): Step[] {
  const item = fieldsOf(record.payload);
  if (String(item.type).endsWith('_output')) return resultSteps(item, state);
  return itemSteps(record, state.folder).map((step) => {
    const placed = step.type === 'prompt' ? promptStep(step.text, state) : step;
    if (state.turn === 'started' && ['prompt', 'call', 'reply'].includes(step.type)) state.turn = 'busy';
    if (step.type !== 'call') return placed;
    const [tasks, polled] = [
      tasksOf(step),
      state.running.find(({ process }) => process === String(step.input.session_id)),
    ];
    if (tasks) state.plan = { callId: step.id, tasks };
    if (polled) polled.polledBy = step.id;
    return step;
  });
}

function finishedSteps(item: Fields, state: State): Step[] {
  const pair = item.exit_code === KILLED ? null : finishedCall(item);
  if (!pair) return [];
  const [call, result] = pair;
  if (INNER_CALL_ID.test(call.id)) return pair;
  const wasRunning = state.running.some(({ callId }) => callId === call.id);
  state.running = state.running.filter(({ callId }) => callId !== call.id);
  return wasRunning ? [result] : [];
}

function eventSteps(event: Fields, state: State): Step[] {
  switch (event.type) {
    case 'task_started':
      state.turn = 'started';
      if (state.subagentId && (textOf(event.turn_id) ?? '') > state.subagentId) state.isSpawned = true;
      return [];
    case 'task_complete':
    case 'turn_aborted': {
      const wasIdle = state.turn === 'started';
      state.turn = 'none';
      const status = event.type === 'turn_aborted' ? 'interrupted' : event.error ? 'failed' : 'completed';
      return wasIdle ? [] : [{ type: 'end', status, failure: textOf(fieldsOf(event.error).message) }];
    }
    case 'thread_rolled_back':
      state.standing.length = Math.max(state.standing.length - rolledBack(event), 0);
      return [{ type: 'rewind', follows: nextFollows(state) }];
    case 'item_completed':
      return finishedSteps(fieldsOf(event.item), state);
    case 'exec_command_end':
      return finishedSteps({ ...event, type: 'CommandExecution', id: event.call_id }, state);
    case 'thread_goal_updated':
    case 'thread_goal_cleared': {
      const { objective, status } = fieldsOf(event.goal);
      const isOpen = typeof objective === 'string' && status !== 'complete';
      return [{ type: 'goal', goal: isOpen ? { objective, isActive: status === 'active' } : null }];
    }
    case 'thread_name_updated':
      return [{ type: 'about', facts: { title: textOf(event.thread_name) } }];
    default:
      return [];
  }
}

/** How many turns an event takes back. Later versions start another file instead. */
export function rolledBack({ type, num_turns: turns }: Fields): number {
  return type === 'thread_rolled_back' ? Math.max(Math.trunc(Number(turns)) || 0, 0) : 0;
}

function stepsOf(record: Fields, state: State): Step[] {
  const payload = fieldsOf(record.payload);
  switch (record.type) {
    case 'session_meta':
      if (fieldsOf(fieldsOf(payload.source).subagent).thread_spawn)
        state.subagentId ??= textOf(payload.id) ?? undefined;
      state.folder ??= textOf(payload.cwd);
      return [{ type: 'about', facts: { launchFolder: state.folder } }];
    case 'turn_context':
      state.folder = textOf(payload.cwd) ?? state.folder;
      return [{ type: 'about', facts: { model: textOf(payload.model) } }];
    case 'response_item':
      return KNOWN_ITEM.test(String(payload.type))
        ? [...responseSteps(record, state), ...subagentSteps(payload), ...answerSteps(payload, state)]
        : notUnderstood('Codex', payload.type);
    case 'event_msg':
      return eventSteps(payload, state);
    case 'compacted':
      return [{ type: 'compaction', trigger: null, summary: withoutPreface(textOf(payload.message) ?? '') }];
    default:
      return BOOKKEEPING.test(String(record.type)) ? [] : notUnderstood('Codex', record.type);
  }
}

export const decoder: Decoder<State> = {
  initial: () => ({ folder: null, turn: 'none', prompts: 0, standing: [], tokens: 0, plan: null, running: [] }),
  decode: (record, state) =>
    [...stepsOf(record, state), ...usageSteps(record, state)].map((step) => ({
      ...step,
      at: textOf(record.timestamp),
    })),
};
