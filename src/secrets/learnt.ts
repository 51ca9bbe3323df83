// Every secret that this store has learnt. A value stays one when its source has gone, until the person says that it is none.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from '../model/errors.js';
import { CREDENTIALS_FILE, type Secret } from '../model/secrets.js';
import { sha256 } from '../store/blocks.js';
import { readCache, tryWriteCache } from '../store/cache-file.js';
import { hasStore } from '../store/folder.js';
import { distinct, isSurer } from './known-values.js';

declare const QUICKSAVE_BUILD: string;

/** A record a line. It is only appended to, so pushes that hold no lock lose nothing of each other's. */
const LEARNT_FILE = 'known-secrets.jsonl';
const SEARCHED_FILE = 'cache/searched-for-secrets.json';
const MOST_MARKS = 100_000;
/** Values are many where one source gives more than a few under one name, and the store has hundreds. */
const FEW = 10;
export const MANY = 500;

/** `source` is only for the person, who may wonder why a value counts. */
type Entry = (Secret & { source?: string }) | { notSecret: string };

/** What has been searched, by one build's rules, when the file had so many records. */
interface Searched {
  build: string;
  records: number;
  marks: string[];
  databases: [path: string, object: string][];
}

function entriesIn(line: string): Entry[] {
  try {
    const entry = JSON.parse(line) as Record<string, unknown>;
    const { value, label, notSecret } = entry;
    return (typeof value === 'string' && typeof label === 'string') || typeof notSecret === 'string'
      ? [entry as Entry]
      : [];
  } catch {
    // A write that was cut short.
    return [];
  }
}

function entriesOf(storeFolder: string): Entry[] {
  const file = join(storeFolder, LEARNT_FILE);
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean).flatMap(entriesIn) : [];
}

export function harmlessValues(storeFolder: string): Set<string> {
  return new Set(entriesOf(storeFolder).flatMap((entry) => ('notSecret' in entry ? entry.notSecret : [])));
}

export function countByLabel(secrets: readonly Secret[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { label } of distinct(secrets)) counts.set(label, (counts.get(label) ?? 0) + 1);
  return counts;
}

const markOf = (parts: readonly string[]): string => sha256([parts.join('\0')]).slice(0, 20);

export class LearntSecrets {
  /** The values that the person has called no secret. */
  readonly harmless = new Set<string>();
  /** Whether the last `write` failed, as on a full or read-only disk. */
  isUnwritten = false;
  /** By path, the version of each database that was searched last. */
  readonly databases: Map<string, string>;
  private readonly folder: string | null;
  private readonly byValue = new Map<string, Secret>();
  private readonly byLabel = new Map<string, number>();
  /** Least recently used first. */
  private readonly marks: Set<string>;
  private records: number;
  private pending: Entry[] = [];
  private hasNewMarks = false;

  /** Where there is no store, nothing is written. */
  constructor(storeFolder: string) {
    this.folder = hasStore(storeFolder) ? storeFolder : null;
    const entries = entriesOf(storeFolder);
    for (const entry of entries) this.take(entry);
    this.records = entries.length;
    const searched = readCache<Searched>(join(storeFolder, SEARCHED_FILE));
    // Where records have been lost, their sources are searched again.
    const sound = searched?.build === QUICKSAVE_BUILD && searched.records <= this.records ? searched : null;
    this.marks = new Set(sound?.marks);
    this.databases = new Map(sound?.databases);
  }

  get all(): Secret[] {
    return [...this.byValue.values()];
  }

  get size(): number {
    return this.byValue.size;
  }

  /** Call once for each source. Gives whether any was news. */
  add(secrets: readonly Secret[], source?: string): boolean {
    const before = this.pending.length;
    const counts = countByLabel(secrets.length > FEW ? secrets : []);
    const many = new Set(
      [...counts].flatMap(([label, count]) =>
        count > FEW && count + (this.byLabel.get(label) ?? 0) > MANY ? label : [],
      ),
    );
    for (const { value, label, certainty, phrase, isOneOfMany } of secrets) {
      const entry: Secret = { value, label, ...(certainty && { certainty }), ...(phrase && { phrase }) };
      if (isOneOfMany || ((certainty ?? 'known') !== 'known' && many.has(label))) entry.isOneOfMany = true;
      if (label !== CREDENTIALS_FILE && this.take(entry)) this.pending.push({ ...entry, source });
    }
    return this.pending.length > before;
  }

  /** Without `isLasting`, for this command alone. */
  callHarmless(values: readonly string[], isLasting: boolean): void {
    for (const notSecret of values) if (this.take({ notSecret }) && isLasting) this.pending.push({ notSecret });
  }

  /** `parts` name content that never changes. */
  isSearched(...parts: string[]): boolean {
    const mark = markOf(parts);
    const isMarked = this.marks.delete(mark);
    if (isMarked) this.marks.add(mark);
    return isMarked;
  }

  /** Call after `add`ing what was found there. */
  noteSearched(...parts: string[]): void {
    this.marks.add(markOf(parts));
    this.hasNewMarks = true;
  }

  searchOnce(parts: string[], search: () => Secret[], source?: string): void {
    if (this.isSearched(...parts)) return;
    this.add(search(), source);
    this.noteSearched(...parts);
  }

  /** The values reach the disk before the note that their sources need no second search. */
  write(): void {
    if (this.folder === null) return;
    try {
      const lines = this.pending.map((entry) => `${JSON.stringify(entry)}\n`).join('');
      // The first newline ends a record that was cut short.
      if (lines) appendFileSync(join(this.folder, LEARNT_FILE), `\n${lines}`, { mode: 0o600, flush: true });
    } catch (error) {
      if (!systemCode(error)) throw error;
      this.isUnwritten = true;
      return;
    }
    this.records += this.pending.length;
    if (this.hasNewMarks) {
      const marks = [...this.marks].slice(-MOST_MARKS);
      const searched: Searched = {
        build: QUICKSAVE_BUILD,
        records: this.records,
        marks,
        databases: [...this.databases],
      };
      tryWriteCache(join(this.folder, SEARCHED_FILE), searched);
    }
    [this.pending, this.hasNewMarks, this.isUnwritten] = [[], false, false];
  }

  /** Whether it was news. */
  private take(entry: Entry): boolean {
    if ('notSecret' in entry) {
      const isNew = !this.harmless.has(entry.notSecret);
      this.harmless.add(entry.notSecret);
      return isNew;
    }
    const earlier = this.byValue.get(entry.value);
    const isNew = isSurer(entry, earlier);
    if (!earlier) this.byLabel.set(entry.label, (this.byLabel.get(entry.label) ?? 0) + 1);
    if (isNew) this.byValue.set(entry.value, entry);
    return isNew;
  }
}
