import { recordsIn, textOf } from '../../agents/records.js';
import { AGENTS } from '../../agents/registry.js';
import { rewindNotice } from '../../continuity/notices.js';
import type { Effect } from '../../model/effect.js';
import { tellModel, tellUser } from '../../model/hook.js';
import type { Draft } from '../../model/storage.js';
import { agentNamed } from '../../sessions/manifest.js';
import { readBlocks } from '../../store/blocks.js';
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

/** Likewise, but at once. The next prompt shows the rewind, and hands the guard to this session. */
export function noteUnseenRewind({ site, event: { session } }: Hooked, firstLeft: string): Promise<void> {
  return site.run('record', async () => {
    const ledger = site.ledger();
    const done = ledger.doneIn(session.id);
    const found = done.length > 0 && agentNamed(AGENTS, session.agent)?.findById(session.id);
    if (!found) return;
    let since = '';
    for (const { uuid, timestamp } of recordsIn(readBlocks(found.path)))
      if (uuid === firstLeft) since = textOf(timestamp) ?? '';
    // By time, since the calls of a subagent or a script are in no message.
    ledger.guardAgainst(
      done.filter(({ startedAt }) => startedAt >= since),
      null,
    );
  });
}
