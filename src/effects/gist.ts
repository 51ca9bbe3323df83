// Short forms of an effect's text. Text is cut only between words, so that a secret stays whole for redaction,
// and these say something where that would leave nothing.
import { tailOf } from '../model/text.js';

const MAX_RESULT_LENGTH = 1000;

/** The method and host of a request's target, without its path or credentials. */
export function methodAndHost(target: string): string {
  const [, method = '', host = ''] = /^(.*?[A-Z] )(?:\w+:\/\/)?(?:[^/?\s]*@)?([^/?]*)/.exec(target) ?? [];
  return method + host;
}

/** What the ledger keeps of a result. */
export const gistOfResult = (result: string): string => gistOf(result.trim(), MAX_RESULT_LENGTH);

/** The end of a result; for one long word, its first whole members if it is JSON, or else its size. */
export function gistOf(result: string, length: number): string {
  const tail = tailOf(result, length);
  if (tail !== '…') return tail;
  const end = /^[{[]/.test(result) ? result.lastIndexOf(',"', length - 2) : -1;
  return end > 0 ? `${result.slice(0, end)},…` : `(${result.length} characters)`;
}
