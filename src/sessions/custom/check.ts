// What a program may add to a session. Whatever is recorded can be sent to a model as it is.
import { z } from 'zod';
import type { SessionCall, SessionMessage } from '../../model/custom-session.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { headOf } from '../../model/text.js';
import { NO_RESULT } from '../handover/neutral.js';

const id = z.string().min(1);
const tokens = z.number().nonnegative().optional();
const common = { text: z.string(), native: z.unknown().optional() };

const callShape = z.strictObject({
  id,
  name: z.string().min(1),
  input: z.record(z.string(), z.unknown()),
  kind: z.enum(['read', 'edit', 'shell', 'delegate']).optional(),
});

const messageShape: z.ZodType<SessionMessage> = z.discriminatedUnion('role', [
  z.strictObject({ role: z.literal('user'), ...common }),
  z.strictObject({
    role: z.literal('assistant'),
    ...common,
    calls: z
      .array(callShape)
      .refine((calls) => new Set(calls.map((call) => call.id)).size === calls.length, 'Two calls have one id')
      .optional(),
    usage: z
      .strictObject({ inputTokens: tokens, outputTokens: tokens, cacheReadTokens: tokens, cacheWriteTokens: tokens })
      .optional(),
    model: z.string().optional(),
  }),
  z.strictObject({ role: z.literal('tool'), id, ...common, isError: z.boolean().optional() }),
]);

const snapshotShape = z.object({
  occasion: z.string(),
  sections: z.array(
    z.object({
      id: z.string(),
      text: z.string(),
      isCut: z.boolean().optional(),
      memoryIds: z.array(z.string()).optional(),
    }),
  ),
});

function requireA(noun: string, shape: z.ZodType, given: unknown, advice: string): void {
  const faults = shape.safeParse(given).error?.issues;
  if (!faults) return;
  throw new QuicksaveError(
    'bad-argument',
    `That is not a ${noun}. ${faults.map(({ path, message: fault }) => [path.join('.'), fault].filter(Boolean).join(': ')).join('; ')}.`,
    `Nothing was recorded. ${advice}`,
  );
}

export function requireSnapshot(snapshot: unknown): void {
  requireA('snapshot', snapshotShape, snapshot, 'Give each section an `id` and a `text`.');
}

/** The message as it will be kept. */
export function soundCopy(message: SessionMessage): SessionMessage {
  const advice = "Give a `role` (user, assistant or tool) and a `text`, and put your provider's own form in `native`.";
  requireA('message', messageShape, message, advice);
  try {
    return JSON.parse(JSON.stringify(message)) as SessionMessage;
  } catch (error) {
    throw new QuicksaveError('bad-argument', `A message is not JSON: ${messageOf(error)}`, 'Nothing was recorded.');
  }
}

export const unanswered = (calls: readonly SessionCall[]): SessionMessage[] =>
  calls.map((call) => ({ role: 'tool', id: call.id, text: NO_RESULT, isError: true }));

/** The messages, with a result put in for each call that the conversation moves on from without one. */
export function paired(messages: readonly SessionMessage[], openCalls: readonly SessionCall[]): SessionMessage[] {
  let open = openCalls;
  return messages.flatMap((message) => {
    if (message.role !== 'tool') {
      const closing = unanswered(open);
      open = (message.role === 'assistant' && message.calls) || [];
      return [...closing, message];
    }
    if (!open.some((call) => call.id === message.id))
      throw new QuicksaveError(
        'bad-argument',
        `No call "${headOf(message.id, 100)}" is waiting for a result.`,
        "Nothing was recorded. Record the assistant's message with the call first, and one result for it.",
      );
    open = open.filter((call) => call.id !== message.id);
    return [message];
  });
}
