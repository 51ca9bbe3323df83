// Changes the text in a session's files, and leaves alone what the model's API or the program would notice.
import { MAX_SECRET_BYTES } from '../model/limits.js';
import type { Redactor, Secret } from '../model/secrets.js';
import { BLOCK_BYTES, gathered } from '../store/blocks.js';
import { editByteLists } from '../store/byte-lists.js';
import { editText } from '../store/edit-text.js';
import { splitLines } from '../store/lines.js';
import { applyEdits, type Container, type Edit, type JsonString, jsonStrings, replacing } from './json-strings.js';
import type { PathMap, TextKind } from './path-map.js';

/** What is special in one agent's records. */
export interface RecordRules {
  /** What lies under these keys is a tool's own data, where a key called `id` or `signature` is nothing special. */
  toolData: readonly string[];
  /** The keys whose strings may be JSON text. */
  nestedJson?: readonly string[];
  /** Whether the API checks this object against a signature, so that it is kept byte for byte or not at all. */
  isSigned?(container: Container): boolean;
  /** The JSON that takes a signed object's place. By default, a block of type `text`. */
  inPlaceOfSigned?(json: string, note: string): string;
  /** Whether a string is ciphertext, a signature or an encoded file, which may look like a secret by chance. */
  isOpaque(string: JsonString): boolean;
  /** Whether a file with this name in a save is plain text, whatever its ending. */
  isPlainText?(name: string): boolean;
}

const STRUCTURE =
  /^(type|subtype|cwd|role|model|id|name|slug|version|timestamp|stop_reason|signature|media_type|uuids?|\w+(Id|ID|_id|Uuid|UUID))$/;
const REASONING_KEYS = new Set(['thinking', 'text']);
const PATH_KEY = /^cwd$|(path|dir|directory|filename)$/i;
const FILE_TEXT_KEY = /^(content|(old|new)_?string|new_source|originalFile|lines)$/i;
/** How the Read tool shows a file. */
const NUMBERED_LINES = /^ {0,9}\d+[\t→]/;
const TELLING_KEY = /pass|pw|secret|token|key|auth|credential|cookie/i;
const MAX_MEMBER_LENGTH = 4000;
const REMOVED_REASONING = '[Quicksave removed a reasoning block here, because it held a secret.]';

interface Place {
  inToolData: boolean;
  signedBlock: Container | null;
}

/** Each string with its place. Containers come before what they hold, so one pass is enough at any depth. */
function placed(rules: RecordRules, strings: JsonString[], inToolData = false): (JsonString & Place)[] {
  const places = new Map<Container | null, Place>([[null, { inToolData, signedBlock: null }]]);
  const placeOf = (container: Container | null): Place => {
    const unknown: Container[] = [];
    for (let at = container; at && !places.has(at); at = at.parent) unknown.push(at);
    for (const at of unknown.reverse()) {
      const outer = places.get(at.parent) as Place;
      places.set(at, {
        inToolData: outer.inToolData || rules.toolData.includes(at.key ?? ''),
        signedBlock: outer.signedBlock ?? (rules.isSigned?.(at) ? at : null),
      });
    }
    return places.get(container) as Place;
  };
  return strings.map((string) => Object.assign(string, placeOf(string.container)));
}

function isOpaque(rules: RecordRules, string: JsonString & Place): boolean {
  if (string.signedBlock) return string.isKey || !REASONING_KEYS.has(string.key ?? '');
  return !string.isKey && rules.isOpaque(string);
}

function kindOf({ key, isKey, inToolData, value }: JsonString & Place): TextKind {
  if (isKey || PATH_KEY.test(key ?? '')) return 'path';
  return (inToolData && FILE_TEXT_KEY.test(key ?? '')) || NUMBERED_LINES.test(value) ? 'file' : 'prose';
}

interface Rewriter {
  mayChange(raw: Buffer): boolean;
  record(strings: (JsonString & Place)[], json: Buffer): Edit[];
  text(text: string, textBefore: string): string;
  /** Runs on a record before its strings are edited. */
  numbers?(json: Buffer): Buffer;
}

/** Null for text that is not JSON. JSON within a string is edited as JSON, so that its escapes hide nothing and it stays valid. */
function editsIn(rules: RecordRules, json: Buffer, rewriter: Rewriter, isNested = false): Edit[] | null {
  const strings = jsonStrings(json);
  if (!strings) return null;
  const nested: Edit[][] = [];
  const plain = placed(rules, strings, isNested).filter((string) => {
    if (isNested || string.isKey || !rules.nestedJson?.includes(string.key ?? '')) return true;
    const inner = Buffer.from(string.value);
    const edits = editsIn(rules, inner, rewriter, true);
    if (edits?.length) nested.push([replacing(string, Buffer.concat([...applyEdits(inner, edits)]).toString())]);
    return edits === null;
  });
  return [...nested.flat(), ...rewriter.record(plain, json)];
}

/** Searching text takes many times its size in memory. */
function* inBlocks(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += BLOCK_BYTES) yield bytes.subarray(at, at + BLOCK_BYTES);
}

function* rewriteFile(
  rules: RecordRules,
  name: string,
  blocks: Iterable<Buffer>,
  rewriter: Rewriter,
): Generator<Buffer> {
  if (!/\.jsonl?$/.test(name) || rules.isPlainText?.(name)) return yield* editText(blocks, rewriter.text);
  // A `.json` file may spread one value over many lines.
  const units = splitLines(blocks, { asOneLine: name.endsWith('.json') });
  let overlong: Buffer = Buffer.alloc(0);
  for (const { bytes, overlong: isOverlong, ended } of units) {
    if (isOverlong) {
      // The end of each piece waits for the next, so that nothing is cut in two.
      const piece = Buffer.concat([overlong, bytes]);
      const cut = ended
        ? piece.length
        : Math.max(piece.lastIndexOf(' '), piece.lastIndexOf('"'), piece.length - MAX_SECRET_BYTES);
      yield* editText(inBlocks(piece.subarray(0, cut)), rewriter.text);
      overlong = Buffer.from(piece.subarray(cut));
    } else if (!rewriter.mayChange(bytes)) yield bytes;
    else {
      const json = rewriter.numbers?.(bytes) ?? bytes;
      const edits = editsIn(rules, json, rewriter);
      yield* edits ? applyEdits(json, edits) : editText(inBlocks(json), rewriter.text);
    }
  }
  yield* editText([overlong], rewriter.text);
}

export function mapPaths(rules: RecordRules, name: string, blocks: Iterable<Buffer>, paths: PathMap): Iterable<Buffer> {
  if (paths.changesNothing) return blocks;
  const record = (strings: (JsonString & Place)[]): Edit[] =>
    strings.flatMap((string) => {
      if (string.signedBlock || isOpaque(rules, string)) return [];
      const mapped = paths.apply(string.value, kindOf(string));
      return mapped === string.value ? [] : [replacing(string, mapped)];
    });
  return gathered(
    rewriteFile(rules, name, blocks, {
      mayChange: (raw) => paths.mayChange(raw),
      record,
      text: (text) => paths.apply(text),
    }),
  );
}

/** A torn line and a script's source still have their escapes, and the `n` of one would run into a key that follows it. */
function secretsIn(text: string, secrets: Redactor): Secret[] {
  const spaced = text.replace(/\\[nrt]/g, '$& ');
  return [...(spaced === text ? [] : secrets.find(spaced)), ...secrets.find(text)];
}

/** The NUL keeps the record's own fields from being read as more of the text before them. */
const asLine = ({ value, isKey, inToolData }: JsonString & Place): string =>
  isKey && !inToolData ? `\0\n${value}` : value;

/** A member's name may be all that shows its value to be a secret. */
function asMember({ key, isKey, value, container }: JsonString): string[] {
  return isKey ||
    container?.isArray ||
    value.length > MAX_MEMBER_LENGTH ||
    /[\n"]/.test(value) ||
    !TELLING_KEY.test(key ?? '')
    ? []
    : [`"${key}": "${value}"`];
}

/** A word may be a record's own type or a field's name, where a marker would spoil the record. */
const isDistinctive = ({ value, isOnlyPrivate }: Secret): boolean =>
  value.length > 16 || (!isOnlyPrivate && value.length >= 8 && /\d/.test(value) && /[A-Za-z]/.test(value));

export function redact(
  rules: RecordRules,
  name: string,
  blocks: Iterable<Buffer>,
  secrets: Redactor,
): Iterable<Buffer> {
  const record = (all: (JsonString & Place)[], json: Buffer): Edit[] => {
    const strings = all.filter((string) => !isOpaque(rules, string));
    // Searched together, since a diff gives each line of a key as a string of its own.
    const found = secretsIn([...strings.map(asLine), ...strings.flatMap(asMember)].join('\n'), secrets);
    if (found.length === 0) return [];
    const removed = new Set<Container>();
    return strings.flatMap((string) => {
      const isStructure =
        !string.inToolData &&
        (string.isKey || STRUCTURE.test(string.key ?? '')) &&
        !found.some((secret) => isDistinctive(secret) && string.value.includes(secret.value));
      const redacted = isStructure ? string.value : secrets.redact(string.value, found);
      if (redacted === string.value) return [];
      const block = string.signedBlock;
      if (!block) return [replacing(string, redacted)];
      if (removed.has(block)) return [];
      removed.add(block);
      // A note takes the block's place, so that its record keeps its content and its links.
      const note = rules.inPlaceOfSigned?.(json.toString('utf8', block.start, block.end), REMOVED_REASONING);
      return [{ ...block, text: note ?? JSON.stringify({ type: 'text', text: REMOVED_REASONING }) }];
    });
  };
  // The text before is searched too, for a private key that began there.
  const text = (now: string, before: string): string => secrets.redact(now, secretsIn(before + now, secrets));
  const numbers = (json: Buffer): Buffer => editByteLists(json, (bytes) => Buffer.concat([...editText([bytes], text)]));
  return gathered(
    rewriteFile(rules, name, blocks, {
      mayChange: (raw) => secrets.mayHoldSecret?.(raw) ?? true,
      record,
      text,
      numbers,
    }),
  );
}
