// Decides which of the secrets in a file keep it on this machine. A file is never edited, so a false alarm costs work.
import { QuicksaveError } from '../model/errors.js';
import { MAX_SECRET_BYTES } from '../model/limits.js';
import { type ContentScan, CREDENTIALS_FILE, type Secret } from '../model/secrets.js';
import { count, escapeRegExp } from '../model/text.js';
import { BLOCK_BYTES } from '../store/blocks.js';
import { isArchive, MAX_ARCHIVE_BYTES, membersOf } from './archives.js';
import { doubtsAbout, MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile } from './credential-files.js';
import { type Cell, cellsOf, isDatabase, isPasswordHash, secretInCell } from './databases.js';
import { distinct, type KnownValues } from './known-values.js';
import {
  holdsCredentials,
  isCodeFile,
  isCredentialFile,
  isLockFile,
  isProse,
  isTemplate,
  isTestFile,
} from './names.js';
import { findByShape, keysSetApart } from './patterns.js';
import { IN_YAML } from './places.js';
import { findSecrets } from './rules.js';
import { TableSearch, wholeLines } from './tables.js';
import { isRandom, isWord, isWordy } from './values.js';

const MAX_ARCHIVE_DEPTH = 2;
/** Each is remembered, and looked for in all that leaves. */
const MOST_FROM_DATABASE = 200_000;

export interface Knowledge {
  values: Pick<KnownValues, 'find'>;
  /** What the receiver has already. */
  published: ReadonlySet<string>;
  /** What the person has called no secret. */
  harmless: ReadonlySet<string>;
}

/** What the receiver must have for a secret to be no news. A word may be there for its own sake, so it takes its assignment. */
export const evidenceOf = ({ value, phrase }: Secret): string => (isWord(value) ? (phrase ?? value) : value);

const isNews = (secret: Secret, { published, harmless }: Knowledge): boolean =>
  !published.has(evidenceOf(secret)) && !harmless.has(secret.value);

/** Whether code has the word as a string of its own or as an address's password, and not as a name. */
function isLiteralIn(text: string, word: string): boolean {
  return new RegExp(`(["'\`])${escapeRegExp(word)}\\1|:${escapeRegExp(word)}@`).test(text);
}

/** A test for nothing, a call, a regular expression or a common member. No generated password has these forms. */
const PROGRAM_TEXT =
  /(==|\?)(null|void)\b|^[\w$]+&&[A-Za-z]+\($|^\/\^\(.*\w\|\w|^\/[a-z]+(\|[a-z]+)+\/[gi]*$|^[\w$]+\.(length|value|pass(word)?|secret|token|key)$/;

/** In code, what is laid out like YAML is a list of types, and what is not in quotes may be an expression. */
function isProgramText({ label, value }: Secret, text: string): boolean {
  return label === IN_YAML || (PROGRAM_TEXT.test(value) && !isLiteralIn(text, value));
}

export const isBinary = (text: string): boolean => text.includes('\0\0') && text.includes('\ufffd');

/** In a binary file, the text around a value is chance, and says nothing about it. */
function secretsInText(path: string, text: string, { values }: Knowledge, inBinary: boolean): Secret[] {
  const [isTest, showsExamples] = [isTestFile(path), isTemplate(path) || isProse(path)];
  const known = new Set<Secret>();
  const findKnown = (plain: string): Secret[] =>
    values
      .find(plain)
      .filter(({ whole }) => !isWord(whole) || !isCodeFile(path) || isLiteralIn(plain, whole))
      // People copy a template to make their `.env`, so the two share their stand-in values.
      .filter(({ whole }) => !isTemplate(path) || !isWordy(whole))
      .map((match) => {
        const secret = { ...match, value: match.whole };
        known.add(secret);
        return secret;
      });
  const keys = isTest || inBinary || isLockFile(path) ? new Set(findByShape(text).map(({ value }) => value)) : null;
  return findSecrets(text, findKnown).filter((secret) => {
    const { value, certainty = 'known' } = secret;
    if (certainty === 'known' || keys?.has(value)) return true;
    if (certainty === 'weak' || (showsExamples && !isRandom(value))) return false;
    if (isCodeFile(path) && !known.has(secret) && isProgramText(secret, text)) return false;
    // A package's name may end in `Auth` or `Password`, and its checksum follows.
    if (isLockFile(path)) return secret.label.endsWith('in an address');
    if (isTest) return certainty === 'likely' && (known.has(secret) || secret.label === 'private key');
    return !inBinary || known.has(secret) || (value.length >= 12 && isRandom(value) && /^[\0!-~]+$/.test(value));
  });
}

export function secretsInBlock(path: string, text: string, knowledge: Knowledge): Secret[] {
  const hasFields = text.includes('\0');
  return [
    ...secretsInText(path, text, knowledge, isBinary(text)),
    ...(hasFields ? findByShape(keysSetApart(text)) : []),
  ];
}

/** A fixture's rows hold none, as in a database. Without its NULs, UTF-16 reads as other text does. */
export function secretsInTables(path: string, tables: TableSearch, block: string, isLast: boolean): Secret[] {
  return isTestFile(path) || isLockFile(path) || isBinary(block) ? [] : tables.next(block.replaceAll('\0', ''), isLast);
}

export function tooManySecrets(path: string): QuicksaveError {
  return new QuicksaveError(
    'too-large',
    `${path} holds more than ${count(MOST_FROM_DATABASE, 'secret')}, too many to keep out of the conversation.`,
    "To go on without knowing them, list it in the plan's paths.exclude, and save again.",
  );
}

function gathered(path: string, secrets: Iterable<Secret | null>): Secret[] {
  const found = new Map<string, Secret>();
  for (const secret of secrets) {
    if (secret && !isPasswordHash(secret)) found.set(secret.value, secret);
    if (found.size > MOST_FROM_DATABASE) throw tooManySecrets(path);
  }
  return [...found.values()];
}

function* inCells(path: string, cells: Iterable<Cell>, knowledge: Knowledge): Generator<Secret | null> {
  const isFixture = isTestFile(path);
  const texts = { plain: '', binary: '' };
  function* search(kind: keyof typeof texts): Generator<Secret> {
    yield* secretsInText(path, texts[kind], knowledge, kind === 'binary');
    texts[kind] = '';
  }
  for (const cell of cells) {
    if (!isFixture) yield secretInCell(cell);
    const kind = cell.text.includes('\ufffd') ? 'binary' : 'plain';
    // The NUL keeps one value from being read as the name of the next.
    texts[kind] += `${cell.text}\n\0\n`;
    if (texts[kind].length >= BLOCK_BYTES) yield* search(kind);
  }
  yield* search('plain');
  yield* search('binary');
}

/** Less the rows that the `other` version has too. */
export function secretsInRows(path: string, bytes: Buffer, knowledge: Knowledge, other?: Buffer): Secret[] {
  return gathered(path, inCells(path, cellsOf(bytes, other), knowledge));
}

export function secretsInArchive(path: string, bytes: Buffer, knowledge: Knowledge, depth = 0): Secret[] {
  return Array.from(depth < MAX_ARCHIVE_DEPTH ? membersOf(bytes) : []).flatMap((member) => {
    const scan = scanFile(member.name ? `${path}/${member.name}` : path.replace(/\.gz$/, ''), knowledge, depth + 1);
    for (let at = 0; at < member.bytes.length; at += BLOCK_BYTES)
      scan.write(member.bytes.subarray(at, at + BLOCK_BYTES));
    return scan.end();
  });
}

/** The secrets that only the whole of a file shows. */
function secretsInWhole(path: string, bytes: Buffer, knowledge: Knowledge, depth: number): Secret[] {
  if (isDatabase(bytes) && !isCredentialFile(path)) return secretsInRows(path, bytes, knowledge);
  if (isArchive(bytes) && !isCredentialFile(path)) return secretsInArchive(path, bytes, knowledge, depth);
  const secrets = secretsInCredentialFile(path, bytes);
  return isCredentialFile(path)
    ? [...secrets, ...doubtsAbout(path, bytes)]
    : secrets.filter(({ certainty }) => certainty !== 'weak');
}

export function scanFile(path: string, knowledge: Knowledge, depth = 0): ContentScan {
  const found: Secret[][] = [];
  const tables = new TableSearch();
  let held: Buffer[] = [];
  let room: number | undefined;
  let tail: Buffer = Buffer.alloc(0);
  /** A block waits until it is known whether another follows. */
  let waiting: Buffer | undefined;
  const search = (bytes: Buffer, isLast: boolean): void => {
    const isWhole = isLast && found.length === 0;
    const window = isWhole ? bytes : Buffer.concat([tail, bytes]);
    found.push(distinct(secretsInBlock(path, wholeLines(window.toString(), isLast), knowledge)));
    if (!isWhole) found.push(distinct(secretsInTables(path, tables, bytes.toString(), isLast)));
    tail = window.subarray(-MAX_SECRET_BYTES);
  };
  return {
    write(bytes) {
      room ??=
        isArchive(bytes) || isDatabase(bytes)
          ? MAX_ARCHIVE_BYTES
          : holdsCredentials(path)
            ? MAX_CREDENTIAL_FILE_BYTES
            : 0;
      room -= bytes.length;
      if (room >= 0) held.push(bytes);
      else held = [];
      if (waiting) search(waiting, false);
      waiting = bytes;
    },
    end() {
      if (waiting) search(waiting, true);
      if (held.length > 0) found.unshift(secretsInWhole(path, Buffer.concat(held), knowledge, depth));
      else if (room !== undefined && isCredentialFile(path))
        found.push([{ value: '', label: CREDENTIALS_FILE, certainty: 'weak' }]);
      return distinct(found.flat()).filter((secret) => isNews(secret, knowledge));
    },
  };
}
