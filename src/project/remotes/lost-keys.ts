// The `once` records that an authority has lost, or never had.
import { usedKeys } from '../../effects/keys.js';
import type { SharedKey } from '../../effects/shared-key.js';
import { count, firstFew, headOf, shellCommand } from '../../model/text.js';
import type { Link } from '../../sync/link.js';
import { numberIn } from '../../sync/register.js';
import { inBatches, type Remote, RemoteDamage } from '../../sync/remote.js';
import type { RemoteRow } from '../../sync/tables.js';
import type { ProjectSite } from '../project-site.js';
import type { RemoteProblem } from './api.js';
import { KEYS, placeOfKey, sharedKeyOn } from './authority.js';

const AGREED = 'agreed keys';

async function standingOf(key: SharedKey): Promise<'sound' | 'behind' | 'damaged'> {
  try {
    return (await key.isBehind()) ? 'behind' : 'sound';
  } catch (error) {
    if (error instanceof RemoteDamage) return 'damaged';
    throw error;
  }
}

/** Gives warnings. It reads only the records that have changed, there or here, since the last push agreed with them, unless it is to `resend`. */
export async function restoreKeys(
  site: ProjectSite,
  { remote, row, mirror }: Link,
  { resend = false },
): Promise<string[]> {
  const keys = row.authority ? usedKeys(site.store()) : [];
  if (keys.length === 0) return [];
  const tops = new Map((await remote.list(KEYS)).map((key) => [key.replace(/\d+$/, ''), numberIn(key)]));
  const agreed = (resend ? null : mirror.recall<Record<string, string>>(AGREED)) ?? {};
  const due = keys.filter(
    ({ intent, outcomes }) => agreed[intent] !== `${tops.get(placeOfKey(remote, intent))} ${outcomes}`,
  );
  let restored = 0;
  const restore = async ({ intent, outcomes }: (typeof keys)[number]): Promise<void> => {
    const key = sharedKeyOn(site, remote, intent);
    const standing = await standingOf(key);
    if (standing === 'behind') await key.settle();
    if (standing === 'damaged') await key.replaceVersion(tops.get(placeOfKey(remote, intent)) ?? 0);
    if (standing !== 'sound') restored++;
    agreed[intent] = `${key.fence} ${outcomes}`;
  };
  for await (const _ of inBatches(due, restore));
  if (due.length > 0) mirror.note(AGREED, agreed);
  if (restored === 0) return [];
  return [`The authority lacked what is known here of ${count(restored, '`once` key')}, and has been told.`];
}

/** `remote` is null where it is empty. */
export async function problemsOfKeys(
  site: ProjectSite,
  row: RemoteRow,
  remote: Remote | null,
): Promise<RemoteProblem[]> {
  const [lost, standings] = [[] as string[], new Set<string>()];
  const check = async ({ intent, key }: { intent: string; key: string }): Promise<void> => {
    const standing = remote ? await standingOf(sharedKeyOn(site, remote, intent)) : 'behind';
    standings.add(standing);
    if (standing !== 'sound') lost.push(`"${headOf(key, 60)}"`);
  };
  for await (const _ of inBatches(row.authority ? usedKeys(site.store()) : [], check));
  if (lost.length === 0) return [];
  const isDamaged = standings.has('damaged');
  return [
    {
      code: isDamaged ? 'damaged' : 'rolled-back',
      message: `The authority lacks what is known here of ${count(lost.length, '`once` key')}, so another machine could act again: ${firstFew(lost.sort())}.`,
      hint: `Run \`${shellCommand('quicksave', 'push', ...(isDamaged ? ['--resend'] : []), '--remote', row.name)}\` here.`,
    },
  ];
}
