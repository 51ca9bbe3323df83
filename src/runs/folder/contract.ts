import { EFFECT_KINDS } from '../../model/action.js';
import { headOf } from '../../model/text.js';
import { unusable } from './files.js';
import type { Markdown } from './markdown.js';
import { isPlaceholderItem, withoutPlaceholders } from './placeholders.js';

const SHELL = /^(|bash|sh|shell|zsh)$/;
const BULLET = /^ ?(?:[-*+]|\d+[.)])[ \t]+|^[ \t]*(?:[-*+][ \t]+)?(?=\[[ xX]?\])/m;

/** Whatever is missing, or still the template's, is null or left out. */
export interface Contract {
  title: string;
  /** In lower case. */
  mode: string | null;
  objective: string | null;
  stopCondition: string | null;
  assertions: string[];
  /** A shell script. */
  verify: string | null;
  /** Kinds of outside effect, or `all` alone. */
  allowedEffects: string[];
}

export const titleIn = (contract: Markdown): string | null =>
  contract.title?.replace(/^run contract\b:?\s*/i, '') || null;
export const objectiveIn = (contract: Markdown): string | null => withoutPlaceholders(contract.section('Objective'));
export const stopConditionIn = (contract: Markdown): string | null => contract.section('Stop Condition') || null;

/** Placeholders included. */
export function assertionsIn(contract: Markdown): string[] {
  const text = contract.section('Testable Assertions') || contract.section('Assertions');
  const items = BULLET.test(text) ? text.split(BULLET).slice(1) : text.split('\n');
  return items
    .map((item) =>
      item
        .replace(/^\[[ xX]?\]/, '')
        .replace(/\s+/g, ' ')
        .trim(),
    )
    .filter(Boolean);
}

export function verifyIn(contract: Markdown): string | null {
  const blocks = contract.codeIn('How To Verify').filter(({ language }) => SHELL.test(language));
  const script = withoutPlaceholders(blocks.map(({ code }) => code).join('\n'));
  return script !== null && /^[ \t]*[^#\s]/m.test(script) ? script : null;
}

export function allowedEffectsIn(contract: Markdown): string[] {
  const text = (contract.field('allowed_effects') ?? '').toLowerCase().replace(/(^|\s)#.*/g, '');
  const words = [...new Set(text.split(/[\s,;`'"[\]*.]+/))].filter((word) => !/^(|-|and|none)$/.test(word));
  const known = ['all', ...EFFECT_KINDS];
  const unknown = words.find((word) => !known.includes(word));
  if (unknown !== undefined)
    throw unusable(
      `contract.md has \`${headOf(unknown, 60)}\` in allowed_effects, which is no kind of effect.`,
      `Write none, or any of: ${known.join(', ')}.`,
    );
  return words.includes('all') ? ['all'] : words;
}

export function contractIn(contract: Markdown, untitled: string): Contract {
  return {
    title: titleIn(contract) ?? untitled,
    mode: contract.field('mode')?.toLowerCase() ?? null,
    objective: objectiveIn(contract),
    stopCondition: stopConditionIn(contract),
    assertions: assertionsIn(contract).filter((assertion) => !isPlaceholderItem(assertion)),
    verify: verifyIn(contract),
    allowedEffects: allowedEffectsIn(contract),
  };
}
