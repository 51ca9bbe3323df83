// The copy of the threads that may leave this machine.
import { isUtf8 } from 'node:buffer';
import { asLines } from '../agents/records.js';
import { type RecordRules, redact } from '../agents/rewrite.js';
import type { TravelContext } from '../model/bucket.js';
import { QuicksaveError } from '../model/errors.js';
import type { Carried, SaveContext } from '../model/lasting.js';
import type { Envelope, LeftOut } from '../model/save.js';
import type { SecretFilter } from '../model/secrets.js';
import type { ObjectRef, Objects } from '../model/storage.js';
import { shortId } from '../model/text.js';
import { gathered } from '../store/blocks.js';
import { byteListsIn, isOnlyNumbers } from '../store/byte-lists.js';
import { dangerIn } from './check.js';
import { valuesIn } from './logs.js';
import type { CarriedPiece, CarriedThread, ThreadsManifest } from './manifest.js';
import { damagedThread, join, kindOf, partIds } from './pieces.js';
import { type ThreadReader, threadsWhere } from './reader.js';
import { mapState } from './records.js';

const PIECES_A_READ = 64;

/** `state` is what a piece is put under unless it is a message: in a graph's own data, no key is special. */
const RULES: RecordRules = {
  toolData: ['state', 'args', 'input', 'artifact'],
  nestedJson: ['arguments'],
  isSigned: ({ type }) => type === 'thinking' || type === 'redacted_thinking',
  isOpaque: ({ key, value }) =>
    /^(data|base64|url|image_url|encrypted_content|thought_?signature)$/i.test(key ?? '') &&
    value.length > 256 &&
    /^(data:[\w/+.-]+;base64,)?[\w+/=-]+$/.test(value),
};

function requireNoSecret(text: string, secrets: SecretFilter, where: string): void {
  const [secret] = secrets.find(text);
  if (secret) throw new QuicksaveError('secret', `it holds a secret (${secret.label}) ${where}`, '');
}

/** A marker in bytes would spoil whatever they encode, so they are not redacted. */
function requireNoSecretInBytes(json: Buffer, secrets: SecretFilter): void {
  for (const { bytes } of byteListsIn(json.toString('latin1')))
    requireNoSecret(bytes.toString(), secrets, 'in a list of bytes');
}

function textForTravel(data: Buffer, secrets: SecretFilter): CarriedPiece {
  requireNoSecretInBytes(data, secrets);
  if (!isUtf8(data) || valuesIn(data) === undefined) {
    requireNoSecret(data.toString(), secrets, 'in a value that is not JSON');
    return { base64: data.toString('base64') };
  }
  const text = data.toString();
  const opening = /^\[?\{"lc":1,/.test(text) ? '{"messages":[' : '{"state":[';
  const redacted = redact(RULES, 'piece.json', [Buffer.from(`${opening}${text}]}`)], secrets);
  const whole = Buffer.concat([...redacted]).toString();
  return { text: whole.slice(whole.indexOf('[') + 1, -2) };
}

function packThread(reader: ThreadReader, objects: Objects, secrets: SecretFilter): CarriedThread {
  const { id, name } = reader.thread;
  // Before the pieces, since a graph may be adding to the thread.
  const [checkpoints, writes] = [reader.checkpoints('ORDER BY era, id'), reader.writes()];
  const names = new Set([
    name,
    ...checkpoints.flatMap(({ namespace, state }) => [namespace, ...state.channels.map(([channel]) => channel)]),
    ...writes.flatMap(({ channel, path }) => [channel, path]),
  ]);
  requireNoSecret([...names].join('\n'), secrets, 'in its name, or that of a node or channel');
  const ids = reader.pieceIds();
  const lines = new Map(ids.map((piece, line) => [piece, line]));
  const lineOf = (piece: string): number => {
    const line = lines.get(piece);
    if (line === undefined) throw damagedThread(name);
    return line;
  };
  function* pieces(): Generator<CarriedPiece> {
    const numeric = new Set<string>();
    for (let start = 0; start < ids.length; start += PIECES_A_READ) {
      for (const [index, data] of reader.dataOf(ids.slice(start, start + PIECES_A_READ)).entries()) {
        const piece = ids[start + index] as string;
        const kind = kindOf(piece);
        const parts = partIds(piece, data);
        if (kind === 't' ? isOnlyNumbers(data) : parts.every((part) => numeric.has(part))) {
          // A long list is cut anywhere, so it is searched whole.
          if (kind === 'l') requireNoSecretInBytes(join(reader.pieces([piece])(piece)), secrets);
          else numeric.add(piece);
        }
        yield kind === 't' ? textForTravel(data, secrets) : { kind, parts: parts.map(lineOf) };
      }
    }
  }
  const logOf = (records: Iterable<unknown>): ObjectRef => objects.put(gathered(asLines(records)), { transient: true });
  return {
    id,
    name,
    pieces: logOf(pieces()),
    checkpoints: logOf(checkpoints.map((record) => ({ ...record, state: mapState(record.state, lineOf) }))),
    writes: logOf(writes.map((record) => ({ ...record, piece: lineOf(record.piece) }))),
  };
}

/** A thread that cannot be made safe, or that a load would refuse, is withheld whole. */
export function packThreads(
  { draft, secrets, save }: SaveContext & Pick<TravelContext, 'secrets'>,
  envelopeOf: (saveId: string) => Envelope | undefined,
): Carried<ThreadsManifest> {
  const idsFrom = (query: string): string[] => draft.all<{ id: string }>(query).map(({ id }) => id);
  const deleted = new Set(idsFrom('SELECT id FROM deleted_threads'));
  const threads: CarriedThread[] = [];
  const withheld: LeftOut[] = [];
  for (const reader of threadsWhere(draft, 'true')) {
    const { id, name } = reader.thread;
    const withhold = (reason: string): void =>
      void withheld.push({ path: `(thread ${secrets.find(name).length > 0 ? shortId(id) : name})`, reason });
    if (deleted.has(id)) {
      withhold('it was deleted on another machine');
      continue;
    }
    try {
      const thread = packThread(reader, draft.objects, secrets);
      const danger = dangerIn(thread, draft.objects);
      if (danger === null) threads.push(thread);
      else withhold(`it holds ${danger}, which no load accepts`);
    } catch (error) {
      if (!(error instanceof QuicksaveError && (error.code === 'secret' || error.kind === 'damaged'))) throw error;
      withhold(error.code === 'secret' ? error.message : 'it is damaged, or its values are not sound JSON');
    }
  }
  const files = save.buckets.workspace?.object;
  const sameFiles = idsFrom('SELECT DISTINCT save_id AS id FROM thread_checkpoints WHERE save_id IS NOT NULL').filter(
    (id) => files !== undefined && envelopeOf(id)?.buckets.workspace?.object === files,
  );
  return { manifest: { threads, deleted: [...deleted], sameFiles }, withheld };
}
