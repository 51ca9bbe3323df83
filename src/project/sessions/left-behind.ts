import type { Envelope } from '../../model/save.js';
import { count, firstFew, headOf } from '../../model/text.js';
import { namedSessionsIn } from '../../sessions/custom/layout.js';
import { customSessionFolder } from './formats.js';

/** A save holds one conversation, and a program that keeps many would otherwise think that all had left. */
export function sessionsLeftBehind(root: string, carried: readonly Envelope[]): string[] {
  const ids = new Set(carried.map(({ metadata }) => metadata.summary.session?.id));
  const left = namedSessionsIn(customSessionFolder(root)).filter(({ id }) => !ids.has(id));
  if (left.length === 0) return [];
  const names = firstFew(left.map(({ name }) => `"${headOf(name, 60)}"`).sort());
  return [
    `A save holds one conversation, so this leaves out ${count(left.length, 'session')} of your program: ${names}. To move one, give it a slot with \`session.save({ slot })\`, and export or push that.`,
  ];
}
