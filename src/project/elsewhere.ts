// Turns that changed the project and that a conversation does not have: another agent's, or the other side's of a merge.
import type { Elsewhere } from '../continuity/situation.js';
import type { Envelope } from '../model/save.js';
import type { Turn } from '../model/turn.js';
import type { Conversation } from '../sessions/conversation.js';
import { snapshotsOf } from '../sessions/snapshots.js';
import { lastSaved } from '../sessions/tables.js';
import type { StoreDraft } from '../store/store-draft.js';
import { conversationIn } from './brief.js';
import type { ProjectSite } from './project-site.js';

const MOST_SAVES = 200;
const MOST_SESSIONS = 3;

const isMerge = (save?: Envelope): boolean => (save?.metadata.parents.length ?? 0) > 1;

/** A conversation that was carried over keeps the times of its turns. */
export function turnsBeyond(other: Conversation, own: Pick<Conversation, 'turns'> | null): Turn[] {
  const known = new Set(own?.turns.map(({ startedAt }) => startedAt));
  return other.turns.slice(other.turns.findLastIndex(({ startedAt }) => known.has(startedAt)) + 1);
}

/** The saves that a session knows to be behind it. */
export function savesSeenBy(site: ProjectSite, draft: StoreDraft, session: { agent: string; id: string }): string[] {
  const load = site.timeline().lastLoad();
  const [saved, briefed] = [lastSaved(draft, session.agent, session.id), snapshotsOf(draft, session).at(-1)];
  // A merge saves the session along with the other side's work, which it has never seen.
  const own = isMerge(site.timeline().readIfSound(saved.saveId ?? '')?.envelope) ? null : saved.saveId;
  return [own, briefed?.save, load?.session === session.id && load.saveId].flatMap((id) => id || []);
}

/** In the saves from the head back to those `seen`. Sessions of one agent that only take turns in a folder are left out. */
export function turnsElsewhere(
  site: ProjectSite,
  draft: StoreDraft,
  { agent, seen, own }: { agent: string; seen: readonly string[]; own(): Conversation | null },
): Elsewhere[] {
  const timeline = site.timeline();
  const head = timeline.head();
  if (head === null || seen.length === 0 || seen.includes(head)) return [];
  const known = timeline.lineage(seen);
  const read = (ids: string[]): Envelope[] => ids.flatMap((id) => timeline.readIfSound(id)?.envelope ?? []);
  const unseen = read([...timeline.lineage([head])].filter((id) => !known.has(id)).slice(0, MOST_SAVES));
  const hasMerge = unseen.some(isMerge);
  const forks = read(unseen.flatMap(({ metadata }) => metadata.parents.filter((id) => known.has(id))));
  const [since = ''] = forks.map(({ timestamp }) => timestamp).sort();
  const latest = new Map<string, Envelope>();
  // A merge has the conversation of one side, under this machine's name.
  for (const save of unseen.filter((one) => !isMerge(one))) {
    const { summary, machine } = save.metadata;
    const key = `${summary.session?.id} ${machine}`;
    if (summary.session && (hasMerge || summary.session.agent !== agent) && !latest.has(key)) latest.set(key, save);
  }
  const told = { turns: latest.size > 0 ? [...(own()?.turns ?? [])] : [] };
  return [...latest.values()].slice(0, MOST_SESSIONS).flatMap((save) => {
    const other = conversationIn(site, draft, save);
    const turns = other ? turnsBeyond(other, told).filter(({ endedAt }) => (endedAt ?? '') > since) : [];
    told.turns.push(...turns);
    return other && turns.length > 0 ? { agent: other.agent, machine: save.metadata.machine, turns } : [];
  });
}
