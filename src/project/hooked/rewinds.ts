import { rewindNotice } from '../../continuity/notices.js';
import type { Effect } from '../../model/effect.js';
import { tellModel, tellUser } from '../../model/hook.js';
import type { Draft } from '../../model/storage.js';
import { type Clues, noteTakenBack } from '../taken-back.js';
import type { Hooked } from './context.js';

/** Has the guard stop repeats of what the agent's own rewind has left behind. Gives those effects. */
export async function noteRewind({ site, event: { session } }: Hooked, draft: Draft, clues: Clues): Promise<Effect[]> {
  const left = site.ledger().unguarded(await noteTakenBack(site, draft, session, clues), session.id);
  site.ledger().guardAgainst(left, session.id);
  return left;
}

export async function tellOfRewind(hooked: Hooked, leftCalls: readonly string[] = []): Promise<void> {
  const left = await hooked.site.run('record', (draft) => noteRewind(hooked, draft, { leftCalls }));
  if (left.length === 0) return;
  const { toModel, toUser } = rewindNotice(left);
  tellModel(hooked.reply, toModel);
  tellUser(hooked.reply, toUser);
}

/** `leftCalls` are of a rewind that the transcript does not show, so only a new session that follows it is guarded. */
export function noteRewindAtEnd(
  { site, event: { session } }: Hooked,
  leftCalls: readonly string[] = [],
): Promise<void> {
  return site.run('record', async (draft) => {
    const ledger = site.ledger();
    const left = ledger
      .unguarded(ledger.doneIn(session.id), session.id)
      .filter(({ callId }) => leftCalls.includes(callId ?? ''));
    ledger.guardAgainst(left, null);
    await noteTakenBack(site, draft, session);
  });
}
