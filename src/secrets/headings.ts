// The headings of columns that hold ids, which look as random as keys do.
import { type NameKind, upperName } from './setting-names.js';
import { isRandom } from './values.js';

const OF_IDS = /(^|_)(IDS?|[GU]UID|HASH|SHA\d*|MD5|DIGEST|CHECKSUM|ETAG|SIGNATURE|REF|SKU|URL)$|_AT$/;
/** Any of these may be someone's password. */
const OF_THINGS =
  /^(COMMIT|REVISION|VERSION|BUILD|IMAGE|CONTAINER|TENANT|REFERENCE|SLUG|SERIAL|PATH|FILENAME|PRICE|INVOICE|ORDER|CUST(OMER)?)$/;
const MOST_ABOVE = 4000;

/** People add a remark in brackets, to a column's name or to a value. */
export const unquoted = (field: string): string =>
  field
    .trim()
    .replace(/ \([^()]{1,80}\)$/, '')
    .replace(/^(["'`]|\*\*)(.*)\1$/s, '$2');

export function namesOtherColumn(cell: string, kind: NameKind): boolean {
  const name = /^[A-Za-z][\w -]{0,60}$/.test(cell) && !isRandom(cell) ? upperName(cell) : '';
  // A list of passwords may say `Apple ID`.
  return kind === 'password' ? OF_IDS.test(name) && !cell.includes(' ') : OF_IDS.test(name) || OF_THINGS.test(name);
}

/** Whether `at` is in a markdown table, under a heading such as `Commit`. The cell to its left then does not name it. */
export function isInColumnOfIds(text: string, at: number): boolean {
  const lines = text.slice(Math.max(at - MOST_ABOVE, 0), at).split('\n');
  const [header = '', rule = ''] = lines.slice(lines.findLastIndex((line) => !line.startsWith('|')) + 1);
  const heading = header.split('|')[(lines.at(-1) ?? '').split('|').length - 1];
  return /^\| ?:?-/.test(rule) && namesOtherColumn(unquoted(heading ?? ''), 'key');
}
