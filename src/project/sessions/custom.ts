import { existsSync } from 'node:fs';
import { textOf } from '../../agents/records.js';
import { peek, UUID } from '../../agents/session-files.js';
import type { Brief } from '../../model/brief.js';
import { CUSTOM_AGENT, type SessionCall, type SessionMessage } from '../../model/custom-session.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import type { HookSession } from '../../model/hook.js';
import type { Trigger } from '../../model/save.js';
import { oneLine } from '../../model/text.js';
import { autosave } from '../../saves/autosave.js';
import type { SaveResult } from '../../saves/capture.js';
import { paired, requireSnapshot, soundCopy, unanswered } from '../../sessions/custom/check.js';
import { claimName, transcriptPath } from '../../sessions/custom/layout.js';
import { SessionLog } from '../../sessions/custom/log.js';
import { header, type SessionRecord } from '../../sessions/custom/records.js';
import { asCall } from '../../store/call.js';
import { abandonedEffects, briefFor } from '../brief.js';
import { Faults } from '../faults.js';
import { allLacks } from '../plan/lacks.js';
import { lookAtPresent } from '../present.js';
import type { ProjectSite } from '../project-site.js';
import { startAutoPush } from '../remotes/start-auto-push.js';
import { save } from '../saves.js';
import { collectIfDue } from '../sweep.js';
import type { Session, SessionOpenOptions, SnapshotOptions } from './api.js';
import { customSessionFolder } from './formats.js';
import { takeSnapshot } from './snapshot.js';

const MAX_NAME_LENGTH = 200;

const badArgument = (message: string, hint = 'Nothing was recorded.'): QuicksaveError =>
  new QuicksaveError('bad-argument', message, hint);

const asRecords = (messages: SessionMessage[]): SessionRecord[] =>
  messages.map((message) => ({ type: 'message', at: new Date().toISOString(), ...message }));

class CustomSession implements Session {
  private opened: SessionLog | null = null;

  constructor(
    private readonly site: ProjectSite,
    readonly name: string,
    private readonly fixedId: string | null,
    private readonly isAutosaved: boolean,
  ) {}

  get id(): string {
    return this.fixedId ?? claimName(customSessionFolder(this.site.root), this.name);
  }

  async append(...given: SessionMessage[]): Promise<void> {
    // Copied at once, since the caller may change them while the call waits its turn.
    const messages = given.map(soundCopy);
    if (messages.length === 0) return;
    await this.record((open) => asRecords(paired(messages, open)));
    const last = messages.at(-1);
    if (last?.role === 'user') await this.autosave('prompt', 'files');
    if (last?.role === 'assistant' && !last.calls?.length) await this.autosave('turn-end');
  }

  async endTurn(status: 'interrupted' | 'failed'): Promise<void> {
    if (status !== 'interrupted' && status !== 'failed')
      throw badArgument(
        'A turn ends as `interrupted` or `failed`.',
        "An assistant's message without calls completes it.",
      );
    await this.record((open) => [
      ...asRecords(unanswered(open)),
      { type: 'end', status, at: new Date().toISOString() },
    ]);
    await this.autosave('turn-end');
  }

  async compact(summary: string, { keep = 0, trigger }: { keep?: number; trigger?: string } = {}): Promise<void> {
    if (!textOf(summary)?.trim()) throw badArgument('A compaction needs a summary.');
    if (!Number.isInteger(keep) || keep < 0) throw badArgument('`keep` is a number of messages, from 0.');
    await this.autosave('before-compaction');
    await this.record(() => [
      { type: 'compaction', summary, keep, trigger: textOf(trigger), at: new Date().toISOString() },
    ]);
  }

  snapshot({ occasion = 'request', model, sections = [] }: SnapshotOptions = {}): Promise<void> {
    return this.site.run('record', () => {
      requireSnapshot({ occasion, sections });
      return takeSnapshot(this.site, this.hooked(), { occasion, model: textOf(model), sections });
    });
  }

  messages(): Promise<SessionMessage[]> {
    return this.inTurn('read', () => structuredClone(this.log().read().messages()));
  }

  openCalls(): Promise<SessionCall[]> {
    return this.inTurn('read', () => structuredClone(this.log().read().openCalls()));
  }

  brief(): Promise<Brief> {
    const { site } = this;
    return site.run('inspect', async (draft) => {
      const session = this.hooked();
      const present = await lookAtPresent(site, draft, { hook: { session, pin: null } });
      return briefFor(site, draft, {
        occasion: 'asked',
        save: present,
        abandoned: abandonedEffects(draft, session.id),
        lacks: (await allLacks(site.root, site.plan, draft)).missing,
        recall: await site.recaller(null),
      });
    });
  }

  save(options: Parameters<Session['save']>[0] = {}): Promise<SaveResult> {
    return asCall(options, () => save(this.site, options, () => this.hooked()));
  }

  private hooked(): HookSession {
    const { id } = this;
    return { agent: CUSTOM_AGENT, id, transcript: transcriptPath(customSessionFolder(this.site.root), id), pid: null };
  }

  /** Found afresh each time, since a load may have moved the name. */
  private log(): SessionLog {
    const { transcript } = this.hooked();
    if (this.opened?.path !== transcript) this.opened = new SessionLog(transcript);
    return this.opened;
  }

  private inTurn<Result>(access: 'read' | 'write', work: () => Result): Promise<Result> {
    return this.site.run(access, async () => work(), { isAboutMemory: true });
  }

  /** Under the worktree's lock, so that nothing is added to a conversation that a load is leaving. */
  private record(recordsFor: (openCalls: SessionCall[]) => SessionRecord[]): Promise<void> {
    return this.inTurn('write', () => {
      const log = this.log();
      log.append(recordsFor(log.read().openCalls()), header(this.name, this.site.root));
    });
  }

  /** The messages are safe by now, so a failure is told, and does not fail the call that recorded them. */
  private async autosave(trigger: Trigger, watched?: 'files'): Promise<void> {
    const { site } = this;
    if (!this.isAutosaved) return;
    try {
      await site.run('write', (draft) =>
        autosave(site, draft, { trigger, watched, hook: { session: this.hooked(), pin: null } }, true),
      );
      new Faults(site.root).noteRecovery();
      startAutoPush(site);
      if (trigger === 'turn-end') await collectIfDue(site, 'atSessionEnd');
    } catch (error) {
      new Faults(site.root).record(trigger, error);
      site.onNotice(`The autosave failed, though the conversation is recorded. ${messageOf(error)}`);
    }
  }
}

export async function openSession(site: ProjectSite, name: string, options: SessionOpenOptions): Promise<Session> {
  if (!textOf(name) || oneLine(name, MAX_NAME_LENGTH) !== name)
    throw badArgument(
      `A session's name is one line of 1 to ${MAX_NAME_LENGTH} characters, with single spaces between its words.`,
      "For example: sessions.open('ticket-42')",
    );
  const { autosave: isAutosaved = true } = options;
  return site.run('record', async () => {
    const folder = customSessionFolder(site.root);
    const byId = transcriptPath(folder, name);
    if (UUID.test(name) && existsSync(byId))
      return new CustomSession(site, peek(byId, (first) => textOf(first.name), 1) ?? name, name, isAutosaved);
    claimName(folder, name);
    return new CustomSession(site, name, null, isAutosaved);
  });
}
