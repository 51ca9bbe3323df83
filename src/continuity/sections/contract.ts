import { headOf, wordsOf } from '../../model/text.js';
import { inert } from '../layout.js';
import type { Provider } from '../situation.js';

/** A long objective does not crowd out the current step: the shortest part is served first, and leaves the rest its spare room. */
export const contractSection: Provider = ({ run }) => {
  if (!run) return null;
  const lead = inert(
    `"${wordsOf(run.title, 80)}" is under way in ${wordsOf(run.path || '.', 120)}/. Keep its progress.md and trace.log up to date as you work on it.`,
  );
  const parts = Object.entries({
    Objective: run.objective,
    'Stop condition': run.stopCondition,
    'Current step': run.currentStep,
  }).flatMap(([label, text]) =>
    text ? [inert(`${label}: ${text.replace(/\n\s*\n/g, '\n').replaceAll('\n', '\n  ')}`)] : [],
  );
  return (room) => {
    let left = room - lead.length - parts.length;
    if (left < parts.length) return { text: '', isCut: true };
    const cut = new Map<string, string>();
    for (const part of parts.toSorted((a, b) => a.length - b.length)) {
      const text = headOf(part, Math.floor(left / (parts.length - cut.size)));
      cut.set(part, text);
      left -= text.length;
    }
    return {
      text: [lead, ...parts.map((part) => cut.get(part))].join('\n'),
      isCut: parts.some((part) => cut.get(part) !== part),
    };
  };
};
