// Making, reading and removing single saves.

import { existsSync } from 'node:fs';
import type { HookSession } from '../model/hook.js';
import type { Envelope } from '../model/save.js';
import {
  capturePresent,
  commitSave,
  requireSlotName,
  type SaveOptions,
  type SaveResult,
  sealPresent,
  slotMoved,
} from '../saves/capture.js';
import { type DiffResult, diffSaves, type ShowResult, showSave } from '../saves/inspect.js';
import { toSave } from '../saves/timeline.js';
import { problemsIn, type VerifyResult, verifyStore } from '../saves/verify.js';
import { type StoreDraft, withDraft } from '../store/store-draft.js';
import { absolutePath, fileNamed, isSaveFileName } from './arguments.js';
import { Faults } from './faults.js';
import { lookAtPresent } from './present.js';
import type { ProjectSite } from './project-site.js';
import { startAutoPush } from './remotes/start-auto-push.js';
import { noteLatestRewind } from './taken-back.js';

/** Reads a save file without opening the store, so that it works anywhere. */
function withSaveFile<Result>(
  site: ProjectSite,
  file: string,
  use: (envelope: Envelope, draft: StoreDraft) => Result,
): Promise<Result> {
  return withDraft(site.emptyStore(), async (draft) =>
    use(await site.readFile(absolutePath(site, file), draft.objects), draft),
  );
}

/** `own` gives the session of a caller that has one. */
export async function save(
  site: ProjectSite,
  { slot, message, session: given }: SaveOptions,
  own?: () => HookSession,
): Promise<SaveResult> {
  requireSlotName(slot);
  const isFile =
    given !== undefined && (/[\\/]|\.jsonl?$/.test(given) || (given !== '' && existsSync(absolutePath(site, given))));
  const session = isFile ? absolutePath(site, given) : given;
  return site.run('write', async (draft) => {
    await noteLatestRewind(site, draft);
    const present = await capturePresent(site, draft, { session, hook: own && { session: own(), pin: null } });
    const saved = await commitSave(site, draft, present, sealPresent(present, draft, 'manual', { slot, message }));
    new Faults(site.root).noteRecovery();
    startAutoPush(site);
    return saved;
  });
}

export async function show(site: ProjectSite, name: string | undefined): Promise<ShowResult> {
  const showFile = (file: string): Promise<ShowResult> =>
    withSaveFile(site, file, (envelope, { objects }) =>
      showSave(toSave({ envelope, imported: true }, envelope.metadata.slot), envelope, site.buckets, objects),
    );
  if (name !== undefined && isSaveFileName(name)) return showFile(name);
  return site.run('read', async ({ objects }) => {
    const file = fileNamed(site, name);
    if (file !== null) return showFile(file);
    const stored = site.timeline().get(name);
    return showSave(site.timeline().describe(stored), stored.envelope, site.buckets, objects);
  });
}

export function diff(site: ProjectSite, from: string | undefined, to: string | undefined): Promise<DiffResult> {
  return site.run(to === undefined ? 'inspect' : 'read', async (draft) => {
    const older = site.timeline().get(from).envelope;
    if (to !== undefined) return diffSaves(site, draft, older, site.timeline().get(to).envelope);
    const present = await lookAtPresent(site, draft);
    return { ...(await diffSaves(site, draft, older, present)), to: null };
  });
}

export function remove(site: ProjectSite, name: string): Promise<{ id: string }> {
  return site.run('inspect', async (draft) => {
    const id = site.timeline().resolve(name);
    const save = site.timeline().readIfSound(id)?.envelope;
    if (save) await (await import('./learn-secrets.js')).learnBeforeRemoval(site, draft, [save]);
    site.store().transaction(() => site.timeline().remove(id));
    return { id };
  });
}

export async function verify(site: ProjectSite, file: string | undefined): Promise<VerifyResult> {
  let result: VerifyResult = { ok: true, problems: [], saves: 1 };
  const problems = await problemsIn(null, async () => {
    if (file === undefined) result = await site.run('read', () => verifyStore(site));
    else await withSaveFile(site, file, () => undefined);
    return [];
  });
  if (problems.length > 0) result = { ok: false, problems, saves: 0 };
  const ofUser = file === undefined ? await (await import('./repair/user-store.js')).problemsOfUserStore() : [];
  return ofUser.length > 0 ? { ...result, ok: false, problems: [...result.problems, ...ofUser] } : result;
}

export async function nameSave(site: ProjectSite, name: string, slot: string): Promise<SaveResult> {
  requireSlotName(slot);
  return site.run('inspect', async () => {
    const timeline = site.timeline();
    const stored = timeline.get(name);
    const [{ id }, holder] = [stored.envelope.metadata, timeline.slotTarget(slot)];
    timeline.setSlot(slot, id);
    startAutoPush(site);
    return {
      ...timeline.describe(stored),
      warnings: holder === null || holder === id ? [] : [slotMoved(slot, holder)],
    };
  });
}
