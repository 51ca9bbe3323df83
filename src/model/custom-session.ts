// A conversation that a program records itself, through the library.
import type { ToolCall, Usage } from './turn.js';

/** What such a session has in place of an agent's name. */
export const CUSTOM_AGENT = 'custom';

export interface SessionCall {
  id: string;
  name: string;
  input: Record<string, unknown>;
  /** Tells the brief which files were read or edited, and which commands were run. */
  kind?: ToolCall['kind'];
}

export type SessionMessage = {
  text: string;
  /** Any JSON of your own, such as the provider's content blocks. It comes back with the message, and no other agent gets it. */
  native?: unknown;
} & (
  | { role: 'user' }
  /** One without calls ends the turn. */
  | { role: 'assistant'; calls?: SessionCall[]; usage?: Partial<Usage>; model?: string }
  /** `id` is that of the call which it answers. */
  | { role: 'tool'; id: string; isError?: boolean }
);
