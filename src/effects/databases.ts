// Whether a migration reaches a database that another machine could share. Most reach one on the machine that runs them.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { OutsideAction } from '../model/action.js';

/** A name with no dot is this machine, or a container on it. */
const FAR_HOST =
  /(?::\/\/(?:[^/\s]*@)?|(?:--host|\s-h)[ =]?|HOST=)["']?(?!127\.|0\.0\.0\.0|host\.docker)[\w-]+\.[\w.-]+/i;
const FAR_WORDS =
  /(?<![a-z])(prod(uction)?|stag(e|ing)|remote|linked|ssh|kubectl|heroku|fly|wrangler|supabase db push)(?![a-z])/i;
const SETTING = /^(?:export +)?(?:\w*(?:DATABASE|DB|POSTGRES|MYSQL|MONGO)\w*|PGHOST) *=.*/gim;

/** A `.env` may be a Python environment, or a password manager's pipe. */
const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

export function isOfLocalDatabase({ kind, command, target }: OutsideAction, folders: readonly string[]): boolean {
  if (kind !== 'migration' || FAR_WORDS.test(`${target} ${command}`)) return false;
  const files = folders.flatMap((folder) => [join(folder, '.env'), join(folder, '.env.local')]).filter(isFile);
  const variables = Object.entries(process.env).map((pair) => pair.join('='));
  const settings = [...variables, ...files.map((file) => readFileSync(file, 'utf8'))].join('\n').match(SETTING) ?? [];
  return ![command, ...settings].some((text) => FAR_HOST.test(text));
}
