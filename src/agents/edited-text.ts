import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { QuicksaveError } from '../model/errors.js';
import { replaceUsersFile } from '../store/replace-file.js';

const BYTE_ORDER_MARK = '\ufeff';

export function badSettings(path: string, problem: string): QuicksaveError {
  return new QuicksaveError('bad-settings', `${path} ${problem}.`, 'It was left as it is. Correct it, then try again.');
}

/** Makes the folder for an agent's settings, unless a file has its name or that of one above it. */
export function makeSettingsFolder(folder: string): void {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  if (!statSync(nearest).isDirectory()) {
    const message = `${nearest} is a file, where the agent's settings need a folder.`;
    throw new QuicksaveError('bad-settings', message, 'Rename it, or delete it if it is empty, then try again.');
  }
  mkdirSync(folder, { recursive: true });
}

/** A settings file that people edit, whatever its language. */
export abstract class EditedText {
  private readonly original: string;
  protected text: string;

  constructor(
    readonly path: string,
    bytes: Buffer = existsSync(path) ? readFileSync(path) : Buffer.alloc(0),
  ) {
    this.original = bytes.toString();
    if (!Buffer.from(this.original).equals(bytes) || bytes.includes(0)) throw badSettings(path, 'is not UTF-8 text');
    this.text = this.original.replace(BYTE_ORDER_MARK, (mark, at) => (at === 0 ? '' : mark));
  }

  abstract get value(): Record<string, unknown>;

  /** True once nothing of anyone's is left in it, not even a comment. */
  abstract get isBare(): boolean;

  /** Gives whether anything changed. The file is replaced whole, behind any link, with its permissions. */
  write(): boolean {
    const text = (this.original.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '') + this.text;
    if (text === this.original) return false;
    makeSettingsFolder(dirname(this.path));
    const exists = existsSync(this.path);
    if (!exists && lstatSync(this.path, { throwIfNoEntry: false }))
      throw badSettings(this.path, 'is a link to a file that is not there');
    replaceUsersFile(exists ? realpathSync(this.path) : this.path, text);
    return true;
  }

  /** As `write`, but a file with nothing left in it is deleted, unless it is a link. */
  writeOrDelete(): boolean {
    if (!this.isBare || !lstatSync(this.path, { throwIfNoEntry: false })?.isFile()) return this.write();
    rmSync(this.path);
    return true;
  }

  protected splice(start: number, end: number, text: string): void {
    this.text = this.text.slice(0, start) + text + this.text.slice(end);
  }
}
