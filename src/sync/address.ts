// A remote's URL. Its password is kept in the machine's settings, and the rest in the store.

import { randomBytes } from 'node:crypto';
import { existsSync, realpathSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { unescape as decoded } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import { keepKeyFile, keyPath, readKeyFile } from '../keys/files.js';
import { QuicksaveError } from '../model/errors.js';
import { expandHome } from '../model/paths.js';
import { Git } from '../workspace/git/git.js';
import { kindOf } from './backends/registry.js';
import type { RemoteRow } from './tables.js';

type Address = Pick<RemoteRow, 'url' | 'passwordFile'>;

const FORMS = 'Give a folder, git+origin, git+URL, s3://BUCKET/PREFIX or postgres://USER@HOST/DATABASE.';
const SECRET_PARAMETER = /password|secret|token/i;
const HAS_SCHEME = /^[a-z][\w+.-]+:\/\//i;

/** The URL is never quoted, since it may hold a password. */
function badUrl(problem: string, hint = FORMS): QuicksaveError {
  return new QuicksaveError('bad-argument', `That is no address for a remote: ${problem}.`, hint);
}

function parsed(url: string): URL {
  const address = URL.canParse(url) && !url.includes('#') ? new URL(url) : null;
  // Where a password has a / or a ? in it, its start is taken for a host, and its end for a path or a setting's name.
  const isSplit = address && [address.pathname, ...address.searchParams.keys()].some((part) => part.includes('@'));
  if (address && (address.username !== '' || address.protocol === 'file:' || !isSplit)) return address;
  throw badUrl('it is not a valid URL', 'In a password, write / as %2F, # as %23, ? as %3F and @ as %40.');
}

function folderAt(given: string, from: string): string {
  const path = resolve(from, /^file:/i.test(given) ? fileURLToPath(parsed(given)) : expandHome(given));
  return existsSync(path) ? realpathSync.native(path) : path;
}

/** Null if the project has no git remote of that name. An `insteadOf` is left to be applied when the address is used. */
async function urlOfGitRemote(git: Git, name: string, direction: 'fetch' | 'push'): Promise<string | null> {
  const [written, fetched, pushed] = await Promise.all([
    git.lookUp(['config', '--get-all', `remote.${name}.url`]),
    git.lookUp(['remote', 'get-url', '--', name]),
    git.lookUp(['remote', 'get-url', '--push', '--', name]),
  ]);
  return direction === 'push' && pushed !== fetched ? pushed : (written?.split('\n')[0] ?? null);
}

/** `given` is a URL, a path, or the name of one of the project's git remotes. */
export async function gitAddress(
  given: string,
  root: string,
  from: string,
  direction: 'fetch' | 'push',
): Promise<string> {
  if (given === '' || given.startsWith('-')) throw badUrl('git+ is not followed by a URL');
  const named = await urlOfGitRemote(new Git(root), given, direction);
  const url = named ?? given;
  if (/^https?:/i.test(url)) parsed(url);
  if (/^[^/]{2,}:/.test(url)) return url;
  const path = folderAt(url, named === null ? from : root);
  if (named === null && !given.includes('/') && !existsSync(path))
    throw badUrl(`this project has no git remote "${given}"`);
  return path;
}

/** Where git now pushes, if `url` is where one of the project's git remotes fetches from, and none pushes to. */
export async function divertedUrl(url: string, root: string): Promise<string | null> {
  const git = new Git(root);
  if (!(await git.succeeds(['config', '--get-regexp', '^(remote\\..*\\.pushurl|url\\..*\\.pushinsteadof)$'])))
    return null;
  const addressOf = (name: string, direction: 'fetch' | 'push'): Promise<string> =>
    gitAddress(name, root, root, direction).then(
      (address) => `git+${address}`,
      () => '',
    );
  const names = (await git.lookUp(['remote']))?.split('\n') ?? [];
  const pairs = await Promise.all(
    names.map((name) => Promise.all([addressOf(name, 'fetch'), addressOf(name, 'push')])),
  );
  return (!pairs.some(([, pushed]) => pushed === url) && pairs.find(([fetched]) => fetched === url)?.[1]) || null;
}

function requireS3(address: URL): void {
  if (!/^[\w.-]+$/.test(address.host))
    throw badUrl('it names no bucket', 'Write s3://BUCKET/PREFIX?endpoint=https://HOST:PORT');
  const unknown = [...address.searchParams.keys()].find((name) => name !== 'endpoint' && name !== 'region');
  if (unknown !== undefined) throw badUrl(`S3 has no setting "${unknown}"`, 'The settings are endpoint and region.');
  const endpoint = address.searchParams.get('endpoint');
  if (endpoint !== null && !(/^https?:\/\/[^@]*$/.test(endpoint) && URL.canParse(endpoint)))
    throw badUrl(
      'its endpoint is not a plain http or https URL',
      'For example: ?endpoint=https://minio.example.com:9000',
    );
}

/** The URL in full, so that it means the same from any folder. */
export async function resolveUrl(typed: string, root: string, from: string): Promise<string> {
  const given = typed.trim();
  const { name } = kindOf(given);
  if (name === 'git') return `git+${await gitAddress(given.slice('git+'.length), root, from, 'push')}`;
  if (name === 's3') requireS3(parsed(given));
  if (name !== 'folder') return parsed(given).href;
  if (given === '') throw badUrl('it is empty');
  if (/^(https?|ssh|git):\/\/|^[\w.-]+@[\w.-]+:/i.test(given)) throw badUrl('a git URL needs git+ before it');
  if (HAS_SCHEME.test(given) && !/^file:/i.test(given)) throw badUrl(`Quicksave does not speak ${given.split(':')[0]}`);
  return folderAt(given, from);
}

/** The URL as it may be shown, and what was taken out of it. A token may stand where a user's name would. */
export function splitUrl(url: string): { shown: string; secrets: string[] } {
  const [, lead = '', rest = ''] = /^(git\+)?(.*)$/s.exec(url) ?? [];
  if (!HAS_SCHEME.test(rest) || !URL.canParse(rest)) return { shown: url, secrets: [] };
  const address = new URL(rest);
  const names = [...address.searchParams.keys()].filter((name) => SECRET_PARAMETER.test(name));
  const secrets = [address.password, ...names.flatMap((name) => address.searchParams.getAll(name))];
  if (/^(https?|s3):/.test(address.protocol)) {
    if (address.password === '') secrets.push(address.username);
    address.username = '';
  }
  address.password = '';
  for (const name of names) address.searchParams.delete(name);
  const found = secrets.filter(Boolean).flatMap((secret) => [secret, decoded(secret)]);
  return { shown: found.length > 0 ? lead + address.href : url, secrets: found };
}

/** Each remote of each project has a file of its own, so a URL that is given without a password never finds an old one. */
export function putPasswordAway(whole: string): Address {
  const { shown: url } = splitUrl(whole);
  const passwordFile = url === whole ? null : `passwords/${randomBytes(16).toString('hex')}`;
  if (passwordFile) keepKeyFile(passwordFile, whole);
  return { url, passwordFile };
}

export function withPassword({ url, passwordFile }: Address): string {
  const whole = passwordFile && readKeyFile(passwordFile)?.trim();
  return whole && splitUrl(whole).shown === url ? whole : url;
}

export function forgetPassword({ passwordFile }: Address): void {
  if (passwordFile && /^passwords\/\w+$/.test(passwordFile)) rmSync(keyPath(passwordFile), { force: true });
}
