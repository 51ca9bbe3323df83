// `remote add`, `set` and `rm`.

import { rmSync } from 'node:fs';
import { encrypterFor } from '../../keys/age.js';
import { messageAndHint, QuicksaveError, systemCode } from '../../model/errors.js';
import { relativeTo } from '../../model/paths.js';
import { shellCommand } from '../../model/text.js';
import {
  divertedUrl,
  forgetPassword,
  putPasswordAway,
  resolveUrl,
  splitUrl,
  withPassword,
} from '../../sync/address.js';
import { makeFolder } from '../../sync/backends/drive.js';
import { kindOf } from '../../sync/backends/registry.js';
import { subjectOf } from '../../sync/connect.js';
import { lockAway } from '../../sync/remote-key.js';
import { type RemoteRow, remotesIn } from '../../sync/tables.js';
import { repositoryAt } from '../../workspace/git/repository.js';
import type { ProjectSite } from '../project-site.js';
import { cacheOfRemote, findRemote, remoteNamed, withRemote } from './access.js';
import type { RemoteAddOptions, RemoteInfo, RemoteSettings, Remotes } from './api.js';
import { infoOf } from './info.js';

const NAME = /^[a-z0-9][\w.-]{0,49}$/i;

async function addressOf(site: ProjectSite, given: string): Promise<string> {
  const url = await resolveUrl(given, site.root, site.currentFolder);
  if (kindOf(url).name !== 'folder' || relativeTo(site.root, url) === null) return url;
  const message = `${url} is inside the project, where each save would take in the remote.`;
  const ofGit = NAME.test(given) ? ` For the git remote of that name, give git+${given}.` : '';
  throw new QuicksaveError('bad-argument', message, `Choose a folder outside it.${ofGit}`);
}

function requireSettings(
  site: ProjectSite,
  row: Pick<RemoteRow, 'name' | 'url' | 'encrypted' | 'authority'>,
  recipients: readonly string[],
): void {
  encrypterFor({ recipients });
  if (recipients.length > 0 && !row.encrypted)
    throw new QuicksaveError(
      'bad-argument',
      'A remote that is not encrypted has no recipients.',
      'Leave out --recipient.',
    );
  if (!row.authority) return;
  const { name: kind, isNoAuthority } = kindOf(row.url);
  if (isNoAuthority)
    throw new QuicksaveError(
      'bad-argument',
      `A ${kind} remote cannot be the authority: ${isNoAuthority}.`,
      'Use S3 or PostgreSQL.',
    );
  const other = remotesIn(site.store()).find(({ name, authority }) => authority && name !== row.name);
  if (other)
    throw new QuicksaveError(
      'bad-argument',
      `A project has one authority, and "${other.name}" is that.`,
      `Run \`${shellCommand('quicksave', 'remote', 'set', other.name, '--no-authority')}\` first.`,
    );
}

/** Gives false for a remote that is still to be made, and will then be encrypted to them. */
function admit(site: ProjectSite, row: RemoteRow, recipients: readonly string[]): Promise<boolean> {
  return withRemote(site, row, false, async (remote) => {
    if (remote?.cipher && recipients.length > 0)
      await lockAway(remote.backend, remote.id, remote.cipher.identity, { recipients });
    return remote !== null;
  });
}

/** Notes whether the address is the place that was meant, and gives a warning if that is in doubt. */
async function settle(site: ProjectSite, row: RemoteRow, typed: string): Promise<string[]> {
  const note = (isSettled: boolean): void =>
    void site.store().run('UPDATE remotes SET is_settled = ? WHERE name = ?', Number(isSettled), row.name);
  const kind = kindOf(row.url).name;
  const gitRemotes = kind === 'git' ? await repositoryAt(site.root)?.git.lines(['remote']) : undefined;
  note(kind !== 'folder' && !gitRemotes?.includes(typed.trim().slice('git+'.length)));
  if (kind !== 'folder' || row.remoteId !== null) return [];
  try {
    // Made now, while the person sees the drive, so that a push can tell when it is no longer mounted.
    makeFolder({ url: row.url, subject: subjectOf(row) });
    note(true);
  } catch (error) {
    if (error instanceof QuicksaveError) return [messageAndHint(error)];
    // A folder that cannot be written to can still be pulled from.
    if (!systemCode(error)) throw error;
  }
  return [];
}

/** A remote that was added by the name of a git remote never pushes where `git push` would not. */
export async function followPushUrl(site: ProjectSite, row: RemoteRow): Promise<void> {
  const url = row.isSettled || kindOf(row.url).name !== 'git' ? null : await divertedUrl(withPassword(row), site.root);
  if (url === null) return;
  const moved = { ...row, ...putPasswordAway(url) };
  try {
    await withRemote(site, moved, false, async () => undefined);
  } catch (error) {
    forgetPassword(moved);
    if (!(error instanceof QuicksaveError && error.code === 'rolled-back')) throw error;
    throw new QuicksaveError(
      'bad-settings',
      `The ${subjectOf(row)} is where git fetches from, and git pushes to ${splitUrl(url).shown}. Nothing was sent.`,
      `To push where git does, run \`${shellCommand('quicksave', 'remote', 'rm', row.name)}\` and add it again. To stay, run \`${shellCommand('quicksave', 'remote', 'set', row.name, '--url', row.url)}\`.`,
    );
  }
  site
    .store()
    .run('UPDATE remotes SET url = ?, password_file = ? WHERE name = ?', moved.url, moved.passwordFile, row.name);
  forgetPassword(row);
  site.onNotice(`The remote "${row.name}" is now at ${moved.url}, where git pushes.`);
}

function earlierKeys(site: ProjectSite): string[] {
  if (!site.store().get('SELECT 1 FROM effects WHERE key IS NOT NULL')) return [];
  return [
    'The authority does not know the `once` keys that were used here before. Run `quicksave push`, which tells it.',
  ];
}

export async function addRemote(
  site: ProjectSite,
  given: string,
  typed: string,
  options: RemoteAddOptions,
): ReturnType<Remotes['add']> {
  const { encrypt: encrypted = true, recipients = [], authority = false, autoPush = false } = options;
  if (!NAME.test(given))
    throw new QuicksaveError(
      'bad-argument',
      'That is no name for a remote.',
      'Use up to 50 letters, digits and . _ -, and give the name before the URL.',
    );
  const [name, url] = [given.toLowerCase(), await addressOf(site, typed)];
  const row = await site.run('record', async () => {
    if (remotesIn(site.store()).some((one) => one.name === name))
      throw new QuicksaveError(
        'bad-argument',
        `There is already a remote "${name}".`,
        `To move it, run \`quicksave remote set ${name} --url URL\`.`,
      );
    requireSettings(site, { name, url, encrypted, authority }, recipients);
    const address = putPasswordAway(url);
    const insert = `INSERT INTO remotes (name, url, password_file, encrypted, recipients, authority, auto_push)
      VALUES (?, ?, ?, ?, ?, ?, ?)`;
    site
      .store()
      .run(
        insert,
        name,
        address.url,
        address.passwordFile,
        Number(encrypted),
        JSON.stringify(recipients),
        Number(authority),
        Number(autoPush),
      );
    return remoteNamed(site, name);
  });
  const doubts = await settle(site, row, typed);
  const warnings = await admit(site, row, []).then(
    (exists) => {
      if (doubts.length > 0) return doubts;
      if (!exists)
        return [
          `It is empty. The first push sets it up${encrypted && recipients.length === 0 ? ', with a passphrase that you choose' : ''}.`,
        ];
      return recipients.length > 0
        ? [
            `It is set up already, so no recipient was added. \`quicksave remote set ${name} --recipient KEY\` adds one.`,
          ]
        : [];
    },
    (error: unknown) => {
      if (!(error instanceof QuicksaveError)) throw error;
      return [messageAndHint(error)];
    },
  );
  return { ...infoOf(row), warnings: [...warnings, ...(authority ? earlierKeys(site) : [])] };
}

export async function setRemote(
  site: ProjectSite,
  name: string,
  settings: RemoteSettings & { url?: string },
): Promise<RemoteInfo> {
  const before = await findRemote(site, name);
  const { recipients = [], authority = before.authority, autoPush = before.autoPush } = settings;
  const given = settings.url === undefined ? before.url : await addressOf(site, settings.url);
  requireSettings(site, { ...before, url: given, authority }, recipients);
  const isMoved = settings.url !== undefined;
  const after = isMoved ? { ...before, ...putPasswordAway(given), hasOneWinner: false } : before;
  const isAdmitted =
    recipients.length === 0 ||
    (await admit(site, after, recipients).catch((error: unknown) => {
      if (isMoved) forgetPassword(after);
      throw error;
    }));
  const waiting = JSON.stringify([...before.recipients, ...(isAdmitted ? [] : recipients)]);
  const update = `UPDATE remotes SET url = ?, password_file = ?, recipients = ?, authority = ?, auto_push = ?,
    has_one_winner = ?, push_error = NULL WHERE name = ?`;
  const flags = [authority, autoPush, after.hasOneWinner].map(Number);
  site.store().run(update, after.url, after.passwordFile, waiting, ...flags, before.name);
  if (isMoved) forgetPassword(before);
  for (const doubt of settings.url === undefined ? [] : await settle(site, after, settings.url)) site.onNotice(doubt);
  if (authority && !before.authority) for (const warning of earlierKeys(site)) site.onNotice(warning);
  return infoOf(remoteNamed(site, name));
}

export async function removeRemote(site: ProjectSite, name: string): Promise<RemoteInfo> {
  const [row, store] = [await findRemote(site, name), site.store()];
  store.transaction(() => {
    store.run('DELETE FROM remotes WHERE name = ?', row.name);
    for (const table of ['pointers', 'pushed_heads', 'pulled', 'told_effects', 'bulletins'])
      store.run(`DELETE FROM ${table} WHERE remote = ?`, row.name);
  });
  forgetPassword(row);
  rmSync(cacheOfRemote(site, row), { recursive: true, force: true });
  return infoOf(row);
}
