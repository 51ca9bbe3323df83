// The `once` records that an authority has lost, or never had.
import { usedKeys } from '../../effects/keys.js';
import { count, firstFew, headOf, shellCommand } from '../../model/text.js';
import type { Link } from '../../sync/link.js';
import { numberIn } from '../../sync/register.js';
import { inBatches, type Remote } from '../../sync/remote.js';
import type { RemoteRow } from '../../sync/tables.js';
import type { ProjectSite } from '../project-site.js';
import type { RemoteProblem } from './api.js';
import { KEYS, placeOfKey, sharedKeyOn } from './authority.js';

const AGREED = 'agreed keys';

/** Gives warnings. It reads only the records that have changed, there or here, since the last push agreed with them. */
export async function restoreKeys(site: ProjectSite, { remote, row, mirror }: Link): Promise<string[]> {
  const keys = row.authority ? usedKeys(site.store()) : [];
  if (keys.length === 0) return [];
  const tops = new Map((await remote.list(KEYS)).map((key) => [key.replace(/\d+$/, ''), numberIn(key)]));
  const agreed = mirror.recall<Record<string, string>>(AGREED) ?? {};
  const due = keys.filter(
    ({ intent, outcomes }) => agreed[intent] !== `${tops.get(placeOfKey(remote, intent))} ${outcomes}`,
  );
  let restored = 0;
  const restore = async ({ intent, outcomes }: (typeof keys)[number]): Promise<void> => {
    const key = sharedKeyOn(site, remote, intent);
    if (await key.isBehind()) {
      await key.settle();
      restored++;
    }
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
  const lost: string[] = [];
  const check = async ({ intent, key }: { intent: string; key: string }): Promise<void> => {
    if (!remote || (await sharedKeyOn(site, remote, intent).isBehind())) lost.push(`"${headOf(key, 60)}"`);
  };
  for await (const _ of inBatches(row.authority ? usedKeys(site.store()) : [], check));
  if (lost.length === 0) return [];
  return [
    {
      code: 'rolled-back',
      message: `The authority lacks what is known here of ${count(lost.length, '`once` key')}, so another machine could act again: ${firstFew(lost.sort())}.`,
      hint: `Run \`${shellCommand('quicksave', 'push', '--remote', row.name)}\` here.`,
    },
  ];
}
