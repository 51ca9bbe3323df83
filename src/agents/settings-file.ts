import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { QuicksaveError } from '../model/errors.js';

const BYTE_ORDER_MARK = '\ufeff';

export function badSettings(path: string, problem: string): QuicksaveError {
  return new QuicksaveError('bad-settings', `${path} ${problem}.`, 'It was left as it is. Correct it, then try again.');
}

/** A JSON file that people edit. Changes keep its comments, indentation, line endings and byte-order mark. */
export class SettingsFile {
  private readonly original: string;
  private text: string;

  constructor(readonly path: string) {
    const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
    this.original = bytes.toString();
    if (!Buffer.from(this.original).equals(bytes) || bytes.includes(0)) throw badSettings(path, 'is not UTF-8 text');
    this.text = this.original.replace(BYTE_ORDER_MARK, (mark, at) => (at === 0 ? '' : mark));
  }

  get value(): Record<string, unknown> {
    const errors: ParseError[] = [];
    const value: unknown = parse(this.text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
    const [error] = errors;
    if (error) {
      const line = this.text.slice(0, error.offset).split('\n').length;
      throw badSettings(this.path, `is not valid JSON at line ${line} (${printParseErrorCode(error.error)})`);
    }
    if (typeof value !== 'object' || Array.isArray(value)) throw badSettings(this.path, 'does not hold a JSON object');
    return value as Record<string, unknown>;
  }

  /** True once nothing of anyone's is left in it, not even a comment. */
  get isBare(): boolean {
    return /^\s*(\{\s*\})?\s*$/.test(this.text);
  }

  /** `undefined` removes the entry. An index of -1 appends. */
  set(path: JSONPath, value: unknown): void {
    const indent = /^[ \t]+(?=")/m.exec(this.text)?.[0] ?? '  ';
    const eol = this.text.includes('\r\n') ? '\r\n' : '\n';
    const formattingOptions = { insertSpaces: !indent.includes('\t'), tabSize: indent.length, eol };
    const text = this.text.trim() === '' ? '{}\n' : this.text;
    this.text = applyEdits(text, modify(text, path, value, { formattingOptions }));
  }

  /** Gives whether anything changed. The file is replaced whole, behind any link, with its permissions. */
  write(): boolean {
    const text = (this.original.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '') + this.text;
    if (text === this.original) return false;
    const target = existsSync(this.path) ? realpathSync(this.path) : this.path;
    const partial = `${target}.quicksave-partial`;
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(partial, text, { mode: statSync(target, { throwIfNoEntry: false })?.mode, flush: true });
    renameSync(partial, target);
    return true;
  }
}
