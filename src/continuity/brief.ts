import type { Brief, BriefSection, SectionId } from '../model/brief.js';
import { AFTER_COMPACTION, OUR_TEXT } from '../model/hook.js';
import { DEFAULT_PLAN } from '../model/plan.js';
import { shortId } from '../model/text.js';
import { heading } from './layout.js';
import { HANDOVER_OPENING, RESTORE_ORDER } from './restore-order.js';
import { contractSection } from './sections/contract.js';
import { effectsSection } from './sections/effects.js';
import { elsewhereSection } from './sections/elsewhere.js';
import { failuresSection } from './sections/failures.js';
import { filesSection } from './sections/files.js';
import { instructionsSection } from './sections/instructions.js';
import { memorySection } from './sections/memory.js';
import { notesSection } from './sections/notes.js';
import { progressSection } from './sections/progress.js';
import { lacksSection, policySection } from './sections/surroundings.js';
import { tasksSection } from './sections/tasks.js';
import type { Occasion, Provider, Situation } from './situation.js';

export { lastChecks } from './last-checks.js';

const PROVIDERS: Partial<Record<SectionId, Provider>> = {
  policy: policySection,
  contract: contractSection,
  instructions: instructionsSection,
  effects: effectsSection,
  tasks: tasksSection,
  notes: notesSection,
  failures: failuresSection,
  files: filesSection,
  elsewhere: elsewhereSection,
  progress: progressSection,
  memory: memorySection,
  lacks: lacksSection,
};

const IF_UNRELATED = 'If the user turns to something else, only their standing rules still apply.';
const OPENINGS: Record<Occasion, string> = {
  startup: 'This is a new session. Use what follows only if the user refers to earlier work.',
  resume: 'You are resuming. This is only what the conversation above does not show.',
  compact: `${AFTER_COMPACTION} This comes from the full record, so trust it over the summary.`,
  clear:
    "The context was cleared. The user's standing rules still apply; use the rest only if they refer to earlier work.",
  crash: `The last session here was cut off. This is where its work stood. ${IF_UNRELATED}`,
  fresh: 'This session carries on from a save. This is where the work stands; wait for the user to say what is next.',
  handover: HANDOVER_OPENING,
  asked: 'This is where the work stands.',
};
const CLOSING =
  'For anything else said or run in this project, even before a compaction, run: quicksave search "some words"';

/** The text is empty where there is nothing to say. */
export function writeBrief(situation: Situation): Brief {
  const { occasion, damagedSave } = situation;
  const damage = damagedSave
    ? ` The newest save, ${shortId(damagedSave)}, is damaged. This is from an earlier one, so the latest work may be missing.`
    : '';
  const opening = `${OUR_TEXT} ${OPENINGS[occasion]}${damage}`;
  const budget = situation.plan.budgets.brief;
  const steps = RESTORE_ORDER.flatMap((step) => {
    const write = step.skippedOn.includes(occasion) ? null : PROVIDERS[step.id]?.(situation);
    const whole = write?.(step.most);
    const least = Math.floor((step.least * budget) / DEFAULT_PLAN.budgets.brief);
    return write && whole?.text ? [{ ...step, least, write, whole, frame: `\n\n${heading(step.title)}\n` }] : [];
  });

  let left = budget - `${opening}\n\n${CLOSING}`.length;
  for (const { frame, least, whole } of steps) left -= frame.length + Math.min(least, whole.text.length);
  const sections: BriefSection[] = [];
  for (const { id, title, least, whole, write } of steps) {
    const room = left + Math.min(least, whole.text.length);
    const written = whole.text.length <= room ? whole : write(room);
    left = room - written.text.length;
    if (written.text !== '') sections.push({ id, title, ...written });
  }
  const body = sections.map(({ title, text }) => `${heading(title)}\n${text}`);
  const isSilent = sections.length === 0 && occasion !== 'handover' && !damagedSave;
  return {
    text: isSilent ? '' : [opening, ...body, CLOSING].join('\n\n'),
    sections,
  };
}
