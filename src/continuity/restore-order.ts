import type { SectionId } from '../model/brief.js';
import type { Occasion } from './situation.js';

export interface Step {
  id: SectionId;
  title: string;
  /** The characters that it keeps however much the steps before it want, and the most that it may take. */
  least: number;
  most: number;
  /** The occasions on which the agent can see this already, or has no use for it. */
  skippedOn: readonly Occasion[];
}

export const INSTRUCTIONS_TITLE = "The user's own instructions, word for word";
const ELSEWHERE_TITLE = 'Done in another session, latest first';
export const HANDOVER_OPENING =
  'The conversation above was carried over from another session, whose tools may not be yours: use only your own. Wait for the user to say what is next.';

const SHORT = ['startup', 'clear'] as const;

/** What is restored, first to last. Under the budget it is cut last to first. */
export const RESTORE_ORDER: readonly Step[] = [
  { id: 'policy', title: 'Project rules', least: 300, most: 600, skippedOn: ['startup'] },
  { id: 'contract', title: 'Run contract', least: 500, most: 1500, skippedOn: [] },
  { id: 'instructions', title: INSTRUCTIONS_TITLE, least: 3000, most: 7500, skippedOn: ['startup'] },
  { id: 'effects', title: 'Done to the outside world', least: 600, most: 1500, skippedOn: [] },
  { id: 'tasks', title: 'Open tasks', least: 500, most: 2200, skippedOn: [...SHORT, 'resume'] },
  { id: 'notes', title: 'Your own notes', least: 400, most: 1500, skippedOn: ['resume'] },
  { id: 'failures', title: 'Checks, and what did not work', least: 500, most: 1500, skippedOn: [...SHORT, 'resume'] },
  { id: 'files', title: 'Files and git', least: 2200, most: 4000, skippedOn: SHORT },
  { id: 'elsewhere', title: ELSEWHERE_TITLE, least: 800, most: 2500, skippedOn: [] },
  { id: 'progress', title: 'Recent progress', least: 700, most: 4500, skippedOn: ['resume', 'handover'] },
  { id: 'memory', title: 'Recalled memory', least: 0, most: 4000, skippedOn: [] },
  { id: 'lacks', title: 'Missing on this machine', least: 250, most: 600, skippedOn: [] },
];
