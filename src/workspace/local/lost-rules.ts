import type { BucketContext } from '../../model/bucket.js';
import { parentsOf } from '../../model/paths.js';
import { IgnoreRules } from '../ignore-rules.js';
import { raiseShield, rulesLost, type Shield } from './shields.js';

/**
 * Stands in for the ignore rules that a rewind takes out. `spares` are the save's own work that those would cover, and
 * `exposed` is what they cover on disk. A rule that covers only such work was not written for this save.
 */
export function shieldRules(context: BucketContext, shield: Shield, spares: string[], exposed: string[]): void {
  const kept = { ...shield, ...(spares.length > 0 && { spares }) };
  if (!('file' in kept)) {
    raiseShield(context, kept);
    return;
  }
  const coversOnlyWork = (line: string): boolean => {
    const rule = new IgnoreRules().with(parentsOf(kept.file).at(-1) ?? '', line);
    return spares.some((path) => rule.ignores(path, false)) && !exposed.some((path) => rule.ignores(path, true));
  };
  const text = rulesLost(kept.text, kept.text.split('\n').filter(coversOnlyWork).join('\n'));
  if (text !== '') raiseShield(context, { ...kept, text });
}
