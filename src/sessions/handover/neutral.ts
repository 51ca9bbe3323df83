// A conversation in no agent's format: what its own agent would send the model next.
import { attributed } from '../../agents/steps.js';
import { OUR_TEXT } from '../../model/hook.js';
import type { Message, PairedCall, Step } from '../../model/step.js';

export interface Neutral {
  /** Whether it starts from a compaction, and so lacks what came before that. */
  isCompacted: boolean;
  omitted: { reasoning: number; attachment: number };
  messages: Message[];
}

type Assistant = Extract<Message, { role: 'assistant' }>;

const SUMMARY = `${OUR_TEXT} The earlier part of this conversation was compacted into this summary:`;
const UNREADABLE_SUMMARY = `${OUR_TEXT} The earlier part of this conversation was compacted, in a form that only its own agent can read.`;
export const NO_RESULT = 'No result was recorded, so it is not known whether this call ran.';
/** Few enough to die young: messages that reach the old heap stay there long after they are set aside. */
const MOST_MESSAGES_HELD = 50;

class Gatherer {
  readonly neutral: Neutral;
  private readonly open = new Map<string, PairedCall>();
  /** The message that further calls belong to, until one of its own has been answered. */
  private asking: Assistant | null = null;
  private hasTalk = false;

  constructor(isCompacted: boolean) {
    this.neutral = { isCompacted, omitted: { reasoning: 0, attachment: 0 }, messages: [] };
  }

  say(text: string, at: string): void {
    this.neutral.messages.push({ role: 'user', text, at });
    this.asking = null;
  }

  take(step: Step, at: string): void {
    if (step.type === 'omitted') this.neutral.omitted[step.what]++;
    // Later ones are about the old session's surroundings, and a new brief follows.
    else if (step.type === 'briefing' && !this.hasTalk) this.say(step.text, at);
    else if (step.type === 'prompt' || step.type === 'remark') this.say(step.text, at);
    else if (step.type === 'reply') {
      const message = this.assistant(at);
      message.text += message.text && step.text ? `\n\n${step.text}` : step.text;
    } else if (step.type === 'call') {
      const call = { id: step.id, name: step.name, input: step.input, output: NO_RESULT, isError: true };
      this.assistant(at).calls.push(call);
      this.open.set(step.id, call);
    } else if (step.type === 'result' && this.open.has(step.id)) {
      Object.assign(this.open.get(step.id) ?? {}, { output: step.output, isError: step.isError || !!step.isDenied });
      this.open.delete(step.id);
      this.asking = null;
    }
    this.hasTalk ||= step.type === 'prompt' || step.type === 'reply' || step.type === 'call';
  }

  /** Takes out the first messages, as far as no later step can change them. */
  takeSettled(): Message[] {
    const { messages } = this.neutral;
    const mayChange = (message: Message): boolean =>
      message === this.asking ||
      (message.role === 'assistant' && message.calls.some((call) => this.open.get(call.id) === call));
    const first = messages.findIndex(mayChange);
    return messages.splice(0, first === -1 ? messages.length : first);
  }

  private assistant(at: string): Assistant {
    if (!this.asking) {
      this.asking = { role: 'assistant', text: '', calls: [], at };
      this.neutral.messages.push(this.asking);
    }
    return this.asking;
  }
}

/** `setAside` is given the first messages of a long conversation, which then no longer holds them. */
export function toNeutral(steps: Iterable<Step>, setAside?: (messages: Message[], from: Neutral) => void): Neutral {
  let gatherer = new Gatherer(false);
  for (const given of steps) {
    const [step, at] = [attributed(given), given.at ?? ''];
    if (step?.type === 'compaction') {
      gatherer = new Gatherer(true);
      gatherer.say(step.summary.trim() ? `${SUMMARY}\n\n${step.summary}` : UNREADABLE_SUMMARY, at);
    } else if (step) gatherer.take(step, at);
    if (setAside && gatherer.neutral.messages.length > MOST_MESSAGES_HELD)
      setAside(gatherer.takeSettled(), gatherer.neutral);
  }
  return gatherer.neutral;
}
