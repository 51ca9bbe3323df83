// Git calls a file clean when it matches its blob after line-ending and filter conversions.
// This finds the clean files whose bytes a checkout might not give back.
import { lstatSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { nativePath } from '../../model/byte-names.js';
import { readBlocks } from '../../store/blocks.js';
import { readIfPresent } from './folders.js';
import { nulList } from './git.js';
import { type Repository, userRulesFile } from './repository.js';

const ATTRIBUTES = ['text', 'eol', 'filter', 'ident', 'working-tree-encoding'];
/** Large-file and encryption filters give back exactly what they took, and their files are best left in git's hands. */
const LOSSLESS_FILTER = /^(lfs|annex)$|crypt|sops|vault/;
const BINARY_PROBE_BYTES = 8000;

function attributeRules(repository: Repository, listing: string, config: Map<string, string>): string {
  const tracked = Array.from(listing.matchAll(/\/\.gitattributes\0/g), ({ index }) => {
    const lineStart = listing.lastIndexOf('\0', index);
    return `${listing.slice(listing.indexOf('\t', lineStart) + 1, index)}/.gitattributes`;
  });
  const files = [
    '.gitattributes',
    ...tracked,
    join(repository.commonFolder, 'info', 'attributes'),
    userRulesFile(config.get('core.attributesfile'), 'attributes'),
  ];
  return files
    .map((file) => readIfPresent(resolve(repository.folder, file)) ?? '')
    .join('\n')
    .replace(/^#.*/gm, '');
}

async function attributesOf(repository: Repository, paths: string[]): Promise<Map<string, Record<string, string>>> {
  const fields = await repository.git.fields(['check-attr', '-z', '--stdin', ...ATTRIBUTES], { input: nulList(paths) });
  const byPath = new Map<string, Record<string, string>>();
  for (let at = 0; at < fields.length; at += 3) {
    const [path = '', name = '', value = ''] = fields.slice(at, at + 3);
    if (value !== 'unspecified') byPath.set(path, { ...byPath.get(path), [name]: value });
  }
  return byPath;
}

function isTextWithBareNewlines(path: string): boolean {
  let before = '';
  for (const block of readBlocks(nativePath(path))) {
    if (before === '' && block.subarray(0, BINARY_PROBE_BYTES).includes(0)) return false;
    const text = block.toString('latin1');
    if (/(?<!\r)\n/.test((before === '\r' ? before : '') + text)) return true;
    before = text.slice(-1);
  }
  return false;
}

/** What an earlier search found, and when it began. Files that have not changed since need not be read again. */
export interface EarlierSearch {
  converted: string[];
  searchedAt: number;
}

/** `listing` is `ls-files -s -v -z` with a NUL in front. */
export async function findConvertedFiles(
  repository: Repository,
  listing: string,
  config: Map<string, string>,
  earlier: EarlierSearch | null,
): Promise<string[]> {
  const rules = attributeRules(repository, listing, config);
  const autocrlf = config.get('core.autocrlf') ?? 'false';
  if (autocrlf === 'false' && !/\s(text|eol|crlf|filter|ident|working-tree-encoding)\b/.test(rules)) return [];

  const files = Array.from(listing.matchAll(/\0\w 100\d{3} (\w+) 0\t([^\0]*)/g), ([, oid = '', path = '']) => ({
    oid,
    path,
  })).flatMap((file) => {
    const stats = lstatSync(nativePath(join(repository.folder, file.path)), { throwIfNoEntry: false });
    return stats?.isFile() ? [{ ...file, size: stats.size, changedAt: stats.ctimeMs }] : [];
  });
  if (files.length === 0) return [];
  const nativeCrlf =
    (config.get('core.eol') ?? 'native') === 'native'
      ? process.platform === 'win32'
      : config.get('core.eol') === 'crlf';
  const crlfByDefault = autocrlf === 'true' || (autocrlf === 'false' && nativeCrlf);
  const needsAttributes = crlfByDefault || /\s(eol=crlf|filter|ident|working-tree-encoding)\b/.test(rules);
  const [blobSizes, attributes] = await Promise.all([
    repository.git.lines(['cat-file', '--batch-check=%(objectsize)', '--buffer'], {
      input: files.map(({ oid }) => `${oid}\n`).join(''),
    }),
    needsAttributes
      ? attributesOf(
          repository,
          files.map((file) => file.path),
        )
      : null,
  ]);

  const known = new Set(earlier?.converted);
  const isConverted = ({ path, size, changedAt }: (typeof files)[number], index: number): boolean => {
    const { text, eol, filter = 'unset', ident, 'working-tree-encoding': encoding } = attributes?.get(path) ?? {};
    if (LOSSLESS_FILTER.test(filter)) return false;
    if (filter !== 'unset' || ident === 'set' || encoding !== undefined || eol === 'crlf') return true;
    const sameSize = size === Number(blobSizes[index]);
    const getsCrlf = crlfByDefault && text !== 'unset' && eol !== 'lf' && (text !== undefined || autocrlf === 'true');
    // A change of line endings always changes the size.
    if (!getsCrlf) return !sameSize;
    const wasRead = earlier !== null && changedAt < earlier.searchedAt;
    return wasRead ? known.has(path) : isTextWithBareNewlines(join(repository.folder, path));
  };
  return files.filter(isConverted).map((file) => file.path);
}
