// One long session made of real turns, taken in a cycle.
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { isPrompt, isReply, textOf } from './corpus.mjs';
import { Random } from './random.mjs';

const START_MS = Date.UTC(2026, 0, 1);
const ALPHABET = 'abcdefghijklmnopqrstuvwxyz';
const IDS = /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(toolu|msg|req)_\w{16,}/g;
/** The fields of a record that hold what was said and run. */
const SAID = ['message', 'toolUseResult', 'attachment', 'content', 'summary', 'lastPrompt'];
/** Keys whose values are the format's own words, or ids. */
const STRUCTURE = /^(type|role|name|model|media_type|stop_reason|service_tier|status|id|tool_use_id)$/;
/** Claude Code's own marks in text, by which a turn is understood. */
const MARKS = String.raw`</?[a-z]+[-_][\w-]+>|\[Request interrupted[^\]]*\]`;

/** Swaps letters for others, which keeps a text's length and how well it compresses, and shares nothing with the original. */
function letterSwap(random, keptPath) {
  const unused = [...ALPHABET];
  const letters = new Map();
  for (const letter of ALPHABET) {
    const [other] = unused.splice(random.integer(0, unused.length - 1), 1);
    letters.set(letter, other).set(letter.toUpperCase(), other.toUpperCase());
  }
  const pattern = new RegExp(`${keptPath.replace(/[^\w/-]/g, '\\$&')}|${MARKS}|[a-zA-Z]`, 'g');
  return (text) => text.replace(pattern, (match) => letters.get(match) ?? match);
}

function mapText(value, change) {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, STRUCTURE.test(key) ? item : mapText(item, change)]),
  );
}

export class GrownSession {
  turns = 0;
  #random = new Random('grown');
  #lastUuid = null;
  #clockMs = START_MS;
  #swap = (text) => text;

  /** Each of `sourceTurns` has its `records`, and the `cwd` that its session started in. */
  constructor(machine, sourceTurns) {
    this.sourceTurns = sourceTurns;
    this.id = this.#random.uuid();
    this.project = machine.project;
    this.path = machine.transcriptPath(this.id);
    mkdirSync(dirname(this.path), { recursive: true });
  }

  #withFreshIds(json) {
    const fresh = new Map();
    return json.replace(IDS, (id, prefix) => {
      if (!fresh.has(id)) fresh.set(id, prefix ? `${prefix}_${this.#random.hex(12)}` : this.#random.uuid());
      return fresh.get(id);
    });
  }

  #adopt(record) {
    for (const field of SAID) if (field in record) record[field] = mapText(record[field], this.#swap);
    this.#clockMs += this.#random.integer(200, 9000);
    if (record.timestamp) record.timestamp = new Date(this.#clockMs).toISOString();
    if (record.sessionId) record.sessionId = this.id;
    if (record.uuid && !record.isSidechain) {
      record['logicalParentUuid' in record ? 'logicalParentUuid' : 'parentUuid'] = this.#lastUuid;
      this.#lastUuid = record.uuid;
    }
    return record;
  }

  /** The next turn, which is in the transcript only after `write`. Repeats would deduplicate, so each cycle swaps letters anew. */
  nextTurn() {
    const index = this.turns % this.sourceTurns.length;
    if (index === 0 && this.turns > 0) this.#swap = letterSwap(this.#random, this.project);
    this.turns++;
    const source = this.sourceTurns[index];
    const json = JSON.stringify(source.records).replaceAll(source.cwd, () => this.project);
    const records = JSON.parse(this.#withFreshIds(json)).map((record) => this.#adopt(record));
    return {
      prompt: textOf(records.find(isPrompt) ?? {}),
      reply: textOf(records.findLast(isReply)),
      write: () => appendFileSync(this.path, records.map((record) => `${JSON.stringify(record)}\n`).join('')),
    };
  }
}
