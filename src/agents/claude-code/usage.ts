import type { ModelRequest, Turn, Usage } from '../../model/turn.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { noUsage } from '../turn-log.js';

const USAGE_FIELDS = {
  inputTokens: 'input_tokens',
  outputTokens: 'output_tokens',
  cacheReadTokens: 'cache_read_input_tokens',
  cacheWriteTokens: 'cache_creation_input_tokens',
} as const;

/** One reply is written as several records, each repeating its usage so far. */
export interface Counted {
  messageId: string | null;
  usage: Usage;
}

/** Adds to `total` what the message has used beyond `last`, and gives the new `last`. */
export function countUsage(total: Usage, message: Fields, last?: Counted): Counted {
  const messageId = textOf(message.id);
  const counted = messageId !== null && messageId === last?.messageId ? last.usage : noUsage();
  const usage = noUsage();
  for (const field of Object.keys(USAGE_FIELDS) as (keyof Usage)[]) {
    usage[field] = Math.max(Number(fieldsOf(message.usage)[USAGE_FIELDS[field]]) || 0, counted[field]);
    total[field] += usage[field] - counted[field];
  }
  return { messageId, usage };
}

export function requestOf(message: Fields, { messageId, usage }: Counted, at: string | null): ModelRequest {
  const hourCacheTokens = Number(fieldsOf(fieldsOf(message.usage).cache_creation).ephemeral_1h_input_tokens);
  return {
    ...(messageId !== null && { id: messageId }),
    model: textOf(message.model),
    at,
    usage,
    ...(hourCacheTokens > 0 && { hourCacheTokens }),
  };
}

/** Claude Code writes its own count when it exits. It guesses the price of a model that it does not know. */
export function totalIn(record: Fields): Turn['totalSoFar'] {
  if (record.type !== 'cost-state' || record.hasUnknownModelCost) return undefined;
  const tokens = Object.values(fieldsOf(record.modelUsage))
    .map(fieldsOf)
    .flatMap((used) => [used.inputTokens, used.outputTokens, used.cacheReadInputTokens, used.cacheCreationInputTokens])
    .reduce((sum: number, count) => sum + (Number(count) || 0), 0);
  return { tokens, usd: Number(record.totalCostUSD) || 0 };
}
