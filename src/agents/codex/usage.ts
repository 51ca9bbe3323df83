// The requests that a rollout tells of.
import type { Step } from '../../model/step.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { timeIn } from './layout.js';

export interface UsageState {
  /** The session's tokens so far. Codex repeats a count that has not changed. */
  tokens: number;
  /** Later versions give each request a record of its own, and then the running count says nothing new. */
  isItemised?: boolean;
  tier?: string;
  /** When the thread began, if it is a subagent's. It may open with a copy of its parent's turns, and of their counts. */
  spawnedMs?: number;
  isInherited?: boolean;
}

function stepOf(used: Fields, { tier, isInherited }: UsageState, { response_id: id, model }: Fields = {}): Step[] {
  if (isInherited) return [];
  const count = (key: string): number => Number(used[key]) || 0;
  const [cacheReadTokens, cacheWriteTokens] = [count('cached_input_tokens'), count('cache_write_input_tokens')];
  const inputTokens = Math.max(count('input_tokens') - cacheReadTokens - cacheWriteTokens, 0);
  const usage = { inputTokens, outputTokens: count('output_tokens'), cacheReadTokens, cacheWriteTokens };
  return [{ type: 'usage', usage, model: textOf(model), ...(typeof id === 'string' && { id }), ...(tier && { tier }) }];
}

export function usageSteps(record: Fields, state: UsageState): Step[] {
  const payload = fieldsOf(record.payload);
  switch (record.type === 'event_msg' ? payload.type : record.type) {
    case 'session_meta':
      if ('subagent' in fieldsOf(payload.source)) state.spawnedMs ??= Date.parse(String(payload.timestamp)) || 0;
      return [];
    case 'task_started':
      state.isInherited = (timeIn(String(payload.turn_id)) ?? Number.POSITIVE_INFINITY) < (state.spawnedMs ?? 0);
      return [];
    case 'thread_settings_applied':
      state.tier = textOf(fieldsOf(payload.thread_settings).service_tier) ?? undefined;
      return [];
    case 'token_usage_record':
      state.isItemised = true;
      return stepOf(fieldsOf(payload.usage), state, payload);
    case 'token_count': {
      const { total_token_usage: all, last_token_usage: last } = fieldsOf(payload.info);
      const total = Number(fieldsOf(all).total_tokens);
      if (state.isItemised || !total || total === state.tokens) return [];
      state.tokens = total;
      return stepOf(fieldsOf(last), state);
    }
    default:
      return [];
  }
}
