// What the saves know of a conversation's files, and its transcript does not: the work of scripts, subagents and people.
import type { Envelope } from '../model/save.js';
import type { Conversation } from '../sessions/conversation.js';
import type { ProjectSite } from './project-site.js';

const MOST_SAVES = 300;

/** The save and those before it, newest first, down to the last that is older than the conversation. */
export function savesDuring(site: ProjectSite, save: Envelope, { turns }: Conversation): Envelope[] {
  const [timeline, startedAt, saves] = [site.timeline(), turns[0]?.startedAt, [save]];
  for (let last = save; startedAt && last.timestamp >= startedAt && saves.length < MOST_SAVES; ) {
    const parent = timeline.readIfSound(last.metadata.parents[0] ?? '')?.envelope;
    if (!parent) break;
    saves.push(parent);
    last = parent;
  }
  return saves;
}

/** The files as the conversation found them, or as near to that as a save shows. */
export function saveAtStart(saves: readonly Envelope[], { turns }: Conversation): Envelope | undefined {
  const during = saves.filter(({ timestamp }) => timestamp >= (turns[0]?.startedAt ?? ''));
  // Only with autosave on is an older save known to have been up to date. A prompt's own save is before any work.
  const { kind, trigger } = during.at(-1)?.metadata ?? {};
  return kind === 'auto' && trigger !== 'prompt' && trigger !== 'init' ? saves.at(-1) : during.at(-1);
}

/** The files as a turn left them. */
export function saveAfterTurn(
  saves: readonly Envelope[],
  { turns }: Conversation,
  number: number,
): Envelope | undefined {
  const turn = turns.find((one) => one.number === number);
  // An agent may stamp its last message just after the hook that saved it.
  const isOwn = ({ metadata: { trigger, summary }, timestamp }: Envelope): boolean =>
    trigger === 'turn-end' && summary.session?.turns === number && timestamp >= (turn?.startedAt ?? '');
  return turn && (saves.find(isOwn) ?? saves.findLast(({ timestamp }) => timestamp >= (turn.endedAt ?? '')));
}
