// This machine's keys and passwords. They are private to the user, and in no project.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { decode } from '../store/decode.js';
import { machineFolder } from '../store/machine-folder.js';
import { writeIfAbsent } from '../store/new-file.js';

export function keyPath(name: string): string {
  return join(machineFolder(), 'keys', name);
}

export function readKeyFile(name: string): string | null {
  return existsSync(keyPath(name)) ? decode(readFileSync(keyPath(name))) : null;
}

/** Where two processes make one at once, both get the same. */
export function keepKeyFile(name: string, text: string): string {
  // HOME may be a repository: an application's in a container, or a person's dotfiles.
  if (!existsSync(keyPath('.gitignore'))) writeIfAbsent(keyPath('.gitignore'), Buffer.from('*\n'));
  writeIfAbsent(keyPath(name), Buffer.from(text));
  return readKeyFile(name) ?? text;
}
