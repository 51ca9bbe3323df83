// Brings a conversation under a token budget, giving up the least valuable part first.
import { OUR_TEXT } from '../../model/hook.js';
import type { Message, PairedCall } from '../../model/step.js';
import { headOf, tailOf } from '../../model/text.js';
import { withStrings } from './legal.js';

export interface Fitted {
  messages: Message[];
  tokens: number;
  shortened: { outputs: number; inputs: number; texts: number };
  /** The oldest turns, and the oldest messages of a last turn that is too long by itself. */
  dropped: { turns: number; messages: number };
}

/** Fewer than English prose takes, since code and other scripts take fewer still. */
const BYTES_A_TOKEN = 3;
const FRAME_TOKENS = 10;
const SHORTEST = 400;
/** No one text may take more of the budget than this, so that one huge paste does not push out all the rest. */
const LARGEST_SHARE = 0.25;

export function tokensIn(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_A_TOKEN);
}

const callsOf = (message: Message): PairedCall[] => (message.role === 'assistant' ? message.calls : []);
const costOfCall = ({ name, input, output }: PairedCall): number =>
  2 * FRAME_TOKENS + tokensIn(name + JSON.stringify(input) + output);
const costOf = (message: Message): number =>
  callsOf(message).reduce((sum, call) => sum + costOfCall(call), FRAME_TOKENS + tokensIn(message.text));

/** Keeps both ends, in about `bytes`. */
function shortened(text: string, bytes: number): string {
  const half = Math.floor((text.length * bytes) / Buffer.byteLength(text) / 2);
  const note = `\n[Quicksave left out ${text.length - 2 * half} characters here; \`quicksave search\` finds them.]\n`;
  return text.length <= 2 * half + note.length ? text : headOf(text, half) + note + tailOf(text, half);
}

export function fit(given: readonly Message[], budget: number): Fitted {
  const messages = structuredClone(given) as Message[];
  const calls = messages.flatMap(callsOf);
  const cut = { outputs: new Set<object>(), inputs: new Set<object>(), texts: new Set<object>() };
  const wholeOutputs = new Map(calls.map((call) => [call, call.output]));
  let tokens = messages.reduce((sum, message) => sum + costOf(message), 0);
  const shorten = <Item extends object>(
    items: readonly Item[],
    kind: keyof typeof cut,
    cost: (item: Item) => number,
    change: (item: Item) => Partial<Item>,
  ): void => {
    for (const item of items) {
      if (tokens <= budget) return;
      const before = cost(item);
      const saved = before - cost(Object.assign(item, change(item)));
      tokens -= saved;
      if (saved > 0) cut[kind].add(item);
    }
  };
  const outputTo = (bytes: number) => (call: PairedCall) => ({
    output: shortened(wholeOutputs.get(call) ?? '', bytes),
  });
  const largest = budget * LARGEST_SHARE * BYTES_A_TOKEN;
  shorten(calls, 'outputs', costOfCall, outputTo(largest));
  shorten(calls, 'outputs', costOfCall, outputTo(Math.min(SHORTEST, largest)));
  shorten(calls, 'inputs', costOfCall, ({ input }) => ({
    input: withStrings(input, (text) => shortened(text, SHORTEST)) as PairedCall['input'],
  }));
  shorten(messages, 'texts', costOf, ({ text }) => ({ text: shortened(text, largest) }));

  // A summary at the start stands for more than any turn does.
  const first = messages[0]?.text.startsWith(OUR_TEXT) ? 1 : 0;
  const lastPrompt = messages.findLastIndex(({ role }) => role === 'user');
  const dropped = { turns: 0, messages: 0 };
  let isDropping = false;
  const kept = messages.filter((message, index) => {
    if (index < first || index === lastPrompt) return true;
    if (message.role === 'user' || index > lastPrompt || index === first) isDropping = tokens > budget;
    if (!isDropping) return true;
    tokens -= costOf(message);
    if (index > lastPrompt) dropped.messages++;
    else if (message.role === 'user' || index === first) dropped.turns++;
    return false;
  });
  const among = (set: Set<object>, items: object[]): number => items.filter((item) => set.has(item)).length;
  const keptCalls = kept.flatMap(callsOf);
  return {
    messages: kept,
    tokens,
    shortened: {
      outputs: among(cut.outputs, keptCalls),
      inputs: among(cut.inputs, keptCalls),
      texts: among(cut.texts, kept),
    },
    dropped,
  };
}
