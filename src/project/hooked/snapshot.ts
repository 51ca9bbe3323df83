import type { SnapshotOptions } from '../sessions/api.js';
import { takeSnapshot } from '../sessions/snapshot.js';
import type { Hooked } from './context.js';

export function snapshot(
  { site, event }: Hooked,
  occasion: string,
  sections: SnapshotOptions['sections'] = [],
): Promise<void> {
  return takeSnapshot(site, event.session, { occasion, model: event.model, sections });
}
