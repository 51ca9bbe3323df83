// Changes the text in a session's files, and leaves alone what the model's API or the program would notice.
import { MAX_SECRET_BYTES } from '../../model/limits.js';
import type { SecretFilter } from '../../model/secrets.js';
import { gathered } from '../../store/blocks.js';
import { editText } from '../../store/edit-text.js';
import { splitLines } from '../../store/lines.js';
import { applyEdits, type Container, type Edit, type JsonString, jsonStrings, replacing } from '../json-strings.js';
import type { PathMap, TextKind } from '../path-map.js';

/** The API checks these against a signature, so they are kept byte for byte or not at all. */
const SIGNED_BLOCKS = new Set(['thinking', 'redacted_thinking']);
/** What lies under these keys is a tool's own data, where a key called `id` or `signature` is nothing special. */
const TOOL_DATA = new Set(['input', 'toolUseResult']);
const STRUCTURE =
  /^(type|subtype|cwd|role|model|id|name|slug|version|timestamp|stop_reason|signature|media_type|uuids?|\w+(Id|ID|_id|Uuid|UUID))$/;
const PATH_KEY = /^cwd$|(path|dir|directory|filename)$/i;
const FILE_TEXT_KEY = /^(content|(old|new)_?string|new_source|originalFile|lines)$/i;
/** How the Read tool shows a file. */
const NUMBERED_LINES = /^ {0,9}\d+[\t→]/;
const REMOVED_REASONING = JSON.stringify({
  type: 'text',
  text: '[Quicksave removed a reasoning block here, because it held a secret.]',
});

interface Place {
  inToolData: boolean;
  signedBlock: Container | null;
}

/** Each string with its place. Containers come before what they hold, so one pass is enough at any depth. */
function placed(strings: JsonString[]): (JsonString & Place)[] {
  const places = new Map<Container | null, Place>([[null, { inToolData: false, signedBlock: null }]]);
  const placeOf = (container: Container | null): Place => {
    const unknown: Container[] = [];
    for (let at = container; at && !places.has(at); at = at.parent) unknown.push(at);
    for (const at of unknown.reverse()) {
      const outer = places.get(at.parent) as Place;
      const inToolData = outer.inToolData || TOOL_DATA.has(at.key ?? '');
      const isSigned = SIGNED_BLOCKS.has(at.type ?? '') && at.key === 'content';
      places.set(at, { inToolData, signedBlock: outer.signedBlock ?? (isSigned ? at : null) });
    }
    return places.get(container) as Place;
  };
  return strings.map((string) => Object.assign(string, placeOf(string.container)));
}

function isOpaque({ key, container, isKey, signedBlock }: JsonString & Place): boolean {
  if (signedBlock) return isKey || key !== 'thinking';
  return (
    !isKey && (key === 'base64' || key === 'encrypted_content' || (key === 'data' && container?.type === 'base64'))
  );
}

function kindOf({ key, isKey, inToolData, value }: JsonString & Place): TextKind {
  if (isKey || PATH_KEY.test(key ?? '')) return 'path';
  return (inToolData && FILE_TEXT_KEY.test(key ?? '')) || NUMBERED_LINES.test(value) ? 'file' : 'prose';
}

interface Rewriter {
  mayChange(raw: Buffer): boolean;
  record(strings: (JsonString & Place)[]): Edit[];
  text(text: string, textBefore: string): string;
}

function* rewriteFile(name: string, blocks: Iterable<Buffer>, rewriter: Rewriter): Generator<Buffer> {
  if (!/\.jsonl?$/.test(name) || name.startsWith('session/tool-results/'))
    return yield* editText(blocks, rewriter.text);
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
      yield* editText([piece.subarray(0, cut)], rewriter.text);
      overlong = Buffer.from(piece.subarray(cut));
    } else if (!rewriter.mayChange(bytes)) yield bytes;
    else {
      const strings = jsonStrings(bytes);
      yield* strings ? applyEdits(bytes, rewriter.record(placed(strings))) : editText([bytes], rewriter.text);
    }
  }
  yield* editText([overlong], rewriter.text);
}

export function mapPaths(name: string, blocks: Iterable<Buffer>, paths: PathMap): Iterable<Buffer> {
  if (paths.changesNothing) return blocks;
  const record = (strings: (JsonString & Place)[]): Edit[] =>
    strings.flatMap((string) => {
      if (string.signedBlock || isOpaque(string)) return [];
      const mapped = paths.apply(string.value, kindOf(string));
      return mapped === string.value ? [] : [replacing(string, mapped)];
    });
  return gathered(
    rewriteFile(name, blocks, { mayChange: (raw) => paths.mayChange(raw), record, text: (text) => paths.apply(text) }),
  );
}

export function redact(name: string, blocks: Iterable<Buffer>, secrets: SecretFilter): Iterable<Buffer> {
  const record = (all: (JsonString & Place)[]): Edit[] => {
    const strings = all.filter((string) => !isOpaque(string) && (string.inToolData || !string.isKey));
    // Searched together, since a diff gives each line of a key as a string of its own.
    const found = secrets.find(strings.map(({ value }) => value).join('\n'));
    if (found.length === 0) return [];
    return strings.flatMap((string) => {
      const isStructure =
        !string.inToolData &&
        STRUCTURE.test(string.key ?? '') &&
        !found.some(({ value }) => value.length > 16 && string.value.includes(value));
      const redacted = isStructure ? string.value : secrets.redact(string.value, found);
      if (redacted === string.value) return [];
      // A note takes the block's place, so that its record keeps its content and its links.
      return [string.signedBlock ? { ...string.signedBlock, text: REMOVED_REASONING } : replacing(string, redacted)];
    });
  };
  // The text before is searched too, for a private key that began there. A torn line still has JSON's escapes in it.
  const text = (now: string, before: string): string =>
    secrets.redact(now, secrets.find((before + now).replace(/\\[nrt]/g, '$& ')).concat(secrets.find(before + now)));
  return gathered(rewriteFile(name, blocks, { mayChange: (raw) => secrets.mayHoldSecret(raw), record, text }));
}
